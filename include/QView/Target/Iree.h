//===- Iree.h - Kernels that IREE launches ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_IREE_H
#define QVIEW_TARGET_IREE_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace qview {

/// MLIR text for `iree-compile`: a `hal.executable.source` with the PTX in
/// IREE's CUDA calling convention, and a `util.func` on tensors for each entry
/// of the manifest. Takes a module that has been through the pipeline. See
/// docs/iree.md.
llvm::FailureOr<std::string> emitIreeExecutable(mlir::ModuleOp module);

} // namespace qview

#endif // QVIEW_TARGET_IREE_H
