//===- Floats.h - e2m3, e3m2 and tf32 as C++ values -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each has the size and bits that a kernel's arrays have, converts as
// `qview.convert` does, compares by value, and has `std::numeric_limits`.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SCALAR_FLOATS_H
#define QVIEW_SCALAR_FLOATS_H

#include "QView/Scalar/Convert.h"

#include <compare>
#include <concepts>
#include <limits>
#include <type_traits>

namespace qview {

template <int ExponentBits, int MantissaBits>
class SmallFloat {
public:
  static constexpr int bitWidth = 1 + ExponentBits + MantissaBits;
  /// Of these types, only tf32 has arithmetic, infinities and NaN.
  static constexpr bool isTf32 = ExponentBits == 8;
  using Bits = std::conditional_t<isTf32, uint32_t, uint8_t>;

  /// Zero.
  constexpr SmallFloat() = default;
  explicit SmallFloat(double value)
      : SmallFloat(convertFloat(llvm::APFloat(value), semantics())) {}
  template <std::integral T>
  explicit SmallFloat(T value)
      : SmallFloat(
            convertFromInteger(llvm::APInt(64, static_cast<uint64_t>(value)),
                               std::is_signed_v<T>, semantics())) {}
  template <int E, int M>
  explicit SmallFloat(SmallFloat<E, M> value)
      : SmallFloat(static_cast<double>(value)) {}

  /// The bits as memory holds them; see `toStorageBits`.
  static constexpr SmallFloat fromBits(Bits bits) {
    SmallFloat value;
    value.bits = bits;
    return value;
  }
  constexpr Bits toBits() const { return bits; }

  /// Exact.
  explicit operator double() const {
    return convertFloat(fromStorageBits(bits, semantics()),
                        llvm::APFloat::IEEEdouble())
        .convertToDouble();
  }
  explicit operator float() const {
    return static_cast<float>(static_cast<double>(*this));
  }
  explicit operator bool() const { return static_cast<double>(*this) != 0; }
  /// Rounds toward zero and saturates. NaN gives 0.
  template <std::integral T>
  explicit operator T() const {
    return static_cast<T>(convertToInteger(fromStorageBits(bits, semantics()),
                                           8 * sizeof(T), std::is_signed_v<T>,
                                           llvm::RoundingMode::TowardZero)
                              .getZExtValue());
  }

  friend bool operator==(SmallFloat x, SmallFloat y) {
    return double(x) == double(y);
  }
  friend std::partial_ordering operator<=>(SmallFloat x, SmallFloat y) {
    return double(x) <=> double(y);
  }
  constexpr SmallFloat operator-() const {
    return fromBits(bits ^ Bits{1} << (isTf32 ? 31 : bitWidth - 1));
  }

  static const llvm::fltSemantics &semantics() {
    if (isTf32)
      return llvm::APFloat::FloatTF32();
    return ExponentBits == 2 ? llvm::APFloat::Float6E2M3FN()
                             : llvm::APFloat::Float6E3M2FN();
  }

private:
  explicit SmallFloat(const llvm::APFloat &value)
      : bits(static_cast<Bits>(toStorageBits(value))) {}

  Bits bits = 0;
};

using E2M3 = SmallFloat<2, 3>;
using E3M2 = SmallFloat<3, 2>;
using TF32 = SmallFloat<8, 10>;

// A double has enough bits that rounding to it first changes nothing.
inline TF32 operator+(TF32 x, TF32 y) { return TF32(double(x) + double(y)); }
inline TF32 operator-(TF32 x, TF32 y) { return TF32(double(x) - double(y)); }
inline TF32 operator*(TF32 x, TF32 y) { return TF32(double(x) * double(y)); }
inline TF32 operator/(TF32 x, TF32 y) { return TF32(double(x) / double(y)); }
inline TF32 &operator+=(TF32 &x, TF32 y) { return x = x + y; }
inline TF32 &operator-=(TF32 &x, TF32 y) { return x = x - y; }
inline TF32 &operator*=(TF32 &x, TF32 y) { return x = x * y; }
inline TF32 &operator/=(TF32 &x, TF32 y) { return x = x / y; }

} // namespace qview

// NOLINTBEGIN(readability-identifier-naming): the standard fixes these names.
template <int ExponentBits, int MantissaBits>
class std::numeric_limits<qview::SmallFloat<ExponentBits, MantissaBits>> {
  using T = qview::SmallFloat<ExponentBits, MantissaBits>;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int topField = (1 << ExponentBits) - 1;

  static constexpr T fromFields(int exponent, int mantissa) {
    return T::fromBits((exponent << MantissaBits | mantissa)
                       << (T::isTf32 ? 13 : 0));
  }
  static constexpr T powerOfTwo(int exponent) {
    int field = exponent + bias;
    return field > 0 ? fromFields(field, 0)
                     : fromFields(0, 1 << (MantissaBits - 1 + field));
  }

public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool is_iec559 = false;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr bool has_infinity = T::isTf32;
  static constexpr bool has_quiet_NaN = T::isTf32;
  static constexpr bool has_signaling_NaN = false;
  static constexpr float_round_style round_style = round_to_nearest;

  static constexpr int radix = 2;
  static constexpr int digits = MantissaBits + 1;
  // 0.30103 is the decimal logarithm of 2.
  static constexpr int digits10 = MantissaBits * 30103 / 100000;
  static constexpr int max_digits10 = digits * 30103 / 100000 + 2;
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = topField - bias + !has_infinity;
  static constexpr int min_exponent10 = (min_exponent - 1) * 30103 / 100000;
  static constexpr int max_exponent10 = max_exponent * 30103 / 100000;

  static constexpr T min() { return fromFields(1, 0); }
  static constexpr T max() {
    return fromFields(topField - has_infinity, (1 << MantissaBits) - 1);
  }
  static constexpr T lowest() { return -max(); }
  static constexpr T denorm_min() { return fromFields(0, 1); }
  static constexpr T epsilon() { return powerOfTwo(-MantissaBits); }
  static constexpr T round_error() { return powerOfTwo(-1); }
  static constexpr T infinity() {
    return has_infinity ? fromFields(topField, 0) : T();
  }
  static constexpr T quiet_NaN() {
    return has_quiet_NaN ? fromFields(topField, 1 << (MantissaBits - 1)) : T();
  }
  static constexpr T signaling_NaN() { return T(); }
};
// NOLINTEND(readability-identifier-naming)

#endif // QVIEW_SCALAR_FLOATS_H
