//===- Element.cpp - Numbers as arguments ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Element.h"
#include "QView/Scalar/Convert.h"

using namespace llvm;
using namespace qview::runtime;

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

bool qview::runtime::canRoundTo(StringRef type) {
  std::optional<Element> element = Element::parse(type);
  return element && element->isFloat() &&
         APFloat::semanticsHasZero(*element->semantics);
}

std::optional<uint64_t> qview::runtime::roundToBits(double value,
                                                    StringRef type) {
  if (!canRoundTo(type))
    return std::nullopt;
  return toStorageBits(
      convertFloat(APFloat(value), *Element::parse(type)->semantics));
}
