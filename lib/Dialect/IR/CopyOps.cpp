//===- CopyOps.cpp - TMA copies and their barriers ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

template <typename OpType>
static LogicalResult verifySlot(OpType op) {
  int64_t slots = op.getBarrier().getType().getSlots();
  if (slots > 1 && !op.getSlot())
    return op.emitOpError()
           << "must name one slot of the ring; write '%ring[%i of " << slots
           << "]'";
  return success();
}

LogicalResult TensorMapLoadOp::verify() {
  TensorMapType map = getMap().getType();
  MemRefType tile = getTile().getType();
  if (static_cast<int64_t>(getCoordinates().size()) != map.getRank())
    return emitOpError() << "needs one coordinate for each of the box's "
                         << map.getRank() << " axes, got "
                         << getCoordinates().size();
  if (tile.getShape() != map.getBox() ||
      tile.getElementType() != map.getElementType())
    return emitOpError() << "the tile must have the shape and element type of "
                            "the box in "
                         << map << ", got " << tile;
  if (getMemorySpace(tile) != MemorySpace::Workgroup)
    return emitOpError() << "the tile must lie in workgroup memory, got "
                         << tile << "; add #gpu.address_space<workgroup>";
  if (!isContiguous(tile))
    return emitOpError() << "the tile must be contiguous, got " << tile
                         << "; slice a buffer along its first axis only";
  return verifySlot(*this);
}

LogicalResult BarrierCommitOp::verify() { return verifySlot(*this); }

LogicalResult BarrierWaitOp::verify() { return verifySlot(*this); }
