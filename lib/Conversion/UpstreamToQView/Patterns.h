//===- Patterns.h - The parts of the raising --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H
#define QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/PatternMatch.h"

namespace qview {

/// The tensor with each group of axes as one. None, and nothing is built, if
/// its blocks or its packing do not allow that.
std::optional<QuantizedOperands>
joinAxes(IndexBuilder &b, QuantizedOperands tensor,
         llvm::ArrayRef<mlir::ReassociationIndices> groups);

void populateVectorRaisingPatterns(mlir::RewritePatternSet &patterns);
void populateTensorRaisingPatterns(mlir::RewritePatternSet &patterns);
void populateQuantRaisingPatterns(mlir::RewritePatternSet &patterns);
void populateUserFoldingPatterns(mlir::RewritePatternSet &patterns);
void populateMatmulFusionPatterns(mlir::RewritePatternSet &patterns,
                                  bool allowTf32);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H
