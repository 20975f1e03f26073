//===- ExpandedView.h - A view as its fields --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_EXPANDEDVIEW_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_EXPANDEDVIEW_H

#include "BitBuffer.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "ViewMapping.h"

namespace qview {

/// What one op needs to reach the memory of a view. The algebra gathers the
/// op's promises, so it must serve no other.
class ExpandedView : public ViewMapping {
public:
  ExpandedView(IndexBuilder &b, IndexAlgebra &algebra, mlir::Value view);

  /// Null if the view has no such field.
  mlir::Value getField(ViewField field) const;
  mlir::Value getStorage() const { return getField({ViewField::Storage}); }
  mlir::Value emit(const Linear &x) { return algebra.emit(b, x); }
  /// A layout's negative size counts as 0.
  mlir::Value emitExtent(const Linear &extent);

  /// One buffer of a quantized view.
  BitBuffer getBuffer(ViewPart part);
  Words load(ViewPart part, llvm::ArrayRef<Position> positions);
  void store(ViewPart part, llvm::ArrayRef<Position> positions,
             mlir::ValueRange entries);

  IndexBuilder &b;
  mlir::Type type;

private:
  llvm::SmallVector<mlir::Value> fields;
};

/// An access of one element is one of a vector with one lane.
mlir::Value toLanes(IndexBuilder &b, mlir::Value value);
mlir::Value fromLanes(IndexBuilder &b, mlir::Value lanes, mlir::Type type);

// Each `expand` builds what an op does, and gives its result if it has one.
// Those that access memory take only ops that test no bounds.

// Bounds.cpp
/// Builds branches around plain accesses.
mlir::Value expandChecked(ExpandedView &view, mlir::Operation *access);
mlir::Value expand(ExpandedView &view, IsInBoundsOp op);

// PlainAccess.cpp
mlir::Value expand(ExpandedView &view, ReadOp op);
void expand(ExpandedView &view, WriteOp op);
mlir::Value expand(ExpandedView &view, LinearSliceOp op);
/// The first bit of each element of a plain view at those stored positions.
llvm::SmallVector<Linear> locateElements(ExpandedView &view,
                                         llvm::ArrayRef<Position> positions);

// QuantizedAccess.cpp
mlir::Value expand(ExpandedView &view, QuantizedReadOp op);
void expand(ExpandedView &view, QuantizedWriteOp op);
void expand(ExpandedView &view, WriteScaleOp op);
mlir::Value expand(ExpandedView &view, EffectiveScaleOp op);
mlir::Value expand(ExpandedView &view, GlobalScaleOp op);
mlir::Value expand(ExpandedView &view, ReadCodesOp op);
llvm::SmallVector<mlir::Value> expand(ExpandedView &view, ReadBlockOp op);
mlir::Value expand(ExpandedView &view, BytesOp op);

// ShuffledCodes.cpp
/// A `!qview.packed`, from values whose `FragmentPacking` is shuffled.
mlir::Value loadShuffledCodes(ExpandedView &view,
                              llvm::ArrayRef<Position> positions);

// QuantizedLoad.cpp
llvm::LogicalResult expand(ExpandedView &source, QuantizedLoadOp op);

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_EXPANDEDVIEW_H
