//===- ChooseMapParameters.cpp - What a kernel takes of a map -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {
#define GEN_PASS_DEF_CHOOSEMAPPARAMETERSPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static bool needsArray(Operation *op) {
  if (!isa_and_present<QViewDialect>(op->getDialect()))
    return false;
  bool takesDescriptor =
      isa<DowncastOp, QuantizedLoadOp, RankOp, TensorMapLoadOp,
          TensorMapPrefetchOp, VectorSizeOp>(op);
  return llvm::any_of(op->getOperandTypes(), [&](Type type) {
    return findTensorMap(type) && (!takesDescriptor || isa<ViewType>(type));
  });
}

namespace {
struct ChooseMapParametersPass
    : qview::impl::ChooseMapParametersPassBase<ChooseMapParametersPass> {
  using Base::Base;

  void runOnOperation() override {
    auto *dialect = getContext().getLoadedDialect<QViewDialect>();
    UnitAttr yes = UnitAttr::get(&getContext());
    for (auto kernel : getOperation().getOps<gpu::GPUFuncOp>()) {
      if (cpAsync)
        dialect->getCpAsyncAttrHelper().setAttr(kernel, yes);
      kernel.walk([&](Operation *op) {
        if (needsArray(op))
          dialect->getMapArraysAttrHelper().setAttr(kernel, yes);
      });
    }
  }
};
} // namespace
