//===- UpstreamToQView.h - Upstream's ops become QView's --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_UPSTREAMTOQVIEW_H
#define QVIEW_CONVERSION_UPSTREAMTOQVIEW_H

#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

namespace qview {

/// FP4, FP6 or FP8, or a vector or memref of them.
inline bool isNarrowFloat(mlir::Type type) {
  auto element = dyn_cast<mlir::FloatType>(mlir::getElementTypeOrSelf(type));
  return element && element.getWidth() <= 8;
}

/// Those and tf32: the floats that LLVM has no type for.
inline bool isSoftFloat(mlir::Type type) {
  return isNarrowFloat(type) || mlir::getElementTypeOrSelf(type).isTF32();
}

/// Whether `op` is one of arith's casts between floats, or floats and integers.
bool isNumericCast(mlir::Operation *op);

/// Replaces each such cast of a soft float under `root` with `qview.convert`.
llvm::LogicalResult raiseCasts(mlir::Operation *root);

/// The patterns of `--upstream-to-qview`. One that sees a dequantize, but must
/// leave it, tells the rewriter's listener why.
void populateUpstreamToQViewPatterns(mlir::RewritePatternSet &patterns,
                                     bool allowTf32 = false);

} // namespace qview

#endif // QVIEW_CONVERSION_UPSTREAMTOQVIEW_H
