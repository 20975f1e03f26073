//===- Arguments.h - Command-line words as launch arguments -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TOOLS_QVIEW_RUN_ARGUMENTS_H
#define QVIEW_TOOLS_QVIEW_RUN_ARGUMENTS_H

#include "Npy.h"
#include "QView/Runtime/Manifest.h"

#include "llvm/ADT/StringMap.h"

#include <deque>

namespace qview::run {

/// Such as "64x32", or "64,32".
llvm::Expected<std::vector<int64_t>> parseExtents(llvm::StringRef text);

/// Owns all that the arguments point to.
class Arguments {
public:
  explicit Arguments(const runtime::Signature &signature)
      : signature(signature) {}

  /// Takes one word for each argument; see docs/runtime.md.
  llvm::Error read(llvm::ArrayRef<std::string> words);
  llvm::ArrayRef<QViewArgument> get() const { return arguments; }
  /// Writes the arrays that were given an `out=`.
  llvm::Error save() const;

private:
  using Fields = llvm::StringMap<std::string>;
  struct Slot {
    const runtime::ArgumentSpec *spec = nullptr;
    std::vector<int64_t> shape;
    std::string outputPath;
    Array *output = nullptr;
    float wholeScale = 0;
    QViewQuantized quantized = {};
    QViewTensorMap map = {};
    QViewIm2col window = {};
  };

  llvm::Expected<QViewArgument> readOne(Slot &slot, llvm::StringRef word);
  /// Among those of the argument that is being read.
  const runtime::BufferSpec *
  findBuffer(llvm::function_ref<bool(const runtime::BufferSpec &)> test) const;
  llvm::Expected<const QViewBuffer *> readArray(Slot &slot,
                                                llvm::StringRef word);
  llvm::Error readView(Slot &slot, llvm::StringRef word);
  llvm::Expected<std::vector<int64_t>> findOutputShape(const Slot &slot) const;
  llvm::Expected<const QViewBuffer *> keep(llvm::Expected<Array> array);

  const runtime::Signature &signature;
  std::vector<QViewArgument> arguments;
  std::deque<Slot> slots;
  std::deque<Array> arrays;
  std::deque<QViewBuffer> buffers;
};

} // namespace qview::run

#endif // QVIEW_TOOLS_QVIEW_RUN_ARGUMENTS_H
