//===- StoredTensor.h - Elements of a quantized tensor ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STOREDTENSOR_H
#define QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STOREDTENSOR_H

#include "Arrays.h"
#include "QView/Dialect/IR/QViewOps.h"

namespace qview {

/// A quantized tensor whose buffers are builtin tensors or memrefs. It builds
/// scalar code.
class StoredTensor {
public:
  /// Takes the view's fields.
  StoredTensor(IndexBuilder &b, QuantizedViewType type,
               mlir::ValueRange fields);
  StoredTensor(IndexBuilder &b, const QuantizedOperands &operands,
               mlir::ValueRange shape);

  /// What a checked read gives.
  mlir::Value read(mlir::ValueRange position);
  mlir::Value getExtent(unsigned axis);

  /// The rest is about the stored tensor, under any layouts.
  Values getShape(ViewPart part) {
    return evaluate(geometry.findBuffer(part)->shape);
  }
  Values getBlock(SchemeAttr scheme, mlir::ValueRange position);
  /// An i32 with the entry's bits and no others.
  mlir::Value loadBits(ViewPart part, mlir::ValueRange position);
  /// Each gives an f32, or for a scheme with one level no global scale.
  mlir::Value loadReal(ViewPart part, mlir::ValueRange position);
  mlir::Value getEffectiveScale(mlir::ValueRange block);
  mlir::Value getGlobalScale();

  /// In the shape that `getArrayShape` gives, or flat if it has digits.
  mlir::Value &getArray(ViewPart part) {
    return getField({ViewField::Buffer, llvm::to_underlying(part)});
  }

  QuantizedViewType type;
  ViewGeometry geometry;

private:
  mlir::Value &getField(ViewField field);
  Values getSymbols();
  /// For expressions that divide no negative number.
  mlir::Value evaluate(mlir::AffineExpr expr, mlir::ValueRange position);
  Values evaluate(llvm::ArrayRef<mlir::AffineExpr> exprs);
  void reshapeMemRef(const ViewBuffer &buffer);

  mlir::Value decode(SchemeAttr scheme, bool isInner,
                     mlir::ValueRange position);
  /// Reads through the first `stages` layouts.
  mlir::Value read(mlir::ValueRange position, size_t stages);
  mlir::Value readIfInside(mlir::ValueRange position, mlir::ValueRange shape,
                           llvm::function_ref<mlir::Value()> readInside);

  IndexBuilder &b;
  Values fields;
};

/// Leaves the new contents of each buffer in `tensor`.
void quantizeInto(IndexBuilder &b, StoredTensor &tensor, mlir::Value input,
                  bool keepsScales);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOLINALG_STOREDTENSOR_H
