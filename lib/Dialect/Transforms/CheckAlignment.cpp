//===- CheckAlignment.cpp - Proves what views and copies rely on ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace qview {
#define GEN_PASS_DEF_CHECKALIGNMENTPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static LogicalResult checkBuffer(Operation *op, StringRef name, Value memref,
                                 BufferAttr buffer) {
  if (!memref)
    return success();
  int64_t known = knownAlignment(memref);
  if (known >= buffer.getAlign())
    return success();
  return op->emitOpError() << "the view's type promises that '" << name
                           << "' is aligned to " << buffer.getAlign()
                           << " bytes, but only " << known
                           << " can be proved; write '" << name
                           << " = <align = " << known
                           << ">' in the type, or use memref.assume_alignment";
}

static LogicalResult checkView(MakeQuantizedViewOp op) {
  QuantizedViewType view = op.getType();
  return failure(
      failed(checkBuffer(op, "values", op.getValues(), view.getValues())) ||
      failed(checkBuffer(op, "scales", op.getScales(), view.getScales())));
}

static LogicalResult checkCopy(TensorMapLoadOp op) {
  if (int64_t known = knownAlignment(op.getTile()); known < tmaTileAlignment)
    return op.emitOpError()
           << "the tile must be aligned to " << tmaTileAlignment
           << " bytes, but only " << known
           << " can be proved; give it a workgroup buffer of its own, make "
              "each stage a multiple of "
           << tmaTileAlignment << " bytes, or use memref.assume_alignment";

  int64_t step = 16 / op.getMap().getType().getElementBytes();
  std::optional<int64_t> last = getConstantIntValue(op.getCoordinates().back());
  if (last && *last % step != 0)
    return op.emitOpError()
           << "a box must start on a multiple of 16 bytes, but "
              "the last coordinate is "
           << *last << "; use a multiple of " << step;
  return success();
}

namespace {
struct CheckAlignmentPass
    : qview::impl::CheckAlignmentPassBase<CheckAlignmentPass> {
  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      auto view = dyn_cast<MakeQuantizedViewOp>(op);
      auto copy = dyn_cast<TensorMapLoadOp>(op);
      if ((view && failed(checkView(view))) ||
          (copy && failed(checkCopy(copy))))
        signalPassFailure();
    });
    markAllAnalysesPreserved();
  }
};
} // namespace
