//===- Scalarize.h - Thread-level ops as scalar arith -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOLINALG_SCALARIZE_H
#define QVIEW_LIB_CONVERSION_QVIEWTOLINALG_SCALARIZE_H

#include "Arrays.h"

namespace qview {

/// Builds what `body` builds, in scalar `arith` ops alone. The body may use the
/// ops of the narrow waist on one lane. Its arguments and results are integers
/// or floats that LLVM has.
Values buildScalarized(
    IndexBuilder &b, mlir::ValueRange arguments,
    llvm::function_ref<Values(IndexBuilder &, mlir::ValueRange)> body);

/// The entry of `table` at the i32 `index`. It needs no memory, so it serves
/// tensors and memrefs alike, and vectorizes.
mlir::Value selectEntry(IndexBuilder &b, llvm::ArrayRef<float> table,
                        mlir::Value index);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOLINALG_SCALARIZE_H
