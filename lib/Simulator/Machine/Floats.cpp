//===- Floats.cpp - Floating-point formats and rounding -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Floats.h"

namespace qview::sim {

static_assert(std::numeric_limits<long double>::digits >= 64);

FloatFormat formatOf(Type type) {
  switch (type) {
  case Type::F16:
  case Type::F16x2:
    return {5, 10};
  case Type::BF16:
  case Type::BF16x2:
    return {8, 7};
  case Type::TF32:
    return {8, 10};
  case Type::F32:
    return {8, 23};
  case Type::E4M3:
  case Type::E4M3x2:
    return {4, 3, FloatFormat::OnlyNaN};
  case Type::E5M2:
  case Type::E5M2x2:
    return {5, 2};
  case Type::E2M1x2:
    return {2, 1, FloatFormat::None};
  case Type::E2M3x2:
    return {2, 3, FloatFormat::None};
  case Type::E3M2x2:
    return {3, 2, FloatFormat::None};
  default:
    return {11, 52};
  }
}

static uint64_t signBit(FloatFormat format) {
  return uint64_t(1) << (format.exponentBits + format.fractionBits);
}

static uint64_t largestFinite(FloatFormat format) {
  if (format.specials == FloatFormat::InfinityAndNaN)
    return signBit(format) - (uint64_t(1) << format.fractionBits) - 1;
  return signBit(format) - (format.specials == FloatFormat::OnlyNaN ? 2 : 1);
}

/// The exponent of the spacing of subnormals.
static int leastExponent(FloatFormat format) {
  return 2 - (1 << (format.exponentBits - 1)) - format.fractionBits;
}

double decodeFloat(uint64_t bits, FloatFormat format) {
  uint64_t magnitude = bits & (signBit(format) - 1);
  double value = NAN;
  if (magnitude <= largestFinite(format)) {
    uint64_t binade =
        std::max<uint64_t>(magnitude >> format.fractionBits, 1) - 1;
    value = std::ldexp(double(magnitude - (binade << format.fractionBits)),
                       int(binade) + leastExponent(format));
  } else if (format.specials == FloatFormat::InfinityAndNaN &&
             magnitude == largestFinite(format) + 1) {
    value = INFINITY;
  }
  return bits & signBit(format) ? -value : value;
}

/// Rounds `significand` / 2^`shift`, which is positive, to an integer.
static uint64_t shiftAndRound(uint64_t significand, int shift,
                              Rounding rounding) {
  uint64_t kept = shift < 64 ? significand >> shift : 0;
  uint64_t dropped = shift <= 64 ? significand << (64 - shift) : 1;
  constexpr uint64_t half = uint64_t(1) << 63;
  switch (rounding) {
  case Rounding::Nearest:
    return kept + (dropped > half || (dropped == half && kept & 1));
  case Rounding::NearestAway:
    return kept + (dropped >= half);
  case Rounding::Up:
    return kept + (dropped != 0);
  default:
    return kept;
  }
}

uint64_t encodeFloat(long double value, FloatFormat format, Rounding rounding,
                     bool saturates) {
  if (std::isnan(value))
    return signBit(format) - 1;
  uint64_t sign = std::signbit(value) ? signBit(format) : 0;
  uint64_t largest = largestFinite(format);
  if (value == 0)
    return sign;
  if (std::isinf(value))
    return sign | (largest + !saturates);
  // From here on, rounding is of the magnitude.
  if (rounding == Rounding::Up || rounding == Rounding::Down)
    rounding =
        (rounding == Rounding::Up) == !sign ? Rounding::Up : Rounding::Zero;

  int exponent;
  auto significand = uint64_t(std::frexp(std::abs(value), &exponent) * 0x1p64L);
  int spacing =
      std::max(exponent - 1 - format.fractionBits, leastExponent(format));
  // A carry out of the fraction lands in the exponent, as it should.
  uint64_t magnitude =
      (uint64_t(spacing - leastExponent(format)) << format.fractionBits) +
      shiftAndRound(significand, spacing - (exponent - 64), rounding);
  if (magnitude > largest)
    magnitude = largest + (!saturates && rounding != Rounding::Zero);
  return sign | magnitude;
}

} // namespace qview::sim
