//===- SplitCheckedReads.cpp - Bounds tests around plain reads ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_SPLITCHECKEDREADSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
class CheckedRead {
public:
  CheckedRead(QuantizedReadOp op, OpBuilder &builder);
  Value build();

private:
  /// Whether the lane is in bounds.
  Value holds(int64_t lane);
  Value readFrom(int64_t lane, Type type);
  Value readInPieces(int64_t pieceWidth);
  SmallVector<Value> getLanes(Value vector);

  QuantizedReadOp op;
  IndexBuilder b;
  Value fallback;
  Value rowInBounds;
  Value columns;
};
} // namespace

CheckedRead::CheckedRead(QuantizedReadOp op, OpBuilder &builder)
    : op(op), b(op.getLoc(), builder), fallback(op.getFallback()) {
  if (!fallback)
    fallback = arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
  // Compared as unsigned, a negative position is too large.
  rowInBounds = arith::ConstantIntOp::create(b, 1, 1);
  for (auto [axis, index] : llvm::enumerate(op.getIndices().drop_back()))
    rowInBounds = b.both(
        rowInBounds, b.below(index, b.createOrFold<ShapeOp>(
                                        b.getIndexType(), op.getView(), axis)));
  columns = b.createOrFold<ShapeOp>(b.getIndexType(), op.getView(),
                                    op.getIndices().size() - 1);
}

Value CheckedRead::holds(int64_t lane) {
  return b.both(rowInBounds,
                b.below(b.add(op.getIndices().back(), lane), columns));
}

Value CheckedRead::readFrom(int64_t lane, Type type) {
  SmallVector<Value> position(op.getIndices());
  position.back() = b.add(position.back(), lane);
  return QuantizedReadOp::create(b, type, op.getView(), position);
}

SmallVector<Value> CheckedRead::getLanes(Value vector) {
  return vector::ToElementsOp::create(b, vector).getElements();
}

Value CheckedRead::readInPieces(int64_t pieceWidth) {
  auto type = cast<VectorType>(op.getType());
  SmallVector<Value> fallbackLanes = getLanes(fallback), lanes;
  for (int64_t lane = 0; lane < op.getWidth(); lane += pieceWidth)
    llvm::append_range(
        lanes,
        b.choose(
            holds(lane),
            [&] {
              return getLanes(readFrom(
                  lane, VectorType::get(pieceWidth, type.getElementType())));
            },
            [&] {
              return llvm::to_vector(
                  ArrayRef(fallbackLanes).slice(lane, pieceWidth));
            }));
  return vector::FromElementsOp::create(b, type, lanes);
}

Value CheckedRead::build() {
  // An edge can only fall between pieces of this many lanes.
  int64_t width = op.getWidth();
  int64_t piece = std::min({powerOfTwoIn(width), knownDivisor(columns),
                            knownDivisor(op.getIndices().back())});
  bool allOrNothing = piece == width;
  Value allInBounds =
      allOrNothing ? holds(0) : b.both(holds(0), holds(width - 1));
  return b.choose(
      allInBounds,
      [&] { return SmallVector<Value>{readFrom(0, op.getType())}; },
      [&] {
        return SmallVector<Value>{allOrNothing ? fallback
                                               : readInPieces(piece)};
      })[0];
}

static LogicalResult splitRead(QuantizedReadOp op, PatternRewriter &rewriter) {
  if (!op.testsBounds())
    return rewriter.notifyMatchFailure(op, "is a plain read");
  rewriter.replaceOp(op, CheckedRead(op, rewriter).build());
  return success();
}

void qview::populateSplitCheckedReadsPatterns(RewritePatternSet &patterns) {
  patterns.add(splitRead);
}

namespace {
struct SplitCheckedReadsPass
    : qview::impl::SplitCheckedReadsPassBase<SplitCheckedReadsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateSplitCheckedReadsPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
