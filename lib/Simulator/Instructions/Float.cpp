//===- Float.cpp - f32 and f64 arithmetic ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Machine/Floats.h"

#include <cfenv>

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Float;

struct Modes {
  Rounding rounding = Rounding::Nearest;
  bool flushes = false;
  bool saturates = false;
};

/// The volatile accesses pin the arithmetic between the changes of mode.
template <typename Operation, typename T, typename... Rest>
T computeRounded(Rounding rounding, T first, Rest... rest) {
  constexpr int hostModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                               FE_UPWARD};
  volatile T input = first;
  std::fesetround(hostModes[unsigned(rounding)]);
  volatile T result = Operation()(T(input), rest...);
  std::fesetround(FE_TONEAREST);
  return result;
}

template <typename Operation, typename T, typename... Rest>
T compute(Modes how, T first, Rest... rest) {
  auto flush = [&](T value) {
    return how.flushes ? flushSubnormal(value) : value;
  };
  T result = flush(how.rounding == Rounding::Nearest
                       ? T(Operation()(flush(first), flush(rest)...))
                       : computeRounded<Operation>(how.rounding, flush(first),
                                                   flush(rest)...));
  return how.saturates ? saturate(result) : canonical(result);
}

template <typename Operation, typename... Pairs>
void emitForPairs(Decoder &decoder, Modes modes) {
  lanewise(decoder, category, modes, [](Modes how, Pairs... pairs) -> uint64_t {
    auto half = [&](unsigned shift) -> uint64_t {
      return std::bit_cast<uint32_t>(compute<Operation>(
          how, std::bit_cast<float>(uint32_t(pairs >> shift))...));
    };
    return half(0) | half(32) << 32;
  });
}

template <typename Operation, typename T, typename... Sources>
void emitFor(Decoder &decoder, Modes modes) {
  if (modes.rounding == Rounding::Nearest && !modes.flushes && !modes.saturates)
    return lanewise(decoder, category, [](Sources... sources) -> T {
      return canonical(T(Operation()(sources...)));
    });
  lanewise(decoder, category, modes, [](Modes how, Sources... sources) -> T {
    return compute<Operation>(how, sources...);
  });
}

template <unsigned Arity, typename Operation>
void emit(Decoder &decoder, Modes modes, Operation) {
  modes.flushes = decoder.accept("ftz");
  if constexpr (Arity == 2)
    if (decoder.accept("f32x2"))
      return emitForPairs<Operation, uint64_t, uint64_t>(decoder, modes);
  if constexpr (Arity == 3)
    if (decoder.accept("f32x2"))
      return emitForPairs<Operation, uint64_t, uint64_t, uint64_t>(decoder,
                                                                   modes);
  auto emitAs = [&]<typename T>(T) {
    if constexpr (Arity == 1)
      emitFor<Operation, T, T>(decoder, modes);
    else if constexpr (Arity == 2)
      emitFor<Operation, T, T, T>(decoder, modes);
    else
      emitFor<Operation, T, T, T, T>(decoder, modes);
  };
  decoder.type({Type::F32, Type::F64}) == Type::F32 ? emitAs(float())
                                                    : emitAs(double());
}

/// Approximate forms give the nearest result, which is within their error
/// bounds.
Modes roundedOrApproximate(Decoder &decoder) {
  if (std::optional<Rounding> rounding = decoder.acceptRounding())
    return {*rounding};
  decoder.expectOneOf({"approx", "full"});
  return {};
}

void decodeDivide(Decoder &decoder) {
  // The reciprocal of so large a divisor is flushed.
  if (decoder.accept("approx"))
    return emit<2>(decoder, {}, [](auto a, auto b) {
      return std::abs(b) > 0x1p126 ? a * std::copysign(0.0f, b) : a / b;
    });
  emit<2>(decoder, roundedOrApproximate(decoder),
          [](auto a, auto b) { return a / b; });
}

void decodeRoot(Decoder &decoder) {
  Modes modes = roundedOrApproximate(decoder);
  if (decoder.opcode() == "rcp")
    emit<1>(decoder, modes, [](auto a) { return 1 / a; });
  else if (decoder.opcode() == "sqrt")
    emit<1>(decoder, modes, [](auto a) { return std::sqrt(a); });
  else
    emit<1>(decoder, modes, [](auto a) { return 1 / std::sqrt(double(a)); });
}

void decodeTranscendental(Decoder &decoder) {
  static const std::map<std::string_view, double (*)(double)> functions = {
      {"sin", ::sin},
      {"cos", ::cos},
      {"lg2", ::log2},
      {"ex2", ::exp2},
      {"tanh", ::tanh}};
  struct Details {
    double (*function)(double);
    bool flushes;
  } details = {functions.at(decoder.opcode()), decoder.accept("ftz")};
  decoder.expect("approx");
  decoder.type({Type::F32});
  lanewise(decoder, category, details, [](Details how, float a) {
    float result = how.function(how.flushes ? flushSubnormal(a) : a);
    return canonical(how.flushes ? flushSubnormal(result) : result);
  });
}

void decodeMinOrMax(Decoder &decoder) {
  struct Details {
    bool isMax, propagatesNaN, flushes;
  } details = {decoder.opcode() == "max", decoder.accept("NaN"),
               decoder.accept("ftz")};
  auto emitAs = [&]<typename T>(T) {
    static constexpr auto choose = [](Details how, T a, T b) {
      T result = canonical(minOrMax(a, b, how.isMax, how.propagatesNaN));
      return how.flushes ? flushSubnormal(result) : result;
    };
    if (decoder.operandsLeft() == 4)
      lanewise(decoder, category, details, [](Details how, T a, T b, T c) {
        return choose(how, choose(how, a, b), c);
      });
    else
      lanewise(decoder, category, details, choose);
  };
  decoder.type({Type::F32, Type::F64}) == Type::F32 ? emitAs(float())
                                                    : emitAs(double());
}

/// From sm_100 on, the factors or the first term may be halves.
template <typename Half>
void decodeMixed(Decoder &decoder, Modes modes) {
  auto add = [](float a, float b) { return a + b; };
  auto subtract = [](float a, float b) { return a - b; };
  auto fuse = [](float a, float b, float c) { return std::fma(a, b, c); };
  decoder.type({Type::F32});
  decoder.type({Type::F16, Type::BF16});
  if (decoder.opcode() == "add")
    lanewise(decoder, category, modes, [](Modes how, uint16_t a, float b) {
      return compute<decltype(add)>(how, Half::widen(a), b);
    });
  else if (decoder.opcode() == "sub")
    lanewise(decoder, category, modes, [](Modes how, uint16_t a, float b) {
      return compute<decltype(subtract)>(how, Half::widen(a), b);
    });
  else
    lanewise(decoder, category, modes,
             [](Modes how, uint16_t a, uint16_t b, float c) {
               return compute<decltype(fuse)>(how, Half::widen(a),
                                              Half::widen(b), c);
             });
}

void decodeCopySign(Decoder &decoder) {
  if (decoder.type({Type::F32, Type::F64}) == Type::F32)
    lanewise(decoder, category,
             [](float sign, float a) { return std::copysign(a, sign); });
  else
    lanewise(decoder, category,
             [](double sign, double a) { return std::copysign(a, sign); });
}

void decodeTest(Decoder &decoder) {
  unsigned test = decoder.expectOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  auto emitAs = [&]<typename T>(T) {
    lanewise(decoder, category, test, [](unsigned which, T a) {
      bool answers[] = {std::isfinite(a),
                        std::isinf(a),
                        !std::isnan(a),
                        std::isnan(a),
                        std::isnormal(a) || a == 0,
                        std::fpclassify(a) == FP_SUBNORMAL};
      return answers[which];
    });
  };
  decoder.type({Type::F32, Type::F64}) == Type::F32 ? emitAs(float())
                                                    : emitAs(double());
}

} // namespace

void decodeFloatArithmetic(Decoder &decoder) {
  std::string_view opcode = decoder.opcode();
  if (opcode == "div")
    return decodeDivide(decoder);
  if (opcode == "min" || opcode == "max")
    return decodeMinOrMax(decoder);
  if (opcode == "ex2" || opcode == "tanh")
    return decodeTranscendental(decoder);
  if (opcode == "abs")
    return emit<1>(decoder, {}, [](auto a) { return std::abs(a); });
  if (opcode == "neg")
    return emit<1>(decoder, {}, [](auto a) { return -a; });

  Modes modes = {decoder.acceptRounding().value_or(Rounding::Nearest), false,
                 decoder.accept("sat")};
  bool mayMix = opcode == "add" || opcode == "sub" || opcode == "fma";
  if (mayMix && decoder.has("f16"))
    decodeMixed<Float16>(decoder, modes);
  else if (mayMix && decoder.has("bf16"))
    decodeMixed<BFloat16>(decoder, modes);
  else if (opcode == "add")
    emit<2>(decoder, modes, [](auto a, auto b) { return a + b; });
  else if (opcode == "sub")
    emit<2>(decoder, modes, [](auto a, auto b) { return a - b; });
  else if (opcode == "mul")
    emit<2>(decoder, modes, [](auto a, auto b) { return a * b; });
  else
    emit<3>(decoder, modes,
            [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

void addFloatOpcodes(OpcodeTable &table) {
  table["rcp"] = table["sqrt"] = table["rsqrt"] = decodeRoot;
  table["sin"] = table["cos"] = table["lg2"] = decodeTranscendental;
  table["copysign"] = decodeCopySign;
  table["testp"] = decodeTest;
}

} // namespace qview::sim
