//===- Floats.h - Floating-point formats and rounding -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_FLOATS_H
#define QVIEW_LIB_SIMULATOR_MACHINE_FLOATS_H

#include "Ptx/Type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace qview::sim {

enum class Rounding : uint8_t { Nearest, Zero, Down, Up, NearestAway };

struct FloatFormat {
  enum Specials : uint8_t { InfinityAndNaN, OnlyNaN, None };

  uint8_t exponentBits;
  uint8_t fractionBits;
  Specials specials = InfinityAndNaN;
};

/// The format of `type`, or of each of its halves.
FloatFormat formatOf(Type type);

double decodeFloat(uint64_t bits, FloatFormat format);
/// Rounds once. NaN becomes the positive code with every other bit set. The
/// argument is wide enough to hold any 64-bit integer exactly.
uint64_t encodeFloat(long double value, FloatFormat format, Rounding rounding,
                     bool saturates = false);

/// The GPU gives one NaN, whatever the host would.
inline float canonical(float value) {
  return value != value ? std::bit_cast<float>(0x7FFFFFFFu) : value;
}
inline double canonical(double value) { return value; }

template <typename T>
T flushSubnormal(T value) {
  return std::abs(value) < std::numeric_limits<T>::min()
             ? std::copysign(T(0), value)
             : value;
}

/// To [0, 1], with NaN giving 0.
template <typename T>
T saturate(T value) {
  return value > 0 ? std::min(value, T(1)) : T(0);
}

/// -0 is less than +0, and a NaN loses unless `propagatesNaN`.
template <typename T>
T minOrMax(T a, T b, bool isMax, bool propagatesNaN) {
  if (std::isunordered(a, b))
    return propagatesNaN ? a + b : std::isnan(a) ? b : a;
  bool isLess = a < b || (a == b && std::signbit(a));
  return isLess == isMax ? b : a;
}

// The 16-bit formats have no branches, so that loops over lanes vectorize.

struct Float16 {
  static constexpr uint32_t exponentMask = 0x7C00;

  static float widen(uint32_t bits) {
    uint32_t magnitude = bits & 0x7FFF;
    uint32_t normal =
        (magnitude << 13) + (magnitude >= 0x7C00 ? 224u << 23 : 112u << 23);
    uint32_t subnormal =
        std::bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24f);
    return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) |
                                (bits & 0x8000) << 16);
  }

  static uint32_t narrow(float value) {
    uint32_t bits = std::bit_cast<uint32_t>(value);
    int32_t magnitude = bits & 0x7FFFFFFF;
    // Floats near one half are spaced like f16's subnormals.
    uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) -
        0x3F000000;
    uint32_t normal =
        (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    uint32_t finite = magnitude < 113 << 23 ? subnormal : normal;
    uint32_t result =
        (magnitude >= 143 << 23 ? 0x7C00 : finite) | (bits >> 16 & 0x8000);
    return magnitude > 0x7F800000 ? 0x7FFF : result;
  }
};

struct BFloat16 {
  static constexpr uint32_t exponentMask = 0x7F80;

  static float widen(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

  static uint32_t narrow(float value) {
    uint32_t bits = std::bit_cast<uint32_t>(value);
    return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_FLOATS_H
