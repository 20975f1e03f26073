//===- Tiling.cpp - Tiles of the ops on tensors ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tile of codes must start on a block and on a byte. One that may not is
// grown at its start, and the wanted part is cut from its result.
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/TensorInterfaces.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/TilingInterface.h"

#include <numeric>

using namespace mlir;
using namespace qview;

/// A number that provably divides `index`. It is 0 for zero itself.
static int64_t findDivisor(OpFoldResult index, unsigned depth = 8) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return std::abs(*constant);
  auto value = cast<Value>(index);
  if (depth-- == 0)
    return 1;
  if (auto apply = value.getDefiningOp<affine::AffineApplyOp>()) {
    AffineMap map = apply.getAffineMap();
    SmallVector<AffineExpr> multiples;
    for (auto [place, operand] : llvm::enumerate(apply.getOperands()))
      multiples.push_back(getAffineSymbolExpr(place, map.getContext()) *
                          findDivisor(operand, depth));
    return map.getResult(0)
        .replaceDimsAndSymbols(ArrayRef(multiples).take_front(map.getNumDims()),
                               ArrayRef(multiples).drop_front(map.getNumDims()))
        .getLargestKnownDivisor();
  }
  auto loop = dyn_cast_if_present<LoopLikeOpInterface>(
      value.getParentBlock()->getParentOp());
  if (!loop || !loop.getLoopInductionVars() || !loop.getLoopLowerBounds() ||
      !loop.getLoopSteps())
    return 1;
  for (auto [counter, first, step] :
       llvm::zip_equal(*loop.getLoopInductionVars(), *loop.getLoopLowerBounds(),
                       *loop.getLoopSteps()))
    if (counter == value)
      return std::gcd(findDivisor(first, depth), findDivisor(step, depth));
  return 1;
}

/// The block's extent on `axis`, or `kDynamic` if one block spans it.
static int64_t getBlock(const QuantizedOperands &tensor, unsigned axis) {
  return tensor.scheme.getBlockExtent(axis, tensor.type.getRank());
}

static bool isPacked(const QuantizedOperands &tensor, ViewPart part) {
  return (part == ViewPart::Values ||
          (part == ViewPart::Zeros && tensor.scheme.getStoresZeros())) &&
         !tensor.isUnpacked(part);
}

/// The distance between the places on `axis` where all parts can be cut.
static int64_t getGranule(const QuantizedOperands &tensor, unsigned axis) {
  int64_t block = getBlock(tensor, axis);
  int64_t codes = axis + 1 == tensor.type.getRank()
                      ? 8 / std::gcd(8U, tensor.scheme.getCodeBits())
                      : 1;
  int64_t granule = isPacked(tensor, ViewPart::Values) ? codes : 1;
  if (ShapedType::isDynamic(block))
    return granule;
  return std::lcm(granule,
                  isPacked(tensor, ViewPart::Zeros) ? block * codes : block);
}

/// The parts of `tensor`, in the order of an op's first operands.
static SmallVector<ViewPart> getParts(const QuantizedOperands &tensor) {
  return llvm::filter_to_vector(
      SmallVector{ViewPart::Values, ViewPart::Scales, ViewPart::Zeros,
                  ViewPart::Offsets},
      [&](ViewPart part) { return tensor.get(part) != nullptr; });
}

namespace {
struct Tile {
  SmallVector<OpFoldResult> offsets, sizes;
};

/// Makes a copy of an op that takes slices of its operands.
class Tiler {
public:
  Tiler(Operation *op, OpBuilder &b)
      : op(op), b(b), operands(op->getOperands()) {
    bindSymbols(b.getContext(), x, y);
  }

  OpFoldResult apply(AffineExpr expr, OpFoldResult first,
                     OpFoldResult second = nullptr) {
    return affine::makeComposedFoldedAffineApply(
        b, op->getLoc(), AffineMap::get(0, 2, expr),
        {first, second ? second : b.getIndexAttr(0)});
  }
  SmallVector<OpFoldResult> getShape(Value tensor) {
    return tensor::getMixedSizes(b, op->getLoc(), tensor);
  }
  Tile whole(ArrayRef<OpFoldResult> shape) {
    return {SmallVector<OpFoldResult>(shape.size(), b.getIndexAttr(0)),
            llvm::to_vector(shape)};
  }

  /// Moves the start on `axis` back to a multiple of `granule`.
  void align(Tile &tile, unsigned axis, int64_t granule);
  /// Where an aligned tile of the elements lies in one part.
  Tile locate(const QuantizedOperands &tensor, ViewPart part, Tile tile);

  void slice(unsigned operand, const Tile &tile) {
    operands[operand] =
        slices.emplace_back(extract(operands[operand], tile))->getResult(0);
  }
  void sliceParts(const QuantizedOperands &tensor, const Tile &tile) {
    for (auto [operand, part] : llvm::enumerate(getParts(tensor)))
      slice(operand, locate(tensor, part, tile));
  }
  TilingResult finish();
  /// For an op whose last operand is its output. It computes more than is
  /// wanted if its tile had to be aligned.
  TilingResult finish(const Tile &wanted, const Tile &computed);

  AffineExpr x, y;

private:
  Operation *extract(Value tensor, const Tile &tile) {
    SmallVector<OpFoldResult> ones(tile.sizes.size(), b.getIndexAttr(1));
    return tensor::ExtractSliceOp::create(b, op->getLoc(), tensor, tile.offsets,
                                          tile.sizes, ones);
  }

  Operation *op;
  OpBuilder &b;
  SmallVector<Value> operands;
  SmallVector<Operation *> slices;
};
} // namespace

void Tiler::align(Tile &tile, unsigned axis, int64_t granule) {
  OpFoldResult offset = tile.offsets[axis];
  if (findDivisor(offset) % granule == 0)
    return;
  tile.offsets[axis] = apply(x - x % granule, offset);
  tile.sizes[axis] = apply(x % granule + y, offset, tile.sizes[axis]);
}

Tile Tiler::locate(const QuantizedOperands &tensor, ViewPart part, Tile tile) {
  auto divide = [&](unsigned axis, int64_t factor, int64_t divisor) {
    tile.offsets[axis] =
        apply((x * factor).floorDiv(divisor), tile.offsets[axis]);
    tile.sizes[axis] = apply((x * factor).ceilDiv(divisor), tile.sizes[axis]);
  };
  unsigned rank = tile.sizes.size();
  for (unsigned axis = 0; axis < rank && part != ViewPart::Values; ++axis) {
    if (int64_t block = getBlock(tensor, axis); ShapedType::isStatic(block)) {
      divide(axis, 1, block);
    } else {
      tile.offsets[axis] = b.getIndexAttr(0);
      tile.sizes[axis] = b.getIndexAttr(1);
    }
  }
  if (isPacked(tensor, part))
    divide(rank - 1, tensor.scheme.getCodeBits(), 8);
  return tile;
}

TilingResult Tiler::finish() {
  OperandRange destinations =
      cast<DestinationStyleOpInterface>(op).getDpsInits();
  ValueRange tiled = ValueRange(operands).slice(
      destinations.getBeginOperandIndex(), destinations.size());
  Operation *copy = clone(b, op, tiled.getTypes(), operands);
  return {{copy}, SmallVector<Value>(copy->getResults()), slices};
}

TilingResult Tiler::finish(const Tile &wanted, const Tile &computed) {
  if (wanted.offsets == computed.offsets) {
    slice(operands.size() - 1, wanted);
    return finish();
  }
  operands.back() = tensor::EmptyOp::create(
      b, op->getLoc(), computed.sizes,
      cast<ShapedType>(operands.back().getType()).getElementType());
  TilingResult result = finish();
  Tile inner = wanted;
  for (auto [offset, start] : llvm::zip_equal(inner.offsets, computed.offsets))
    offset = apply(x - y, offset, start);
  result.tiledValues = {
      extract(result.tiledValues.front(), inner)->getResult(0)};
  return result;
}

static TilingResult tileOutput(TensorDequantizeOp op, Tiler &tiler,
                               const Tile &wanted) {
  QuantizedOperands tensor = op.getQuantized();
  Tile computed = wanted;
  for (unsigned axis = 0; axis < wanted.sizes.size(); ++axis)
    tiler.align(computed, axis, getGranule(tensor, axis));
  tiler.sliceParts(tensor, computed);
  return tiler.finish(wanted, computed);
}

static TilingResult tileOutput(TensorMatmulOp op, Tiler &tiler,
                               const Tile &wanted) {
  QuantizedOperands tensor = op.getQuantized();
  unsigned n = op.getTransposed() ? 1 : 0;
  Tile computed = wanted;
  tiler.align(computed, 1, getGranule(tensor, n));

  Tile activations = tiler.whole(tiler.getShape(op.getActivations()));
  Tile weights = tiler.whole({activations.sizes[1], activations.sizes[1]});
  activations.offsets[0] = computed.offsets[0];
  activations.sizes[0] = computed.sizes[0];
  weights.offsets[n] = computed.offsets[1];
  weights.sizes[n] = computed.sizes[1];
  tiler.sliceParts(tensor, weights);
  unsigned first = op.getActivationsMutable().getOperandNumber();
  tiler.slice(first, activations);
  if (op.getBias())
    tiler.slice(first + 1, {{computed.offsets[1]}, {computed.sizes[1]}});
  return tiler.finish(wanted, computed);
}

static SmallVector<Range> getRanges(OpBuilder &b,
                                    ArrayRef<OpFoldResult> extents) {
  return llvm::map_to_vector(extents, [&](OpFoldResult extent) {
    return Range{b.getIndexAttr(0), extent, b.getIndexAttr(1)};
  });
}

namespace {
template <typename Model, typename OpType>
struct ParallelModel : TilingInterface::ExternalModel<Model, OpType> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector<utils::IteratorType>(
        cast<OpType>(op).getQuantized().type.getRank(),
        utils::IteratorType::parallel);
  }
};

/// For the ops whose iteration domain is their output.
template <typename OpType>
struct OutputModel : ParallelModel<OutputModel<OpType>, OpType> {
  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    return getRanges(b, Tiler(op, b).getShape(cast<OpType>(op).getOutput()));
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    Tiler tiler(op, b);
    return tileOutput(cast<OpType>(op), tiler,
                      {llvm::to_vector(offsets), llvm::to_vector(sizes)});
  }

  LogicalResult getResultTilePosition(
      Operation *, OpBuilder &, unsigned, ArrayRef<OpFoldResult> offsets,
      ArrayRef<OpFoldResult> sizes, SmallVector<OpFoldResult> &resultOffsets,
      SmallVector<OpFoldResult> &resultSizes) const {
    resultOffsets.assign(offsets);
    resultSizes.assign(sizes);
    return success();
  }

  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    return getTiledImplementation(op, b, offsets, sizes);
  }
};

struct QuantizeModel : ParallelModel<QuantizeModel, TensorQuantizeOp> {
  static bool canCut(TensorQuantizeOp op, unsigned axis) {
    return op.getKeepScales() ||
           ShapedType::isStatic(getBlock(op.getQuantized(), axis));
  }

  /// From a tile of the iteration domain.
  static Tile getElements(TensorQuantizeOp op, OpBuilder &b,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) {
    Tiler tiler(op, b);
    Tile tile = tiler.whole(tiler.getShape(op.getInput()));
    for (auto [axis, offset, size] :
         llvm::enumerate(tile.offsets, tile.sizes)) {
      if (!canCut(op, axis))
        continue;
      int64_t granule = getGranule(op.getQuantized(), axis);
      OpFoldResult extent = size;
      offset = tiler.apply(tiler.x * granule, offsets[axis]);
      size = tiler.apply(tiler.x * granule, sizes[axis]);
      if (findDivisor(extent) % granule != 0)
        size = affine::makeComposedFoldedAffineMin(
            b, op.getLoc(), b.getMultiDimIdentityMap(2),
            {size, tiler.apply(tiler.x - tiler.y, extent, offset)});
    }
    return tile;
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    auto quantize = cast<TensorQuantizeOp>(op);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    Tiler tiler(op, b);
    SmallVector<OpFoldResult> counts = tiler.getShape(quantize.getInput());
    for (auto [axis, count] : llvm::enumerate(counts))
      count = canCut(quantize, axis)
                  ? tiler.apply(tiler.x.ceilDiv(
                                    getGranule(quantize.getQuantized(), axis)),
                                count)
                  : b.getIndexAttr(1);
    return getRanges(b, counts);
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    auto quantize = cast<TensorQuantizeOp>(op);
    Tile elements = getElements(quantize, b, offsets, sizes);
    Tiler tiler(op, b);
    tiler.sliceParts(quantize.getQuantized(), elements);
    tiler.slice(op->getNumOperands() - 1, elements);
    return tiler.finish();
  }

  LogicalResult
  getResultTilePosition(Operation *op, OpBuilder &b, unsigned result,
                        ArrayRef<OpFoldResult> offsets,
                        ArrayRef<OpFoldResult> sizes,
                        SmallVector<OpFoldResult> &resultOffsets,
                        SmallVector<OpFoldResult> &resultSizes) const {
    auto quantize = cast<TensorQuantizeOp>(op);
    QuantizedOperands tensor = quantize.getQuantized();
    Tile tile = Tiler(op, b).locate(tensor, getParts(tensor)[result],
                                    getElements(quantize, b, offsets, sizes));
    resultOffsets = tile.offsets;
    resultSizes = tile.sizes;
    return success();
  }
};
} // namespace

void qview::registerTilingInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, QViewDialect *) {
    context->loadDialect<affine::AffineDialect>();
    TensorDequantizeOp::attachInterface<OutputModel<TensorDequantizeOp>>(
        *context);
    TensorMatmulOp::attachInterface<OutputModel<TensorMatmulOp>>(*context);
    TensorQuantizeOp::attachInterface<QuantizeModel>(*context);
  });
}
