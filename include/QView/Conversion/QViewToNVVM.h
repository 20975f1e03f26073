//===- QViewToNVVM.h - The tuned decode -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_QVIEWTONVVM_H
#define QVIEW_CONVERSION_QVIEWTONVVM_H

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace qview {

struct Chip;

/// Lowers the same ops as `populateQViewToArithPatterns`, with the same results
/// bit for bit, to the cheapest instructions of `chip`. An `arith.extf`
/// waits for the decodes that it scales, so apply them to a fixed point.
void populateQViewToNVVMPatterns(mlir::RewritePatternSet &patterns,
                                 const Chip &chip);

} // namespace qview

#endif // QVIEW_CONVERSION_QVIEWTONVVM_H
