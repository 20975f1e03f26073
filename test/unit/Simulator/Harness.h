//===- Harness.h - Runs small PTX kernels in tests --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TEST_UNIT_SIMULATOR_HARNESS_H
#define QVIEW_TEST_UNIT_SIMULATOR_HARNESS_H

#include "QView/Simulator/Simulator.h"
#include "QView/Simulator/TensorMap.h"

#include <gmock/gmock.h>

namespace qview::sim::test {

/// A kernel `k(data, map)` around `body`, which starts with `%data` (the
/// buffer),
/// `%map`, `%t` (the thread), `%smem` (4096 bytes) and `%bar` (two mbarriers)
/// set, and `%first` true in thread 0. `%mine` and `%slot` address the thread's
/// own word of the buffer and of `%smem`.
std::string kernelAround(std::string_view body, std::string_view preamble = "");

/// The number of the first line of `text` that holds `needle`.
unsigned lineOf(std::string_view text, std::string_view needle);

/// `text` with `from`, which must occur exactly once, replaced.
std::string mutate(std::string text, std::string_view from,
                   std::string_view to);

struct Machine {
  /// The buffer starts as 0, 1, 2..., and the map views it as 64 rows of 16
  /// words, in boxes of 8 rows.
  Machine();
  Machine(const Machine &) = delete;

  Result run(const std::string &ptx);

  alignas(256) std::array<uint32_t, 1024> data;
  TensorMapBytes map;
  Launch launch;
  Options options;
};

/// Every report of the result, for a failure's message.
std::string describe(const Result &result);

// NOLINTBEGIN(readability-identifier-naming): GoogleTest's own conventions.
MATCHER(IsClean, "") {
  *result_listener << describe(arg);
  return arg.errors.empty() && arg.warnings.empty();
}

MATCHER_P2(FailsWith, kind, text, "") {
  *result_listener << describe(arg);
  return arg.errors.size() == 1 && arg.errors[0].kind == kind &&
         arg.errors[0].message.find(text) != std::string::npos;
}

} // namespace qview::sim::test

namespace qview::sim {
inline void PrintTo(const Result &, std::ostream *stream) {
  *stream << "a result";
}
// NOLINTEND(readability-identifier-naming)
} // namespace qview::sim

#endif // QVIEW_TEST_UNIT_SIMULATOR_HARNESS_H
