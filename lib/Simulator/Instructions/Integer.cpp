//===- Integer.cpp - Integer arithmetic -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"

#include <algorithm>

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Integer;

/// Twice as wide as `T`, with its signedness.
template <typename T>
using Wide = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, int32_t,
                       std::conditional_t<sizeof(T) == 4, int64_t, __int128_t>>,
    std::conditional_t<
        sizeof(T) == 2, uint32_t,
        std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>>;

template <typename T>
T highProduct(T a, T b) {
  return Wide<T>(a) * b >> 8 * sizeof(T);
}

Type integerType(Decoder &decoder) {
  return decoder.type(
      {Type::U16, Type::U32, Type::U64, Type::S16, Type::S32, Type::S64});
}

struct CarryDetails {
  Type type;
  bool subtracts, multiplies, takesHigh, readsCarry, writesCarry;
};

void runWithCarry(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto details = instruction.details<CarryDetails>();
  unsigned bits = bitsOf(details.type);
  for (unsigned lane : EachLane{lanes}) {
    __uint128_t a = warp.read(instruction.operands[1], lane),
                b = warp.read(instruction.operands[2], lane);
    if (details.multiplies) {
      auto extend = [&](__uint128_t value) -> __uint128_t {
        return isSigned(details.type)
                   ? __int128_t(value << (128 - bits)) >> (128 - bits)
                   : value;
      };
      a = (extend(a) * extend(b) >> (details.takesHigh ? bits : 0)) &
          ((__uint128_t(1) << bits) - 1);
      b = warp.read(instruction.operands[3], lane);
    }
    b += details.readsCarry && warp.carry & laneBit(lane);
    __uint128_t result = details.subtracts ? a - b : a + b;
    warp.write(instruction.operands[0], lane, result);
    if (details.writesCarry)
      warp.carry = (warp.carry & ~laneBit(lane)) | LaneMask(result >> bits & 1)
                                                       << lane;
  }
}

void decodeWithCarry(Decoder &decoder) {
  std::string_view opcode = decoder.opcode();
  CarryDetails details;
  details.type = decoder.type({Type::U32, Type::U64, Type::S32, Type::S64});
  details.subtracts = opcode.starts_with("sub");
  details.multiplies = opcode.starts_with("mad");
  details.takesHigh = details.multiplies && decoder.expectOneOf({"lo", "hi"});
  details.readsCarry = opcode.ends_with('c');
  details.writesCarry = decoder.accept("cc");
  decoder.result(details.type);
  for (int i = 0; i < 2 + details.multiplies; ++i)
    decoder.source(details.type);
  decoder.emit(category, runWithCarry, details);
}

void decodeAddOrSubtract(Decoder &decoder) {
  bool subtracts = decoder.opcode() == "sub";
  if (decoder.accept("sat")) {
    decoder.type({Type::S32});
    return lanewise(decoder, category, subtracts ? -1 : 1,
                    [](int sign, int32_t a, int32_t b) -> int32_t {
                      return std::clamp<int64_t>(a + int64_t(b) * sign,
                                                 INT32_MIN, INT32_MAX);
                    });
  }
  withUnsigned(decoder, integerType(decoder), [&]<typename T>(T) {
    if (subtracts)
      lanewise(decoder, category, [](T a, T b) -> T { return a - b; });
    else
      lanewise(decoder, category, [](T a, T b) -> T { return a + b; });
  });
}

void decodeMultiply(Decoder &decoder) {
  bool adds = decoder.opcode() == "mad";
  enum { Low, High, Whole };
  unsigned part = decoder.expectOneOf({"lo", "hi", "wide"});
  withInteger(decoder, integerType(decoder), [&]<typename T>(T) {
    using U = std::make_unsigned_t<T>;
    if (part == Low && adds) {
      lanewise(decoder, category,
               [](U a, U b, U c) -> U { return Word<U>(a) * b + c; });
    } else if (part == Low) {
      lanewise(decoder, category, [](U a, U b) -> U { return Word<U>(a) * b; });
    } else if (part == High && adds) {
      lanewise(decoder, category,
               [](T a, T b, U c) -> U { return U(highProduct(a, b)) + c; });
    } else if (part == High) {
      lanewise(decoder, category,
               [](T a, T b) -> T { return highProduct(a, b); });
    } else if constexpr (sizeof(T) < 8) {
      if (adds)
        lanewise(decoder, category, [](T a, T b, Wide<U> c) -> Wide<U> {
          return Wide<U>(Wide<T>(a) * b) + c;
        });
      else
        lanewise(decoder, category,
                 [](T a, T b) -> Wide<T> { return Wide<T>(a) * b; });
    } else {
      decoder.refuse(".wide needs a type of 16 or 32 bits");
    }
  });
}

void decodeMultiply24(Decoder &decoder) {
  struct Details {
    bool isSigned;
    unsigned shift;

    uint32_t multiply(uint32_t a, uint32_t b) const {
      auto extend = [&](uint32_t value) {
        return isSigned ? int64_t(int32_t(value << 8) >> 8)
                        : int64_t(value & 0xFFFFFF);
      };
      return extend(a) * extend(b) >> shift;
    }
  } details = {isSigned(decoder.type({Type::U32, Type::S32})),
               16 * decoder.expectOneOf({"lo", "hi"})};
  if (decoder.opcode() == "mad24")
    lanewise(decoder, category, details,
             [](Details how, uint32_t a, uint32_t b, uint32_t c) {
               return how.multiply(a, b) + c;
             });
  else
    lanewise(
        decoder, category, details,
        [](Details how, uint32_t a, uint32_t b) { return how.multiply(a, b); });
}

/// PTX leaves division by zero unspecified. Here it gives all ones.
void decodeDivide(Decoder &decoder) {
  withInteger(decoder, integerType(decoder), [&]<typename T>(T) {
    lanewise(decoder, category, decoder.opcode() == "rem",
             [](bool wantsRemainder, T a, T b) -> T {
               if (b == 0)
                 return ~T(0);
               if (std::is_signed_v<T> && b == T(-1))
                 return wantsRemainder ? 0 : -uint64_t(a);
               return wantsRemainder ? a % b : a / b;
             });
  });
}

void decodeMinOrMax(Decoder &decoder) {
  withInteger(decoder, integerType(decoder), [&]<typename T>(T) {
    if (decoder.opcode() == "min")
      lanewise(decoder, category, [](T a, T b) -> T { return a < b ? a : b; });
    else
      lanewise(decoder, category, [](T a, T b) -> T { return a < b ? b : a; });
  });
}

void decodeSign(Decoder &decoder) {
  withUnsigned(decoder, decoder.type({Type::S16, Type::S32, Type::S64}),
               [&]<typename U>(U) {
                 if (decoder.opcode() == "neg")
                   lanewise(decoder, category, [](U a) -> U { return -a; });
                 else
                   lanewise(decoder, category, [](U a) -> U {
                     return std::make_signed_t<U>(a) < 0 ? -a : a;
                   });
               });
}

void decodeAbsoluteDifference(Decoder &decoder) {
  withInteger(decoder, integerType(decoder), [&]<typename T>(T) {
    using U = std::make_unsigned_t<T>;
    lanewise(decoder, category, [](T a, T b, U c) -> U {
      return c + (a < b ? U(b) - U(a) : U(a) - U(b));
    });
  });
}

void decodeDotProduct(Decoder &decoder) {
  struct Details {
    bool isFirstSigned, isSecondSigned;
    unsigned count, firstByte;
  } details;
  details.isFirstSigned = isSigned(decoder.type({Type::U32, Type::S32}));
  details.isSecondSigned = isSigned(decoder.type({Type::U32, Type::S32}));
  details.count = decoder.opcode() == "dp4a" ? 4 : 2;
  details.firstByte =
      details.count == 2 ? 2 * decoder.expectOneOf({"lo", "hi"}) : 0;
  lanewise(decoder, category, details,
           [](Details how, uint32_t a, uint32_t b, uint32_t sum) {
             auto field = [](uint32_t word, unsigned index, unsigned bits,
                             bool isSigned) -> uint32_t {
               uint32_t top = word << (32 - bits * (index + 1));
               return isSigned ? int32_t(top) >> (32 - bits)
                               : top >> (32 - bits);
             };
             for (unsigned i = 0; i < how.count; ++i)
               sum += field(a, i, 32 / how.count, how.isFirstSigned) *
                      field(b, how.firstByte + i, 8, how.isSecondSigned);
             return sum;
           });
}

} // namespace

void decodeIntegerArithmetic(Decoder &decoder) {
  std::string_view opcode = decoder.opcode();
  if (decoder.has("cc") &&
      (opcode == "add" || opcode == "sub" || opcode == "mad"))
    decodeWithCarry(decoder);
  else if (opcode == "add" || opcode == "sub")
    decodeAddOrSubtract(decoder);
  else if (opcode == "mul" || opcode == "mad")
    decodeMultiply(decoder);
  else if (opcode == "div")
    decodeDivide(decoder);
  else if (opcode == "min" || opcode == "max")
    decodeMinOrMax(decoder);
  else if (opcode == "abs" || opcode == "neg")
    decodeSign(decoder);
  else
    decoder.refuse("expected a floating-point type");
}

void addIntegerOpcodes(OpcodeTable &table) {
  table["addc"] = table["subc"] = table["madc"] = decodeWithCarry;
  table["mul24"] = table["mad24"] = decodeMultiply24;
  table["dp2a"] = table["dp4a"] = decodeDotProduct;
  table["rem"] = decodeDivide;
  table["sad"] = decodeAbsoluteDifference;
}

} // namespace qview::sim
