//===- Passes.h - The pipeline and its last passes --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_PASSES_H
#define QVIEW_TARGET_PASSES_H

#include "QView/Target/Compiler.h"
#include "mlir/Pass/Pass.h"

namespace qview {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "QView/Target/Passes.h.inc"

/// What becomes of the code outside the kernels.
enum class HostCode {
  /// The manifest's launch plans take its place.
  Planned,
  /// It stays, with upstream's ops and types only. There is no manifest.
  Kept,
};

/// Adds the passes that take a `builtin.module` to one `gpu.module` of LLVM and
/// NVVM ops, and a manifest. See Emit.h for what comes next.
void buildPipeline(mlir::OpPassManager &passes, const CompileOptions &options,
                   HostCode host = HostCode::Planned);

} // namespace qview

#endif // QVIEW_TARGET_PASSES_H
