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
      : b(b), codes(codes), half(half),
        zero(codes.element.isSignedInteger() ? 1U << (codes.bits() - 1) : 0) {
    const llvm::fltSemantics &semantics =
        cast<FloatType>(half).getFloatSemantics();
    mantissaBits = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
    bias = APFloat::semanticsMaxExponent(semantics);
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
      result.pairs.push_back(arith::SubFOp::create(
          b, b.asPair(bits, half),
          b.constantPair(half, base(low) + zero, base(high) + zero)));
    }
    return result;
  }

  /// Puts codes of 4 or 8 bits under a zero exponent, and lifts them with an
  /// fma. With no exponent to insert, one mask serves four codes.
  Unpacked unpackAsSubnormals() {
    Unpacked result{{}, subnormalDeficit()};
    Value factors =
        b.residentPair(half, std::ldexp(1.0F, bias),
                       std::ldexp(1.0F, bias - fieldsOf(0).second.offset));
    Value addends =
        b.constant(factors.getType(), -std::ldexp(zero, -result.deficit));
    Value even, odd;
    for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
      auto [low, high] = fieldsOf(pair);
      Value bits;
      if (codes.bits() == 8) {
        bits = pairBytes(low, 0);
      } else {
        if (low.byte == 0) {
          even = isolate(low);
          odd = isolate(high);
        }
        // The top bit of an even code's byte is clear: spread, it is a zero.
        bits = b.permute(even, odd,
                         {low.byte, kSignOf, kSecond + high.byte, kSignOf});
      }
      result.pairs.push_back(b.fma(b.asPair(bits, half), factors, addends));
    }
    return result;
  }

private:
  std::pair<Field, Field> fieldsOf(unsigned pair) const {
    auto fieldAt = [&](unsigned bit) {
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
    return std::ldexp(1.0, mantissaBits - field.offset);
  }
  uint32_t baseBits(const Field &field) const {
    return (bias + mantissaBits - field.offset) << mantissaBits;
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
    for (Field *field : {&low, &high}) {
      if (mantissaBits < 8 && field->offset >= 4) {
        field->word = b.shiftRight(field->word, 4);
        field->offset -= 4;
      }
    }
    auto flips = [&](const Field &field) {
      return baseBits(field) | zero << field.offset;
    };
    Value bytes =
        b.permute(low.word, high.word, {low.byte, 0, kSecond + high.byte, 0});
    return b.maskXor(bytes, maskOf(low) | maskOf(high) << 16,
                     b.word(flips(low) | flips(high) << 16));
  }

  RegisterBuilder &b;
  const Codes &codes;
  Type half;
  /// The unsigned code that stands for 0.
  uint32_t zero;
  int mantissaBits;
  int bias;
};
} // namespace

Unpacked qview::nvvm::unpackIntegers(RegisterBuilder &b, const Codes &codes,
                                     Type half, int headroom) {
  IntegerUnpacker unpacker(b, codes, half);
  // bf16's subnormals and its first binade are evenly spaced, so together they
  // hold the 8-bit codes that its mantissa alone cannot.
  if (!unpacker.fitsMantissa() ||
      (codes.bits() == 4 && unpacker.subnormalDeficit() <= headroom))
    return unpacker.unpackAsSubnormals();
  return unpacker.unpackAsNormals();
}
