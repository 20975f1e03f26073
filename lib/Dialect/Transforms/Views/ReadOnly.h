//===- ReadOnly.h - Refuses writes behind a view's back ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_READONLY_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_READONLY_H

#include "mlir/IR/Operation.h"

namespace qview {

/// Fails if an op under `root` writes a memref that came from a read-only view.
/// LLVM is told that such memory is constant, and would drop the write.
llvm::LogicalResult checkReadOnlyViews(mlir::Operation *root);

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_READONLY_H
