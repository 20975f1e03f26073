//===- QViewToArith.h - The portable decode ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_QVIEWTOARITH_H
#define QVIEW_CONVERSION_QVIEWTOARITH_H

#include "mlir/IR/PatternMatch.h"

namespace qview {

/// Lowers `qview.decode`, and scalar `arith.extf` from the 8-bit scale types to
/// f32, to `arith` and `vector`. Includes `populateQViewFromBitsPatterns`.
void populateQViewToArithPatterns(mlir::RewritePatternSet &patterns);

/// Lowers `qview.from_bits` to an unrealized cast, which `getPackedWords`
/// undoes.
void populateQViewFromBitsPatterns(mlir::RewritePatternSet &patterns);

/// The `vector<Wxi32>` that holds `codes`, a `!qview.packed`.
mlir::Value getPackedWords(mlir::ImplicitLocOpBuilder &b, mlir::Value codes);

/// Applies either set of decode patterns under `root`, and folds nothing:
/// upstream folds the extension of E8M0's NaN to infinity.
mlir::LogicalResult applyDecodePatterns(mlir::Operation *root,
                                        mlir::RewritePatternSet &&patterns);

} // namespace qview

#endif // QVIEW_CONVERSION_QVIEWTOARITH_H
