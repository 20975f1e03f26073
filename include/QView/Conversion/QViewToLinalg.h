//===- QViewToLinalg.h - Lowering for any target ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_QVIEWTOLINALG_H
#define QVIEW_CONVERSION_QVIEWTOLINALG_H

#include "mlir/IR/PatternMatch.h"

namespace qview {

/// Lowers `dequantize`, `quantize` and `matmul` to `linalg.generic`: the forms
/// on tensors, and those on a view that `make_quantized_view` made. The result
/// uses `arith`, `scf`, and `tensor` or `memref`. Load `func` and `vector` too.
void populateQViewToLinalgPatterns(mlir::RewritePatternSet &patterns);

} // namespace qview

#endif // QVIEW_CONVERSION_QVIEWTOLINALG_H
