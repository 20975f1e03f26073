//===- WriteManifest.cpp - The manifest of a module -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../KernelAbi.h"
#include "KernelCall.h"
#include "LaunchPlan.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Passes.h"
#include "llvm/Support/FormatVariadic.h"

namespace qview {
#define GEN_PASS_DEF_WRITEMANIFESTPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;
namespace json = llvm::json;

static constexpr int manifestVersion = 1;

static json::Value describeSize(std::optional<ArrayRef<int32_t>> size) {
  return size ? json::Value(json::Array(*size)) : nullptr;
}

static FailureOr<json::Object> describeKernel(gpu::GPUFuncOp kernel,
                                              QViewDialect &dialect) {
  IntegerAttr shared = dialect.getSharedBytesAttrHelper().getAttr(kernel);
  IntegerAttr dynamicShared =
      dialect.getDynamicSharedBytesAttrHelper().getAttr(kernel);
  if (!shared || !dynamicShared)
    return kernel.emitOpError(
        "has no size of shared memory; run --qview-allocate-shared first");
  if (failed(verifyKernelSignature(kernel)))
    return failure();

  KernelCall call = {kernel, {}, {}, {}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    call.grid.push_back(Expression::launchSize("grid", axis));
    call.block.push_back(Expression::launchSize("block", axis));
  }
  json::Array arguments;
  Assumptions assumptions;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    call.arguments.push_back(HostValue::ofArgument(type, index));
    arguments.push_back(describeArgument(
        type, index, {findWritten(kernel.getArgument(index))}));
    assumeArgument(type, index, assumptions);
  }
  call.addAssumptions(assumptions);

  return json::Object{
      {"name", kernel.getName()},
      {"generated", dialect.getGeneratedAttrHelper().isAttrPresent(kernel)},
      {"arguments", std::move(arguments)},
      {"assumptions", json::Array(assumptions.toJson())},
      {"parameters", call.describeParameters()},
      {"shared_bytes", shared.getInt()},
      {"dynamic_shared_bytes", dynamicShared.getInt()},
      {"block", describeSize(kernel.getKnownBlockSize())},
      {"grid", describeSize(kernel.getKnownGridSize())}};
}

static LogicalResult append(json::Array &array, FailureOr<json::Object> entry) {
  if (failed(entry))
    return failure();
  array.push_back(std::move(*entry));
  return success();
}

static LogicalResult writeManifest(ModuleOp module, const Chip &chip) {
  auto &dialect = *module.getContext()->getLoadedDialect<QViewDialect>();
  json::Array kernels, functions;
  for (auto device : module.getOps<gpu::GPUModuleOp>())
    for (auto kernel : device.getOps<gpu::GPUFuncOp>())
      if (failed(append(kernels, describeKernel(kernel, dialect))))
        return failure();
  SymbolTableCollection symbols;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() &&
        failed(append(functions, describeFunction(function, symbols))))
      return failure();

  json::Value manifest = json::Object{
      {"version", manifestVersion},
      {"chip", StringRef(chip.name)},
      {"ptx_version",
       llvm::formatv("{0}.{1}", chip.ptxVersion / 10, chip.ptxVersion % 10)
           .str()},
      {"kernels", std::move(kernels)},
      {"functions", std::move(functions)}};
  dialect.getManifestAttrHelper().setAttr(
      module, StringAttr::get(module.getContext(),
                              llvm::formatv("{0}", manifest).str()));
  for (auto function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    function.erase();
  return success();
}

FailureOr<std::string> qview::emitManifest(ModuleOp module) {
  if (auto manifest = module->getAttrOfType<StringAttr>(
          QViewDialect::ManifestAttrHelper::getNameStr()))
    return manifest.str();
  return emitError(
      module.getLoc(),
      "the module has no manifest; add --qview-pipeline, without 'keep-host'");
}

namespace {
struct WriteManifestPass
    : qview::impl::WriteManifestPassBase<WriteManifestPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target || failed(writeManifest(getOperation(), *target)))
      signalPassFailure();
  }
};
} // namespace
