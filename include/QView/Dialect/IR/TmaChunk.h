//===- TmaChunk.h - The unit in which tiles move ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_TMACHUNK_H
#define QVIEW_DIALECT_IR_TMACHUNK_H

#include "QView/Dialect/IR/QViewTypes.h"

namespace qview {

/// TMA moves each row of a box in chunks of this size. So a row is a whole
/// number of them, and starts on one in the tensor.
inline constexpr int64_t tmaChunkBytes = 16;

inline int64_t getChunkElements(TensorMapType map) {
  return tmaChunkBytes / map.getElementBytes();
}

} // namespace qview

#endif // QVIEW_DIALECT_IR_TMACHUNK_H
