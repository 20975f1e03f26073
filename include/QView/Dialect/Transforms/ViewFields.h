//===- ViewFields.h - What a view lowers to ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H
#define QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H

#include "QView/Dialect/IR/ViewGeometry.h"

namespace qview {

/// The type of each of a view's fields: an LLVM pointer, f32, index, or a plain
/// view's storage.
llvm::SmallVector<mlir::Type> getFieldTypes(mlir::Type view);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H
