//===- Blocks.h - Tensors that repeat each element --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_BLOCKS_H
#define QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_BLOCKS_H

#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace qview {

/// An extent for each axis: `kDynamic` where one block spans it.
using BlockShape = llvm::SmallVector<int64_t, 5>;

/// A tensor that holds one value throughout each block.
struct Blocks {
  /// Looks through broadcasts, and the joining of axes. A scalar is one block.
  static Blocks trace(mlir::Value value, llvm::ArrayRef<int64_t> shape);
  /// For `source` as `map` indexes it. None if that does not make blocks.
  static std::optional<Blocks> index(mlir::Value source, mlir::AffineMap map,
                                     llvm::ArrayRef<int64_t> shape);

  /// The value of all elements, if that is a constant float.
  std::optional<double> getConstant() const;
  /// A tensor with an element for each block of a tensor with those extents.
  mlir::Value getGrid(IndexBuilder &b, mlir::ValueRange extents) const;

  /// A scalar, or a tensor of any shape with the blocks' values in row-major
  /// order.
  mlir::Value source;
  BlockShape block;
  /// A `floordiv` lets the source have more elements than there are blocks.
  /// These are the axes where only the run can tell, each with the source's.
  llvm::SmallVector<std::pair<unsigned, int64_t>> looseAxes = {};
};

BlockShape getUnitBlock(llvm::ArrayRef<int64_t> shape);

/// The blocks once each group of axes is joined, if they are still blocks.
std::optional<BlockShape>
collapseBlocks(llvm::ArrayRef<int64_t> block, llvm::ArrayRef<int64_t> shape,
               llvm::ArrayRef<mlir::ReassociationIndices> groups);

llvm::SmallVector<mlir::Value> getTensorExtents(IndexBuilder &b,
                                                mlir::Value tensor);

mlir::Value createEmpty(IndexBuilder &b, mlir::RankedTensorType type,
                        mlir::ValueRange extents);

/// The same elements, in the same order.
mlir::Value reshapeTensor(IndexBuilder &b, mlir::Value tensor,
                          mlir::ValueRange extents);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_BLOCKS_H
