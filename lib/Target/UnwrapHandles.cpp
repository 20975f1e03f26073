//===- UnwrapHandles.cpp - Carries nvgpu's handles as addresses -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "QView/Target/Passes.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace qview {
#define GEN_PASS_DEF_UNWRAPHANDLESPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
struct UnwrapHandlesPass
    : qview::impl::UnwrapHandlesPassBase<UnwrapHandlesPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    // These lower to the same LLVM types as the handles, so the casts cancel.
    ExpandingTypeConverter converter;
    converter.addConversion([&](nvgpu::TensorMapDescriptorType) {
      return LLVM::LLVMPointerType::get(context);
    });
    converter.addConversion([&](nvgpu::MBarrierGroupType type) {
      return nvgpu::getMBarrierMemrefType(context, type);
    });
    ConversionTarget target(*context);
    if (failed(applyTypeExpansion(getOperation(), converter, target,
                                  RewritePatternSet(context))))
      signalPassFailure();
  }
};
} // namespace
