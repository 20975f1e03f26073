//===- EmitCubin.cpp - From PTX to machine code ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Emit.h"
#include "Toolkit.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace mlir;

static std::string readFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : std::string();
}

FailureOr<std::string> qview::emitCubin(ModuleOp module) {
  FailureOr<std::string> ptx = emitPtx(module);
  if (failed(ptx))
    return failure();
  Location loc = module.getLoc();
  FailureOr<std::string> ptxas = findInToolkit("bin/ptxas", loc);
  if (failed(ptxas))
    return failure();

  SmallString<64> folder;
  if (std::error_code error =
          llvm::sys::fs::createUniqueDirectory("qview", folder))
    return emitError(loc) << "cannot make a temporary folder: "
                          << error.message();
  llvm::scope_exit removeFolder(
      [&] { (void)llvm::sys::fs::remove_directories(folder); });
  std::string input = (folder + "/kernels.ptx").str(),
              output = (folder + "/kernels.cubin").str(),
              log = (folder + "/log").str();
  if (llvm::Error error = llvm::writeToOutput(input, [&](raw_ostream &stream) {
        stream << *ptx;
        return llvm::Error::success();
      }))
    return emitError(loc) << llvm::toString(std::move(error));

  gpu::GPUModuleOp device = *module.getOps<gpu::GPUModuleOp>().begin();
  StringRef chip =
      cast<NVVM::NVVMTargetAttr>(device.getTargetsAttr()[0]).getChip();
  std::string problem;
  if (llvm::sys::ExecuteAndWait(
          *ptxas,
          {*ptxas, "--split-compile=0", "-arch", chip, input, "-o", output},
          std::nullopt, {StringRef(), log, log}, /*SecondsToWait=*/0,
          /*MemoryLimit=*/0, &problem) != 0)
    return emitError(loc) << "'" << *ptxas << "' failed: " << problem
                          << readFile(log);
  return readFile(output);
}
