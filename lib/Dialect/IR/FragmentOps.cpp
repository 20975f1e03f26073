//===- FragmentOps.cpp - Ops on tensor-core fragments ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

/// A thread has no more registers than that.
static LogicalResult verifySize(Operation *op, VectorType fragment) {
  if (llvm::all_of(fragment.getShape(),
                   [](int64_t extent) { return extent <= maxLanes; }) &&
      fragment.getNumElements() <= 4 * maxLanes)
    return success();
  return op->emitOpError() << "takes fragments of at most " << 4 * maxLanes
                           << " elements, and " << maxLanes
                           << " along an axis, got " << fragment;
}

template <typename OpType>
static LogicalResult verifyAccess(OpType op, VectorType fragment) {
  Type view = op.getView().getType();
  size_t rank = getViewShape(view).size();
  if (rank < 2 || findTensorMap(view))
    return op.emitOpError()
           << "needs a view of memory, of rank 2 or more, got " << view;
  if (op.getIndices().size() != rank)
    return op.emitOpError() << "needs one index for each of the view's " << rank
                            << " axes, got " << op.getIndices().size();
  if (fragment.getElementType() != getLaneType(view))
    return op.emitOpError() << "needs a vector of the view's type "
                            << getLaneType(view) << ", got " << fragment;
  return verifySize(op, fragment);
}

LogicalResult FragmentReadOp::verify() {
  if (getInterleaved() &&
      getType().getDimSize(1) * getStorageBytes(getType().getElementType()) % 4)
    return emitOpError() << "interleaves pairs of halves, so it needs an even "
                            "number of columns, got "
                         << getType();
  return verifyAccess(*this, getType());
}

LogicalResult FragmentWriteOp::verify() {
  return failure(failed(verifyWritable(*this, getView().getType())) ||
                 failed(verifyAccess(*this, getValue().getType())));
}

static LogicalResult verifySums(Operation *op, VectorType sums, int64_t rows,
                                int64_t tokens) {
  auto expected = VectorType::get({rows, tokens / 4}, sums.getElementType());
  if (sums != expected)
    return op->emitOpError() << "needs sums of type " << expected
                             << " for these operands, got " << sums;
  return verifySize(op, sums);
}

LogicalResult MmaOp::verify() {
  VectorType w = getWeights().getType(), x = getActivations().getType();
  if (w.getElementType() != x.getElementType() ||
      w.getDimSize(1) != x.getDimSize(1))
    return emitOpError() << "needs fragments with the same columns and element "
                            "type, got "
                         << w << " and " << x;
  if (w.getDimSize(0) % 2 != 0 ||
      w.getDimSize(1) * getStorageBytes(w.getElementType()) % 8 != 0)
    return emitOpError() << "needs weights with an even number of rows, each a "
                            "multiple of 8 bytes, got "
                         << w;
  return failure(failed(verifySize(*this, w)) || failed(verifySize(*this, x)) ||
                 failed(verifySums(*this, getType(), w.getDimSize(0),
                                   8 * x.getDimSize(0))));
}

LogicalResult MmaStartOp::verify() {
  MemRefType tile = getTile().getType();
  int64_t tokens = tile.getDimSize(0);
  if (tokens < 8 || tokens > 256 || tokens % 8 != 0 ||
      tile.getDimSize(1) != 64 || !isContiguous(tile) ||
      getMemorySpace(tile) != MemorySpace::Workgroup)
    return emitOpError() << "needs a contiguous tile in workgroup memory, with "
                            "64 columns and a multiple of 8 rows up to 256, "
                            "got "
                         << tile;
  auto expected = VectorType::get({2, 16}, tile.getElementType());
  if (getWeights().getType() != expected)
    return emitOpError() << "needs weights of type " << expected << ", got "
                         << getWeights().getType();
  if (!getPending().hasOneUse() || !isa<MmaWaitOp>(*getPending().user_begin()))
    return emitOpError("gives sums that are not ready; use them once, in a "
                       "qview.mma_wait");
  return verifySums(*this, getType(), 2, tokens);
}

LogicalResult MmaWaitOp::verify() {
  auto start = getPending().getDefiningOp<MmaStartOp>();
  if (start && start->getBlock() == (*this)->getBlock())
    return success();
  return emitOpError(
      "needs the result of a qview.mma_start in the same block of code");
}
