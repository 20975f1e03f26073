//===- Trace.h - What a call did --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_TRACE_H
#define QVIEW_RUNTIME_TRACE_H

#include "QView/Runtime/Manifest.h"
#include "QView/Simulator/Counters.h"
#include "QView/Simulator/Report.h"

namespace qview::runtime {

struct LaunchRecord {
  std::string kernel;
  Dim3 grid = {};
  Dim3 block = {};
  /// Only the simulator fills in the rest.
  std::vector<sim::Report> warnings;
  std::optional<sim::Counters> counters;
  /// What `sim::GlobalTraffic::buffer` counts.
  std::vector<std::string> bufferNames;
};

struct Trace {
  std::string device;
  /// The one that each step of a function took.
  std::vector<std::string> variants;
  std::vector<LaunchRecord> launches;

  std::string toJson() const;
  /// The counters and a roofline estimate, for people to read.
  std::string toProfile() const;
};

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_TRACE_H
