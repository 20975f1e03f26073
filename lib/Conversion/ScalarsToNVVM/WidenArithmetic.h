//===- WidenArithmetic.h - Computes in types that LLVM has ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_SCALARSTONVVM_WIDENARITHMETIC_H
#define QVIEW_LIB_CONVERSION_SCALARSTONVVM_WIDENARITHMETIC_H

#include "mlir/IR/Operation.h"

namespace qview {

/// Rewrites the ops under `root` that compute on soft floats into ops on f32 or
/// f64 between `qview.convert`s, and rounds each tf32 that comes from memory.
void widenArithmetic(mlir::Operation *root);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_SCALARSTONVVM_WIDENARITHMETIC_H
