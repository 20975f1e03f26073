//===- Passes.h - Lowerings out of the dialect ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSES_H
#define QVIEW_CONVERSION_PASSES_H

#include "QView/Chip/Chip.h"
#include "mlir/Pass/Pass.h"

namespace qview {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "QView/Conversion/Passes.h.inc"

/// Resolves a pass's `chip` option. Null, with an error on `op`, if it is
/// unknown.
inline const Chip *findChipFor(mlir::Operation *op, std::string_view name) {
  const Chip *chip = findChip(name);
  if (!chip)
    mlir::emitError(op->getLoc(), describeUnknownChip(name));
  return chip;
}

} // namespace qview

#endif // QVIEW_CONVERSION_PASSES_H
