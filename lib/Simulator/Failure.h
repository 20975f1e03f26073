//===- Failure.h - How the simulator stops on an error ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_FAILURE_H
#define QVIEW_LIB_SIMULATOR_FAILURE_H

#include "QView/Simulator/Report.h"

#include <sstream>

namespace qview::sim {

/// Thrown inside the library and turned into a returned value at its boundary.
struct Failure {
  Report report;
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

inline std::string hex(uint64_t value) { return concat("0x", std::hex, value); }

[[noreturn]] void fail(ReportKind kind, unsigned ptxLine, std::string message);

template <typename... Parts>
[[noreturn]] void refuse(unsigned ptxLine, const Parts &...parts) {
  fail(ReportKind::InvalidPtx, ptxLine, concat(parts...));
}

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_FAILURE_H
