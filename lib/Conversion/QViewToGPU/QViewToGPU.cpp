//===- QViewToGPU.cpp - Tensor-level ops become launches ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTOGPUPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
struct QViewToGPUPass : qview::impl::QViewToGPUPassBase<QViewToGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    SmallVector<Operation *> ops;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](Operation *op) {
        if (isa<DequantizeOp, MatmulOp, QuantizeOp, RepackOp>(op) ||
            (isa<memref::GetGlobalOp>(op) && !keepHost))
          ops.push_back(op);
      });
    if (ops.empty())
      return markAllAnalysesPreserved();
    KernelLibrary library(getOperation());
    for (Operation *op : ops) {
      if (auto dequantize = dyn_cast<DequantizeOp>(op))
        expandDequantize(dequantize, *target, library);
      else if (auto quantize = dyn_cast<QuantizeOp>(op))
        expandQuantize(quantize, library);
      else if (auto repack = dyn_cast<RepackOp>(op))
        expandRepack(repack, library);
      else if (auto constant = dyn_cast<memref::GetGlobalOp>(op);
               failed(constant ? expandConstant(constant, library)
                               : expandMatmul(cast<MatmulOp>(op), *target,
                                              !cpAsync, library)))
        signalPassFailure();
    }
  }
};
} // namespace
