//===- Passes.h - Passes within the dialect ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_PASSES_H
#define QVIEW_DIALECT_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace qview {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "QView/Dialect/Transforms/Passes.h.inc"

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_PASSES_H
