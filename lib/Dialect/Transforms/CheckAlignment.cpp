//===- CheckAlignment.cpp - Proves what views and copies rely on ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/IR/TmaChunk.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace qview {
#define GEN_PASS_DEF_CHECKALIGNMENTPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static LogicalResult checkView(MakeQuantizedViewOp op) {
  ViewGeometry geometry(op.getType());
  for (auto [buffer, memref] :
       llvm::zip(geometry.getBuffers(), op.getOperands())) {
    int64_t known = knownAlignment(memref);
    if (known >= buffer.attr.getAlign())
      continue;
    StringRef name = stringifyViewPart(buffer.part);
    InFlightDiagnostic error = op.emitOpError();
    error << "the view's type promises that '" << name << "' is aligned to "
          << buffer.attr.getAlign() << " bytes, but only " << known
          << " can be proved; ";
    if (buffer.part <= ViewPart::Offsets)
      error << "write '" << name << " = <align = " << known
            << ">' in the type, or ";
    return error << "use memref.assume_alignment";
  }
  return success();
}

static LogicalResult checkTile(Operation *op, Value tile, int64_t swizzle) {
  int64_t needed = std::max(tmaTileAlignment, getSwizzlePeriod(swizzle));
  if (int64_t known = knownAlignment(tile); known < needed)
    return op->emitOpError()
           << "the tile must be aligned to " << needed << " bytes, but only "
           << known
           << " can be proved; give it a workgroup buffer of its own, make "
              "each stage a multiple of "
           << needed << " bytes, or use memref.assume_alignment";
  return success();
}

/// What the hardware answers with "illegal instruction", or with wrong pixels.
template <typename OpType>
static LogicalResult checkConstantCoordinates(OpType op) {
  TensorMapType map = findTensorMap(op.getMap().getType());
  for (Value offset : op.getOffsets())
    if (int64_t tap = getConstantIntValue(offset).value_or(0),
        bits = 16 / (map.getRank() - 2);
        !llvm::isUIntN(bits, tap))
      return op.emitOpError() << "at this rank an offset is from 0 to "
                              << llvm::maxUIntN(bits) << ", got " << tap;
  if (op.getCoordinates().empty() || map != op.getMap().getType())
    return success();
  int64_t step = getChunkElements(map);
  std::optional<int64_t> last = getConstantIntValue(op.getCoordinates().back());
  if (last && *last % step != 0)
    return op.emitOpError()
           << "a box must start on a multiple of 16 bytes, but "
              "the last coordinate is "
           << *last << "; use a multiple of " << step;
  return success();
}

static LogicalResult check(Operation *op) {
  auto checkCopy = [](auto copy) {
    return checkTile(copy, copy.getTile(),
                     findTensorMap(copy.getMap().getType()).getSwizzle());
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](MakeQuantizedViewOp make) { return checkView(make); })
      .Case([](MakeViewOp make) {
        int64_t swizzle = make.getType().getSwizzle();
        return swizzle ? checkTile(make, make.getStorage(), swizzle)
                       : success();
      })
      .Case([&](TensorMapLoadOp load) {
        return failure(failed(checkCopy(load)) ||
                       failed(checkConstantCoordinates(load)));
      })
      .Case([&](TensorMapStoreOp store) { return checkCopy(store); })
      .Case([](MmaStartOp start) {
        return checkTile(start, start.getTile(), /*swizzle=*/128);
      })
      .Case([](TensorMapPrefetchOp prefetch) {
        return checkConstantCoordinates(prefetch);
      })
      .Default(success());
}

namespace {
struct CheckAlignmentPass
    : qview::impl::CheckAlignmentPassBase<CheckAlignmentPass> {
  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      if (failed(check(op)))
        signalPassFailure();
    });
    markAllAnalysesPreserved();
  }
};
} // namespace
