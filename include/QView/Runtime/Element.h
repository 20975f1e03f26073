//===- Element.h - Element types, by their MLIR names -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_ELEMENT_H
#define QVIEW_RUNTIME_ELEMENT_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace qview::runtime {

struct Element {
  enum class Kind : uint8_t { Signless, Signed, Unsigned, Float };

  Kind kind = Kind::Signless;
  unsigned bits = 0;

  static std::optional<Element> parse(llvm::StringRef name);

  bool isFloat() const { return kind == Kind::Float; }
  /// The size in an array. Types narrower than a byte take a whole one.
  unsigned bytes() const { return (bits + 7) / 8; }
  /// Whether this integer type has `value`. A signless one takes either sign.
  bool holds(int64_t value) const;
};

/// Whether an array of `given` elements may stand for one of `expected`.
bool canStandFor(llvm::StringRef given, llvm::StringRef expected);

/// The bits of `value` rounded to "f16", "bf16", "f32" or "f64".
std::optional<uint64_t> roundToBits(double value, llvm::StringRef type);

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_ELEMENT_H
