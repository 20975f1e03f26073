//===- TypeExpansion.h - Replaces a type everywhere -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_TYPEEXPANSION_H
#define QVIEW_DIALECT_TRANSFORMS_TYPEEXPANSION_H

#include "mlir/Transforms/DialectConversion.h"

namespace qview {

/// Keeps each type that it is not taught to convert, and bridges with casts.
struct ExpandingTypeConverter : mlir::TypeConverter {
  ExpandingTypeConverter();
};

/// Converts each view type to those of its fields, and the ops that build views
/// to the fields' values. A host adds 1:N patterns for its own ops that carry
/// views. `qview-expand-views` then lowers the ops that use them.
void populateViewExpansionPatterns(mlir::TypeConverter &converter,
                                   mlir::RewritePatternSet &patterns,
                                   mlir::ConversionTarget &target);

/// Applies `patterns`, and carries the converted types through functions,
/// calls, branches, selects and `scf`. Kernels keep their signatures.
llvm::LogicalResult applyTypeExpansion(mlir::Operation *root,
                                       const mlir::TypeConverter &converter,
                                       mlir::ConversionTarget &target,
                                       mlir::RewritePatternSet &&patterns);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_TYPEEXPANSION_H
