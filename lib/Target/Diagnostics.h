//===- Diagnostics.h - A context that collects its errors -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_DIAGNOSTICS_H
#define QVIEW_LIB_TARGET_DIAGNOSTICS_H

#include "QView/Target/Compiler.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/SourceMgr.h"

namespace qview {

/// Runs `work` in a fresh context, on a buffer that holds `source`. The result
/// has only the diagnostics, with at least one error if `work` fails.
CompileResult collectDiagnostics(
    std::string_view source, std::string_view sourceName,
    llvm::function_ref<llvm::LogicalResult(const llvm::SourceMgr &,
                                           mlir::MLIRContext &)>
        work);

} // namespace qview

#endif // QVIEW_LIB_TARGET_DIAGNOSTICS_H
