//===- Toolkit.h - Finds files of the CUDA Toolkit --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_TOOLKIT_H
#define QVIEW_LIB_TARGET_TOOLKIT_H

#include "mlir/IR/Location.h"

#include <string>

namespace qview {

/// Looks for `relativePath` under `CUDA_HOME`, beside the `ptxas` on `PATH`, in
/// the toolkit that the build's Python has, and in `/usr/local/cuda`. Reports
/// at `loc`.
llvm::FailureOr<std::string> findInToolkit(llvm::StringRef relativePath,
                                           mlir::Location loc);

} // namespace qview

#endif // QVIEW_LIB_TARGET_TOOLKIT_H
