//===- GatherKernels.cpp - One gpu.module for one PTX text ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {
#define GEN_PASS_DEF_GATHERKERNELSPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static bool isKernel(Operation *op) { return gpu::GPUDialect::isKernel(op); }

static bool isDeclaration(Operation *op) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  return function && function.isExternal();
}

/// Makes the names in `source` free in `target`. Kernels keep theirs, since
/// callers know them, and so do declarations of library functions.
static LogicalResult resolveClashes(SymbolTable &source, SymbolTable &target) {
  Block &body = source.getOp()->getRegion(0).front();
  for (auto symbol :
       llvm::make_early_inc_range(body.getOps<SymbolOpInterface>())) {
    Operation *other = target.lookup(symbol.getName());
    if (!other)
      continue;
    if (isKernel(symbol) && isKernel(other)) {
      InFlightDiagnostic error =
          symbol.emitOpError()
          << "repeats the kernel name '" << symbol.getName()
          << "', but all gpu.modules become one PTX module; rename one";
      error.attachNote(other->getLoc()) << "the other kernel is here";
      return error;
    }
    if (isDeclaration(symbol) &&
        OperationEquivalence::isEquivalentTo(
            symbol, other, OperationEquivalence::IgnoreLocations))
      source.erase(symbol);
    else if (failed(isKernel(symbol) || isDeclaration(symbol)
                        ? target.renameToUnique(other, {&source})
                        : source.renameToUnique(symbol, {&target})))
      return symbol.emitOpError()
             << "clashes with another '" << symbol.getName() << "'; rename one";
  }
  return success();
}

static LogicalResult gatherKernels(ModuleOp host) {
  auto modules = llvm::to_vector(host.getOps<gpu::GPUModuleOp>());
  if (llvm::none_of(modules, [](gpu::GPUModuleOp module) {
        return llvm::any_of(llvm::make_pointer_range(module.getOps()),
                            isKernel);
      }))
    return emitError(
        host.getLoc(),
        "there is nothing to compile; write a 'gpu.func ... kernel' "
        "in a gpu.module, or qview.dequantize in a func.func");

  gpu::GPUModuleOp merged = modules.front();
  SymbolTable target(merged);
  for (gpu::GPUModuleOp module : llvm::drop_begin(modules)) {
    SymbolTable source(module);
    if (failed(resolveClashes(source, target)))
      return failure();
    for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
      op.moveBefore(merged.getBody(), merged.getBody()->end());
      if (isa<SymbolOpInterface>(op))
        target.insert(&op);
    }
    module.erase();
  }

  for (auto symbol : merged.getOps<SymbolOpInterface>())
    if (!isKernel(symbol))
      symbol.setPrivate();
  host.walk([&](gpu::LaunchFuncOp launch) {
    launch.setKernelAttr(
        SymbolRefAttr::get(merged.getSymNameAttr(),
                           FlatSymbolRefAttr::get(launch.getKernelName())));
  });
  return success();
}

namespace {
struct GatherKernelsPass
    : qview::impl::GatherKernelsPassBase<GatherKernelsPass> {
  void runOnOperation() override {
    if (failed(gatherKernels(getOperation())))
      signalPassFailure();
  }
};
} // namespace
