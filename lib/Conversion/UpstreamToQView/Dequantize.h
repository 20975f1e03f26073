//===- Dequantize.h - What the raisings on tensors share --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_DEQUANTIZE_H
#define QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_DEQUANTIZE_H

#include "Blocks.h"
#include "Formula.h"
#include "mlir/IR/PatternMatch.h"

namespace qview {

/// A formula whose terms have been traced to tensors.
struct Dequantize {
  /// Puts a `qview.tensor_dequantize` in the place of `op`, or says why not.
  llvm::LogicalResult replace(mlir::PatternRewriter &rewriter,
                              mlir::Operation *op,
                              mlir::Value output = nullptr);

  Formula formula;
  mlir::Value codes;
  Blocks scale;
  std::optional<Blocks> zero, offset;
};

bool isWideFloat(mlir::Type type);

/// Whether a dequantize can give the result of `op`.
llvm::LogicalResult checkResult(mlir::PatternRewriter &rewriter,
                                mlir::Operation *op);

/// Leaves out the leading ones, and names a group's extent where that is fixed.
BlockShape spellBlock(BlockShape block, llvm::ArrayRef<int64_t> shape);

/// The ops on tensors take codes and 8-bit scales as integers too.
mlir::Value skipBitcast(mlir::Value value);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_DEQUANTIZE_H
