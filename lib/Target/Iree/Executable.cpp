//===- Executable.cpp - Kernels that IREE launches ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Convention.h"
#include "HostText.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Iree.h"
#include "TensorFunction.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;
using namespace qview::iree;
using llvm::formatv;
using runtime::KernelSpec;
using runtime::Manifest;

/// The kernels that no function of the manifest launches.
static SmallVector<unsigned> findFreeKernels(const Manifest &manifest) {
  auto kernels = llvm::to_vector(llvm::seq<unsigned>(manifest.kernels.size()));
  for (const runtime::FunctionSpec &function : manifest.functions)
    for (const runtime::Step &step : function.steps)
      for (const runtime::Variant &variant : step)
        for (const runtime::LaunchSpec &launch : variant.launches)
          llvm::erase(kernels, launch.kernel);
  llvm::erase_if(kernels, [&](unsigned kernel) {
    return manifest.kernels[kernel].generated;
  });
  return kernels;
}

static void printExport(raw_ostream &os, MLIRContext *context, unsigned ordinal,
                        const KernelSpec &kernel, const runtime::Dim3 &block) {
  for (auto [index, argument] : llvm::enumerate(kernel.signature.arguments))
    os << formatv("  // arg{0}: {1}\n", index,
                  StringRef(argument.type).split('\n').first);
  os << formatv("  hal.executable.export public {0} ordinal({1}) layout(",
                spellSymbol(context, kernel.signature.name), ordinal);
  printLayout(os, kernel);
  os << ") count(%device: !hal.device, %x: index, %y: index, %z: index)"
        " -> (index, index, index) {\n"
        "    hal.return %x, %y, %z : index, index, index\n"
     << formatv(
            "  } <workgroup_size = [{0} : index, {1} : index, {2} : index], "
            "workgroup_local_memory = {3}>\n",
            block[0], block[1], block[2], kernel.dynamicSharedBytes);
}

FailureOr<std::string> qview::emitIreeExecutable(ModuleOp original) {
  if (!original->hasAttr(QViewDialect::ManifestAttrHelper::getNameStr()))
    return emitError(original.getLoc(),
                     "IREE's host code is written from the manifest; add "
                     "--qview-pipeline, without the option 'keep-host'");
  FailureOr<std::string> json = emitManifest(original);
  if (failed(json))
    return failure();
  llvm::Expected<Manifest> manifest = Manifest::parse(*json);
  if (!manifest)
    return emitError(original.getLoc(), llvm::toString(manifest.takeError()));

  OwningOpRef<ModuleOp> module = original.clone();
  MLIRContext *context = original.getContext();
  llvm::StringMap<LLVM::LLVMFuncOp> entries;
  module->walk(
      [&](LLVM::LLVMFuncOp entry) { entries[entry.getName()] = entry; });
  SmallVector<unsigned> freeKernels = findFreeKernels(*manifest);
  if ((manifest->functions.empty() && freeKernels.empty()) ||
      !llvm::all_of(manifest->kernels, [&](const KernelSpec &kernel) {
        return entries.contains(kernel.signature.name);
      }))
    return emitError(original.getLoc(),
                     "the module has no lowered kernel or public function for "
                     "IREE to run; add --qview-pipeline");

  // The outputs of several files can stand in one module.
  std::string stem = manifest->functions.empty()
                         ? manifest->kernels[freeKernels.front()].signature.name
                         : manifest->functions.front().signature.name;
  Executable executable = {*manifest, spellSymbol(context, stem + "_kernels")};
  std::string functions;
  auto append = [&](const FailureOr<std::string> &function) {
    functions += "\n" + function.value_or("");
    return LogicalResult(function);
  };
  for (const runtime::FunctionSpec &function : manifest->functions)
    if (failed(append(
            writeTensorFunction(function, executable, original.getLoc()))))
      return failure();
  for (unsigned kernel : freeKernels) {
    const std::string &name = manifest->kernels[kernel].signature.name;
    Location loc = entries[name].getLoc();
    if (llvm::any_of(manifest->functions,
                     [&](const runtime::FunctionSpec &other) {
                       return other.signature.name == name;
                     }))
      return emitError(loc) << "the kernel '" << name
                            << "' has the name of a function, and each would "
                               "become a util.func; rename one";
    if (failed(append(writeTensorFunction(kernel, executable, loc))))
      return failure();
  }

  std::string exports;
  llvm::raw_string_ostream os(exports);
  unsigned ordinal = 0;
  for (auto [index, kernel] : llvm::enumerate(manifest->kernels)) {
    LLVM::LLVMFuncOp entry = entries[kernel.signature.name];
    auto block = executable.exports.find(index);
    if (block == executable.exports.end())
      entry.erase();
    else if (failed(adoptConvention(entry, kernel)))
      return failure();
    else
      printExport(os, context, ordinal++, kernel, block->second);
  }
  FailureOr<std::string> ptx = emitPtx(*module);
  if (failed(ptx))
    return failure();
  return formatv(
             "hal.executable.source private {0} <objects = <{{\n"
             "  #hal.executable.target<\"cuda\", \"cuda-nvptx-fb\"> = [\n"
             "    #hal.executable.object<{{path = \"qview.ptx\", data = {1}}>\n"
             "  ]\n"
             "}>> {{\n{2}}\n{3}",
             executable.symbol, spellString(*ptx), exports, functions)
      .str();
}
