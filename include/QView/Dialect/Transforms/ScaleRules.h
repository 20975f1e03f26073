//===- ScaleRules.h - How a block's scale is chosen -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_SCALERULES_H
#define QVIEW_DIALECT_TRANSFORMS_SCALERULES_H

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"

namespace qview {

/// What stands for one block. Those that the scheme lacks are null.
struct BlockParameters {
  mlir::Value scale;
  /// A `!qview.packed` of one code.
  mlir::Value zero;
  mlir::Value offset;
};

/// The factor that a block's scale and, in a two-level scheme, `global` make.
mlir::Value combineScales(IndexBuilder &b, SchemeAttr scheme, mlir::Value scale,
                          mlir::Value global);

/// Whether the global scale depends on the values. Otherwise it is 1.
bool needsLargestMagnitude(SchemeAttr scheme);
/// Of an f32, or 0 if that is not finite.
mlir::Value getFiniteMagnitude(IndexBuilder &b, mlir::Value x);
/// Moves the scale of the block with that magnitude to the top of its type.
mlir::Value chooseGlobalScale(IndexBuilder &b, SchemeAttr scheme,
                              mlir::Value largest);

/// Applies the rules of docs/numerics.md to a block's least and greatest value.
BlockParameters chooseParameters(IndexBuilder &b, SchemeAttr scheme,
                                 mlir::Value low, mlir::Value high,
                                 mlir::Value global);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_SCALERULES_H
