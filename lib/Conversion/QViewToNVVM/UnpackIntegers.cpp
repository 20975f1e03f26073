//===- UnpackIntegers.cpp - Integer codes to halves -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An unsigned code in the mantissa of a half makes a value that is linear in
// the code, and one packed instruction removes the rest. A signed code becomes
// unsigned when its top bit is flipped.
//
//===----------------------------------------------------------------------===//

#include "Unpack.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;
using namespace qview::nvvm;

static constexpr unsigned kSecond = RegisterBuilder::kSecond;
static constexpr unsigned kSignOf = RegisterBuilder::kSignOf;
static constexpr uint32_t kEachByte = 0x01010101;

/// The unsigned code that stands for 0.
static uint32_t getZeroCode(const Codes &codes) {
  return codes.element.isUnsignedInteger() ? 0 : 1U << (codes.bits() - 1);
}

namespace {
/// Where a code lies.
struct Field {
  Value word;
  unsigned byte;
  int offset;
};

class IntegerUnpacker {
public:
  IntegerUnpacker(RegisterBuilder &b, const Codes &codes, Type half)
      : b(b), codes(codes), half(half), zero(getZeroCode(codes)) {
    const llvm::fltSemantics &semantics =
        cast<FloatType>(half).getFloatSemantics();
    mantissaBits = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
    bias = APFloat::semanticsMaxExponent(semantics);
    if (codes.zeros)
      zeroPoints = unpackIntegers(b, *codes.zeros, half, /*headroom=*/0);
  }

  bool fitsMantissa() const {
    return static_cast<int>(codes.bits()) <= mantissaBits;
  }

  /// The smallest subnormal times the largest power of two falls short of 1.
  int subnormalDeficit() const { return mantissaBits - 1; }

  /// Puts each code under the exponent at which its lowest bit is worth 1, and
  /// subtracts what code zero would give.
  Unpacked unpackAsNormals() {
    Unpacked result;
    for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
      auto [low, high] = fieldsOf(pair);
      Value bits = codes.bits() == 8 ? pairBytes(low, baseBits(low))
                                     : pairFields(low, high);
      double origin = std::ldexp(getOrigin(), codes.exponent);
      Value origins =
          b.constantPair(half, base(low) + origin, base(high) + origin);
      result.pairs.push_back(arith::SubFOp::create(
          b, b.asPair(bits, half),
          addZeroPoints(origins, pair, std::ldexp(1.0, codes.exponent))));
    }
    return result;
  }

  /// Puts codes of 4 or 8 bits under a zero exponent, and lifts them with an
  /// fma. With no exponent to insert, one mask serves four codes.
  Unpacked unpackAsSubnormals() {
    int lost = std::max(subnormalDeficit(), -codes.exponent);
    int lift = bias + subnormalDeficit() - lost;
    Unpacked result{{}, lost + codes.exponent};
    Value addends =
        b.constant(VectorType::get(2, half), -std::ldexp(getOrigin(), -lost));
    Value even, odd;
    DenseMap<std::pair<int, int>, Value> factorsByOffset;
    for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
      auto [low, high] = fieldsOf(pair);
      Value bits;
      if (codes.bits() == 8) {
        bits = pairBytes(low, 0);
      } else if (!codes.order.empty()) {
        bits = maskFields(low, high, /*exponents=*/0);
      } else {
        if (low.byte == 0) {
          even = isolate(low);
          odd = isolate(high);
        }
        // The top bit of an even code's byte is clear: spread, it is a zero.
        bits = b.permute(even, odd,
                         {low.byte, kSignOf, kSecond + high.byte, kSignOf});
      }
      Value &factors = factorsByOffset[{low.offset, high.offset}];
      if (!factors)
        factors = b.residentPair(half, std::ldexp(1.0F, lift - low.offset),
                                 std::ldexp(1.0F, lift - high.offset));
      result.pairs.push_back(
          b.fma(b.asPair(bits, half), factors,
                addZeroPoints(addends, pair, -std::ldexp(1.0, -lost))));
    }
    return result;
  }

private:
  /// The unsigned code whose value is 0, before any stored zero point.
  double getOrigin() const {
    return static_cast<double>(zero + codes.zeroBias);
  }

  /// `sums` plus `factor` times the stored zero points of a pair.
  Value addZeroPoints(Value sums, unsigned pair, double factor) {
    if (!codes.zeros)
      return sums;
    auto ofLane = [&](unsigned lane) {
      unsigned run =
          std::min(lane, codes.count - 1) / (codes.count / codes.zeros->count);
      return b.lane(zeroPoints.pairs[run / 2], run % 2);
    };
    Value low = ofLane(2 * pair);
    return b.fma(
        b.pairOf(low, ofLane(2 * pair + 1)),
        b.constant(sums.getType(), std::ldexp(factor, zeroPoints.deficit)),
        sums);
  }

  std::pair<Field, Field> fieldsOf(unsigned pair) const {
    auto fieldAt = [&](unsigned bit) {
      if (!codes.order.empty())
        bit = codes.order[bit];
      return Field{codes.words[bit / 32], bit % 32 / 8,
                   static_cast<int>(bit % 8)};
    };
    unsigned first = 2 * pair * codes.bits();
    return {fieldAt(first), fieldAt(first + codes.bits())};
  }

  uint32_t maskOf(const Field &field) const {
    return ((1U << codes.bits()) - 1) << field.offset;
  }

  /// The power of two in whose mantissa `field` counts in ones, and its bits.
  double base(const Field &field) const {
    return std::ldexp(1.0, mantissaBits - field.offset + codes.exponent);
  }
  uint32_t baseBits(const Field &field) const {
    return (bias + mantissaBits - field.offset + codes.exponent)
           << mantissaBits;
  }

  /// The codes that lie like `field` in each byte of its word, made unsigned.
  Value isolate(const Field &field) {
    return b.maskXor(field.word, maskOf(field) * kEachByte,
                     b.word((zero << field.offset) * kEachByte));
  }

  /// A pair of 8-bit codes, made unsigned, under the upper byte of `exponent`.
  Value pairBytes(const Field &low, uint32_t exponent) {
    return b.permute(isolate(low), b.word(exponent),
                     {low.byte, kSecond + 1, low.byte + 1, kSecond + 1});
  }

  /// A pair of narrower codes, made unsigned, each in the mantissa of its base.
  /// Moves those that would stick out of it, and updates their fields.
  Value pairFields(Field &low, Field &high) {
    llvm::SmallDenseMap<Value, Value, 2> shifted;
    for (Field *field : {&low, &high}) {
      if (mantissaBits < 8 && field->offset >= 4) {
        field->word =
            shifted.try_emplace(field->word, b.shiftRight(field->word, 4))
                .first->second;
        field->offset -= 4;
      }
    }
    return maskFields(low, high, baseBits(low) | baseBits(high) << 16);
  }

  /// The same where they lie within their bytes, under those exponents.
  Value maskFields(const Field &low, const Field &high, uint32_t exponents) {
    Value bytes = low.word == high.word && low.byte + 2 == high.byte
                      ? b.shiftRight(low.word, 8 * low.byte)
                      : b.permute(low.word, high.word,
                                  {low.byte, 0, kSecond + high.byte, 0});
    return b.maskXor(
        bytes, maskOf(low) | maskOf(high) << 16,
        b.word(exponents | zero << low.offset | zero << (high.offset + 16)));
  }

  RegisterBuilder &b;
  const Codes &codes;
  Type half;
  uint32_t zero;
  Unpacked zeroPoints;
  int mantissaBits;
  int bias;
};
} // namespace

// A difference must fit bf16's 8 bits, or the 5 that `Scaler` counts on for
// narrower codes.
bool qview::nvvm::subtractsZeros(const Codes &codes) {
  if (!isa<IntegerType>(codes.element))
    return !codes.zeros && !codes.zeroBias;
  if (codes.bits() < 8 || codes.zeros)
    return std::abs(codes.zeroBias) <= (codes.bits() < 8 ? 16 : 1);
  int64_t origin = getZeroCode(codes) + codes.zeroBias;
  return origin >= 0 && origin <= 256;
}

/// Whether the codes come in pairs, and each lies as some code of a dense
/// stream would, within a byte.
static bool hasWholeFields(const Codes &codes) {
  int64_t bits = codes.bits();
  return bits < 8 && codes.count % 2 == 0 &&
         llvm::all_of(
             llvm::seq<int64_t>(codes.order.size()),
             [&](int64_t i) {
               int64_t first = codes.order[i - i % bits];
               return first % bits == 0 && codes.order[i] == first + i % bits;
             });
}

Unpacked qview::nvvm::unpackIntegers(RegisterBuilder &b, const Codes &codes,
                                     Type half, int headroom) {
  if (!codes.order.empty() && !hasWholeFields(codes))
    return unpackIntegers(b, makeDense(b, codes), half, headroom);
  IntegerUnpacker unpacker(b, codes, half);
  // bf16's subnormals and its first binade are evenly spaced, so together they
  // hold the 8-bit codes that its mantissa alone cannot.
  if (!unpacker.fitsMantissa() ||
      (codes.bits() == 4 && unpacker.subnormalDeficit() + codes.exponent <=
                                (codes.exponent ? 0 : headroom)))
    return unpacker.unpackAsSubnormals();
  return unpacker.unpackAsNormals();
}
