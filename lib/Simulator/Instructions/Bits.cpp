//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"

#include <algorithm>
#include <functional>

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Integer;

template <typename T>
constexpr unsigned widthOf = 8 * sizeof(T);

template <typename T>
T lowBits(unsigned count) {
  return count >= widthOf<T> ? ~T(0) : (T(1) << count) - 1;
}

/// Constant operands let a handler treat every lane alike, which vectorizes.
bool isNumber(const syntax::Operand &operand) {
  return operand.kind == syntax::Operand::Number;
}

template <typename Operation>
void decodeLogic(Decoder &decoder) {
  Type type = decoder.type({Type::Pred, Type::B16, Type::B32, Type::B64});
  if (type != Type::Pred)
    return withUnsigned(decoder, type, [&]<typename T>(T) {
      lanewise(decoder, category,
               [](T a, T b) -> T { return Operation()(a, b); });
    });
  decoder.result(type);
  decoder.source(type);
  decoder.source(type);
  decoder.emit(category,
               [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
                 const std::vector<Operand> &operands = instruction.operands;
                 warp.setPredicate(operands[0], lanes,
                                   Operation()(warp.predicate(operands[1]),
                                               warp.predicate(operands[2])));
               });
}

void decodeNot(Decoder &decoder) {
  Type type = decoder.type({Type::Pred, Type::B16, Type::B32, Type::B64});
  if (type == Type::Pred)
    return lanewise(decoder, category, [](bool a) { return !a; });
  withUnsigned(decoder, type, [&]<typename T>(T) {
    lanewise(decoder, category, [](T a) -> T { return ~a; });
  });
}

void decodeLookup(Decoder &decoder) {
  decoder.type({Type::B32});
  lanewise(
      decoder, category, uint8_t(decoder.peek(4).value.bits),
      [](uint8_t table, uint32_t a, uint32_t b, uint32_t c) {
        auto entry = [&](unsigned index) {
          return -uint32_t(table >> index & 1);
        };
        auto pick = [](uint32_t bit, uint32_t ifSet, uint32_t ifClear) {
          return (bit & ifSet) | (~bit & ifClear);
        };
        return pick(
            a,
            pick(b, pick(c, entry(7), entry(6)), pick(c, entry(5), entry(4))),
            pick(b, pick(c, entry(3), entry(2)), pick(c, entry(1), entry(0))));
      });
  decoder.immediate(0, 255);
}

template <typename T, bool IsLeft>
T shift(T value, uint32_t count) {
  if (count >= widthOf<T>)
    return !IsLeft && value < 0 ? -1 : 0;
  return IsLeft ? Word<T>(value) << count : value >> count;
}

template <typename T, bool IsLeft>
void emitShift(Decoder &decoder) {
  if (!isNumber(decoder.peek(2)))
    return lanewise(decoder, category, [](T a, uint32_t count) {
      return shift<T, IsLeft>(a, count);
    });
  lanewise(
      decoder, category, uint32_t(decoder.peek(2).value.bits),
      [](uint32_t count, T a, uint32_t) { return shift<T, IsLeft>(a, count); });
}

void decodeShiftLeft(Decoder &decoder) {
  withUnsigned(decoder, decoder.type({Type::B16, Type::B32, Type::B64}),
               [&]<typename T>(T) { emitShift<T, true>(decoder); });
}

void decodeShiftRight(Decoder &decoder) {
  Type type =
      decoder.type({Type::B16, Type::B32, Type::B64, Type::U16, Type::U32,
                    Type::U64, Type::S16, Type::S32, Type::S64});
  withInteger(decoder, type,
              [&]<typename T>(T) { emitShift<T, false>(decoder); });
}

void decodeFunnelShift(Decoder &decoder) {
  struct Details {
    bool isRight, clamps;
    uint32_t constantCount;

    uint32_t apply(uint32_t low, uint32_t high, uint32_t count) const {
      count = clamps ? std::min(count, 32u) : count & 31;
      unsigned dropped = isRight ? count : 32 - count;
      return shift<uint32_t, false>(low, dropped) |
             shift<uint32_t, true>(high, 32 - dropped);
    }
  } details = {bool(decoder.expectOneOf({"l", "r"})),
               bool(decoder.expectOneOf({"wrap", "clamp"})),
               uint32_t(decoder.peek(3).value.bits)};
  decoder.type({Type::B32});
  if (isNumber(decoder.peek(3)))
    lanewise(decoder, category, details,
             [](Details how, uint32_t a, uint32_t b, uint32_t) {
               return how.apply(a, b, how.constantCount);
             });
  else
    lanewise(decoder, category, details,
             [](Details how, uint32_t a, uint32_t b, uint32_t c) {
               return how.apply(a, b, c);
             });
}

[[gnu::always_inline]] inline uint32_t permute(uint32_t a, uint32_t b,
                                               uint32_t selectors) {
  auto pick = [&](unsigned position) {
    unsigned selector = selectors >> 4 * position;
    uint32_t byte = (selector & 4 ? b : a) >> 8 * (selector & 3) & 0xFF;
    return (selector & 8 ? -(byte >> 7) & 0xFF : byte) << 8 * position;
  };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

void decodePermute(Decoder &decoder) {
  decoder.type({Type::B32});
  // What each mode makes of the two low bits of the last operand.
  using Selectors = std::array<uint16_t, 4>;
  constexpr Selectors modes[] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  if (std::optional<unsigned> mode =
          decoder.acceptOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}))
    lanewise(decoder, category, modes[*mode],
             [](Selectors selectors, uint32_t a, uint32_t b, uint32_t c) {
               return permute(a, b, selectors[c & 3]);
             });
  else if (isNumber(decoder.peek(3)))
    lanewise(decoder, category, uint32_t(decoder.peek(3).value.bits),
             [](uint32_t selectors, uint32_t a, uint32_t b, uint32_t) {
               return permute(a, b, selectors);
             });
  else
    lanewise(decoder, category, [](uint32_t a, uint32_t b, uint32_t c) {
      return permute(a, b, c);
    });
}

template <typename T>
T extractField(T value, uint8_t start, uint8_t length) {
  using U = std::make_unsigned_t<T>;
  U mask = lowBits<U>(length);
  U field = shift<T, false>(value, start) & mask;
  bool isNegative = std::is_signed_v<T> && length &&
                    shift<T, false>(value, start + length - 1) & 1;
  return isNegative ? field | ~mask : field;
}

void decodeExtract(Decoder &decoder) {
  withInteger(
      decoder, decoder.type({Type::U32, Type::U64, Type::S32, Type::S64}),
      [&]<typename T>(T) {
        using Field = std::array<uint8_t, 2>;
        if (isNumber(decoder.peek(2)) && isNumber(decoder.peek(3)))
          lanewise(decoder, category,
                   Field{uint8_t(decoder.peek(2).value.bits),
                         uint8_t(decoder.peek(3).value.bits)},
                   [](Field field, T a, uint32_t, uint32_t) {
                     return extractField(a, field[0], field[1]);
                   });
        else
          lanewise(decoder, category, [](T a, uint32_t start, uint32_t length) {
            return extractField(a, start, length);
          });
      });
}

void decodeInsert(Decoder &decoder) {
  withUnsigned(
      decoder, decoder.type({Type::B32, Type::B64}), [&]<typename T>(T) {
        lanewise(decoder, category,
                 [](T field, T base, uint32_t start, uint32_t length) -> T {
                   T mask =
                       shift<T, true>(lowBits<T>(length & 0xFF), start & 0xFF);
                   return (base & ~mask) |
                          (shift<T, true>(field, start & 0xFF) & mask);
                 });
      });
}

void decodeCount(Decoder &decoder) {
  withUnsigned(
      decoder, decoder.type({Type::B32, Type::B64}), [&]<typename T>(T) {
        if (decoder.opcode() == "popc")
          lanewise(decoder, category,
                   [](T a) -> uint32_t { return std::popcount(a); });
        else
          lanewise(decoder, category,
                   [](T a) -> uint32_t { return std::countl_zero(a); });
      });
}

void decodeReverse(Decoder &decoder) {
  withUnsigned(decoder, decoder.type({Type::B32, Type::B64}),
               [&]<typename T>(T) {
                 lanewise(decoder, category, [](T a) {
                   T reversed = 0;
                   for (unsigned i = 0; i < widthOf<T>; ++i)
                     reversed = reversed << 1 | (a >> i & 1);
                   return reversed;
                 });
               });
}

void decodeFind(Decoder &decoder) {
  withInteger(decoder,
              decoder.type({Type::U32, Type::U64, Type::S32, Type::S64}),
              [&]<typename T>(T) {
                lanewise(decoder, category, decoder.accept("shiftamt"),
                         [](bool wantsShift, T a) -> uint32_t {
                           unsigned zeros = std::countl_zero(
                               std::make_unsigned_t<T>(a < 0 ? ~a : a));
                           return zeros == widthOf<T> ? ~0u
                                  : wantsShift        ? zeros
                                                      : widthOf<T> - 1 - zeros;
                         });
              });
}

void decodeMask(Decoder &decoder) {
  decoder.type({Type::B32});
  lanewise(decoder, category, bool(decoder.expectOneOf({"wrap", "clamp"})),
           [](bool clamps, uint32_t start, uint32_t length) {
             return shift<uint32_t, true>(
                 lowBits<uint32_t>(clamps ? length : length & 31),
                 clamps ? start : start & 31);
           });
}

void decodeExtend(Decoder &decoder) {
  withInteger(
      decoder, decoder.type({Type::U32, Type::S32}), [&]<typename T>(T) {
        lanewise(decoder, category,
                 bool(decoder.expectOneOf({"wrap", "clamp"})),
                 [](bool clamps, T a, uint32_t length) {
                   return extractField(
                       a, 0, clamps ? std::min(length, 32u) : length & 31);
                 });
      });
}

} // namespace

void addBitOpcodes(OpcodeTable &table) {
  table["and"] = decodeLogic<std::bit_and<>>;
  table["or"] = decodeLogic<std::bit_or<>>;
  table["xor"] = decodeLogic<std::bit_xor<>>;
  table["not"] = decodeNot;
  table["lop3"] = decodeLookup;
  table["shl"] = decodeShiftLeft;
  table["shr"] = decodeShiftRight;
  table["shf"] = decodeFunnelShift;
  table["prmt"] = decodePermute;
  table["bfe"] = decodeExtract;
  table["bfi"] = decodeInsert;
  table["popc"] = table["clz"] = decodeCount;
  table["brev"] = decodeReverse;
  table["bfind"] = decodeFind;
  table["bmsk"] = decodeMask;
  table["szext"] = decodeExtend;
}

} // namespace qview::sim
