//===- Passes.td - Passes on the way to PTX ----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_PASSES_TD
#define QVIEW_TARGET_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // QVIEW_TARGET_PASSES_TD
