//===- Scaler.cpp - Exact multiplication by scales ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scaler.h"

#include "Unpack.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace qview::nvvm;

static constexpr int kF32MantissaBits = 23;
/// The range of the powers of two that f16 holds.
static constexpr int kF16MinExponent = -24;
static constexpr int kF16MaxExponent = 15;

static const llvm::fltSemantics &semanticsOf(Type type) {
  return cast<FloatType>(type).getFloatSemantics();
}

static std::optional<double> constantOf(Value scale) {
  FloatAttr attr;
  if (!matchPattern(scale, m_Constant(&attr)))
    return std::nullopt;
  // APFloat converts E8M0's NaN, which has no mantissa, to infinity.
  return attr.getValue().isNaN() ? NAN : attr.getValueAsDouble();
}

//===----------------------------------------------------------------------===//
// Scales as f32
//===----------------------------------------------------------------------===//

static Value byteOf(RegisterBuilder &b, Value scale) {
  auto bitcast = scale.getDefiningOp<arith::BitcastOp>();
  if (bitcast && bitcast.getIn().getType().isInteger())
    return bitcast.getIn();
  return b.createOrFold<arith::BitcastOp>(b.getI8Type(), scale);
}

/// A word that holds the 8-bit `scale`, and the index of its byte. Scales cut
/// from one load stay together, so that one conversion serves two of them.
static std::pair<Value, unsigned> locateByte(RegisterBuilder &b, Value scale) {
  Value bits = byteOf(b, scale);
  unsigned index = 0;
  auto cut = bits.getDefiningOp<arith::TruncIOp>();
  if (cut && cut.getIn().getType().getIntOrFloatBitWidth() <= 32) {
    bits = cut.getIn();
    auto shift = bits.getDefiningOp<arith::ShRUIOp>();
    APInt count;
    if (shift && matchPattern(shift.getRhs(), m_ConstantInt(&count)) &&
        count.ult(32) && count.urem(8) == 0) {
      bits = shift.getLhs();
      index = count.getZExtValue() / 8;
    }
  }
  if (!bits.getType().isInteger(32))
    bits = arith::ExtUIOp::create(b, b.getI32Type(), bits);
  return {bits, index};
}

/// An E8M0 byte in the exponent field of an f32, which is right except that
/// byte 0 gives zero and byte 255 infinity.
static Value exponentField(RegisterBuilder &b, Value scale) {
  Value byte = byteOf(b, scale);
  return b.shiftLeft(b.createOrFold<arith::ExtUIOp>(b.getI32Type(), byte),
                     kF32MantissaBits);
}

/// `x * 0 + x` changes nothing but infinity.
static Value infinityToNaN(RegisterBuilder &b, Value x) {
  return b.fma(x, b.constant(x.getType(), 0), x);
}

/// The bf16 that truncates the f32 `x`. In SASS it is a free operand.
static Value upperHalf(RegisterBuilder &b, Value x) {
  return b.lane(b.asPair(b.asWord(x), b.getBF16Type()), 1);
}

/// The value of `scale` in `type`, which holds it exactly.
static Value convertScale(RegisterBuilder &b, Value scale, Type type) {
  if (std::optional<double> value = constantOf(scale))
    return b.constant(type, *value);
  Type source = scale.getType();
  if (source.getIntOrFloatBitWidth() > 8)
    return b.cast(scale, type);

  if (b.hasConversionFrom(source)) {
    auto [word, index] = locateByte(b, scale);
    Value pair = b.convertNatively(word, index / 2, source);
    return b.cast(b.lane(pair, index % 2), type);
  }
  if (isa<Float8E4M3FNType>(source)) {
    auto [word, index] = locateByte(b, scale);
    Unpacked unpacked = unpack(b, {source, index + 1, {word}},
                               type.isF32() ? b.getF16Type() : type, 0);
    Value pair = b.timesPowerOfTwo(unpacked.pairs.back(), unpacked.deficit);
    return b.cast(b.lane(pair, index % 2), type);
  }
  // Byte 0 is 2^-127: a subnormal, with the top mantissa bit set.
  Value bits = arith::MaxUIOp::create(b, exponentField(b, scale),
                                      b.word(1U << (kF32MantissaBits - 1)));
  Value value = infinityToNaN(b, b.asF32(bits));
  return type.isF32() ? value : upperHalf(b, value);
}

/// The same times 2^exponent, which `half` must hold too.
static Value convertAndLift(RegisterBuilder &b, Value scale, Type half,
                            int exponent) {
  if (!isa<Float8E4M3FNType>(scale.getType()) || constantOf(scale) ||
      !b.hasConversionFrom(scale.getType()))
    return b.timesPowerOfTwo(convertScale(b, scale, half), exponent);
  if (half.isBF16())
    return upperHalf(b, b.timesPowerOfTwo(widenScale(b, scale), exponent));
  // One multiplication then serves two scales, as the conversion does.
  auto [word, index] = locateByte(b, scale);
  Value pair = b.convertNatively(word, index / 2, scale.getType());
  return b.lane(b.timesPowerOfTwo(pair, exponent), index % 2);
}

Value qview::nvvm::widenScale(RegisterBuilder &b, Value scale) {
  return convertScale(b, scale, b.getF32Type());
}

//===----------------------------------------------------------------------===//
// Choosing a method
//===----------------------------------------------------------------------===//

/// The narrowest values that `scales` extend, if those share a type.
static SmallVector<Value> beforeExtension(ValueRange scales) {
  SmallVector<Value> sources;
  for (Value scale : scales) {
    while (auto extension = scale.getDefiningOp<arith::ExtFOp>()) {
      if (!isa<Float8E8M0FNUType, Float8E4M3FNType, Float16Type, BFloat16Type>(
              extension.getIn().getType()))
        break;
      scale = extension.getIn();
    }
    sources.push_back(scale);
  }
  if (llvm::all_equal(ValueRange(sources).getTypes()))
    return sources;
  return scales;
}

/// Whether `type` holds every value that `scale` can have.
static bool holds(Type type, Value scale) {
  if (std::optional<double> value = constantOf(scale)) {
    APFloat exact(*value);
    bool losesInfo = false;
    exact.convert(semanticsOf(type), APFloat::rmNearestTiesToEven, &losesInfo);
    return !losesInfo;
  }
  Type source = scale.getType();
  return source == type || isa<Float8E4M3FNType>(source) ||
         (isa<Float8E8M0FNUType>(source) && type.isBF16());
}

/// The largest k for which `type` holds each finite `scale * 2^k`.
static int roomAbove(ArrayRef<Value> scales, Type type) {
  int largest = 0;
  for (Value scale : scales) {
    double bound = constantOf(scale).value_or(
        APFloat::getLargest(semanticsOf(scale.getType())).convertToDouble());
    if (std::isnormal(bound))
      largest = std::max(largest, std::ilogb(bound));
  }
  return APFloat::semanticsMaxExponent(semanticsOf(type)) - largest;
}

/// By how many binades two f16 factors lift the smallest code past f16's
/// overflow. Below zero, it takes a third factor to reach every result.
static int reachOfTwoFactors(Type element) {
  int smallest = 0;
  if (isa<FloatType>(element))
    smallest = ilogb(APFloat::getSmallest(semanticsOf(element)));
  return smallest + 2 * kF16MaxExponent - (kF16MaxExponent + 1);
}

Scaler::Scaler(RegisterBuilder &b, ValueRange givenScales, unsigned laneCount,
               Type element, Type result, bool isSmall)
    : b(b), scales(beforeExtension(givenScales)), element(element),
      result(result) {
  if (scales.empty())
    scales.push_back(b.constant(result, 1));
  lanesPerScale = laneCount / scales.size();

  Type source = scales.front().getType();
  if (isSmall && !result.isF32() && isa<Float8E8M0FNUType>(source) &&
      isa<FloatType>(element) && element.getIntOrFloatBitWidth() <= 6) {
    method = Method::SmallPower;
    freeDeficit = APFloat::semanticsMaxExponent(semanticsOf(result));
  } else if (!result.isF32() && llvm::all_of(scales, [&](Value scale) {
               return holds(result, scale);
             })) {
    method = Method::OneFactor;
    freeDeficit = roomAbove(scales, result);
  } else if (result.isF16() && isa<Float8E8M0FNUType>(source)) {
    method = Method::PowersOfTwo;
    freeDeficit = std::max(0, reachOfTwoFactors(element));
  } else if (result.isBF16() && source.isF16() &&
             element.getIntOrFloatBitWidth() <= 6) {
    method = Method::TwoTerms;
    freeDeficit = roomAbove(scales, result);
  } else {
    method = Method::Widened;
    freeDeficit = roomAbove(scales, b.getF32Type());
  }
}

Type Scaler::operandType() const {
  return method == Method::Widened ? b.getF16Type() : result;
}

Value Scaler::scaleOf(unsigned lane) const {
  return scales[std::min<size_t>(lane / lanesPerScale, scales.size() - 1)];
}

//===----------------------------------------------------------------------===//
// Multiplying
//===----------------------------------------------------------------------===//

// The deficit is positive, so byte 0 needs no care. Where f16 rounds the factor
// to zero, every product is below its smallest subnormal.
Value Scaler::smallPower(Value scale, int deficit) {
  Value byte = b.createOrFold<arith::ExtUIOp>(b.getI32Type(), byteOf(b, scale));
  Value power = b.asF32(
      b.multiplyAdd(byte, 1U << kF32MantissaBits, deficit << kF32MantissaBits));
  return result.isBF16() ? upperHalf(b, power) : b.cast(power, result);
}

// The last factor takes as much of the scale as f16 holds, and the earlier ones
// the rest. One of those rounds only where the last is 2^-24 and the result is
// zero anyway, and overflows only where the result does.
SmallVector<Value> Scaler::powersOfTwo(Value scale, int deficit) {
  Type f32 = b.getF32Type();
  unsigned count = reachOfTwoFactors(element) < 0 ? 3 : 2;
  SmallVector<Value> factors(count);
  Value rest = infinityToNaN(b, b.asF32(exponentField(b, scale)));
  for (unsigned i = count; i-- > 0;) {
    // Unlike the arith ops, these never become calls into libdevice.
    factors[i] = LLVM::MinimumOp::create(
        b, rest, b.constant(f32, std::ldexp(1.0, kF16MaxExponent)));
    // The first factor may flush to zero, unless a code can be infinite.
    if (i > 0 || isa<Float8E5M2Type>(element))
      factors[i] = LLVM::MaximumOp::create(
          b, factors[i], b.constant(f32, std::ldexp(1.0, kF16MinExponent)));
    // Powers of two divide by subtracting their bits.
    Value quotient =
        arith::SubIOp::create(b, b.asWord(rest), b.asWord(factors[i]));
    uint32_t bias = 127 + std::exchange(deficit, 0);
    rest = b.asF32(b.add(quotient, bias << kF32MantissaBits));
  }
  Value firstTwo = b.cast(b.pairOf(factors[0], factors[1]), result);
  factors[0] = b.lane(firstTwo, 0);
  factors[1] = b.lane(firstTwo, 1);
  factors.back() = b.cast(factors.back(), result);
  return factors;
}

// The small term has three bits, so its product with a code of up to five is
// exact. It keeps the scale's sign even when zero, for the sake of zero codes.
SmallVector<Value> Scaler::twoTerms(Value scale, int deficit) {
  Value value = b.timesPowerOfTwo(widenScale(b, scale), deficit);
  Value bits = b.asWord(value);
  Value magnitude = b.asF32(b.mask(bits, 0x7FFFFFFF));
  Value rest =
      arith::SubFOp::create(b, magnitude, b.asF32(b.mask(bits, 0x7FFF0000)));
  // An infinite scale leaves NaN, which this replaces.
  rest = LLVM::MinNumOp::create(b, rest, magnitude);
  Value small = b.asF32(b.maskXor(bits, 0x80000000, b.asWord(rest)));
  return {upperHalf(b, small), upperHalf(b, value)};
}

SmallVector<Value> Scaler::operandsFor(Value scale, int deficit) {
  SmallVector<Value> &operands = operandCache[{scale, deficit}];
  if (!operands.empty())
    return operands;
  switch (method) {
  case Method::OneFactor:
    return operands = {convertAndLift(b, scale, result, deficit)};
  case Method::SmallPower:
    return operands = {smallPower(scale, deficit)};
  case Method::PowersOfTwo:
    return operands = powersOfTwo(scale, deficit);
  case Method::TwoTerms:
    return operands = twoTerms(scale, deficit);
  case Method::Widened:
    return operands = {b.timesPowerOfTwo(widenScale(b, scale), deficit)};
  }
  llvm_unreachable("unknown method");
}

Value Scaler::apply(Value pair, int deficit, unsigned lane) {
  if (deficit > freeDeficit)
    pair = b.timesPowerOfTwo(pair, std::exchange(deficit, 0));

  SmallVector<Value> operands = operandsFor(scaleOf(lane), deficit);
  for (auto [low, high] :
       llvm::zip_equal(operands, operandsFor(scaleOf(lane + 1), deficit)))
    low = b.pairOf(low, high);

  if (method == Method::TwoTerms)
    return b.fma(pair, operands[1], b.multiply(pair, operands[0]));
  if (method == Method::Widened)
    pair = b.cast(pair, b.getF32Type());
  for (Value factor : operands)
    pair = b.multiply(pair, factor);
  return b.cast(pair, result);
}
