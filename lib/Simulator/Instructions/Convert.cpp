//===- Convert.cpp - cvt --------------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Machine/Floats.h"

#include <algorithm>

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Convert;

bool isPair(Type type) { return type >= Type::F16x2; }
bool isNarrowPair(Type type) { return type >= Type::E4M3x2; }
bool isScalarFloat(Type type) { return type >= Type::F16 && type <= Type::F64; }

uint64_t extend(uint64_t bits, Type type) {
  unsigned unused = 64 - bitsOf(type);
  return isSigned(type) ? int64_t(bits << unused) >> unused
                        : bits << unused >> unused;
}

/// Converts one value, or one half of a pair.
struct Conversion {
  Type to, from;
  Rounding rounding = Rounding::Nearest;
  bool roundsToInteger = false;
  bool flushes = false;
  bool saturates = false;
  bool staysFinite = false;
  bool rectifies = false;

  bool isPlain() const {
    return rounding == Rounding::Nearest && !roundsToInteger && !flushes &&
           !saturates && !staysFinite && !rectifies;
  }

  long double decode(uint64_t bits) const {
    if (isInteger(from))
      return isSigned(from) ? (long double)int64_t(extend(bits, from))
                            : (long double)extend(bits, from);
    if (from == Type::UE8M0x2)
      return (bits & 0xFF) == 0xFF ? NAN
                                   : std::ldexp(1.0, int(bits & 0xFF) - 127);
    if (from == Type::F32) {
      float value = std::bit_cast<float>(uint32_t(bits));
      return flushes ? flushSubnormal(value) : value;
    }
    return decodeFloat(bits, formatOf(from));
  }

  uint64_t encodeInteger(long double value) const {
    // NaN gives zero, except that conversions with 64 bits on either side give
    // the top bit.
    if (std::isnan(value))
      return bitsOf(to) == 64 || from == Type::F64
                 ? extend(uint64_t(1) << (bitsOf(to) - 1), to)
                 : 0;
    long double limit = std::ldexp(1.0L, bitsOf(to) - isSigned(to));
    value = std::clamp(value, isSigned(to) ? -limit : 0, limit - 1);
    return isSigned(to) ? uint64_t(int64_t(value)) : uint64_t(value);
  }

  uint64_t encodeExponent(long double value) const {
    if (std::isnan(value))
      return 0xFF;
    int code = 0xFF;
    if (value == 0) {
      code = 0;
    } else if (std::isfinite(value)) {
      int exponent;
      bool isExact = std::frexp(std::abs(value), &exponent) == 0.5;
      code =
          std::max(exponent + 126 + (rounding == Rounding::Up && !isExact), 0);
    }
    return std::min(code, staysFinite ? 0xFE : 0xFF);
  }

  /// What the machine code does, down to turning some NaNs into infinity.
  uint64_t roundAwayToTf32(uint32_t bits) const {
    auto isFinite = [&] { return (bits & 0x7F800000) != 0x7F800000; };
    bits = (bits + (isFinite() ? 0x1000 : 0)) & ~0x1FFFu;
    return staysFinite && !isFinite() ? bits - 0x2000 : bits;
  }

  uint64_t apply(uint64_t bits) const {
    if (rounding == Rounding::NearestAway)
      return roundAwayToTf32(bits);
    long double value = decode(bits);
    if (roundsToInteger)
      value = rounding == Rounding::Nearest ? std::nearbyint(value)
              : rounding == Rounding::Zero  ? std::trunc(value)
              : rounding == Rounding::Down  ? std::floor(value)
                                            : std::ceil(value);
    if (isInteger(to))
      return encodeInteger(value);
    if (to == Type::UE8M0x2)
      return encodeExponent(value);
    if (saturates)
      value = saturate(value);
    if (rectifies && value <= 0)
      value = 0;
    uint64_t result = encodeFloat(value, formatOf(to), rounding, staysFinite);
    if (to == Type::F32 && flushes && !(result & 0x7F800000))
      return result & 0x80000000;
    return to == Type::TF32 ? result << 13 : result;
  }
};

void runGeneral(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto conversion = instruction.details<Conversion>();
  const std::vector<Operand> &operands = instruction.operands;
  for (unsigned lane : EachLane{lanes}) {
    uint64_t source = warp.read(operands[1], lane);
    if (!isPair(conversion.to)) {
      warp.write(operands[0], lane, conversion.apply(source));
      continue;
    }
    // Of two sources, the first gives the upper half.
    uint64_t high = isPair(conversion.from)
                        ? source >> bitsOf(conversion.from) / 2
                        : source;
    uint64_t low = warp.read(operands.back(), lane);
    warp.write(operands[0], lane,
               conversion.apply(high) << bitsOf(conversion.to) / 2 |
                   conversion.apply(low));
  }
}

/// Handles registers of any width, which `lanewise` does not.
template <typename Result, typename Source>
void runIntegerResize(Warp &warp, const Instruction &instruction,
                      LaneMask lanes) {
  auto conversion = instruction.details<Conversion>();
  auto extendAs = [](Result value, Type type) -> Result {
    unsigned unused = 8 * sizeof(Result) -
                      std::min<unsigned>(bitsOf(type), 8 * sizeof(Result));
    Result top = value << unused;
    return isSigned(type) ? std::make_signed_t<Result>(top) >> unused
                          : top >> unused;
  };
  Lanes<Source> source(warp, instruction.operands[1]);
  writeLanes<Result>(warp, instruction.operands[0], lanes, [&](unsigned lane) {
    return extendAs(extendAs(source[lane], conversion.from), conversion.to);
  });
}

using WideningTable = std::array<uint16_t, 256>;

const WideningTable *wideningTableFor(Type from) {
  static const auto tables = [] {
    std::map<Type, WideningTable> all;
    for (Type type : {Type::E4M3x2, Type::E5M2x2, Type::E2M1x2, Type::E2M3x2,
                      Type::E3M2x2, Type::UE8M0x2})
      for (unsigned code = 0; code < 256; ++code)
        all[type][code] =
            Conversion{type == Type::UE8M0x2 ? Type::BF16x2 : Type::F16x2, type}
                .apply(code);
    return all;
  }();
  return &tables.at(from);
}

template <typename Result, typename Source, auto Function>
void runScalar(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Lanes<Source> source(warp, instruction.operands[1]);
  writeLanes<Result>(warp, instruction.operands[0], lanes,
                     [&](unsigned lane) { return Function(source[lane]); });
}

template <typename Format>
void runNarrowPair(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Lanes<float> high(warp, instruction.operands[1]),
      low(warp, instruction.operands[2]);
  writeLanes<uint32_t>(
      warp, instruction.operands[0], lanes, [&](unsigned lane) {
        return Format::narrow(high[lane]) << 16 | Format::narrow(low[lane]);
      });
}

template <typename Format>
float widenHalf(uint32_t bits) {
  return canonical(Format::widen(bits));
}
template <typename T>
float integerToFloat(T value) {
  return value;
}

/// Vectorized forms of the conversions that decoding kernels use most.
bool emitFast(Decoder &decoder, const Conversion &conversion) {
  const std::vector<Operand> &operands = decoder.instruction.operands;
  auto [to, from] = std::pair(conversion.to, conversion.from);
  bool isResultWide = operands[0].bits == 64,
       isSourceWide = operands[1].bits == 64;
  if (!conversion.isPlain())
    return false;
  if (isInteger(to) && isInteger(from)) {
    decoder.emit(category,
                 isResultWide
                     ? (isSourceWide ? runIntegerResize<uint64_t, uint64_t>
                                     : runIntegerResize<uint64_t, uint32_t>)
                     : (isSourceWide ? runIntegerResize<uint32_t, uint64_t>
                                     : runIntegerResize<uint32_t, uint32_t>),
                 conversion);
    return true;
  }
  if (isResultWide || isSourceWide || operands.back().bits == 64)
    return false;
  if (isNarrowPair(from)) {
    struct Details {
      const WideningTable *table;
      unsigned shift;
    };
    decoder.emit(
        category,
        [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
          auto details = instruction.details<Details>();
          Lanes<uint32_t> source(warp, instruction.operands[1]);
          writeLanes<uint32_t>(
              warp, instruction.operands[0], lanes, [&](unsigned lane) {
                return (*details.table)[source[lane] & 0xFF] |
                       uint32_t((*details.table)[source[lane] >> details.shift &
                                                 0xFF])
                           << 16;
              });
        },
        Details{wideningTableFor(from), bitsOf(from) / 2});
    return true;
  }
  static const std::map<std::pair<Type, Type>, Handler> handlers = {
      {{Type::F32, Type::F16}, runScalar<float, uint32_t, widenHalf<Float16>>},
      {{Type::F32, Type::BF16}, runScalar<float, uint32_t, BFloat16::widen>},
      {{Type::F16, Type::F32}, runScalar<uint32_t, float, Float16::narrow>},
      {{Type::BF16, Type::F32}, runScalar<uint32_t, float, BFloat16::narrow>},
      {{Type::F16x2, Type::F32}, runNarrowPair<Float16>},
      {{Type::BF16x2, Type::F32}, runNarrowPair<BFloat16>},
      {{Type::F32, Type::S16},
       runScalar<float, int16_t, integerToFloat<int16_t>>},
      {{Type::F32, Type::U16},
       runScalar<float, uint16_t, integerToFloat<uint16_t>>},
      {{Type::F32, Type::S32},
       runScalar<float, int32_t, integerToFloat<int32_t>>},
      {{Type::F32, Type::U32},
       runScalar<float, uint32_t, integerToFloat<uint32_t>>},
  };
  auto found = handlers.find({to, from});
  if (found != handlers.end())
    decoder.emit(category, found->second);
  return found != handlers.end();
}

void decodePairModifiers(Decoder &decoder, Conversion &conversion) {
  auto [to, from] = std::pair(conversion.to, conversion.from);
  if (to == Type::UE8M0x2 && (from == Type::F32 || from == Type::BF16x2)) {
    conversion.rounding =
        decoder.expectOneOf({"rz", "rp"}) ? Rounding::Up : Rounding::Zero;
    conversion.staysFinite = decoder.accept("satfinite");
    return;
  }
  if (to == Type::BF16x2 && from == Type::UE8M0x2)
    return decoder.expect("rn");
  if (isNarrowPair(to) &&
      (from == Type::F32 || (from == Type::F16x2 && to <= Type::E5M2x2))) {
    decoder.expect("rn");
    decoder.expect("satfinite");
    conversion.staysFinite = true;
  } else if (to == Type::F16x2 && isNarrowPair(from) && from != Type::UE8M0x2) {
    decoder.expect("rn");
  } else if (isPair(to) && from == Type::F32) {
    conversion.rounding = Rounding(decoder.expectOneOf({"rn", "rz"}));
    conversion.staysFinite = decoder.accept("satfinite");
  } else {
    decoder.refuse("the simulator does not know this conversion");
  }
  conversion.rectifies = decoder.accept("relu");
}

void decodeScalarModifiers(Decoder &decoder, Conversion &conversion) {
  auto [to, from] = std::pair(conversion.to, conversion.from);
  if (to == Type::TF32 && from == Type::F32) {
    conversion.rounding = decoder.accept("rna")
                              ? Rounding::NearestAway
                              : Rounding(decoder.expectOneOf({"rn", "rz"}));
    conversion.rectifies =
        conversion.rounding != Rounding::NearestAway && decoder.accept("relu");
    conversion.staysFinite = decoder.accept("satfinite");
    return;
  }
  if (!(isInteger(to) || isScalarFloat(to)) ||
      !(isInteger(from) || isScalarFloat(from)))
    decoder.refuse("the simulator does not know this conversion");
  conversion.saturates = decoder.accept("sat");
  conversion.flushes =
      (to == Type::F32 || from == Type::F32) && decoder.accept("ftz");
  if (isInteger(to) && isInteger(from))
    return;
  if (isInteger(to) || to == from) {
    std::optional<unsigned> choice =
        decoder.acceptOneOf({"rni", "rzi", "rmi", "rpi"});
    if (!choice && isInteger(to))
      decoder.refuse("expected one of .rni, .rzi, .rmi, .rpi");
    conversion.roundsToInteger = choice.has_value();
    conversion.rounding = Rounding(choice.value_or(0));
    return;
  }
  std::optional<Rounding> rounding = decoder.acceptRounding();
  if (!rounding && (isInteger(from) || bitsOf(to) < bitsOf(from)))
    decoder.refuse("expected one of .rn, .rz, .rm, .rp");
  conversion.rounding = rounding.value_or(Rounding::Nearest);
  if (isHalf(to) && from == Type::F32) {
    conversion.staysFinite = decoder.accept("satfinite");
    conversion.rectifies = decoder.accept("relu");
  }
}

void decodeConvert(Decoder &decoder) {
  Conversion conversion = {decoder.type(), decoder.type()};
  if (isPair(conversion.to) || isPair(conversion.from))
    decodePairModifiers(decoder, conversion);
  else
    decodeScalarModifiers(decoder, conversion);
  // Triton widens and narrows busy f16 accumulators, and ptxas cancels the two.
  if (isInteger(conversion.to) && isInteger(conversion.from))
    decoder.instruction.registerUse = RegisterUse::Move;
  decoder.result(conversion.to, Decoder::AtLeast);
  decoder.source(conversion.from, Decoder::AtLeast);
  if (isPair(conversion.to) && !isPair(conversion.from))
    decoder.source(conversion.from, Decoder::AtLeast);
  if (!emitFast(decoder, conversion))
    decoder.emit(category, runGeneral, conversion);
}

} // namespace

void addConvertOpcodes(OpcodeTable &table) { table["cvt"] = decodeConvert; }

} // namespace qview::sim
