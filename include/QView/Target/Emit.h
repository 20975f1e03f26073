//===- Emit.h - Outputs of a lowered module ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_EMIT_H
#define QVIEW_TARGET_EMIT_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace qview {

/// Each takes a module that has been through the pipeline, and reports a
/// failure as a diagnostic.
llvm::FailureOr<std::string> emitPtx(mlir::ModuleOp module);
llvm::FailureOr<std::string> emitManifest(mlir::ModuleOp module);
/// Runs `ptxas` on the PTX.
llvm::FailureOr<std::string> emitCubin(mlir::ModuleOp module);

} // namespace qview

#endif // QVIEW_TARGET_EMIT_H
