//===- FoldUsers.cpp - Folds what follows a dequantize into it ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dequantize.h"
#include "Patterns.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace qview;

std::optional<QuantizedOperands>
qview::joinAxes(IndexBuilder &b, QuantizedOperands tensor,
                ArrayRef<ReassociationIndices> groups) {
  if (std::ssize(groups) == tensor.type.getRank())
    return tensor;
  SchemeAttr scheme = tensor.scheme;
  ArrayRef<int64_t> shape = tensor.type.getShape();
  BlockShape block;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    int64_t size = scheme.getBlockExtent(axis, shape.size());
    block.push_back(size == extent ? ShapedType::kDynamic : size);
  }
  std::optional<BlockShape> joined = collapseBlocks(block, shape, groups);
  // Packed rows can be joined only if they have no padding.
  auto mayBePadded = [&](ViewPart part, int64_t entries) {
    return groups.back().size() > 1 && !tensor.isUnpacked(part) &&
           scheme.getCodeBits() % 8 != 0 &&
           (ShapedType::isDynamic(entries) ||
            entries * scheme.getCodeBits() % 8 != 0);
  };
  if (!joined || mayBePadded(ViewPart::Values, shape.back()) ||
      (scheme.getStoresZeros() &&
       mayBePadded(ViewPart::Zeros, ShapedType::kDynamic)))
    return std::nullopt;

  tensor.type = tensor::CollapseShapeOp::inferCollapsedType(
      tensor.type, SmallVector<ReassociationIndices>(groups));
  tensor.scheme = b.getAttr<SchemeAttr>(
      scheme.getElementType(), spellBlock(*joined, tensor.type.getShape()),
      scheme.getScaleType(), scheme.getGlobal(), scheme.getInnerScheme(),
      scheme.getStoresZeros(), scheme.getZeroBias(), scheme.getOffsetType(),
      scheme.getTable(), scheme.getFloatZeroType());
  for (Value *part :
       {&tensor.values, &tensor.scales, &tensor.zeros, &tensor.offsets})
    if (*part)
      *part = b.createOrFold<tensor::CollapseShapeOp>(*part, groups);
  return tensor;
}

static void replaceWithDequantize(PatternRewriter &rewriter, Operation *op,
                                  const QuantizedOperands &tensor,
                                  Value output) {
  rewriter.replaceOpWithNewOp<TensorDequantizeOp>(
      op, tensor.scheme, tensor.values, tensor.scales, tensor.zeros,
      tensor.offsets, tensor.known, output);
}

/// Groups often have an axis of their own, which is joined before a matmul.
static LogicalResult foldCollapse(tensor::CollapseShapeOp op,
                                  PatternRewriter &rewriter) {
  auto dequantize = op.getSrc().getDefiningOp<TensorDequantizeOp>();
  if (!dequantize || op.getResultType().getRank() == 0)
    return failure();
  IndexBuilder b(op.getLoc(), rewriter);
  SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
  std::optional<QuantizedOperands> joined =
      joinAxes(b, dequantize.getQuantized(), groups);
  if (!joined)
    return failure();
  replaceWithDequantize(
      rewriter, op, *joined,
      b.createOrFold<tensor::CollapseShapeOp>(dequantize.getOutput(), groups));
  return success();
}

/// A dequantize to f16 or bf16 is one to f32, rounded.
static LogicalResult foldTruncation(arith::TruncFOp op,
                                    PatternRewriter &rewriter) {
  auto dequantize = op.getIn().getDefiningOp<TensorDequantizeOp>();
  if (!dequantize || op.getRoundingmode() ||
      !isWideFloat(getElementTypeOrSelf(op.getType())))
    return failure();
  IndexBuilder b(op.getLoc(), rewriter);
  replaceWithDequantize(
      rewriter, op, dequantize.getQuantized(),
      createEmpty(b, cast<RankedTensorType>(op.getType()),
                  getTensorExtents(b, dequantize.getOutput())));
  return success();
}

void qview::populateUserFoldingPatterns(RewritePatternSet &patterns) {
  patterns.add(foldCollapse).add(foldTruncation);
}
