//===- ScalarsToNVVM.h - Floats that LLVM lacks -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_SCALARSTONVVM_H
#define QVIEW_CONVERSION_SCALARSTONVVM_H

#include "QView/Chip/Chip.h"
#include "mlir/IR/Operation.h"

namespace qview {

/// Lowers each `qview.convert` under `root`, and holds FP4, FP6 and FP8 in i8
/// and tf32 in f32. With no chip, it uses plain arithmetic.
void lowerScalars(mlir::Operation *root, const Chip *chip);

} // namespace qview

#endif // QVIEW_CONVERSION_SCALARSTONVVM_H
