//===- Compare.cpp - Comparisons and selection ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Machine/Floats.h"

namespace qview::sim {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

struct Comparison {
  enum Combination : uint8_t { And, Or, Xor };

  /// Compares the operands, or their upper halves.
  LaneMask (*compare)(Warp &, Operand, Operand, const Comparison &, bool upper);
  uint8_t outcomes;
  bool flushes;
  bool isPacked;
  Combination combination;
  /// What `set` writes for true, to the whole result or to each half.
  uint32_t truth;

  LaneMask combine(LaneMask a, LaneMask b) const {
    return combination == And ? a & b : combination == Or ? a | b : a ^ b;
  }
};

template <typename Value>
LaneMask compareValues(uint8_t outcomes, Value first, Value second) {
  LaneMask less = 0, equal = 0, greater = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    auto a = first(lane), b = second(lane);
    less |= -LaneMask(a < b) & laneBits[lane];
    equal |= -LaneMask(a == b) & laneBits[lane];
    greater |= -LaneMask(a > b) & laneBits[lane];
  }
  return (outcomes & Less ? less : 0) | (outcomes & Equal ? equal : 0) |
         (outcomes & Greater ? greater : 0) |
         (outcomes & Unordered ? ~(less | equal | greater) : 0);
}

template <typename T>
LaneMask compareAs(Warp &warp, Operand a, Operand b, const Comparison &how,
                   bool upper) {
  bool flushes = how.flushes;
  auto valuesOf = [&](Operand operand) {
    using Stored = std::conditional_t<std::is_arithmetic_v<T>, T, uint32_t>;
    return [=, values = Lanes<Stored>(warp, operand)](unsigned lane) {
      if constexpr (std::is_integral_v<T>) {
        return values[lane];
      } else if constexpr (std::is_floating_point_v<T>) {
        return flushes ? flushSubnormal(values[lane]) : values[lane];
      } else {
        uint32_t bits = values[lane] >> (upper ? 16 : 0);
        return T::widen(flushes && !(bits & T::exponentMask) ? 0 : bits);
      }
    };
  };
  return compareValues(how.outcomes, valuesOf(a), valuesOf(b));
}

/// Takes the modifiers and the sources: two values and a predicate.
Comparison decodeComparison(Decoder &decoder, Type type) {
  constexpr uint8_t ordered[] = {Equal,        Less | Greater, Less,
                                 Less | Equal, Greater,        Greater | Equal};
  Comparison how = {};
  bool isFloat = !isInteger(type) && !isUntyped(type);
  if (std::optional<unsigned> choice =
          decoder.acceptOneOf({"eq", "ne", "lt", "le", "gt", "ge"}))
    how.outcomes = ordered[*choice];
  else if (!isFloat && !isSigned(type))
    how.outcomes = ordered[2 + decoder.expectOneOf({"lo", "ls", "hi", "hs"})];
  else if (!isFloat)
    decoder.refuse("expected a signed comparison");
  else if (decoder.accept("num"))
    how.outcomes = Less | Equal | Greater;
  else if (decoder.accept("nan"))
    how.outcomes = Unordered;
  else
    how.outcomes = Unordered | ordered[decoder.expectOneOf(
                                   {"equ", "neu", "ltu", "leu", "gtu", "geu"})];

  how.flushes = isFloat && decoder.accept("ftz");
  how.isPacked = type == Type::F16x2 || type == Type::BF16x2;
  if (!isFloat)
    withInteger(decoder, type,
                [&]<typename T>(T) { how.compare = compareAs<T>; });
  else if (type == Type::F32 || type == Type::F64)
    how.compare = type == Type::F32 ? compareAs<float> : compareAs<double>;
  else if (isHalf(type))
    how.compare = type == Type::F16 || type == Type::F16x2
                      ? compareAs<Float16>
                      : compareAs<BFloat16>;
  else
    decoder.refuse("values of type '.", nameOf(type), "' cannot be compared");

  decoder.source(type);
  decoder.source(type);
  std::optional<unsigned> combination =
      decoder.acceptOneOf({"and", "or", "xor"});
  how.combination =
      Comparison::Combination(combination.value_or(Comparison::And));
  combination ? decoder.source(Type::Pred) : decoder.implied(1, Type::Pred);
  return how;
}

/// The verdicts on the two halves of packed values, or else the verdict and its
/// opposite.
std::pair<LaneMask, LaneMask> evaluate(Warp &warp,
                                       const Instruction &instruction) {
  auto how = instruction.details<Comparison>();
  const Operand *sources = &instruction.operands.back() - 2;
  LaneMask first = how.compare(warp, sources[0], sources[1], how, false);
  LaneMask second = how.isPacked
                        ? how.compare(warp, sources[0], sources[1], how, true)
                        : ~first;
  LaneMask other = warp.predicate(sources[2]);
  return {how.combine(first, other), how.combine(second, other)};
}

InstructionClass classOf(Type type) {
  return isHalf(type)                             ? InstructionClass::Half
         : type == Type::F32 || type == Type::F64 ? InstructionClass::Float
                                                  : InstructionClass::Integer;
}

void decodeSetPredicate(Decoder &decoder) {
  Type type = decoder.type();
  decoder.resultAndPredicate(Type::Pred);
  decoder.emit(
      classOf(type),
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto [first, second] = evaluate(warp, instruction);
        warp.setPredicate(instruction.operands[0], lanes, first);
        warp.setPredicate(instruction.operands[1], lanes, second);
      },
      decodeComparison(decoder, type));
}

void decodeSet(Decoder &decoder) {
  Type result =
      decoder.type({Type::U16, Type::S16, Type::U32, Type::S32, Type::F32,
                    Type::F16, Type::BF16, Type::F16x2, Type::BF16x2});
  Type type = decoder.type();
  decoder.result(result);
  Comparison comparison = decodeComparison(decoder, type);
  comparison.truth = isInteger(result)
                         ? ~0u
                         : encodeFloat(1, formatOf(result), Rounding::Nearest);
  decoder.emit(
      classOf(type),
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto how = instruction.details<Comparison>();
        std::pair<LaneMask, LaneMask> verdicts = evaluate(warp, instruction);
        writeLanes<uint32_t>(
            warp, instruction.operands[0], lanes, [&](unsigned lane) {
              uint32_t low = verdicts.first & laneBits[lane] ? how.truth : 0;
              uint32_t high = verdicts.second & laneBits[lane] ? how.truth : 0;
              return how.isPacked ? (low & 0xFFFF) | high << 16 : low;
            });
      },
      comparison);
}

void decodeSelect(Decoder &decoder) {
  auto emitAs = [&]<typename T>(T) {
    lanewise(decoder, InstructionClass::Move,
             [](T a, T b, bool takesFirst) { return takesFirst ? a : b; });
  };
  Type type = decoder.type();
  type == Type::F32   ? emitAs(float())
  : type == Type::F64 ? emitAs(double())
                      : withUnsigned(decoder, type, emitAs);
}

void decodeSelectBySign(Decoder &decoder) {
  withUnsigned(decoder, decoder.type(), [&]<typename T>(T) {
    if (decoder.type({Type::S32, Type::F32}) == Type::S32)
      lanewise(decoder, InstructionClass::Move,
               [](T a, T b, int32_t c) { return c >= 0 ? a : b; });
    else
      lanewise(decoder, InstructionClass::Move,
               [](T a, T b, float c) { return c >= 0 ? a : b; });
  });
}

} // namespace

void addCompareOpcodes(OpcodeTable &table) {
  table["setp"] = decodeSetPredicate;
  table["set"] = decodeSet;
  table["selp"] = decodeSelect;
  table["slct"] = decodeSelectBySign;
}

} // namespace qview::sim
