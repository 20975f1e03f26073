//===- Blocks.cpp - Tensors that repeat each element ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace qview;

static constexpr int64_t spanning = ShapedType::kDynamic;

/// Gives equal blocks one spelling.
static BlockShape normalize(BlockShape block, ArrayRef<int64_t> shape) {
  for (auto [size, extent] : llvm::zip_equal(block, shape))
    if (size >= (ShapedType::isStatic(extent) ? extent : maxElements))
      size = spanning;
  return block;
}

BlockShape qview::getUnitBlock(ArrayRef<int64_t> shape) {
  return normalize(BlockShape(shape.size(), 1), shape);
}

std::optional<BlockShape>
qview::collapseBlocks(ArrayRef<int64_t> block, ArrayRef<int64_t> shape,
                      ArrayRef<ReassociationIndices> groups) {
  BlockShape collapsed;
  for (const ReassociationIndices &group : groups) {
    // Blocks may span the inner axes and cut the next. On the rest they are 1.
    auto axes = llvm::filter_to_vector(
        group, [&](int64_t axis) { return shape[axis] != 1; });
    SmallVector<int64_t> spanned;
    while (!axes.empty() && block[axes.back()] == spanning)
      spanned.push_back(shape[axes.pop_back_val()]);
    if (axes.empty()) {
      collapsed.push_back(spanning);
      continue;
    }
    int64_t cut = axes.pop_back_val();
    bool isRagged = block[cut] != 1 && (ShapedType::isDynamic(shape[cut]) ||
                                        shape[cut] % block[cut] != 0);
    if (ShapedType::isDynamicShape(spanned) || (isRagged && !axes.empty()) ||
        llvm::any_of(axes, [&](int64_t axis) { return block[axis] != 1; }))
      return std::nullopt;
    collapsed.push_back(block[cut] * ShapedType::getNumElements(spanned));
  }
  return collapsed;
}

std::optional<Blocks> Blocks::index(Value source, AffineMap map,
                                    ArrayRef<int64_t> shape) {
  auto type = dyn_cast<RankedTensorType>(source.getType());
  if (!type || map.isIdentity())
    return trace(source, shape);
  BlockShape block(shape.size(), spanning);
  unsigned nextAxis = 0;
  SmallVector<std::pair<unsigned, int64_t>> looseAxes;
  for (auto [sourceAxis, expr, count] :
       llvm::enumerate(map.getResults(), type.getShape())) {
    if (expr == 0 && count == 1)
      continue;
    AffineExpr coordinate = expr,
               divisor = getAffineConstantExpr(1, map.getContext());
    if (expr.getKind() == AffineExprKind::FloorDiv) {
      coordinate = cast<AffineBinaryOpExpr>(expr).getLHS();
      divisor = cast<AffineBinaryOpExpr>(expr).getRHS();
    }
    auto dim = dyn_cast<AffineDimExpr>(coordinate);
    auto size = dyn_cast<AffineConstantExpr>(divisor);
    if (!dim || dim.getPosition() < nextAxis || !size || size.getValue() < 1)
      return std::nullopt;
    int64_t extent = shape[dim.getPosition()];
    if (ShapedType::isStatic(extent) && ShapedType::isStatic(count) &&
        count != llvm::divideCeilSigned(extent, size.getValue()))
      return std::nullopt;
    if (size.getValue() > 1) {
      if (ShapedType::isStatic(extent) != ShapedType::isStatic(count))
        return std::nullopt;
      if (ShapedType::isDynamic(extent))
        looseAxes.emplace_back(dim.getPosition(), sourceAxis);
    }
    block[dim.getPosition()] = size.getValue();
    nextAxis = dim.getPosition() + 1;
  }
  if (Blocks inner = trace(source, type.getShape()); inner.getConstant())
    return Blocks{inner.source, BlockShape(shape.size(), spanning)};
  return Blocks{source, normalize(block, shape), looseAxes};
}

/// Whether `op` only copies its one input, as a fill or a broadcast does.
static bool isCopy(linalg::LinalgOp op) {
  return op.getNumDpsInputs() == 1 && op->getNumResults() == 1 &&
         op.getIndexingMapsArray().back().isIdentity() &&
         op.getBlock()->getTerminator()->getOperand(0) ==
             op.getBlock()->getArgument(0);
}

Blocks Blocks::trace(Value value, ArrayRef<int64_t> shape) {
  if (auto splat = value.getDefiningOp<tensor::SplatOp>())
    value = splat.getInput();
  SplatElementsAttr constant;
  if (!isa<TensorType>(value.getType()) ||
      matchPattern(value, m_Constant(&constant)))
    return {value, BlockShape(shape.size(), spanning)};

  if (auto copy = value.getDefiningOp<linalg::LinalgOp>(); copy && isCopy(copy))
    if (std::optional<Blocks> blocks = index(
            copy->getOperand(0), copy.getIndexingMapsArray().front(), shape))
      return *blocks;
  if (auto collapse = value.getDefiningOp<tensor::CollapseShapeOp>()) {
    ArrayRef<int64_t> expanded = collapse.getSrcType().getShape();
    Blocks inner = trace(collapse.getSrc(), expanded);
    std::optional<BlockShape> block = collapseBlocks(
        inner.block, expanded, collapse.getReassociationIndices());
    if (block && inner.looseAxes.empty())
      return {inner.source, normalize(*block, shape)};
  }
  return {value, getUnitBlock(shape)};
}

std::optional<double> Blocks::getConstant() const {
  APFloat constant(0.0);
  if (!matchPattern(source, m_ConstantFloat(&constant)))
    return std::nullopt;
  // APFloat converts E8M0's NaN, which has no mantissa, to infinity.
  if (constant.isNaN())
    return NAN;
  bool inexact = false;
  constant.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven,
                   &inexact);
  return constant.convertToDouble();
}

SmallVector<Value> qview::getTensorExtents(IndexBuilder &b, Value tensor) {
  return getValueOrCreateConstantIndexOp(
      b, b.getLoc(), tensor::getMixedSizes(b, b.getLoc(), tensor));
}

Value qview::createEmpty(IndexBuilder &b, RankedTensorType type,
                         ValueRange extents) {
  SmallVector<Value> sizes;
  for (auto [extent, size] : llvm::zip_equal(type.getShape(), extents))
    if (ShapedType::isDynamic(extent))
      sizes.push_back(size);
  return tensor::EmptyOp::create(b, type, sizes);
}

/// Groups each axis of extent 1 with a neighbour. There must be another axis.
static SmallVector<ReassociationIndices>
groupUnitAxes(ArrayRef<int64_t> shape) {
  SmallVector<ReassociationIndices> groups(1);
  bool isTaken = false;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (extent != 1 && std::exchange(isTaken, true))
      groups.emplace_back();
    groups.back().push_back(static_cast<int64_t>(axis));
  }
  return groups;
}

Value qview::reshapeTensor(IndexBuilder &b, Value tensor, ValueRange extents) {
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(extents);
  auto from = cast<RankedTensorType>(tensor.getType());
  RankedTensorType to = from.clone(decomposeMixedValues(sizes).first);
  if (from == to)
    return tensor;
  auto allAxes = [](int64_t rank) {
    return SmallVector<ReassociationIndices>{
        llvm::to_vector<2>(llvm::seq(rank))};
  };
  if (from.getRank() == 0)
    return tensor::ExpandShapeOp::create(
        b, to, tensor, ArrayRef<ReassociationIndices>(), sizes);
  // Upstream's passes crash on an axis that expands into two dynamic ones, so
  // axes that only gain neighbours of extent 1 are kept apart.
  if (to.getNumDynamicDims() > 1 && !llvm::is_contained(from.getShape(), 1) &&
      to.getRank() > from.getRank() &&
      to.getRank() - llvm::count(to.getShape(), 1) == from.getRank()) {
    SmallVector<ReassociationIndices> groups = groupUnitAxes(to.getShape());
    tensor = b.createOrFold<tensor::CastOp>(
        tensor::CollapseShapeOp::inferCollapsedType(to, groups), tensor);
    return tensor::ExpandShapeOp::create(b, to, tensor, groups, sizes);
  }
  if (from.getRank() > 1)
    tensor =
        tensor::CollapseShapeOp::create(b, tensor, allAxes(from.getRank()));
  tensor = b.createOrFold<tensor::CastOp>(
      to.clone(ArrayRef(to.hasStaticShape() ? to.getNumElements()
                                            : ShapedType::kDynamic)),
      tensor);
  if (to.getRank() == 1)
    return tensor;
  return tensor::ExpandShapeOp::create(b, to, tensor, allAxes(to.getRank()),
                                       sizes);
}

Value Blocks::getGrid(IndexBuilder &b, ValueRange extents) const {
  SmallVector<int64_t> ones(block.size(), 1);
  if (SplatElementsAttr constant; llvm::all_of(block, ShapedType::isDynamic) &&
                                  matchPattern(source, m_Constant(&constant)))
    return arith::ConstantOp::create(
        b, constant.resizeSplat(constant.getType().clone(ones)));
  if (!isa<TensorType>(source.getType()))
    return b.createOrFold<tensor::FromElementsOp>(
        RankedTensorType::get(ones, source.getType()), source);
  SmallVector<Value> counts;
  for (auto [size, extent] : llvm::zip_equal(block, extents))
    counts.push_back(size == spanning ? b.index(1) : b.ceilDiv(extent, size));
  for (auto [axis, sourceAxis] : looseAxes)
    counts[axis] = b.createOrFold<tensor::DimOp>(source, sourceAxis);
  return reshapeTensor(b, source, counts);
}
