//===- Element.cpp - Element types, by their MLIR names -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Scalar/Element.h"
#include "QView/Chip/Chip.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace qview;

static const fltSemantics *findSemantics(StringRef name) {
  return StringSwitch<const fltSemantics *>(name)
      .Case("f32", &APFloat::IEEEsingle())
      .Case("f16", &APFloat::IEEEhalf())
      .Case("bf16", &APFloat::BFloat())
      .Case("f64", &APFloat::IEEEdouble())
      .Case("tf32", &APFloat::FloatTF32())
      .Case("f4E2M1FN", &APFloat::Float4E2M1FN())
      .Case("f6E2M3FN", &APFloat::Float6E2M3FN())
      .Case("f6E3M2FN", &APFloat::Float6E3M2FN())
      .Case("f8E4M3FN", &APFloat::Float8E4M3FN())
      .Case("f8E5M2", &APFloat::Float8E5M2())
      .Case("f8E8M0FNU", &APFloat::Float8E8M0FNU())
      .Default(nullptr);
}

std::optional<Element> Element::parse(StringRef name) {
  if (name == "index")
    return Element{Kind::Signless, 64};
  if (const fltSemantics *semantics = findSemantics(name))
    return Element{Kind::Float, APFloat::getSizeInBits(*semantics), semantics};

  Element element;
  if (name.consume_front("si"))
    element.kind = Kind::Signed;
  else if (name.consume_front("ui"))
    element.kind = Kind::Unsigned;
  else if (!name.consume_front("i"))
    return std::nullopt;
  if (name.getAsInteger(10, element.bits) || element.bits == 0 ||
      element.bits > 64 || (element.bits > 8 && !isPowerOf2_32(element.bits)))
    return std::nullopt;
  return element;
}

unsigned Element::bytes() const { return PowerOf2Ceil(divideCeil(bits, 8)); }

Element::Packing Element::packing() const {
  if (bits >= 8)
    return {1, bytes()};
  unsigned common = std::gcd(bits, 8U);
  return {8 / common, bits / common};
}

bool Element::holds(int64_t value) const {
  if (bits == 1)
    return value == 0 || value == 1;
  return (kind != Kind::Unsigned && isIntN(bits, value)) ||
         (kind != Kind::Signed && value >= 0 && isUIntN(bits, value));
}

Support Element::supportOn(const Chip &chip, Feature feature) const {
  auto nativeIf = [](bool isNative) {
    return isNative ? Support::Native : Support::Emulated;
  };
  bool isTf32 = semantics == &APFloat::FloatTF32();
  bool isNarrowFloat = isFloat() && bits <= 8;
  switch (feature) {
  case Feature::Conversion:
    if (!isNarrowFloat)
      return nativeIf(isTf32 ? chip.roundsToTf32() : bits >= 8);
    return nativeIf(bits == 8 && semantics != &APFloat::Float8E8M0FNU()
                        ? chip.convertsFp8()
                        : chip.convertsMicroscaling());
  case Feature::Arithmetic:
    if (isNarrowFloat)
      return Support::None;
    return nativeIf(semantics == &APFloat::BFloat() ? chip.hasBf16Arithmetic()
                                                    : bits >= 16 && !isTf32);
  case Feature::TensorMap:
    return isFloat() || bits >= 8 ? nativeIf(chip.hasTma()) : Support::None;
  }
  llvm_unreachable("unknown feature");
}
