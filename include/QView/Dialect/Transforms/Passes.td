//===- Passes.td - Passes within the dialect ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_PASSES_TD
#define QVIEW_DIALECT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // QVIEW_DIALECT_TRANSFORMS_PASSES_TD
