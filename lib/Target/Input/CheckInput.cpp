//===- CheckInput.cpp - Refuses what cannot become PTX --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../KernelAbi.h"
#include "Checks.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/Regex.h"

namespace qview {
#define GEN_PASS_DEF_CHECKINPUTPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static LogicalResult checkDeviceOp(Operation *op) {
  if (isa<DequantizeOp, MatmulOp, QuantizeOp, RepackOp, TensorMapCreateOp,
          VariantsOp, gpu::LaunchFuncOp>(op))
    return op->emitOpError(
        "runs on the host, but stands in a gpu.module; move it to a "
        "func.func outside");
  if (isa<arith::ScalingExtFOp>(op))
    return op->emitOpError(
        "must become a decode first; add --upstream-to-qview, whose remarks "
        "say what it leaves");
  if (isa<gpu::DynamicSharedMemoryOp>(op))
    return op->emitOpError(
        "is not supported; declare a 'workgroup' buffer on the kernel, "
        "which may be as large as the chip allows");
  if (isa<vector::PrintOp>(op))
    return op->emitOpError("prints on the host only; use gpu.printf");
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return alloc.emitOpError(
        "is not supported in a kernel; use a 'workgroup' buffer or "
        "memref.alloca");
  if (auto alloca = dyn_cast<memref::AllocaOp>(op);
      alloca && alloca.getType().getMemorySpace() &&
      getMemorySpace(alloca.getType()))
    return alloca.emitOpError()
           << "makes private memory only, got " << alloca.getType()
           << "; declare a 'workgroup' buffer on the kernel";
  return success();
}

static LogicalResult checkKernel(gpu::GPUFuncOp kernel) {
  if (!kernel.isKernel())
    return kernel.emitOpError(
        "is not marked 'kernel'; add that, or use func.func for a "
        "device function");
  StringRef name = kernel.getName();
  if (!llvm::Regex("^([A-Za-z]|[_$][A-Za-z0-9_$])[A-Za-z0-9_$]*$").match(name))
    return kernel.emitOpError()
           << "needs a name that PTX allows, got " << kernel.getNameAttr()
           << "; use ASCII letters, digits and '_', and start with a letter";
  if (llvm::is_contained({"A7", "WARP_SZ", "function_name", "inlined_at"},
                         name))
    return kernel.emitOpError()
           << "has the name '" << name << "', which PTX reserves; rename it";

  if (std::optional<ArrayRef<int32_t>> block = kernel.getKnownBlockSize()) {
    auto [x, y, z] = std::tuple<int64_t, int64_t, int64_t>(
        (*block)[0], (*block)[1], (*block)[2]);
    if (std::min({x, y, z}) < 1 || z > 64 || x * y > maxBlockThreads / z)
      return kernel.emitOpError()
             << "has a known block size of " << *block
             << ", but a block has 1 to " << maxBlockThreads
             << " threads, at most 64 of them along z";
  }
  return verifyKernelSignature(kernel);
}

LogicalResult qview::checkDeviceModule(gpu::GPUModuleOp module,
                                       const Chip &chip, bool cpAsync) {
  WalkResult result =
      module.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
        return failure(failed(checkChip(op, chip, cpAsync)) ||
                       failed(checkDeviceOp(op)) ||
                       failed(checkDeviceTypes(op)) ||
                       (kernel && failed(checkKernel(kernel))));
      });
  return failure(result.wasInterrupted());
}

static LogicalResult checkTopLevelOp(Operation *op, const Chip &chip,
                                     bool cpAsync) {
  if (auto module = dyn_cast<gpu::GPUModuleOp>(op))
    return checkDeviceModule(module, chip, cpAsync);
  if (auto global = dyn_cast<memref::GlobalOp>(op);
      global && global.getConstant() && global.isPrivate())
    return success();
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    return op->emitOpError(
        "cannot stand at the top level; put kernels in a gpu.module, and "
        "tensor-level ops in a func.func");
  return failure(function
                     .walk([&](Operation *inner) -> WalkResult {
                       return failure(failed(checkChip(inner, chip, cpAsync)) ||
                                      failed(checkMemRefSizes(inner)));
                     })
                     .wasInterrupted());
}

namespace {
struct CheckInputPass : qview::impl::CheckInputPassBase<CheckInputPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    auto *check = keepHost ? checkKeptCode : checkTopLevelOp;
    for (Operation &op : getOperation().getOps())
      if (failed(check(&op, *target, cpAsync)))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
