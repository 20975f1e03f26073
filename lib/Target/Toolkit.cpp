//===- Toolkit.cpp - Finds files of the CUDA Toolkit ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolkit.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

FailureOr<std::string> qview::findInToolkit(StringRef relativePath,
                                            mlir::Location loc) {
  SmallVector<std::string> roots = {
      sys::Process::GetEnv("CUDA_HOME").value_or("")};
  if (ErrorOr<std::string> ptxas = sys::findProgramByName("ptxas"))
    roots.emplace_back(sys::path::parent_path(sys::path::parent_path(*ptxas)));
  roots.append({QVIEW_BUILD_TOOLKIT, "/usr/local/cuda"});

  for (const std::string &root : roots)
    if (std::string path = (root + "/" + relativePath).str();
        !root.empty() && sys::fs::exists(path))
      return path;
  return mlir::emitError(loc)
         << "this needs '" << relativePath
         << "' from the CUDA Toolkit, which was not found; install the "
            "toolkit, or set CUDA_HOME to its folder";
}
