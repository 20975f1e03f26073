//===- PlainAccess.cpp - Reads and writes of plain views ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

static int64_t getStorageBits(ExpandedView &view) {
  return 8 * getStorageBytes(getLaneType(view.type));
}

SmallVector<Linear> qview::locateElements(ExpandedView &view,
                                          ArrayRef<Position> positions) {
  IndexAlgebra &algebra = view.algebra;
  Value storage = view.getStorage();
  auto memref = cast<MemRefType>(storage.getType());
  Position extents = view.evaluate(view.geometry.getStoredShape()), strides;
  if (!memref.getLayout().isIdentity()) {
    auto layout = memref::ExtractStridedMetadataOp::create(view.b, storage);
    for (auto [number, value] :
         llvm::zip(memref.getStridesAndOffset().first, layout.getStrides()))
      strides.push_back(ShapedType::isStatic(number) ? number
                                                     : algebra.ofValue(value));
  }
  return llvm::map_to_vector(positions, [&](const Position &position) {
    Linear offset;
    for (auto [axis, coordinate] : llvm::enumerate(position))
      offset = strides.empty()
                   ? algebra.multiply(offset, extents[axis]) + coordinate
                   : offset + algebra.multiply(coordinate, strides[axis]);
    return offset * getStorageBits(view);
  });
}

static BitBuffer getElements(ExpandedView &view) {
  int64_t swizzle = cast<ViewType>(view.type).getSwizzle();
  return {
      view.b,
      view.algebra,
      getFirstElementPointer(view.b, view.getStorage()),
      getStorageBits(view),
      std::max(knownAlignment(view.getStorage()), getSwizzlePeriod(swizzle)),
      swizzle};
}

/// The first `count` lanes, the last of them repeated if there are too few.
static Value resize(IndexBuilder &b, Value lanes, int64_t count) {
  int64_t last = getLaneCount(lanes.getType()) - 1;
  return b.createOrFold<vector::ShuffleOp>(
      lanes, lanes, llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
        return std::min(lane, last);
      }));
}

template <typename OpType>
static Value castLanes(IndexBuilder &b, Value lanes, Type element) {
  Type type = cast<VectorType>(lanes.getType()).clone(element);
  return type == lanes.getType() ? lanes : OpType::create(b, type, lanes);
}

/// Cuts the bits of a vector of integers into lanes of `bits` bits.
static Value regroup(IndexBuilder &b, Value lanes, int64_t bits) {
  auto type = cast<VectorType>(lanes.getType());
  int64_t total = type.getNumElements() * type.getElementTypeBitWidth();
  return b.createOrFold<vector::BitCastOp>(
      VectorType::get(total / bits, b.getIntegerType(bits)), lanes);
}

Value qview::expand(ExpandedView &view, ReadOp op) {
  IndexBuilder &b = view.b;
  int64_t width = getLaneCount(op.getType());
  Words words = getElements(view).load(
      locateElements(view, view.getLanes(op.getIndices(), width)));
  Value lanes = vector::FromElementsOp::create(
      b, VectorType::get(static_cast<int64_t>(words.size()), b.getI32Type()),
      words);
  lanes = resize(b, regroup(b, lanes, getStorageBits(view)), width);

  Type element = getLaneType(view.type);
  if (element.isTF32()) {
    lanes = castLanes<arith::BitcastOp>(b, lanes, b.getF32Type());
    lanes = castLanes<ConvertOp>(b, lanes, element);
  } else {
    lanes = castLanes<arith::TruncIOp>(
        b, lanes, b.getIntegerType(element.getIntOrFloatBitWidth()));
    lanes = castLanes<arith::BitcastOp>(b, lanes, element);
  }
  return fromLanes(b, lanes, op.getType());
}

void qview::expand(ExpandedView &view, WriteOp op) {
  IndexBuilder &b = view.b;
  Value lanes = toLanes(b, op.getValue());
  int64_t width = getLaneCount(lanes.getType()), bits = getStorageBits(view);
  Type element = getLaneType(view.type);
  if (element.isTF32())
    lanes = castLanes<ConvertOp>(b, lanes, element = b.getF32Type());
  lanes = castLanes<arith::BitcastOp>(
      b, lanes, b.getIntegerType(element.getIntOrFloatBitWidth()));
  lanes = castLanes<arith::ExtUIOp>(b, lanes, b.getIntegerType(bits));
  lanes =
      regroup(b, resize(b, lanes, llvm::alignTo(width * bits, 32) / bits), 32);
  getElements(view).store(
      locateElements(view, view.getLanes(op.getIndices(), width)),
      vector::ToElementsOp::create(b, lanes).getElements());
}

Value qview::expand(ExpandedView &view, LinearSliceOp op) {
  IndexBuilder &b = view.b;
  Position last = view.evaluate(view.geometry.getShape());
  Value hasElements = b.flag(true);
  for (Linear &extent : last) {
    hasElements = b.both(hasElements, b.below(int64_t{0}, view.emit(extent)));
    extent = extent - 1;
  }
  int64_t bits = getStorageBits(view);
  Value zero = b.index(int64_t{0});
  auto findSpan = [&] {
    SmallVector<Linear> ends = locateElements(
        view, {view.toStored(Position(last.size())), view.toStored(last)});
    Value first = view.emit(view.algebra.divide(ends[0], bits));
    Value second = view.emit(view.algebra.divide(ends[1], bits));
    Value low = b.min(first, second);
    return SmallVector<Value>{low, b.add(b.sub(b.max(first, second), low), 1)};
  };
  ValueRange span =
      b.choose({zero.getType(), zero.getType()}, hasElements, findSpan,
               [&] { return SmallVector<Value>{zero, zero}; });
  Value start = getFirstElementPointer(b, view.getStorage());
  return makeMemRef(b, op.getType(), b.advance(start, b.mul(span[0], bits / 8)),
                    b.toInteger(span[1], 64));
}
