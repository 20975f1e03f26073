//===- Passes.h - Passes within the dialect ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_PASSES_H
#define QVIEW_DIALECT_TRANSFORMS_PASSES_H

#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Pass/Pass.h"

namespace mlir {
class RewritePatternSet;
class TypeConverter;
} // namespace mlir

namespace qview {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "QView/Dialect/Transforms/Passes.h.inc"

void populateSplitCheckedReadsPatterns(mlir::RewritePatternSet &patterns);

/// Also teaches `converter` to turn a view into its fields. `divisors` must
/// outlive the patterns.
void populateExpandViewsPatterns(const PositionDivisors &divisors,
                                 mlir::TypeConverter &converter,
                                 mlir::RewritePatternSet &patterns);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_PASSES_H
