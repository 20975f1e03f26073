//===- QViewToArith.h - The portable decode ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_QVIEWTOARITH_H
#define QVIEW_CONVERSION_QVIEWTOARITH_H

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace qview {

/// Lowers `qview.decode`, and scalar `arith.extf` from the 8-bit scale types to
/// f32, to `arith` and `vector`. Includes `populateQViewFromBitsPatterns`.
void populateQViewToArithPatterns(mlir::RewritePatternSet &patterns);

/// Lowers `qview.from_bits` to an unrealized cast. Both decodes cast their
/// operand back to its words, so the pair folds away.
void populateQViewFromBitsPatterns(mlir::RewritePatternSet &patterns);

} // namespace qview

#endif // QVIEW_CONVERSION_QVIEWTOARITH_H
