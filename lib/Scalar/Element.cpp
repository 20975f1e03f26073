//===- Element.cpp - Element types, by their MLIR names -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Scalar/Element.h"
#include "QView/Chip/Chip.h"
#include "QView/Scalar/FloatFormat.h"

#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace qview;

std::optional<Element> Element::parse(StringRef name) {
  if (name == "index")
    return Element{Kind::Signless, 64};
  for (const FloatFormat &format : allFloatFormats())
    if (format.name == name)
      return Element{Kind::Float, APFloat::getSizeInBits(format.semantics()),
                     &format.semantics()};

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
    return nativeIf(convertsPairs(chip, *semantics));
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
