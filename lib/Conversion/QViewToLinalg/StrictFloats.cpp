//===- StrictFloats.cpp - IEEE arithmetic on lax hosts --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StrictFloats.h"
#include "Arrays.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

static constexpr int64_t mantissaBits = 23;
static constexpr int64_t smallestNormal = int64_t{1} << mantissaBits;
static constexpr int64_t infinity = int64_t{255} << mantissaBits;
static constexpr int64_t signBit = int64_t{1} << 31;

namespace {
/// An i64, with the operators that build ops on it.
struct Integer {
  Integer(IndexBuilder &b, Value value) : b(&b), value(value) {}
  Integer(IndexBuilder &b, int64_t number)
      : Integer(b, ConstantIntOp::create(b, number, 64).getResult()) {}

  Value unwrap(Integer other) const { return other.value; }
  Value unwrap(int64_t other) const { return Integer(*b, other).value; }
  template <typename OpType>
  Integer apply(auto other) const {
    return {*b, OpType::create(*b, value, unwrap(other)).getResult()};
  }
  Integer operator+(auto other) const { return apply<AddIOp>(other); }
  Integer operator-(auto other) const { return apply<SubIOp>(other); }
  Integer operator*(auto other) const { return apply<MulIOp>(other); }
  Integer operator/(auto other) const { return apply<DivUIOp>(other); }
  Integer operator%(auto other) const { return apply<RemUIOp>(other); }
  Integer operator&(auto other) const { return apply<AndIOp>(other); }
  Integer operator|(auto other) const { return apply<OrIOp>(other); }
  Integer operator^(auto other) const { return apply<XOrIOp>(other); }
  Integer operator<<(auto other) const { return apply<ShLIOp>(other); }
  Integer operator>>(auto other) const { return apply<ShRSIOp>(other); }
  Integer min(auto other) const { return apply<MinSIOp>(other); }
  Integer max(auto other) const { return apply<MaxSIOp>(other); }
  Value isBelow(int64_t other) const {
    return CmpIOp::create(*b, CmpIPredicate::ult, value, unwrap(other));
  }

  Value narrow() const { return TruncIOp::create(*b, b->getI32Type(), value); }
  /// The f32 that has these bits.
  Value asReal() const {
    return BitcastOp::create(*b, b->getF32Type(), narrow());
  }

  IndexBuilder *b;
  Value value;
};

/// An f32, taken apart.
struct Real {
  Real(IndexBuilder &b, Value x);

  Integer sign, magnitude;
  Value isSubnormal;
  /// Whether it is finite and not zero.
  Value isOrdinary;
  /// The magnitude, with a subnormal's exponent field going below 1.
  Integer normalized;

  Integer getExponent() const { return normalized >> mantissaBits; }
  Integer getSignificand() const {
    return (normalized & (smallestNormal - 1)) | smallestNormal;
  }
  /// A value that is not flushed, and does the same to a zero or an infinity.
  Value getStandIn() const {
    return (sign | magnitude.max(where(isSubnormal, smallestNormal))).asReal();
  }

private:
  Integer where(Value condition, int64_t number) const {
    IndexBuilder &b = *sign.b;
    return Integer(b,
                   ExtUIOp::create(b, b.getI64Type(), condition).getResult()) *
           number;
  }
};
} // namespace

static Integer getBits(IndexBuilder &b, Value x) {
  Value bits = BitcastOp::create(
      b, b.getIntegerType(x.getType().getIntOrFloatBitWidth()), x);
  return {b, ExtUIOp::create(b, b.getI64Type(), bits).getResult()};
}

static Integer select(Value condition, Integer x, Integer y) {
  return {*x.b,
          SelectOp::create(*x.b, condition, x.value, y.value).getResult()};
}

Real::Real(IndexBuilder &b, Value x)
    : sign(getBits(b, x) & signBit), magnitude(getBits(b, x) ^ sign),
      isSubnormal((magnitude - 1).isBelow(smallestNormal - 1)),
      isOrdinary((magnitude - 1).isBelow(infinity - 1)), normalized(magnitude) {
  // A subnormal counts steps of 2^-149.
  Integer steps =
      getBits(b, SIToFPOp::create(b, b.getF32Type(), magnitude.narrow()));
  normalized = select(isSubnormal, steps - (149 << mantissaBits), magnitude);
}

/// Divides by 2^`shift`, to nearest even.
static Integer shiftAndRound(Integer digits, Integer shift) {
  Integer half = Integer(*digits.b, 1) << (shift - 1);
  Integer isOdd = (digits >> shift) & 1;
  return (digits + half + isOdd - 1) >> shift;
}

/// Rounds `digits`, from 2^46 to 2^48, to nearest even. `exponent` is the field
/// of the result if they are below 2^47.
static Value round(Integer sign, Integer digits, Integer exponent) {
  Integer one(*sign.b, 1), top = digits >> 47;
  exponent = exponent + top;
  Integer shift = ((one - exponent).max(0) + top + mantissaBits).min(62);
  // The leading one, and any carry, add to the exponent field.
  Integer rounded = shiftAndRound(digits, shift);
  Integer magnitude =
      (((exponent - 1).max(0) << mantissaBits) + rounded).min(infinity);
  return (magnitude | sign).asReal();
}

template <typename OpType>
static Value unlessSpecial(IndexBuilder &b, const Real &x, const Real &y,
                           Value result) {
  Value first = x.getStandIn();
  Value special = OpType::create(b, first, y.getStandIn());
  return SelectOp::create(b, b.both(x.isOrdinary, y.isOrdinary), result,
                          special);
}

Value qview::multiplyStrictly(IndexBuilder &b, Value x, Value y) {
  Real left(b, x), right(b, y);
  Integer sign = left.sign ^ right.sign;
  Integer digits = left.getSignificand() * right.getSignificand();
  Integer exponent = left.getExponent() + right.getExponent() - 127;
  return unlessSpecial<MulFOp>(b, left, right, round(sign, digits, exponent));
}

Value qview::divideStrictly(IndexBuilder &b, Value x, Value y) {
  Real left(b, x), right(b, y);
  Integer sign = left.sign ^ right.sign;
  Integer dividend = left.getSignificand() << 38,
          divisor = right.getSignificand();
  // The last bit says whether anything was left over.
  Integer digits = (dividend / divisor << 9) | (dividend % divisor).min(1);
  Integer exponent = left.getExponent() - right.getExponent() + 126;
  return unlessSpecial<DivFOp>(b, left, right, round(sign, digits, exponent));
}

Value qview::addStrictly(IndexBuilder &b, Value x, Value y) {
  // From 2^-100 on, a subnormal term changes nothing, and no sum is subnormal.
  // Below, the sum is taken at 2^64 times the size.
  constexpr int64_t tiny = 27 << mantissaBits, lift = 64 << mantissaBits;
  Real left(b, x), right(b, y);
  auto enlarge = [&](const Real &term) {
    return (select(term.isOrdinary, term.normalized + lift, term.magnitude) |
            term.sign)
        .asReal();
  };
  Value first = enlarge(left);
  Value large = AddFOp::create(b, first, enlarge(right));
  Value small = multiplyStrictly(b, large, b.real(0x1p-64));
  Value areTiny = left.magnitude.max(right.magnitude).isBelow(tiny);
  return SelectOp::create(b, areTiny, small, AddFOp::create(b, x, y));
}

static constexpr int64_t halfInfinity = 0x7C00;
/// What f32 has more than f16: bits of the mantissa, and its exponent's bias.
static constexpr int64_t extraBits = 13, extraBias = 112;

static Value narrowToHalf(IndexBuilder &b, Value x) {
  Integer bits = getBits(b, x), magnitude = bits & (signBit - 1);
  Integer exponent = (magnitude >> mantissaBits) - (extraBias + 1);
  Integer digits = (magnitude & (smallestNormal - 1)) | smallestNormal;
  Integer shift = (Integer(b, extraBits) - exponent.min(0)).min(62);
  Integer rounded = (exponent.max(0) << 10) + shiftAndRound(digits, shift);
  Integer half = select(magnitude.isBelow(infinity + 1),
                        rounded.min(halfInfinity), Integer(b, 0x7E00));
  half = half | ((bits & signBit) >> 16);
  return BitcastOp::create(b, b.getF16Type(),
                           TruncIOp::create(b, b.getI16Type(), half.value));
}

static Value widenHalf(IndexBuilder &b, Value x) {
  Integer bits = getBits(b, x), magnitude = bits & 0x7FFF;
  Value steps = SIToFPOp::create(b, b.getF32Type(), magnitude.narrow());
  Integer small = getBits(b, MulFOp::create(b, steps, b.real(0x1p-24)));
  Integer shifted = magnitude << extraBits;
  Integer large =
      select(magnitude.isBelow(halfInfinity),
             shifted + (extraBias << mantissaBits), shifted | infinity);
  return (select(magnitude.isBelow(0x400), small, large) |
          ((bits ^ magnitude) << 16))
      .asReal();
}

/// x86's instruction for this always flushes subnormals.
static Value narrowToBFloat(IndexBuilder &b, Value x) {
  Integer bits = getBits(b, x);
  Integer top = select((bits & (signBit - 1)).isBelow(infinity + 1),
                       shiftAndRound(bits, Integer(b, 16)), Integer(b, 0x7FC0));
  return BitcastOp::create(b, b.getBF16Type(),
                           TruncIOp::create(b, b.getI16Type(), top.value));
}

Value qview::convertStrictly(IndexBuilder &b, Value x, Type type) {
  if (x.getType().isF32() && type.isBF16())
    return narrowToBFloat(b, x);
  if (x.getType().isF16())
    return widenHalf(b, x);
  return type.isF16() ? narrowToHalf(b, x) : convertFloat(b, x, type);
}

Value qview::keepUnfused(IndexBuilder &b, Value x) {
  Value isNaN = CmpFOp::create(b, CmpFPredicate::UNO, x, x);
  return SelectOp::create(b, isNaN, b.real(NAN), x);
}
