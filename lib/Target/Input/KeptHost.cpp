//===- KeptHost.cpp - Refuses what a kept host cannot run -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace qview;

static bool launchesKernels(Operation *op) {
  return isa<DequantizeOp, MatmulOp, QuantizeOp, RepackOp, gpu::LaunchFuncOp>(
      op);
}

/// Only a warning, since a host may link an allocator of managed memory.
static void checkNoKernelTakes(Operation *hostMemory) {
  Operation *launch = nullptr;
  SetVector<Operation *> users(llvm::from_range, hostMemory->getUsers());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (isa<gpu::HostRegisterOp>(user))
      return;
    if (launchesKernels(user))
      launch = user;
    else if (isa<ViewLikeOpInterface, MakeQuantizedViewOp, MakeViewOp,
                 ReinterpretOp, TensorMapCreateOp, WithLayoutOp, WithScaleOp>(
                 user))
      users.insert_range(user->getResult(0).getUsers());
  }
  if (launch)
    emitWarning(hostMemory->getLoc())
        << "'" << hostMemory->getName() << "' gives host memory, but '"
        << launch->getName()
        << "' uses it on the GPU; use gpu.alloc, or remove 'keep-host'";
}

static LogicalResult checkKeptOp(Operation *op) {
  if (isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(op) &&
      !isa<VariantsOp>(op->getParentOp()))
    checkNoKernelTakes(op);
  if (launchesKernels(op))
    return checkMemRefSizes(op);
  if (!isa_and_present<QViewDialect>(op->getDialect()) ||
      isa<BytesOp, LenOp, MakeQuantizedViewOp, MakeViewOp, RankOp,
          ReinterpretOp, ShapeOp, TensorMapCreateOp, VariantsOp, WithLayoutOp,
          WithScaleOp>(op))
    return success();
  if (isa<TensorDequantizeOp, TensorMatmulOp, TensorQuantizeOp>(op))
    return op->emitOpError(
        "works on tensors, and a host that is kept chooses their memory; "
        "bufferize first, as --qview-bufferize-functions does, or remove "
        "'keep-host'");
  return op->emitOpError("runs on the GPU; move it into a kernel");
}

LogicalResult qview::checkKeptCode(Operation *root, const Chip &chip,
                                   bool cpAsync) {
  if (auto module = dyn_cast<gpu::GPUModuleOp>(root))
    return checkDeviceModule(module, chip, cpAsync);
  WalkResult result =
      root->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (isa<gpu::GPUModuleOp>(op))
          return op->emitOpError("must stand at the top level; move it there");
        if (isa<gpu::BinaryOp>(op))
          return op->emitOpError("is already compiled; run QView's pipeline "
                                 "before --gpu-module-to-binary");
        if (isa<gpu::LaunchOp>(op))
          return op->emitOpError("must become a kernel first; run upstream's "
                                 "--gpu-kernel-outlining");
        if (launchesKernels(op) && !isa<gpu::LaunchFuncOp>(op) &&
            !isa<func::FuncOp>(root))
          return op->emitOpError("must stand in a func.func at the top level");
        return failure(failed(checkKeptOp(op)) ||
                       failed(checkChip(op, chip, cpAsync)));
      });
  return failure(result.wasInterrupted());
}
