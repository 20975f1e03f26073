//===- Half.cpp - f16 and bf16 arithmetic ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A float has more than twice the precision of either format, so a sum or
// product computed in float rounds correctly when narrowed. A fused
// multiply-add does not, and rounds its intermediate to odd.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Machine/Floats.h"

namespace qview::sim {
namespace {

struct Modes {
  bool flushes = false;
  bool saturates = false;
  bool rectifies = false;
};

/// Given `rounded` and the sign of what rounding lost, gives the neighbour of
/// the exact value whose last bit is set.
template <typename T, typename Error>
T makeOdd(T rounded, Error error) {
  auto bits = std::bit_cast<Word<T>>(rounded);
  Word<T> odd = (bits - ((error < 0) != (rounded < 0) && rounded != 0)) | 1;
  // An infinite sum has a NaN for its error.
  return std::bit_cast<T>(error < 0 || error > 0 ? odd : bits);
}

template <typename T>
T addRoundedToOdd(T a, T b) {
  T sum = a + b;
  T fromB = sum - a;
  return makeOdd(sum, (a - (sum - fromB)) + (b - fromB));
}

float multiplyAdd(Float16, float a, float b, float c) {
  return addRoundedToOdd(a * b, c);
}

/// bf16 products can leave float's range.
float multiplyAdd(BFloat16, float a, float b, float c) {
  double sum = addRoundedToOdd(double(a) * b, double(c));
  return makeOdd(float(sum), sum - float(sum));
}

template <typename Format, typename Operation, typename... Bits>
[[gnu::always_inline]] inline uint32_t computePlain(Bits... bits) {
  return Format::narrow(Operation()(Format(), Format::widen(bits)...));
}

template <typename Format, typename Operation, typename... Bits>
uint32_t computeWithModes(Modes modes, Bits... bits) {
  auto flush = [&](uint32_t value) {
    return modes.flushes && !(value & Format::exponentMask) ? value & 0x8000
                                                            : value;
  };
  uint32_t result = flush(computePlain<Format, Operation>(flush(bits)...));
  if (modes.saturates)
    return Format::narrow(saturate(Format::widen(result)));
  return modes.rectifies && result & 0x8000 ? 0 : result;
}

template <size_t, typename T>
using Repeat = T;

template <typename Format, typename Operation, size_t... Index>
void emitFor(Decoder &decoder, Modes modes, bool isPacked,
             std::index_sequence<Index...>) {
  constexpr auto category = InstructionClass::Half;
  bool isPlain = !modes.flushes && !modes.saturates && !modes.rectifies;
  if (isPacked && isPlain)
    lanewise(decoder, category,
             [](Repeat<Index, uint32_t>... bits)
                 __attribute__((always_inline)) -> uint32_t {
                   return computePlain<Format, Operation>(bits...) |
                          computePlain<Format, Operation>(bits >> 16 ...) << 16;
                 });
  else if (isPacked)
    lanewise(decoder, category, modes,
             [](Modes how, Repeat<Index, uint32_t>... bits) -> uint32_t {
               return computeWithModes<Format, Operation>(how, bits...) |
                      computeWithModes<Format, Operation>(how, bits >> 16 ...)
                          << 16;
             });
  else
    lanewise(decoder, category, modes,
             [](Modes how, Repeat<Index, uint16_t>... bits) -> uint16_t {
               return computeWithModes<Format, Operation>(how,
                                                          uint32_t(bits)...);
             });
}

template <size_t Arity, typename Operation>
void emit(Decoder &decoder, Modes modes, Operation) {
  Type type = decoder.type();
  modes.flushes = decoder.accept("ftz");
  if (type == Type::F16 || type == Type::F16x2)
    emitFor<Float16, Operation>(decoder, modes, bitsOf(type) == 32,
                                std::make_index_sequence<Arity>());
  else
    emitFor<BFloat16, Operation>(decoder, modes, bitsOf(type) == 32,
                                 std::make_index_sequence<Arity>());
}

template <bool IsMax>
void decodeMinOrMax(Decoder &decoder) {
  if (decoder.accept("NaN"))
    emit<2>(decoder, {}, [](auto, float a, float b) {
      return minOrMax(a, b, IsMax, /*propagatesNaN=*/true);
    });
  else
    emit<2>(decoder, {}, [](auto, float a, float b) {
      return minOrMax(a, b, IsMax, /*propagatesNaN=*/false);
    });
}

} // namespace

void decodeHalfArithmetic(Decoder &decoder) {
  std::string_view opcode = decoder.opcode();
  if (opcode == "min")
    return decodeMinOrMax<false>(decoder);
  if (opcode == "max")
    return decodeMinOrMax<true>(decoder);
  if (opcode == "abs")
    return emit<1>(decoder, {}, [](auto, float a) { return std::abs(a); });
  if (opcode == "neg")
    return emit<1>(decoder, {}, [](auto, float a) { return -a; });
  if (opcode == "ex2" && decoder.accept("approx"))
    return emit<1>(decoder, {}, [](auto, float a) { return std::exp2(a); });
  if (opcode == "tanh" && decoder.accept("approx"))
    return emit<1>(decoder, {}, [](auto, float a) { return std::tanh(a); });

  decoder.accept("rn");
  Modes modes = {false, decoder.accept("sat"),
                 opcode == "fma" && decoder.accept("relu")};
  if (opcode == "add")
    emit<2>(decoder, modes, [](auto, float a, float b) { return a + b; });
  else if (opcode == "sub")
    emit<2>(decoder, modes, [](auto, float a, float b) { return a - b; });
  else if (opcode == "mul")
    emit<2>(decoder, modes, [](auto, float a, float b) { return a * b; });
  else if (opcode == "fma")
    emit<3>(decoder, modes, [](auto format, float a, float b, float c) {
      return multiplyAdd(format, a, b, c);
    });
  else
    decoder.refuse(
        "the simulator does not know this instruction for 16-bit floats");
}

} // namespace qview::sim
