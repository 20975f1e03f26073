//===- UnpackFloats.cpp - FP4, FP6 and FP8 codes to halves ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Unpack.h"

#include "BitMover.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace qview::nvvm;

static constexpr unsigned kSecond = RegisterBuilder::kSecond;
static constexpr unsigned kSignOf = RegisterBuilder::kSignOf;
static constexpr uint32_t kEachByte = 0x01010101;
static constexpr uint32_t kEachHalf = 0x00010001;

static unsigned mantissaBits(Type type) {
  return cast<FloatType>(type).getFPMantissaWidth() - 1;
}

/// By how many binades a code's value shrinks when its exponent field, which
/// is not rebiased, becomes that of the type `to`.
static int biasGap(Type from, Type to) {
  auto minExponent = [](Type type) {
    return APFloat::semanticsMinExponent(
        cast<FloatType>(type).getFloatSemantics());
  };
  return minExponent(from) - minExponent(to);
}

//===----------------------------------------------------------------------===//
// Giving each code a byte
//===----------------------------------------------------------------------===//

/// The 32 bits of the stream from bit `first` on, which is above -32. Bits
/// outside the stream are zero.
static Value window(RegisterBuilder &b, const Codes &codes, int first) {
  if (first < 0)
    return b.shiftLeft(codes.words.front(), -first);
  size_t index = first / 32;
  unsigned shift = first % 32;
  if (index >= codes.words.size())
    return b.word(0);
  if (shift == 0 || index + 1 == codes.words.size())
    return b.shiftRight(codes.words[index], shift);
  return LLVM::FshrOp::create(b, codes.words[index + 1], codes.words[index],
                              b.word(shift));
}

namespace {
/// A byte of a register that holds one code among bits of its neighbours.
struct Byte {
  Value word;
  unsigned index;
};
} // namespace

/// A byte in which the code of `lane` starts at bit `offset`. FP6 codes four
/// lanes apart are three bytes apart, so one shift aligns two of them.
static Byte alignedByte(RegisterBuilder &b, const Codes &codes, unsigned lane,
                        unsigned offset) {
  int first = static_cast<int>(lane * codes.bits() - offset);
  if (first % 8 == 0) {
    size_t index = first / 32;
    return {index < codes.words.size() ? codes.words[index] : b.word(0),
            static_cast<unsigned>(first % 32 / 8)};
  }
  if (codes.bits() == 4)
    return {b.shiftLeft(codes.words[lane / 8], 4), lane % 8 / 2};
  if (lane % 8 < 4)
    return {window(b, codes, first), 0};
  return {window(b, codes, first - 24), 3};
}

/// FP6 lanes `lane`, `lane + 1`, `lane + 4` and `lane + 5`, one in each byte
/// from bit `offset`, and nothing else. `lane % 8` is 0 or 2.
static Value spreadFp6(RegisterBuilder &b, const Codes &codes, unsigned lane,
                       unsigned offset) {
  int first = static_cast<int>(lane * 6 - offset);
  Value bytes = b.permute(window(b, codes, first), window(b, codes, first + 6),
                          {0, kSecond, 3, kSecond + 3});
  return b.mask(bytes, (0x3FU << offset) * kEachByte);
}

/// Spreads FP6 codes over bytes, has `prepare` make them codes of `byteType`,
/// and converts those natively.
static SmallVector<Value> convertFp6(RegisterBuilder &b, const Codes &codes,
                                     unsigned offset, Type byteType,
                                     function_ref<Value(Value)> prepare) {
  SmallVector<Value> pairs;
  std::array<Value, 2> spread;
  for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
    unsigned half = pair / 2 % 2;
    if (half == 0)
      spread[pair % 2] = prepare(spreadFp6(b, codes, 2 * pair, offset));
    pairs.push_back(b.convertNatively(spread[pair % 2], half, byteType));
  }
  return pairs;
}

//===----------------------------------------------------------------------===//
// Recipes
//===----------------------------------------------------------------------===//

/// The chip's own conversion, to f16.
static Unpacked unpackNatively(RegisterBuilder &b, const Codes &codes) {
  if (codes.bits() == 6)
    return {convertFp6(b, codes, /*offset=*/0, codes.element,
                       [](Value bytes) { return bytes; })};
  Unpacked result;
  unsigned pairsPerWord = 16 / codes.bits();
  for (unsigned pair = 0; pair < codes.pairCount(); ++pair)
    result.pairs.push_back(b.convertNatively(
        codes.words[pair / pairsPerWord], pair % pairsPerWord, codes.element));
  return result;
}

/// FP6 to f16 as e4m3 bytes whose top exponent bits are zero.
static Unpacked unpackThroughE4M3(RegisterBuilder &b, const Codes &codes) {
  Type e4m3 = b.getType<Float8E4M3FNType>();
  unsigned offset = mantissaBits(e4m3) - mantissaBits(codes.element);
  // The addition carries each set sign up to bit 7.
  auto moveSigns = [&](Value bytes) {
    Value carried = b.add(bytes, (0x80 - (0x20U << offset)) * kEachByte);
    return b.mask(carried, (0x80 | 0x1FU << offset) * kEachByte);
  };
  return {convertFp6(b, codes, offset, e4m3, moveSigns),
          biasGap(codes.element, e4m3)};
}

/// e5m2 is the upper byte of an f16.
static Unpacked unpackE5M2(RegisterBuilder &b, const Codes &codes) {
  Unpacked result;
  for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
    unsigned byte = pair % 2 * 2;
    Value bits = b.permute(codes.words[pair / 2], b.word(0),
                           {kSecond, byte, kSecond, byte + 1});
    result.pairs.push_back(b.asPair(bits, b.getF16Type()));
  }
  return result;
}

/// Puts the sign, exponent and mantissa of each code where `half` has them.
/// Subnormal codes become subnormal halves, so all values shrink alike.
static Unpacked unpackByPlacing(RegisterBuilder &b, const Codes &codes,
                                Type half, bool mayBeNaN) {
  unsigned offset = 8 - codes.bits();
  unsigned lowestBit = mantissaBits(half) - mantissaBits(codes.element);
  uint32_t unit = 1U << lowestBit;
  uint32_t pastMagnitude = unit << (codes.bits() - 1);

  Unpacked result{{}, biasGap(codes.element, half) + codes.exponent};
  for (unsigned pair = 0; pair < codes.pairCount(); ++pair) {
    Byte low = alignedByte(b, codes, 2 * pair, offset);
    Byte high = alignedByte(b, codes, 2 * pair + 1, offset);
    // Sign extension keeps bit 15 right through the shift.
    Value extended =
        b.permute(low.word, high.word,
                  {low.index, kSignOf + low.index, kSecond + high.index,
                   kSignOf + kSecond + high.index});
    Value bits = b.mask(b.shiftLeft(extended, lowestBit - offset),
                        (0x8000 | (pastMagnitude - unit)) * kEachHalf);
    if (mayBeNaN) {
      // Only NaN's magnitude overflows when incremented. That carry, copied
      // into the rest of the exponent, makes the half a NaN.
      Value carry =
          b.mask(b.add(bits, unit * kEachHalf), pastMagnitude * kEachHalf);
      Value fill = b.createOrFold<arith::MulIOp>(
          carry, b.word(0x8000 / pastMagnitude - 1));
      bits = arith::AddIOp::create(b, bits, fill);
    }
    result.pairs.push_back(b.asPair(bits, half));
  }
  return result;
}

static Unpacked unpackByTable(RegisterBuilder &b, const Codes &codes,
                              Type half) {
  Fp4Table table(b, half, [&](Value magnitudes) {
    return b.timesPowerOfTwo(magnitudes, codes.exponent);
  });
  Unpacked result;
  for (unsigned first = 0; first < codes.count; first += 4)
    table.lookUp(b, codes, first, result.pairs);
  return result;
}

/// Words of the wider float `type` that hold the codes' signs, exponents and
/// mantissas.
static BitMover planPlacing(const Codes &codes, Type type) {
  unsigned width = type.getIntOrFloatBitWidth(), bits = codes.bits();
  unsigned lowestBit = mantissaBits(type) - mantissaBits(codes.element);
  BitSources zeros;
  zeros.fill(-1);
  SmallVector<BitSources, 0> targets(llvm::divideCeil(codes.count * width, 32),
                                     zeros);
  for (auto [index, source] : llvm::enumerate(codes.order)) {
    size_t lane = index / bits, bit = index % bits;
    size_t to = lane * width + (bit + 1 == bits ? width - 1 : lowestBit + bit);
    targets[to / 32][to % 32] = source;
  }
  return BitMover(targets);
}

/// FP4 or FP6 from wherever their bits lie, unless it is cheaper to put the
/// bits in order first.
static std::optional<Unpacked> unpackScattered(RegisterBuilder &b,
                                               const Codes &codes, Type half) {
  // Two pairs that lie alike in a word can first become its four bytes.
  ArrayRef<int64_t> order = codes.order;
  size_t pairBits = 2 * codes.bits();
  auto pairs = llvm::to_vector(llvm::seq(codes.pairCount()));
  std::ranges::sort(pairs.begin(), pairs.begin() + codes.count / 2, {},
                    [&](unsigned pair) {
                      int64_t first = order[pair * pairBits];
                      return std::tuple(first / 32, first % 8, first, pair);
                    });
  SmallVector<int64_t> sortedOrder;
  for (unsigned pair : pairs)
    llvm::append_range(sortedOrder,
                       order.drop_front(pair * pairBits).take_front(pairBits));
  Codes sorted = codes;
  sorted.order = sortedOrder;

  bool fitsE5M2 = half.isF16() && codes.bits() == 4;
  Type byte = fitsE5M2 ? Type(b.getType<Float8E5M2Type>())
                       : b.getType<Float8E4M3FNType>();
  bool converts = half.isF16() && b.hasConversionFrom(byte);
  BitMover halves = planPlacing(codes, half), bytes = planPlacing(sorted, byte);
  unsigned throughBytes = bytes.countInstructions() +
                          codes.pairCount() * (fitsE5M2 || converts ? 1 : 3);
  std::set<std::array<int64_t, 3>> denseMoves;
  for (int64_t to = 0, size = order.size(); to < size; ++to)
    denseMoves.insert({to / 32, order[to] / 32, to % 32 - order[to] % 32});
  if (2 * (denseMoves.size() + codes.count) <
      std::min(halves.countInstructions(), throughBytes))
    return std::nullopt;

  Unpacked result{{}, biasGap(codes.element, half) + codes.exponent};
  if (halves.countInstructions() <= throughBytes) {
    for (Value word : halves.build(b, codes.words))
      result.pairs.push_back(b.asPair(word, half));
    return result;
  }
  Codes widened = {byte, codes.count, bytes.build(b, codes.words)};
  Unpacked found = fitsE5M2 ? unpackE5M2(b, widened)
                   : converts
                       ? unpackNatively(b, widened)
                       : unpackByPlacing(b, widened, half, /*mayBeNaN=*/false);
  result.deficit =
      found.deficit + biasGap(codes.element, byte) + codes.exponent;
  result.pairs.resize(pairs.size());
  for (auto [pair, value] : llvm::zip(pairs, found.pairs))
    result.pairs[pair] = value;
  return result;
}

Codes qview::nvvm::makeDense(RegisterBuilder &b, const Codes &codes) {
  Codes dense = codes;
  if (!codes.order.empty())
    dense.words =
        IndexBuilder(b.getLoc(), b).gatherBits(codes.words, codes.order);
  dense.order = {};
  return dense;
}

bool qview::nvvm::placesFp4(const RegisterBuilder &b, const Codes &codes,
                            Type half, int headroom) {
  if (!isa<Float4E2M1FNType>(codes.element))
    return false;
  return !codes.order.empty() ||
         (biasGap(codes.element, half) + codes.exponent <= headroom &&
          !(half.isF16() && b.hasConversionFrom(codes.element)));
}

bool qview::nvvm::scalesForFree(const RegisterBuilder &b, const Codes &codes,
                                Type half) {
  // Within these, the recipes' constants stay normal and finite in f16.
  if (codes.exponent < -14 || codes.exponent > 4)
    return false;
  if (isa<IntegerType>(codes.element))
    return codes.bits() <= mantissaBits(half);
  // What scattered codes lack after placing must itself be a finite half.
  return codes.bits() == 4 &&
         (codes.order.empty() ? !b.hasConversionFrom(codes.element)
                              : codes.exponent <= 1);
}

Unpacked qview::nvvm::unpack(RegisterBuilder &b, const Codes &codes, Type half,
                             int headroom) {
  if (isa<IntegerType>(codes.element))
    return unpackIntegers(b, codes, half, headroom);

  if (!codes.order.empty() && codes.bits() < 8)
    if (std::optional<Unpacked> result = unpackScattered(b, codes, half))
      return *result;
  // Only placing can apply an exponent on every chip.
  if (placesFp4(b, codes, half, headroom))
    return unpackByPlacing(b, makeDense(b, codes), half, /*mayBeNaN=*/false);
  if (!codes.order.empty())
    return unpack(b, makeDense(b, codes), half, headroom);

  // The way from the native f16 to bf16 leads through f32.
  bool isNative = b.hasConversionFrom(codes.element) &&
                  (half.isF16() || codes.bits() == 8 ||
                   biasGap(codes.element, half) > headroom);
  if (isNative || isa<Float8E5M2Type>(codes.element)) {
    Unpacked result =
        isNative ? unpackNatively(b, codes) : unpackE5M2(b, codes);
    for (Value &pair : result.pairs)
      pair = b.cast(pair, half);
    return result;
  }
  if (codes.bits() == 4)
    return unpackByTable(b, codes, half);
  if (half.isF16() && b.hasConversionFrom(b.getType<Float8E4M3FNType>()))
    return unpackThroughE4M3(b, codes);
  return unpackByPlacing(b, codes, half, isa<Float8E4M3FNType>(codes.element));
}
