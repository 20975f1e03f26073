//===- QViewToArith.h - The portable decode ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_QVIEWTOARITH_H
#define QVIEW_CONVERSION_QVIEWTOARITH_H

#include "mlir/IR/PatternMatch.h"

namespace qview {

class DecodeOp;

/// Lowers `qview.decode`, and scalar `arith.extf` from the 8-bit scale types to
/// f32, to `arith` and `vector`. Includes `populateQViewPackingPatterns`.
void populateQViewToArithPatterns(mlir::RewritePatternSet &patterns);

/// Lowers `qview.encode` and `qview.to_bits`, and `qview.from_bits` to an
/// unrealized cast, which `getPackedWords` undoes.
void populateQViewPackingPatterns(mlir::RewritePatternSet &patterns);

/// As an f32, the value of a code or an 8-bit scale that fills the low bits of
/// an i32.
mlir::Value getValueOfCode(mlir::ImplicitLocOpBuilder &b, mlir::Value code,
                           mlir::Type element);

/// The result of `op`, computed as its definition reads.
mlir::Value decodePortably(mlir::ImplicitLocOpBuilder &b, DecodeOp op);
/// The rest of that, from the codes' f32 values less any integer zero points.
mlir::Value finishDecode(mlir::ImplicitLocOpBuilder &b, DecodeOp op,
                         mlir::Value values);
/// Its last steps, from the f32 products of codes and scales.
mlir::Value addOffsetsAndRound(mlir::ImplicitLocOpBuilder &b, DecodeOp op,
                               mlir::Value products);

/// The `vector<Wxi32>` that holds `codes`, a `!qview.packed`.
mlir::Value getPackedWords(mlir::ImplicitLocOpBuilder &b, mlir::Value codes);

/// Applies either set of decode patterns under `root`, and folds nothing:
/// upstream folds the extension of E8M0's NaN to infinity.
mlir::LogicalResult applyDecodePatterns(mlir::Operation *root,
                                        mlir::RewritePatternSet &&patterns);

} // namespace qview

#endif // QVIEW_CONVERSION_QVIEWTOARITH_H
