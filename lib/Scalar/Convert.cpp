//===- Convert.cpp - qview.convert on the host ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Scalar/Convert.h"

#include "llvm/ADT/APSInt.h"

using namespace llvm;

static bool saturates(const fltSemantics &type) {
  return APFloat::getSizeInBits(type) <= 8;
}

/// APFloat's own conversion, which is right for finite values within range.
static APFloat rounded(APFloat value, const fltSemantics &to,
                       RoundingMode mode) {
  bool losesInfo = false;
  value.convert(to, mode, &losesInfo);
  return value;
}

static APFloat exactly(const APFloat &value) {
  return rounded(value, APFloat::IEEEdouble(), RoundingMode::TowardZero);
}

APFloat qview::convertFloat(APFloat value, const fltSemantics &to,
                            RoundingMode mode) {
  if (value.isNaN())
    return APFloat::semanticsHasNaN(to) ? APFloat::getQNaN(to)
                                        : APFloat::getLargest(to);
  value = exactly(value);
  if (saturates(to) && abs(value) > exactly(APFloat::getLargest(to)))
    return APFloat::getLargest(to, value.isNegative());
  return rounded(value, to, mode);
}

APFloat qview::convertFromInteger(const APInt &value, bool isSigned,
                                  const fltSemantics &to, RoundingMode mode) {
  // What a double has to round, the narrow types saturate anyway.
  APFloat result(saturates(to) ? APFloat::IEEEdouble() : to);
  result.convertFromAPInt(value, isSigned, mode);
  return convertFloat(result, to, mode);
}

APInt qview::convertToInteger(const APFloat &value, unsigned bits,
                              bool isSigned, RoundingMode mode) {
  APSInt result(bits, /*isUnsigned=*/!isSigned);
  bool isExact = false;
  if (!value.isNaN())
    exactly(value).convertToInteger(result, mode, &isExact);
  return std::move(result);
}

uint64_t qview::toStorageBits(const APFloat &value) {
  bool isTf32 = &value.getSemantics() == &APFloat::FloatTF32();
  return value.bitcastToAPInt().getZExtValue() << (isTf32 ? 13 : 0);
}

APFloat qview::fromStorageBits(uint64_t bits, const fltSemantics &type) {
  if (&type == &APFloat::FloatTF32())
    return convertFloat(fromStorageBits(bits, APFloat::IEEEsingle()), type);
  return {type, APInt(64, bits).trunc(APFloat::getSizeInBits(type))};
}
