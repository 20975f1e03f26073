//===- StrictFloats.h - IEEE arithmetic on lax hosts ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IREE runs CPU code with subnormals flushed to zero, and fuses a product with
// the sum that takes it. Where the processor lacks f16, its own conversions are
// not exact. These give IEEE 754's results all the same.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STRICTFLOATS_H
#define QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STRICTFLOATS_H

#include "QView/Dialect/Transforms/IndexBuilder.h"

namespace qview {

/// Each takes two f32 values.
mlir::Value addStrictly(IndexBuilder &b, mlir::Value x, mlir::Value y);
mlir::Value multiplyStrictly(IndexBuilder &b, mlir::Value x, mlir::Value y);
mlir::Value divideStrictly(IndexBuilder &b, mlir::Value x, mlir::Value y);

/// To or from f32.
mlir::Value convertStrictly(IndexBuilder &b, mlir::Value x, mlir::Type type);

/// The same f32, by a way that keeps its op from fusing with its users.
mlir::Value keepUnfused(IndexBuilder &b, mlir::Value x);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STRICTFLOATS_H
