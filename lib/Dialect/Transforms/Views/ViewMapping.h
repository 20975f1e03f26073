//===- ViewMapping.h - From a view's positions to stored ones ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_VIEWMAPPING_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_VIEWMAPPING_H

#include "IndexAlgebra.h"
#include "QView/Dialect/IR/ViewGeometry.h"

namespace qview {

/// Holds if `0 <= coordinate < extent`.
struct Condition {
  Linear coordinate, extent;
  bool operator==(const Condition &) const = default;
};

/// A view's geometry, in an algebra.
class ViewMapping {
public:
  ViewMapping(IndexAlgebra &algebra, mlir::Type view);

  Linear evaluate(mlir::AffineExpr expr, llvm::ArrayRef<Linear> dims = {});
  Position evaluate(llvm::ArrayRef<mlir::AffineExpr> exprs);

  /// Takes a position through every layout. Adds to `conditions`, if given,
  /// those under which it is in bounds; each counts only if the earlier ones
  /// hold.
  Position toStored(Position position,
                    llvm::SmallVectorImpl<Condition> *conditions = nullptr);
  /// The stored position of each lane of an access that is in bounds.
  llvm::SmallVector<Position> getLanes(mlir::ValueRange indices, int64_t width);
  /// The first bit of each of a buffer's entries at `positions`.
  llvm::SmallVector<Linear> locate(const ViewBuffer &buffer,
                                   llvm::ArrayRef<Position> positions);
  /// The block that holds a stored position.
  Position getBlock(SchemeAttr scheme, Position position,
                    bool nonNegative = true);
  /// The blocks that hold `positions`: one for each of as few equal runs as can
  /// be.
  llvm::SmallVector<Position> getBlocks(SchemeAttr scheme,
                                        llvm::ArrayRef<Position> positions);
  Position ofValues(mlir::ValueRange indices);

  IndexAlgebra &algebra;
  ViewGeometry geometry;
  /// One for each of the geometry's symbols.
  llvm::SmallVector<Linear> symbols;
  /// For each stage, the address of its indices, if it has any.
  llvm::SmallVector<mlir::Value> indexArrays;
  /// Whether positions may lie outside the view, and still have to be mapped.
  bool mapsOutside = false;

private:
  llvm::SmallVector<mlir::AffineExpr> getDims(size_t count) const;

  /// For each stage, where its dimensions lie in its source.
  llvm::SmallVector<llvm::SmallVector<mlir::AffineExpr>, 0> maps;
};

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_VIEWMAPPING_H
