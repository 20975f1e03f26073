//===- FragmentPacking.h - Where repacked codes lie -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_FRAGMENTPACKING_H
#define QVIEW_DIALECT_IR_FRAGMENTPACKING_H

#include "QView/Dialect/IR/QViewTypes.h"

#include <numeric>

namespace qview {

/// The fewest codes, 32 or more, that fill a multiple of 16 bytes.
inline int64_t getFragmentRun(int64_t bits) { return bits % 4 == 0 ? 32 : 64; }

/// What `#qview.fragments` means for one scheme. Tiles follow each other in
/// row-major order, and so do the rows of a tile. A row is a series of *units*:
/// the fewest words that hold whole codes.
///
/// Tensors are saved in this form, so it must never change.
class FragmentPacking {
public:
  static constexpr int64_t tileRows = 16;

  FragmentPacking(SchemeAttr scheme, FragmentsAttr layout);

  int64_t getTileColumns() const { return 4 * getFragmentRun(bits); }
  int64_t getTileRowBytes() const { return getTileColumns() * bits / 8; }
  int64_t getUnitCodes() const { return getUnitBits() / bits; }
  int64_t getUnitBits() const { return std::lcm(bits, int64_t{32}); }

  /// If not, a tile's row is a plain stream of codes.
  bool isShuffled() const { return !order.empty(); }
  /// How many codes of a row come before that of `column`.
  mlir::AffineExpr getPlace(mlir::AffineExpr column) const;
  /// The inverse of that.
  int64_t getColumn(int64_t place) const;
  /// For `qview.from_bits`: where the bits of the codes at `places` lie.
  llvm::SmallVector<int64_t> getOrder(llvm::ArrayRef<int64_t> places) const;

private:
  int64_t bits;
  /// Of one unit.
  llvm::SmallVector<uint8_t, 0> order;
};

} // namespace qview

#endif // QVIEW_DIALECT_IR_FRAGMENTPACKING_H
