//===- Element.cpp - Element types, by their MLIR names -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Element.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace llvm;
using namespace qview::runtime;

std::optional<Element> Element::parse(StringRef name) {
  if (name == "index")
    return Element{Kind::Signless, 64};
  if (name == "bf16")
    return Element{Kind::Float, 16};
  if (name == "tf32")
    return Element{Kind::Float, 32};

  Element element;
  if (name.consume_front("si"))
    element.kind = Kind::Signed;
  else if (name.consume_front("ui"))
    element.kind = Kind::Unsigned;
  else if (name.consume_front("f"))
    element.kind = Kind::Float;
  else if (!name.consume_front("i"))
    return std::nullopt;

  if (name.consumeInteger(10, element.bits) || element.bits == 0 ||
      element.bits > 64 || !isPowerOf2_32(element.bytes()))
    return std::nullopt;
  bool namesItsFields = element.isFloat() && element.bits <= 8;
  if (namesItsFields ? !name.starts_with("E") : !name.empty())
    return std::nullopt;
  return element;
}

bool Element::holds(int64_t value) const {
  if (bits == 1)
    return value == 0 || value == 1;
  return (kind != Kind::Unsigned && isIntN(bits, value)) ||
         (kind != Kind::Signed && value >= 0 && isUIntN(bits, value));
}

bool qview::runtime::canStandFor(StringRef given, StringRef expected) {
  if (given == expected || (given == "f32" && expected == "tf32"))
    return true;
  std::optional<Element> have = Element::parse(given);
  std::optional<Element> want = Element::parse(expected);
  if (!have || !want)
    return false;
  // Many array libraries have no narrow types, so raw bytes stand for them.
  if (given == "ui8" && (want->isFloat() ? want->bits <= 8 : want->bits < 8))
    return want->bits > 1;
  return !have->isFloat() && !want->isFloat() && have->bits == want->bits &&
         (have->kind == Element::Kind::Signless ||
          want->kind == Element::Kind::Signless);
}

std::optional<uint64_t> qview::runtime::roundToBits(double value,
                                                    StringRef type) {
  if (type == "f64")
    return std::bit_cast<uint64_t>(value);
  if (type == "f32")
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type != "f16" && type != "bf16")
    return std::nullopt;
  APFloat number(value);
  bool inexact = false;
  number.convert(type == "f16" ? APFloat::IEEEhalf() : APFloat::BFloat(),
                 APFloat::rmNearestTiesToEven, &inexact);
  return number.bitcastToAPInt().getZExtValue();
}
