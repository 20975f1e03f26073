//===- ReadOnly.cpp - Refuses writes behind a view's back -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ReadOnly.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"

using namespace mlir;
using namespace qview;

static bool writes(Operation *op, Value memref) {
  if (isa<MakeQuantizedViewOp, MakeViewOp>(op))
    return isWritable(op->getResult(0).getType());
  if (auto load = dyn_cast<TensorMapLoadOp>(op))
    return load.getTile() == memref;
  return hasEffect<MemoryEffects::Write>(op, memref);
}

LogicalResult qview::checkReadOnlyViews(Operation *root) {
  SmallVector<Operation *> sources;
  root->walk([&](Operation *op) {
    if (isa<BytesOp, LinearSliceOp>(op) &&
        !isWritable(op->getOperand(0).getType()))
      sources.push_back(op);
  });
  if (sources.empty())
    return success();
  BufferViewFlowAnalysis aliases(root);
  for (Operation *source : sources)
    for (Value memref : aliases.resolve(source->getResult(0)))
      for (Operation *user : memref.getUsers())
        if (writes(user, memref))
          return source->emitOpError()
                 << "takes a read-only view, but '" << user->getName()
                 << "' may write its result; make the view 'writable'";
  return success();
}
