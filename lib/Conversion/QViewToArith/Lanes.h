//===- Lanes.h - Codes and scales, a lane for each --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOARITH_LANES_H
#define QVIEW_LIB_CONVERSION_QVIEWTOARITH_LANES_H

#include "QView/Dialect/IR/QViewOps.h"

namespace qview {

/// Cuts a `!qview.packed` into a vector with an i32 for each code.
mlir::Value extractCodes(mlir::ImplicitLocOpBuilder &b, mlir::Value packed);
/// The same, with each code's value as an f32.
mlir::Value extractValues(mlir::ImplicitLocOpBuilder &b, mlir::Value packed);

mlir::Value scaleAsF32(mlir::ImplicitLocOpBuilder &b, mlir::Value scale);

/// Each gives a vector of `count` f32 values, in equal runs.
mlir::Value spreadFloats(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange floats,
                         int64_t count);
/// Null if there is neither `zeros` nor a `bias`.
mlir::Value spreadZeros(mlir::ImplicitLocOpBuilder &b, mlir::Value zeros,
                        int64_t bias, int64_t count);

/// Looks each lane of the i32 `indices` up in `entries`, which become a
/// constant in the symbol table around `user`.
mlir::Value lookUpLanes(mlir::ImplicitLocOpBuilder &b, mlir::Operation *user,
                        llvm::ArrayRef<float> entries, mlir::Value indices);

/// A `!qview.packed`.
mlir::Value encodeLanes(mlir::ImplicitLocOpBuilder &b, EncodeOp op);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOARITH_LANES_H
