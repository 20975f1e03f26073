//===- ViewFields.h - What a view is at run time ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H
#define QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H

#include "QView/Dialect/IR/QViewTypes.h"

namespace qview {

struct ViewField {
  enum Kind { Values, Scales, GlobalScale, KnownScale, Size };

  Kind kind;
  /// An LLVM pointer, f32 or index.
  mlir::Type type;
  /// For `Size`.
  unsigned axis = 0;
};

/// The values that a view lowers to. Their order is part of the kernel calling
/// convention.
llvm::SmallVector<ViewField> getViewFields(QuantizedViewType view);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_VIEWFIELDS_H
