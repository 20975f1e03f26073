//===- Element.h - Element types, by their MLIR names -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SCALAR_ELEMENT_H
#define QVIEW_SCALAR_ELEMENT_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace qview {

struct Chip;

enum class Support : uint8_t { None, Emulated, Native };

enum class Feature : uint8_t {
  /// To and from f32, to nearest even.
  Conversion,
  Arithmetic,
  /// Tiled loads through a tensor map.
  TensorMap,
};

struct Element {
  enum class Kind : uint8_t { Signless, Signed, Unsigned, Float };

  /// The shortest run of a bit stream that ends on a byte.
  struct Packing {
    unsigned codes;
    unsigned bytes;
  };

  Kind kind = Kind::Signless;
  /// 6 for FP6, and 19 for tf32.
  unsigned bits = 0;
  /// Null for an integer.
  const llvm::fltSemantics *semantics = nullptr;

  /// Takes names such as "i8", "ui4", "index", "tf32" and "f6E2M3FN".
  static std::optional<Element> parse(llvm::StringRef name);

  bool isFloat() const { return kind == Kind::Float; }
  /// The size in an array. Types narrower than a byte take a whole one.
  unsigned bytes() const;
  /// How a quantized view stores it: four FP6 codes fill three bytes.
  Packing packing() const;
  /// Whether this integer type has `value`. A signless one takes either sign.
  bool holds(int64_t value) const;
  Support supportOn(const Chip &chip, Feature feature) const;
};

} // namespace qview

#endif // QVIEW_SCALAR_ELEMENT_H
