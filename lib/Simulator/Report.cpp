//===- Report.cpp - What the simulator found wrong ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Failure.h"

namespace qview::sim {

std::string_view nameOf(ReportKind kind) {
  switch (kind) {
  case ReportKind::InvalidPtx:
    return "invalid-ptx";
  case ReportKind::InvalidLaunch:
    return "invalid-launch";
  case ReportKind::Trap:
    return "trap";
  case ReportKind::StepLimit:
    return "step-limit";
  case ReportKind::Interrupted:
    return "interrupted";
  case ReportKind::UnfinishedCopy:
    return "unfinished-copy";
  case ReportKind::BusyOperand:
    return "busy-operand";
  case ReportKind::MissingFence:
    return "missing-fence";
  case ReportKind::BarrierMisuse:
    return "barrier-misuse";
  case ReportKind::Deadlock:
    return "deadlock";
  case ReportKind::InvalidAccess:
    return "invalid-access";
  case ReportKind::Race:
    return "race";
  }
  return "unknown";
}

static std::string triple(const std::array<uint32_t, 3> &index) {
  return concat("(", index[0], ", ", index[1], ", ", index[2], ")");
}

std::string Report::str() const {
  std::string text;
  if (sourceLine)
    text += concat(sourceFile, ":", sourceLine, ": ");
  text += nameOf(kind);
  if (ptxLine)
    text += concat(" at PTX line ", ptxLine);
  if (position)
    text += concat(", block ", triple(position->block), ", thread ",
                   triple(position->thread));
  return text + ": " + message;
}

void fail(ReportKind kind, unsigned ptxLine, std::string message) {
  Report report;
  report.kind = kind;
  report.ptxLine = ptxLine;
  report.message = std::move(message);
  throw Failure{std::move(report)};
}

} // namespace qview::sim
