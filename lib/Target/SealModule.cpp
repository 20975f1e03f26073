//===- SealModule.cpp - The last check before LLVM ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/Passes.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace qview {
#define GEN_PASS_DEF_SEALMODULEPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static LogicalResult checkLowered(gpu::GPUModuleOp module) {
  // A cast is only the trace of some other op that stayed behind.
  Operation *leftover = nullptr;
  module.getBody()->walk([&](Operation *op) {
    if (!isa_and_present<LLVM::LLVMDialect, NVVM::NVVMDialect>(
            op->getDialect()) &&
        (!leftover || isa<UnrealizedConversionCastOp>(leftover)))
      leftover = op;
  });
  if (!leftover)
    return success();
  return emitError(leftover->getLoc())
         << "'" << leftover->getName()
         << "' cannot be lowered to PTX in this form; rewrite it with simpler "
            "arith, vector, "
            "memref or scf ops";
}

namespace {
struct SealModulePass : qview::impl::SealModulePassBase<SealModulePass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target || failed(checkLowered(getOperation())))
      return signalPassFailure();
    // LLVM's default is the chip's lowest version, which lacks some
    // conversions.
    std::string features = "+ptx" + std::to_string(target->ptxVersion);
    Attribute attr = NVVM::NVVMTargetAttr::get(&getContext(), /*optLevel=*/3,
                                               "nvptx64-nvidia-cuda",
                                               target->name, features);
    getOperation().setTargetsAttr(ArrayAttr::get(&getContext(), attr));
    // LLVM's default aligns an i64 to 4 bytes, which halves each access to one.
    getOperation()->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                            StringAttr::get(&getContext(), "e-i64:64"));
  }
};
} // namespace
