//===- BitBuffer.h - Loads and stores of bit fields -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_BITBUFFER_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_BITBUFFER_H

#include "IndexAlgebra.h"

namespace qview {

/// i32 values that hold a little-endian bit stream.
using Words = llvm::SmallVector<mlir::Value>;

/// Memory that holds entries of `bits` bits. An access takes the first bit of
/// each of its entries, and touches no byte that holds none of them.
struct BitBuffer {
  /// The entries, one after the other.
  Words load(llvm::ArrayRef<Linear> firstBits) const;
  /// Of entries at the same place, the last is stored.
  void store(llvm::ArrayRef<Linear> firstBits, mlir::ValueRange entries) const;

  IndexBuilder &b;
  IndexAlgebra &algebra;
  mlir::Value pointer;
  int64_t bits;
  int64_t alignment;
  int64_t swizzle = 0;
  /// Whether another thread may be writing other bits of an entry's bytes.
  bool sharesBytes = false;
};

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_BITBUFFER_H
