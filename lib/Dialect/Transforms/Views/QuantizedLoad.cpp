//===- QuantizedLoad.cpp - Copies of quantized tiles ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "QView/Dialect/IR/TmaChunk.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace qview;

static LogicalResult checkCorner(QuantizedLoadOp op, const Position &corner) {
  QuantizedViewType tile = op.getTile().getType();
  for (auto [axis, coordinate] : llvm::enumerate(corner)) {
    int64_t block = tile.getBlockExtent(axis), extent = tile.getShape()[axis];
    int64_t multiple = ShapedType::isDynamic(block)        ? 1
                       : extent > 0 && block % extent == 0 ? extent
                                                           : block;
    if (int64_t bits = tile.getScheme().getCodeBits();
        op.getMap() && axis + 1 == corner.size())
      multiple = std::lcm(multiple, std::lcm(bits, 8 * tmaChunkBytes) / bits);
    if (coordinate.getDivisor() % multiple != 0)
      return op.emitOpError()
             << "needs coordinate " << axis << " to be a multiple of "
             << multiple << ", but only " << coordinate.getDivisor()
             << " can be proved; compute it as a product";
  }
  return success();
}

static void copyThroughMap(ExpandedView &tile, QuantizedLoadOp op,
                           Position corner) {
  IndexBuilder &b = tile.b;
  TensorMapType map = op.getMap().getType();
  BitBuffer codes = tile.getBuffer(ViewPart::Values);
  int64_t common = std::gcd(codes.bits, int64_t{8});
  corner.back() =
      tile.algebra.divide(corner.back(), 8 / common) * (codes.bits / common);
  auto type = MemRefType::get(
      map.getBox(), map.getElementType(), AffineMap(),
      b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
  auto coordinates = llvm::map_to_vector(
      corner, [&](const Linear &x) { return tile.emit(x); });
  TensorMapLoadOp::create(b, op.getMap(), coordinates, /*offsets=*/ValueRange(),
                          makeMemRef(b, type, codes.pointer, {}),
                          op.getBarrier(), op.getSlot());
}

/// A word that holds the entry, or zero if there is none at `position`.
static Value loadOrZero(ExpandedView &source, ViewPart part,
                        const Position &position) {
  IndexBuilder &b = source.b;
  Value inside = b.flag(true);
  for (auto [coordinate, extent] :
       llvm::zip(position,
                 source.evaluate(source.geometry.findBuffer(part)->shape))) {
    Value value = source.emit(coordinate);
    inside = b.both(inside, b.below(value, source.emit(extent)));
  }
  return b.choose(
      b.getI32Type(), inside, [&] { return source.load(part, {position}); },
      [&] { return Words{b.toInteger(int64_t{0}, 32)}; })[0];
}

/// Each thread fills whole bytes at a time, so none needs an atomic.
static void copyWithThreads(ExpandedView &source, ExpandedView &tile,
                            const ViewBuffer &buffer, const Position &corner) {
  IndexBuilder &b = tile.b;
  int64_t bits = buffer.getElementBits();
  int64_t group = 8 / std::gcd(bits, int64_t{8});
  SmallVector<int64_t> shape = getStaticShape(buffer.shape);
  if (llvm::is_contained(shape, 0))
    return;
  int64_t rowBytes = llvm::divideCeilSigned(shape.back() * bits, 8);
  shape.back() = llvm::divideCeilSigned(shape.back(), group);
  b.loopTogether(shape, [&](ValueRange indices) {
    Position place = tile.ofValues(indices);
    Linear firstByte = place.back() * (group * bits / 8);
    place.back() = place.back() * group;
    Position origin = corner;
    for (auto [coordinate, offset] : llvm::zip(origin, place))
      coordinate = coordinate + offset;
    Words entries;
    SmallVector<int64_t> from;
    for (int64_t i = 0; i < group; ++i) {
      entries.push_back(loadOrZero(source, buffer.part, origin));
      origin.back() = origin.back() + 1;
      llvm::append_range(from, llvm::seq(32 * i, 32 * i + bits));
    }

    BitBuffer target = tile.getBuffer(buffer.part);
    target.sharesBytes = false;
    target.bits = std::max<int64_t>(bits, 8);
    Linear start = tile.locate(buffer, {place}).front();
    for (int64_t bit = 0; bit < group * bits; bit += target.bits) {
      auto store = [&] {
        target.store(
            {start + bit},
            b.gatherBits(entries, ArrayRef(from).slice(bit, target.bits)));
      };
      // The last group of FP6 codes may not need all three bytes.
      if (bit == 0)
        store();
      else
        b.when(b.below(tile.emit(firstByte + bit / 8), rowBytes), store);
    }
  });
}

LogicalResult qview::expand(ExpandedView &source, QuantizedLoadOp op) {
  ExpandedView tile(source.b, source.algebra, op.getTile());
  Position corner = source.ofValues(op.getCoordinates());
  if (failed(checkCorner(op, corner)))
    return failure();
  // Either keeps the threads' stores from overtaking earlier reads of the tile.
  if (op.getMap())
    copyThroughMap(tile, op, corner);
  else
    gpu::BarrierOp::create(source.b);

  Position firstBlock = source.getBlock(op.getTile().getType().getScheme(),
                                        corner, /*nonNegative=*/false);
  for (const ViewBuffer &buffer : tile.geometry.getBuffers()) {
    bool holdsCodes = buffer.part == ViewPart::Values;
    if (holdsCodes ? !op.getMap() : buffer.part != ViewPart::Global)
      copyWithThreads(source, tile, buffer, holdsCodes ? corner : firstBlock);
  }
  return success();
}
