//===- Tables.cpp - Look-ups of 4-bit codes in registers ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Without its sign, an FP4 code is a `prmt` selector. So one `prmt` looks up
// the low bytes of four results and another their high bytes. Rounding is
// symmetric, so the code's sign can be applied afterwards.
//
//===----------------------------------------------------------------------===//

#include "Unpack.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview::nvvm;

static constexpr unsigned kSecond = RegisterBuilder::kSecond;

/// Takes turns between bytes of `even` and `odd`, from their half `half`.
static Value interleave(RegisterBuilder &b, Value even, Value odd,
                        unsigned half) {
  unsigned byte = 2 * half;
  return b.permute(even, odd,
                   {byte, kSecond + byte, byte + 1, kSecond + byte + 1});
}

/// The low bytes of four halves, and their high bytes.
static std::pair<Value, Value> splitBytes(RegisterBuilder &b, Value first,
                                          Value second) {
  return {b.permute(first, second, {0, 2, kSecond, kSecond + 2}),
          b.permute(first, second, {1, 3, kSecond + 1, kSecond + 3})};
}

Fp4Table::Fp4Table(RegisterBuilder &b, Type half,
                   function_ref<Value(Value)> transform) {
  auto entries = [&](uint64_t code) {
    auto magnitude = [](uint64_t code) {
      return APFloat(APFloat::Float4E2M1FN(), APInt(4, code)).convertToDouble();
    };
    Value pair =
        transform(b.constantPair(half, magnitude(code), magnitude(code + 1)));
    entryType = getElementTypeOrSelf(pair);
    return b.asWord(pair);
  };
  for (uint64_t i : {0, 1}) {
    Value first = entries(4 * i);
    std::tie(lowBytes[i], highBytes[i]) =
        splitBytes(b, first, entries(4 * i + 2));
  }
}

void Fp4Table::lookUp(RegisterBuilder &b, const Codes &codes, unsigned first,
                      SmallVectorImpl<Value> &pairs) const {
  Value word = codes.words[first / 8];
  unsigned half = first / 4 % 2;
  Value selector = b.shiftRight(b.mask(word, 0x77777777), 16 * half);
  Value low = b.permute(lowBytes[0], lowBytes[1], selector);
  Value high = b.permute(highBytes[0], highBytes[1], selector);

  // Odd codes have their sign on top of a byte, and even ones after the shift.
  Value signs = interleave(b, b.shiftLeft(word, 4), word, half);
  high = b.maskXor(signs, 0x80808080, high);

  pairs.push_back(b.asPair(interleave(b, low, high, 0), entryType));
  if (first + 2 < codes.count)
    pairs.push_back(b.asPair(interleave(b, low, high, 1), entryType));
}

ScaledTable::ScaledTable(RegisterBuilder &b, ArrayRef<float> entries,
                         Value scale, Type half)
    : half(half) {
  auto scaled = [&](size_t code) {
    Value pair =
        b.constantPair(b.getF32Type(), entries[code], entries[code + 1]);
    return b.asWord(b.cast(b.multiply(pair, b.pairOf(scale, scale)), half));
  };
  for (size_t i = 0; i < lowBytes.size(); ++i) {
    Value first = scaled(4 * i);
    std::tie(lowBytes[i], highBytes[i]) =
        splitBytes(b, first, scaled(4 * i + 2));
  }
}

void ScaledTable::lookUp(RegisterBuilder &b, const Codes &codes, unsigned first,
                         SmallVectorImpl<Value> &pairs) const {
  Value word = codes.words[first / 8];
  unsigned shift = first / 4 % 2 * 16;
  Value index = b.shiftRight(b.mask(word, 0x77777777), shift);
  // A code's top bit chooses between the two halves of the table.
  Value choice = b.shiftRight(
      b.maskXor(b.shiftRight(word, 1), 0x44444444, b.word(0x32103210)), shift);
  auto pick = [&](const std::array<Value, 4> &bytes) {
    Value lower = b.permute(bytes[0], bytes[1], index);
    return b.permute(lower, b.permute(bytes[2], bytes[3], index), choice);
  };
  Value low = pick(lowBytes), high = pick(highBytes);
  pairs.push_back(b.asPair(interleave(b, low, high, 0), half));
  if (first + 2 < codes.count)
    pairs.push_back(b.asPair(interleave(b, low, high, 1), half));
}
