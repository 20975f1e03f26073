//===- Bounds.cpp - Accesses that test their bounds -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

namespace {
class BoundsTest {
public:
  BoundsTest(ExpandedView &view, ValueRange indices, int64_t width);

  /// An edge can only fall between pieces of this many lanes.
  int64_t getPieceWidth() const { return findRun<Conditions>(lanes); }
  Value holdsFor(int64_t lane) { return test(lanes[lane]); }
  Value holdsForAll();

private:
  using Conditions = SmallVector<Condition, 0>;

  Value test(ArrayRef<Condition> conditions);

  ExpandedView &view;
  SmallVector<Conditions> lanes;
};
} // namespace

BoundsTest::BoundsTest(ExpandedView &view, ValueRange indices, int64_t width)
    : view(view), lanes(width) {
  Position position = view.ofValues(indices);
  for (Conditions &conditions : lanes) {
    view.toStored(position, &conditions);
    position.back() = position.back() + 1;
  }
}

Value BoundsTest::test(ArrayRef<Condition> conditions) {
  IndexBuilder &b = view.b;
  IndexAlgebra &algebra = view.algebra;
  Value all;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const auto &[coordinate, extent] = conditions[i];
    if (auto [low, high] = algebra.getRange(coordinate);
        low >= 0 && high < algebra.getRange(extent).low)
      continue;
    if (all && algebra.needsGuard(b, coordinate))
      return b.choose(
          all.getType(), all,
          [&] { return SmallVector<Value>{test(conditions.drop_front(i))}; },
          [&] { return SmallVector<Value>{b.flag(false)}; })[0];
    // Compared as unsigned, a negative coordinate is too large.
    Value value = view.emit(coordinate);
    Value inside = b.below(value, view.emitExtent(extent));
    all = all ? b.both(all, inside) : inside;
  }
  return all ? all : b.flag(true);
}

Value BoundsTest::holdsForAll() {
  // Of coordinates that differ by constants, the least and the greatest decide.
  Conditions merged;
  for (size_t index = 0; index < lanes.front().size(); ++index) {
    auto coordinates = llvm::map_to_vector(
        lanes, [&](const Conditions &lane) { return lane[index].coordinate; });
    llvm::sort(coordinates);
    coordinates.erase(llvm::unique(coordinates), coordinates.end());
    for (auto [i, coordinate] : llvm::enumerate(coordinates))
      if (i == 0 || i + 1 == coordinates.size() ||
          coordinates[i - 1].terms != coordinates[i + 1].terms)
        merged.push_back({coordinate, lanes.front()[index].extent});
  }
  return test(merged);
}

Value qview::expand(ExpandedView &view, IsInBoundsOp op) {
  int64_t width = getLaneCount(op.getType());
  BoundsTest bounds(view, op.getIndices(), width);
  SmallVector<Value> lanes;
  for (int64_t lane = 0, piece = bounds.getPieceWidth(); lane < width;
       lane += piece)
    lanes.append(piece, bounds.holdsFor(lane));
  if (!isa<VectorType>(op.getType()))
    return lanes.front();
  return vector::FromElementsOp::create(view.b, op.getType(), lanes);
}

static SmallVector<Value> moveAlong(IndexBuilder &b, ValueRange indices,
                                    int64_t lanes) {
  SmallVector<Value> moved(indices);
  moved.back() = b.add(moved.back(), lanes);
  return moved;
}

static SmallVector<Value> getLanes(IndexBuilder &b, Value vector) {
  return vector::ToElementsOp::create(b, vector).getElements();
}

template <typename OpType>
static Value splitRead(ExpandedView &view, OpType op) {
  IndexBuilder &b = view.b;
  int64_t width = getLaneCount(op.getType());
  BoundsTest bounds(view, op.getIndices(), width);
  int64_t piece = bounds.getPieceWidth();
  Value fallback = op.getFallback();
  if (!fallback)
    fallback = arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
  auto read = [&](Type type, int64_t lane) -> Value {
    return OpType::create(b, type, op.getView(),
                          moveAlong(b, op.getIndices(), lane));
  };
  auto readInPieces = [&]() -> Value {
    auto type = VectorType::get(piece, getLaneType(view.type));
    SmallVector<Value> lanes = getLanes(b, fallback);
    for (int64_t lane = 0; lane < width; lane += piece) {
      SmallVector<Value> outside(ArrayRef(lanes).slice(lane, piece));
      llvm::copy(b.choose(
                     ValueRange(outside).getTypes(), bounds.holdsFor(lane),
                     [&] { return getLanes(b, read(type, lane)); },
                     [&] { return outside; }),
                 &lanes[lane]);
    }
    return vector::FromElementsOp::create(b, op.getType(), lanes);
  };
  return b.choose(
      op.getType(), bounds.holdsForAll(),
      [&] { return SmallVector<Value>{read(op.getType(), 0)}; },
      [&] {
        return SmallVector<Value>{piece == width ? fallback : readInPieces()};
      })[0];
}

template <typename OpType>
static void splitWrite(ExpandedView &view, OpType op) {
  IndexBuilder &b = view.b;
  int64_t width = getLaneCount(op.getValue().getType());
  BoundsTest bounds(view, op.getIndices(), width);
  int64_t piece = bounds.getPieceWidth();
  auto write = [&](Value value, int64_t lane) {
    OpType::create(b, value, op.getView(), moveAlong(b, op.getIndices(), lane));
  };
  auto writeInPieces = [&] {
    for (int64_t lane = 0; lane < width; lane += piece)
      b.when(bounds.holdsFor(lane), [&] {
        write(vector::ExtractStridedSliceOp::create(b, op.getValue(), lane,
                                                    piece, 1),
              lane);
      });
  };
  b.when(
      bounds.holdsForAll(), [&] { write(op.getValue(), 0); },
      piece == width ? nullptr : IndexBuilder::Body(writeInPieces));
}

Value qview::expandChecked(ExpandedView &view, Operation *access) {
  return TypeSwitch<Operation *, Value>(access)
      .Case<ReadOp, QuantizedReadOp>(
          [&](auto op) { return splitRead(view, op); })
      .Case<WriteOp, QuantizedWriteOp>([&](auto op) {
        splitWrite(view, op);
        return Value();
      });
}
