//===- Patterns.h - The parts of the raising --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H
#define QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H

#include "mlir/IR/PatternMatch.h"

namespace qview {

void populateVectorRaisingPatterns(mlir::RewritePatternSet &patterns);
void populateTensorRaisingPatterns(mlir::RewritePatternSet &patterns);
void populateMatmulFusionPatterns(mlir::RewritePatternSet &patterns,
                                  bool allowTf32);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_PATTERNS_H
