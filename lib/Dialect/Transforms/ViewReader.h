//===- ViewReader.h - Loads from a view's buffers ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWREADER_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWREADER_H

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"

namespace qview {

/// Where a read starts.
struct Position {
  mlir::ValueRange indices;
  /// A power of two that divides the last index.
  int64_t divisor = 1;
};

/// Builds the address arithmetic and loads for one view.
class ViewReader {
public:
  /// `fields` are the values that `getViewFields` describes.
  ViewReader(IndexBuilder &b, QuantizedViewType type, mlir::ValueRange fields);

  mlir::Value getValuesPointer() const { return values; }
  mlir::Value getExtent(unsigned axis);
  mlir::Value getValueBytes();

  /// The `!qview.packed` codes of `width` lanes. No other byte is touched.
  mlir::Value loadCodes(Position position, int64_t width);

  /// The effective scales of `width` lanes, each for an equal run of them. They
  /// keep the scheme's type where no f32 arithmetic is involved.
  llvm::SmallVector<mlir::Value> loadScales(Position position, int64_t width);

private:
  /// A pointer and its provable alignment.
  struct Address {
    mlir::Value pointer;
    int64_t alignment;
  };

  Address advance(Address address, mlir::Value bytes, int64_t divisor);
  mlir::Value load(mlir::Type type, Address address, int64_t offset = 0);
  llvm::SmallVector<mlir::Value> loadWords(Address address, int64_t bytes);

  bool hasOneRow(llvm::ArrayRef<int64_t> shape) const;
  mlir::Value getRowBytes();
  Address getValuesRow(mlir::ValueRange indices);
  Address getScalesRow(mlir::ValueRange indices);
  int64_t getScaleBytes() const;
  int64_t getLanesPerScale(Position position, int64_t width) const;
  llvm::SmallVector<mlir::Value> loadBlockScales(Position position,
                                                 int64_t width);
  mlir::Value getKnownScale();

  IndexBuilder &b;
  QuantizedViewType type;
  mlir::Value values, scales, globalScale, knownScale;
  /// Null where the extent is static.
  llvm::SmallVector<mlir::Value> sizes;
};

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWREADER_H
