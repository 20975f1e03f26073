//===- Converter.cpp - The instructions of a conversion -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Conversions go through f32. A source that f32 cannot hold is first *rounded
// to odd*: cut short, with the last bit set if anything was lost. That keeps it
// on the same side of every tie of a narrower type, so it rounds only once.
//
//===----------------------------------------------------------------------===//

#include "Converter.h"

#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Scalar/FloatFormat.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/APSInt.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

static constexpr int f32Bias = 127;
static constexpr int f32MantissaBits = 23;

namespace {
struct NarrowFormat {
  explicit NarrowFormat(Type type)
      : semantics(cast<FloatType>(type).getFloatSemantics()),
        width(type.getIntOrFloatBitWidth()),
        mantissaBits(APFloat::semanticsPrecision(semantics) - 1),
        bias(1 - APFloat::semanticsMinExponent(semantics)) {}

  const llvm::fltSemantics &semantics;
  unsigned width;
  unsigned mantissaBits;
  int bias;
};
} // namespace

//===----------------------------------------------------------------------===//
// FP4, FP6 and FP8 in plain arithmetic
//===----------------------------------------------------------------------===//

static Value widenPortably(LaneBuilder &b, Value bytes, Type type) {
  if (isa<Float8E5M2Type>(type)) {
    Value half = b.apply<ShLIOp>(b.cast<ExtUIOp>(bytes, b.getI16Type()),
                                 b.splat(b.getI16IntegerAttr(8)));
    return b.cast<ExtFOp>(b.cast<BitcastOp>(half, b.getF16Type()),
                          b.getF32Type());
  }
  Value code = b.cast<ExtUIOp>(bytes, b.getI32Type());
  auto equals = [&](Value x, uint32_t y) {
    return b.compare(CmpIPredicate::eq, x, b.word(y));
  };
  if (isa<Float8E8M0FNUType>(type))
    return b.where(equals(code, 255), b.real(NAN),
                   b.where(equals(code, 0), b.real(0x1p-127),
                           b.asReal(b.apply<ShLIOp>(code, f32MantissaBits))));

  // With its fields where f32 has them, a code is its value under f32's bias.
  NarrowFormat format(type);
  uint32_t signBit = 1 << (format.width - 1);
  Value magnitude = b.apply<AndIOp>(code, signBit - 1);
  Value bits = b.apply<OrIOp>(
      b.apply<ShLIOp>(magnitude, f32MantissaBits - format.mantissaBits),
      b.apply<ShLIOp>(b.apply<AndIOp>(code, signBit), 32 - format.width));
  Value value = b.apply<MulFOp>(b.asReal(bits),
                                b.real(std::ldexp(1.0, f32Bias - format.bias)));
  if (!APFloat::semanticsHasNaN(format.semantics))
    return value;
  Value isFinite = b.compare(CmpIPredicate::ule, magnitude,
                             b.word(getLargestCode(format.semantics)));
  return b.where(isFinite, value, b.asReal(b.apply<OrIOp>(bits, 0x7F800000)));
}

static Value narrowPortably(LaneBuilder &b, Value x, Type type) {
  NarrowFormat format(type);
  APFloat largest = APFloat::getLargest(format.semantics);
  Value magnitude = b.apply<MinUIOp>(
      b.asWord(b.absolute(x)), b.asWord(b.real(largest.convertToDouble())));

  // The adder rounds: the last place of `magic` is one step of the narrow type,
  // so the sum's low bits count steps.
  uint32_t firstBinade = (f32Bias + 1 - format.bias) << f32MantissaBits;
  unsigned droppedBits = f32MantissaBits - format.mantissaBits;
  Value binade =
      b.apply<MaxUIOp>(b.apply<AndIOp>(magnitude, 0x7F800000), firstBinade);
  Value magic = b.apply<AddIOp>(binade, droppedBits << f32MantissaBits);
  Value steps = b.apply<SubIOp>(
      b.asWord(b.apply<AddFOp>(b.asReal(magnitude), b.asReal(magic))), magic);
  Value code = b.apply<AddIOp>(
      b.apply<ShRUIOp>(b.apply<SubIOp>(binade, firstBinade), droppedBits),
      steps);

  Value sign = b.apply<ShRUIOp>(b.apply<AndIOp>(b.asWord(x), 0x80000000),
                                32 - format.width);
  // All ones but the sign is FP8's NaN, and the largest FP4 or FP6.
  code = b.where(b.isNaN(x), b.word((1 << (format.width - 1)) - 1),
                 b.apply<OrIOp>(code, sign));
  return b.cast<TruncIOp>(code, b.getI8Type());
}

//===----------------------------------------------------------------------===//
// FP4, FP6 and FP8 with cvt
//===----------------------------------------------------------------------===//

static bool convertsNatively(const Chip *chip, Type type) {
  return chip && !isa<Float8E8M0FNUType>(type) &&
         convertsPairs(*chip, cast<FloatType>(type).getFloatSemantics());
}

/// Calls `convert` on each two lanes; it gives a vector of two.
static Value mapPairs(LaneBuilder &b, Value x,
                      function_ref<Value(Value low, Value high)> convert) {
  SmallVector<Value> lanes = b.split(x);
  for (size_t low = 0; low < lanes.size(); low += 2) {
    size_t high = std::min(low + 1, lanes.size() - 1);
    Value pair = convert(lanes[low], lanes[high]);
    lanes[high] = vector::ExtractOp::create(b, pair, 1);
    lanes[low] = vector::ExtractOp::create(b, pair, int64_t{0});
  }
  return b.join(lanes);
}

static Value pairOf(LaneBuilder &b, Value low, Value high) {
  return vector::FromElementsOp::create(b, VectorType::get(2, low.getType()),
                                        ValueRange{low, high});
}

static Value widenNatively(LaneBuilder &b, Value bytes, Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  if (width < 8)
    bytes = b.apply<AndIOp>(
        bytes, b.splat(b.getIntegerAttr(b.getI8Type(), (1 << width) - 1)));
  auto pair = VectorType::get(2, b.getF16Type());
  Value halves = mapPairs(b, bytes, [&](Value low, Value high) -> Value {
    if (width == 8)
      return NVVM::ConvertF8x2ToF16x2Op::create(b, pair, pairOf(b, low, high),
                                                /*relu=*/false, type);
    if (width == 6)
      return NVVM::ConvertF6x2ToF16x2Op::create(b, pair, pairOf(b, low, high),
                                                /*relu=*/false, type);
    Value byte = b.apply<OrIOp>(
        low, b.apply<ShLIOp>(high, ConstantIntOp::create(b, 4, 8)));
    return NVVM::ConvertF4x2ToF16x2Op::create(b, pair, byte, /*relu=*/false,
                                              type);
  });
  return b.cast<ExtFOp>(halves, b.getF32Type());
}

static Value narrowNatively(LaneBuilder &b, Value x, Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  auto pair = VectorType::get(2, b.getI8Type());
  return mapPairs(b, x, [&](Value low, Value high) -> Value {
    if (width == 8)
      return NVVM::ConvertF32x2ToF8x2Op::create(
          b, pair, high, low, NVVM::FPRoundingMode::RN,
          NVVM::SaturationMode::SATFINITE, /*relu=*/false, type);
    if (width == 6)
      return NVVM::ConvertF32x2ToF6x2Op::create(b, pair, high, low,
                                                /*relu=*/false, type);
    Value byte = NVVM::ConvertF32x2ToF4x2Op::create(b, b.getI8Type(), high, low,
                                                    /*relu=*/false, type);
    return pairOf(b, b.apply<AndIOp>(byte, ConstantIntOp::create(b, 15, 8)),
                  b.apply<ShRUIOp>(byte, ConstantIntOp::create(b, 4, 8)));
  });
}

//===----------------------------------------------------------------------===//
// tf32
//===----------------------------------------------------------------------===//

static Value roundToTf32(LaneBuilder &b, Value x, Rounding rounding,
                         const Chip *chip) {
  // cvt.rna is left out: it turns some NaNs into infinity.
  if (chip && chip->roundsToTf32() && rounding == Rounding::NearestEven)
    return b.asReal(
        b.join(llvm::map_to_vector(b.split(x), [&](Value lane) -> Value {
          return NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), lane,
                                                    NVVM::FPRoundingMode::RN);
        })));

  Value bits = b.asWord(x);
  if (rounding == Rounding::NearestAway)
    bits = b.apply<AddIOp>(bits, 0x1000);
  if (rounding == Rounding::NearestEven)
    bits = b.apply<AddIOp>(b.apply<AddIOp>(bits, 0xFFF),
                           b.apply<AndIOp>(b.apply<ShRUIOp>(bits, 13), 1));
  return b.where(b.isNaN(x), b.real(NAN),
                 b.asReal(b.apply<AndIOp>(bits, ~0x1FFFU)));
}

//===----------------------------------------------------------------------===//
// Wide sources
//===----------------------------------------------------------------------===//

static Value roundDoubleToOdd(LaneBuilder &b, Value x) {
  Value nearest = b.cast<TruncFOp>(x, b.getF32Type());
  Value back = b.cast<ExtFOp>(nearest, b.getF64Type());
  auto flag = [&](Value condition) {
    return b.cast<ExtUIOp>(condition, b.getI32Type());
  };
  Value cut = b.apply<SubIOp>(
      b.asWord(nearest),
      flag(b.compare(CmpFPredicate::OGT, b.absolute(back), b.absolute(x))));
  return b.asReal(
      b.apply<OrIOp>(cut, flag(b.compare(CmpFPredicate::ONE, back, x))));
}

/// The integer has more bits than an f32's significand.
static Value roundIntegerToOdd(LaneBuilder &b, Value x, bool isSigned) {
  Type type = getElementTypeOrSelf(x);
  unsigned width = type.getIntOrFloatBitWidth();
  auto number = [&](uint64_t value) {
    return b.splat(b.getIntegerAttr(type, APInt(width, value)));
  };
  Value isNegative = b.compare(CmpIPredicate::slt, x, number(0));
  if (isSigned)
    x = b.where(isNegative, b.apply<SubIOp>(number(0), x), x);

  Value zeros =
      b.join(llvm::map_to_vector(b.split(x), [&](Value lane) -> Value {
        return LLVM::CountLeadingZerosOp::create(b, type, lane,
                                                 /*is_zero_poison=*/false);
      }));
  Value spare = number(width - f32MantissaBits - 1);
  Value shift = b.apply<SubIOp>(spare, b.apply<MinUIOp>(zeros, spare));
  Value top = b.apply<ShRUIOp>(x, shift);
  Value isInexact =
      b.compare(CmpIPredicate::ne, b.apply<ShLIOp>(top, shift), x);
  top = b.apply<OrIOp>(top, b.cast<ExtUIOp>(isInexact, type));

  auto asWord = [&](Value value) {
    return width > 32 ? b.cast<TruncIOp>(value, b.getI32Type())
                      : b.cast<ExtUIOp>(value, b.getI32Type());
  };
  Value result = b.asReal(
      b.apply<AddIOp>(b.asWord(b.cast<UIToFPOp>(asWord(top), b.getF32Type())),
                      b.apply<ShLIOp>(asWord(shift), f32MantissaBits)));
  return isSigned ? b.where(isNegative, NegFOp::create(b, result), result)
                  : result;
}

//===----------------------------------------------------------------------===//
// Whole conversions
//===----------------------------------------------------------------------===//

/// The source as an f32 or f64 that rounds to `to` as the source itself would.
static Value widen(LaneBuilder &b, Value x, Type from, Type to, bool isSigned,
                   const Chip *chip) {
  if (isNarrowFloat(from))
    return convertsNatively(chip, from) ? widenNatively(b, x, from)
                                        : widenPortably(b, x, from);
  if (from.isF16())
    return b.cast<ExtFOp>(x, b.getF32Type());
  // Not an extension, which LLVM 22 can narrow to f16 along with a product.
  if (from.isBF16())
    return b.asReal(b.apply<ShLIOp>(
        b.cast<ExtUIOp>(b.cast<BitcastOp>(x, b.getI16Type()), b.getI32Type()),
        16));
  if (!from.isInteger())
    return x;

  // An integer that f32 has to round is beyond the range of f16 and narrower.
  if (from.getIntOrFloatBitWidth() > 24 && (to.isTF32() || to.isBF16()))
    return roundIntegerToOdd(b, x, isSigned);
  Type real = to.isF64() ? to : b.getF32Type();
  return isSigned ? b.cast<SIToFPOp>(x, real) : b.cast<UIToFPOp>(x, real);
}

/// `x` is an f32 or an f64.
static Value roundToInteger(LaneBuilder &b, Value x, Type to, bool isSigned,
                            Rounding rounding) {
  auto real = cast<FloatType>(getElementTypeOrSelf(x));
  auto powerOfTwo = [&](double sign, unsigned exponent) {
    return b.splat(
        b.getFloatAttr(real, std::ldexp(sign, static_cast<int>(exponent))));
  };
  if (rounding == Rounding::NearestEven) {
    // From here on, every float is an integer.
    unsigned exponent = real.getFPMantissaWidth() - 1;
    Value magic = b.where(b.compare(CmpFPredicate::OLT, x, powerOfTwo(0, 0)),
                          powerOfTwo(-1, exponent), powerOfTwo(1, exponent));
    x = b.where(
        b.compare(CmpFPredicate::OLT, b.absolute(x), powerOfTwo(1, exponent)),
        b.apply<SubFOp>(b.apply<AddFOp>(x, magic), magic), x);
  }

  unsigned width = to.getIntOrFloatBitWidth();
  auto number = [&](const APInt &value) {
    return b.splat(b.getIntegerAttr(to, value));
  };
  Type wide = b.getIntegerType(std::max<unsigned>(llvm::bit_ceil(width), 32));
  Value result = b.cast<TruncIOp>(
      isSigned ? b.cast<FPToSIOp>(x, wide) : b.cast<FPToUIOp>(x, wide), to);
  result =
      b.where(b.compare(CmpFPredicate::OGE, x, powerOfTwo(1, width - isSigned)),
              number(APSInt::getMaxValue(width, !isSigned)), result);
  result = b.where(b.compare(CmpFPredicate::OLE, x,
                             powerOfTwo(isSigned ? -1 : 0, width - 1)),
                   number(APSInt::getMinValue(width, !isSigned)), result);
  return b.where(b.isNaN(x), number(APInt::getZero(width)), result);
}

Value qview::buildConversion(LaneBuilder &b, ConvertOp op, Value source,
                             const Chip *chip) {
  Type from = getElementTypeOrSelf(op.getSource());
  Type to = getElementTypeOrSelf(op.getType());
  bool isSigned = !op.getIsUnsigned();
  Value x = widen(b, source, from, to, isSigned, chip);
  if (to.isInteger())
    return roundToInteger(b, x, to, isSigned, op.getRounding());
  if (to.isF64())
    return b.cast<ExtFOp>(x, to);
  if (from.isF64() && !to.isF32())
    x = roundDoubleToOdd(b, x);

  if (isNarrowFloat(to))
    return convertsNatively(chip, to) ? narrowNatively(b, x, to)
                                      : narrowPortably(b, x, to);
  if (!to.isTF32())
    return b.cast<TruncFOp>(x, to);
  bool isExact = from.getIntOrFloatBitWidth() <= (from.isInteger() ? 11 : 19);
  return isExact ? x : roundToTf32(b, x, op.getRounding(), chip);
}
