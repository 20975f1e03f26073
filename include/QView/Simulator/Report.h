//===- Report.h - What the simulator found wrong ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SIMULATOR_REPORT_H
#define QVIEW_SIMULATOR_REPORT_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace qview::sim {

enum class ReportKind {
  /// The text is malformed, or uses PTX that the simulator does not know.
  InvalidPtx,
  /// The kernel name, grid, block, shared size or parameters do not fit.
  InvalidLaunch,
  /// The kernel executed `trap` or failed an assertion.
  Trap,
  StepLimit,
  Interrupted,

  // The seven kinds of hazard.

  /// A copy's destination was touched before its completion was observed.
  UnfinishedCopy,
  /// Memory or registers were touched while an asynchronous operation may
  /// still use them.
  BusyOperand,
  /// A proxy fence or a `wgmma.fence` is missing.
  MissingFence,
  /// An mbarrier got a wrong byte count, too many arrivals or no `init`, or a
  /// waiter missed a phase.
  BarrierMisuse,
  Deadlock,
  /// An access is out of bounds, misaligned, reads uninitialized shared memory
  /// or breaks a limit of its instruction.
  InvalidAccess,
  /// Unordered accesses to a byte, or divergence at a warp-wide operation.
  Race,
};

/// A stable name such as "unfinished-copy".
std::string_view nameOf(ReportKind kind);

struct ThreadPosition {
  std::array<uint32_t, 3> block = {};
  std::array<uint32_t, 3> thread = {};
};

struct Report {
  ReportKind kind = ReportKind::InvalidPtx;
  std::string message;
  /// Counted from 1, or 0 when the report has no place in the PTX.
  unsigned ptxLine = 0;
  /// From the `.loc` in force at `ptxLine`; empty and 0 without one.
  std::string sourceFile;
  unsigned sourceLine = 0;
  std::optional<ThreadPosition> position;

  /// Everything above, as a terminal shows it.
  std::string str() const;
};

} // namespace qview::sim

#endif // QVIEW_SIMULATOR_REPORT_H
