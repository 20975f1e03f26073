//===- Fp4Table.cpp - FP4 codes as indices into registers -----------------===//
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
    Value second = entries(4 * i + 2);
    lowBytes[i] = b.permute(first, second, {0, 2, kSecond, kSecond + 2});
    highBytes[i] = b.permute(first, second, {1, 3, kSecond + 1, kSecond + 3});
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
