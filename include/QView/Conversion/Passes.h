//===- Passes.h - Lowerings out of the dialect ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSES_H
#define QVIEW_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace qview {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "QView/Conversion/Passes.h.inc"

} // namespace qview

#endif // QVIEW_CONVERSION_PASSES_H
