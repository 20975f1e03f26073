//===- LaunchPlan.h - A host function as data -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_LAUNCHPLAN_H
#define QVIEW_LIB_TARGET_MANIFEST_LAUNCHPLAN_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace qview {

/// An entry of the manifest's `functions`. Fails, with a diagnostic, on an op
/// that the runtime cannot carry out.
llvm::FailureOr<llvm::json::Object>
describeFunction(mlir::func::FuncOp function,
                 mlir::SymbolTableCollection &symbols);

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_LAUNCHPLAN_H
