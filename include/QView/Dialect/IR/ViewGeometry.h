//===- ViewGeometry.h - What a view's type implies --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_VIEWGEOMETRY_H
#define QVIEW_DIALECT_IR_VIEWGEOMETRY_H

#include "QView/Dialect/IR/FragmentPacking.h"

namespace qview {

/// One of the values that a view carries at run time.
struct ViewField {
  enum Kind {
    /// The address of one buffer of a quantized view.
    Buffer,
    /// What a plain view lies over.
    Storage,
    KnownScale,
    /// A dynamic extent of a quantized view's stored tensor.
    Size,
    /// A dynamic stride of a buffer's digits.
    Stride,
    /// The address of a layout's indices.
    Indices,
    /// A dynamic number of a layout.
    Number,
  };

  Kind kind;
  /// For `Buffer` and `Stride`, the `ViewPart`. For `Size`, the axis. For
  /// `Indices` and `Number`, the layout's place in the chain.
  unsigned owner = 0;
  /// For `Stride` and `Number`: its place in the owner's `getNumbers`.
  unsigned index = 0;

  ViewPart getPart() const { return static_cast<ViewPart>(owner); }
  bool operator==(const ViewField &) const = default;
};

/// One buffer of a quantized view.
struct ViewBuffer {
  ViewPart part;
  mlir::Type element;
  BufferAttr attr;
  /// In elements.
  llvm::SmallVector<mlir::AffineExpr> shape;
  /// Of the digits, if it has them.
  llvm::SmallVector<mlir::AffineExpr> numbers;
  /// Whether it holds codes, which callers pass as bytes.
  bool packed = false;
  std::optional<FragmentPacking> fragments;

  int64_t getElementBits() const { return element.getIntOrFloatBitWidth(); }
  bool sharesBytes() const { return attr.sharesBytes(getElementBits()); }
  DigitsAttr getDigits() const {
    return llvm::dyn_cast<DigitsAttr>(attr.getLayout());
  }
  /// The shape of a buffer without digits, as callers pass it: codes count as
  /// bytes.
  llvm::SmallVector<mlir::AffineExpr> getArrayShape() const;
  /// The size of such a buffer.
  mlir::AffineExpr countBytes() const;
  /// The first bit of the entry at `position`, before any unit is shuffled.
  mlir::AffineExpr locate(llvm::ArrayRef<mlir::AffineExpr> position) const;
};

struct LayoutStage {
  LayoutAttrInterface layout;
  llvm::SmallVector<mlir::AffineExpr> source, numbers, shape;
};

/// The shapes and addresses of a view, as expressions whose symbols are its
/// dynamic extents, strides and numbers.
class ViewGeometry {
public:
  /// Takes a plain or a quantized view.
  explicit ViewGeometry(mlir::Type view);

  /// In the order of the calling convention.
  llvm::ArrayRef<ViewField> getFields() const { return fields; }
  /// What each symbol stands for. For a plain view, a `Size` is not a field but
  /// an extent of its storage.
  llvm::ArrayRef<ViewField> getSymbols() const { return symbols; }
  /// A number that the type promises to divide a symbol.
  int64_t getSymbolDivisor(unsigned symbol) const;

  llvm::ArrayRef<mlir::AffineExpr> getStoredShape() const { return stored; }
  /// From the stored tensor outwards.
  llvm::ArrayRef<LayoutStage> getStages() const { return stages; }
  llvm::ArrayRef<mlir::AffineExpr> getShape() const {
    return stages.empty() ? stored : stages.back().shape;
  }
  /// A number known to divide the extent of `axis`.
  int64_t getExtentDivisor(unsigned axis) const;
  /// Whether some position within the shape may be out of bounds.
  bool mayHaveHoles() const;

  llvm::ArrayRef<ViewBuffer> getBuffers() const { return buffers; }
  /// Null if the view has no such buffer.
  const ViewBuffer *findBuffer(ViewPart part) const;

private:
  mlir::AffineExpr addSymbol(ViewField field, bool isField = true);
  llvm::SmallVector<mlir::AffineExpr>
  addNumbers(llvm::ArrayRef<LayoutNumber> numbers, ViewField::Kind kind,
             unsigned owner);
  void addBuffers(QuantizedViewType view);

  mlir::Type view;
  llvm::SmallVector<ViewField> fields, symbols;
  llvm::SmallVector<mlir::AffineExpr> stored;
  llvm::SmallVector<LayoutStage, 0> stages;
  llvm::SmallVector<ViewBuffer, 0> buffers;
};

/// Constants as they are, and `kDynamic` for the rest.
llvm::SmallVector<int64_t>
getStaticShape(llvm::ArrayRef<mlir::AffineExpr> shape);

/// The static shape that `layouts` give a tensor. Fails if one does not apply.
llvm::FailureOr<llvm::SmallVector<int64_t>>
inferShape(ErrorEmitter emitError, llvm::ArrayRef<int64_t> stored,
           llvm::ArrayRef<LayoutAttrInterface> layouts);

/// The type of `view` under one more layout.
llvm::FailureOr<mlir::Type> appendLayout(ErrorEmitter emitError,
                                         mlir::Type view,
                                         LayoutAttrInterface layout);

/// Each takes a plain or a quantized view.
llvm::ArrayRef<LayoutAttrInterface> getLayouts(mlir::Type view);
/// What a read gives in each lane.
mlir::Type getLaneType(mlir::Type view);
bool isWritable(mlir::Type view);

/// Also takes a tensor map.
llvm::SmallVector<int64_t> getViewShape(mlir::Type view);

} // namespace qview

#endif // QVIEW_DIALECT_IR_VIEWGEOMETRY_H
