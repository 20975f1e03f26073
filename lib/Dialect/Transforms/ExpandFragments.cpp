//===- ExpandFragments.cpp - Each thread's share of a fragment ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace qview {
#define GEN_PASS_DEF_EXPANDFRAGMENTSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

/// `indices`, moved along the last two axes.
static SmallVector<Value> move(IndexBuilder &b, ValueRange indices,
                               IndexBuilder::Operand rows,
                               IndexBuilder::Operand columns) {
  SmallVector<Value> moved(indices);
  moved.end()[-2] = b.add(moved.end()[-2], rows);
  moved.back() = b.add(moved.back(), columns);
  return moved;
}

static Value readRun(IndexBuilder &b, FragmentReadOp op, ValueRange position,
                     int64_t width) {
  auto type = VectorType::get(width, op.getType().getElementType());
  if (isa<ViewType>(op.getView().getType()))
    return ReadOp::create(b, type, op.getView(), position, /*fallback=*/nullptr,
                          op.getChecked());
  return QuantizedReadOp::create(b, type, op.getView(), position,
                                 /*fallback=*/nullptr, op.getChecked());
}

static void expand(FragmentReadOp op) {
  IndexBuilder b(op.getLoc(), op);
  int64_t columns = op.getType().getDimSize(1);
  int64_t width = op.getInterleaved()
                      ? 4 / getStorageBytes(op.getType().getElementType())
                      : columns;
  Value lane = gpu::LaneIdOp::create(b, /*upper_bound=*/nullptr);
  Value group = b.div(lane, 4);
  SmallVector<Value> first =
      move(b, op.getIndices(), group, b.mul(b.rem(lane, 4), width));
  SmallVector<Value> rows;
  for (int64_t row = 0; row < op.getType().getDimSize(0); ++row) {
    Value lanes = ub::PoisonOp::create(
        b, VectorType::get(columns, op.getType().getElementType()));
    for (int64_t column = 0; column < columns; column += width)
      lanes = b.createOrFold<vector::InsertStridedSliceOp>(
          readRun(b, op, move(b, first, 8 * row, 4 * column), width), lanes,
          ArrayRef(column), ArrayRef<int64_t>(1));
    rows.push_back(lanes);
  }
  op.replaceAllUsesWith(b.stack(rows));
  op.erase();
}

static void expand(FragmentWriteOp op) {
  IndexBuilder b(op.getLoc(), op);
  Value lane = gpu::LaneIdOp::create(b, /*upper_bound=*/nullptr);
  Value token = b.mul(b.rem(lane, 4), 2);
  SmallVector<Value> first = move(b, op.getIndices(), token, b.div(lane, 4));
  ArrayRef<int64_t> shape = op.getValue().getType().getShape();
  for (int64_t row = 0; row < shape[0]; ++row)
    for (int64_t column = 0; column < shape[1]; ++column) {
      Value sum = b.createOrFold<vector::ExtractOp>(
          op.getValue(), ArrayRef<int64_t>{row, column});
      WriteOp::create(b, sum, op.getView(),
                      move(b, first, column / 2 * 8 + column % 2, 8 * row),
                      op.getChecked());
    }
  op.erase();
}

namespace {
struct ExpandFragmentsPass
    : qview::impl::ExpandFragmentsPassBase<ExpandFragmentsPass> {
  void runOnOperation() override {
    getOperation()->walk([](FragmentReadOp op) { expand(op); });
    getOperation()->walk([](FragmentWriteOp op) { expand(op); });
  }
};
} // namespace
