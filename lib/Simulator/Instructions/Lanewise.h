//===- Lanewise.h - Handlers made from scalar functions ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `lanewise(decoder, category, [](uint32_t a, bool b) -> float {...})` takes
// the operands that the signature names, and emits a loop that the host
// compiler can vectorize. The function runs on inactive lanes too, so it must
// be total.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_INSTRUCTIONS_LANEWISE_H
#define QVIEW_LIB_SIMULATOR_INSTRUCTIONS_LANEWISE_H

#include "Instructions/Decoder.h"
#include "Machine/Warp.h"

namespace qview::sim {

/// A table, because SSE2 has no shift by a different amount in each lane.
inline constexpr std::array<LaneMask, warpSize> laneBits = [] {
  std::array<LaneMask, warpSize> bits;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    bits[lane] = laneBit(lane);
  return bits;
}();

template <typename T>
constexpr Type typeFor() {
  if (std::is_same_v<T, bool>)
    return Type::Pred;
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? Type::F32 : Type::F64;
  return Type(unsigned(Type::B8) + std::countr_zero(sizeof(T)));
}

template <typename T>
class Lanes {
public:
  Lanes(Warp &warp, Operand operand) : words(warp.words<Word<T>>(operand)) {}

  T operator[](unsigned lane) const {
    if constexpr (std::is_floating_point_v<T>)
      return std::bit_cast<T>(words[lane]);
    else
      return T(words[lane]);
  }

private:
  const Word<T> *words;
};

template <>
class Lanes<bool> {
public:
  Lanes(Warp &warp, Operand operand) : mask(warp.predicate(operand)) {}

  bool operator[](unsigned lane) const { return mask & laneBits[lane]; }

private:
  LaneMask mask;
};

template <typename W>
void storeLanes(W *target, const W *values, LaneMask lanes) {
  if (lanes == allLanes)
    std::memcpy(target, values, warpSize * sizeof(W));
  else
    for (unsigned lane : EachLane{lanes})
      target[lane] = values[lane];
}

/// Sets `result` to `compute(lane)` in `lanes`. It may also be a source.
template <typename T, typename Compute>
[[gnu::always_inline]] inline void writeLanes(Warp &warp, Operand result,
                                              LaneMask lanes, Compute compute) {
  if constexpr (std::is_same_v<T, bool>) {
    LaneMask mask = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      mask |= -LaneMask(compute(lane)) & laneBits[lane];
    warp.setPredicate(result, lanes, mask);
  } else {
    Word<T> values[warpSize];
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      if constexpr (std::is_floating_point_v<T>)
        values[lane] = std::bit_cast<Word<T>>(T(compute(lane)));
      else
        values[lane] = Word<T>(compute(lane));
    }
    storeLanes(warp.words<Word<T>>(result), values, lanes);
  }
}

namespace detail {

struct NoDetails {};

template <typename Function, typename Details, typename Result,
          typename... Sources>
void runLanewise(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const Operand *operands = instruction.operands.data();
  auto details = instruction.details<Details>();
  auto run = [&](Lanes<Sources>... sources) {
    writeLanes<Result>(warp, operands[0], lanes, [&](unsigned lane) {
      if constexpr (std::is_same_v<Details, NoDetails>)
        return Function()(sources[lane]...);
      else
        return Function()(details, sources[lane]...);
    });
  };
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    run(Lanes<Sources>(warp, operands[Index + 1])...);
  }(std::index_sequence_for<Sources...>());
}

template <typename Function, typename Details, typename Result,
          typename... Sources>
void emitLanewise(Decoder &decoder, InstructionClass category,
                  const Details &details) {
  decoder.result(typeFor<Result>());
  (decoder.source(typeFor<Sources>()), ...);
  decoder.emit(category, runLanewise<Function, Details, Result, Sources...>,
               details);
}

} // namespace detail

template <typename Function>
void lanewise(Decoder &decoder, InstructionClass category, Function) {
  [&]<typename Result, typename... Sources>(Result (Function::*)(Sources...)
                                                const) {
    detail::emitLanewise<Function, detail::NoDetails, Result, Sources...>(
        decoder, category, {});
  }(&Function::operator());
}

/// The same, for a function whose first parameter takes `details`.
template <typename Details, typename Function>
void lanewise(Decoder &decoder, InstructionClass category,
              const Details &details, Function) {
  [&]<typename Result, typename... Sources>(
      Result (Function::*)(Details, Sources...) const) {
    detail::emitLanewise<Function, Details, Result, Sources...>(
        decoder, category, details);
  }(&Function::operator());
}

/// Calls `use` with a zero of the unsigned type that is as wide as `type`.
template <typename Use>
void withUnsigned(Decoder &decoder, Type type, Use use) {
  switch (bitsOf(type)) {
  case 16:
    return use(uint16_t());
  case 32:
    return use(uint32_t());
  case 64:
    return use(uint64_t());
  default:
    decoder.refuse("the simulator does not know the type '.", nameOf(type),
                   "' here");
  }
}

/// The same, but signed if `type` is.
template <typename Use>
void withInteger(Decoder &decoder, Type type, Use use) {
  withUnsigned(decoder, type, [&]<typename U>(U) {
    isSigned(type) ? use(std::make_signed_t<U>()) : use(U());
  });
}

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_INSTRUCTIONS_LANEWISE_H
