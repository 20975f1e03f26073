//===- Buffer.h - An array argument during a call ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_BUFFER_H
#define QVIEW_RUNTIME_BUFFER_H

#include "QView-c/Launch.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace qview::runtime {

struct Buffer {
  const QViewBuffer *source = nullptr;
  /// None for a workspace.
  std::optional<unsigned> argument;
  /// Which buffer of a view it is; otherwise empty.
  llvm::StringRef part;
  unsigned elementBytes = 0;
  /// In elements.
  llvm::SmallVector<int64_t, 5> strides;
  /// The bytes from the lowest element to the highest: `size` of them, starting
  /// `before` below the first element. Zero for an empty array.
  size_t before = 0;
  size_t size = 0;
  /// What the kernel needs, and does.
  uint32_t alignment = 1;
  bool written = false;
  /// Whether it may touch all of the 32-bit word that holds the last byte.
  bool wholeWords = false;
  /// Where the kernel finds the first element: `source->data`, unless staged.
  std::byte *address = nullptr;

  /// Takes the layout of `array`, or refuses one that makes no sense.
  llvm::Error describe(const QViewBuffer &array);

  llvm::ArrayRef<int64_t> shape() const {
    return {source->shape, source->rank};
  }
  bool isOnHost() const { return source->memory == QViewMemoryHost; }
  bool isEmpty() const { return size == 0; }
  /// `size`, with that word's other bytes.
  size_t touchedSize() const { return wholeWords ? (size + 3) / 4 * 4 : size; }
  /// The lowest address in the caller's memory.
  uintptr_t begin() const {
    return reinterpret_cast<uintptr_t>(source->data) - before;
  }
  uintptr_t end() const { return begin() + size; }
  /// How far the caller's first element lies past a multiple of `bytes`.
  size_t misalignment(size_t bytes) const {
    return isEmpty() ? 0 : reinterpret_cast<uintptr_t>(source->data) % bytes;
  }
  /// Such as "argument 0 (scales)".
  std::string name() const;
};

/// False only if the two surely have no byte in common.
bool mayOverlap(const Buffer &lhs, const Buffer &rhs);

/// Such as "[2, 3]".
std::string formatList(llvm::ArrayRef<int64_t> values);

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_BUFFER_H
