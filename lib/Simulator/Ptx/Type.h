//===- Type.h - PTX's scalar and packed types -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_PTX_TYPE_H
#define QVIEW_LIB_SIMULATOR_PTX_TYPE_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace qview::sim {

// clang-format off
enum class Type : uint8_t {
  Pred,
  B8, B16, B32, B64,
  U8, U16, U32, U64,
  S8, S16, S32, S64,
  F16, BF16, F32, F64, TF32, E4M3, E5M2, F32x2,
  F16x2, BF16x2, E4M3x2, E5M2x2, E2M1x2, E2M3x2, E3M2x2, UE8M0x2,
};

inline constexpr struct {
  std::string_view name;
  unsigned bits;
} typeTable[] = {
    {"pred", 1},
    {"b8", 8}, {"b16", 16}, {"b32", 32}, {"b64", 64},
    {"u8", 8}, {"u16", 16}, {"u32", 32}, {"u64", 64},
    {"s8", 8}, {"s16", 16}, {"s32", 32}, {"s64", 64},
    {"f16", 16}, {"bf16", 16}, {"f32", 32}, {"f64", 64}, {"tf32", 32},
    {"e4m3", 8}, {"e5m2", 8}, {"f32x2", 64},
    {"f16x2", 32}, {"bf16x2", 32}, {"e4m3x2", 16}, {"e5m2x2", 16},
    {"e2m1x2", 8}, {"e2m3x2", 16}, {"e3m2x2", 16}, {"ue8m0x2", 16},
};
// clang-format on

constexpr std::string_view nameOf(Type type) {
  return typeTable[unsigned(type)].name;
}
constexpr unsigned bitsOf(Type type) { return typeTable[unsigned(type)].bits; }
constexpr unsigned bytesOf(Type type) { return bitsOf(type) / 8; }
constexpr bool isUntyped(Type type) {
  return type >= Type::B8 && type <= Type::B64;
}
constexpr bool isSigned(Type type) {
  return type >= Type::S8 && type <= Type::S64;
}
constexpr bool isInteger(Type type) {
  return type >= Type::U8 && type <= Type::S64;
}
constexpr bool isHalf(Type type) {
  return type == Type::F16 || type == Type::BF16 || type == Type::F16x2 ||
         type == Type::BF16x2;
}

constexpr std::optional<Type> typeNamed(std::string_view name) {
  for (unsigned i = 0; i < std::size(typeTable); ++i)
    if (typeTable[i].name == name)
      return Type(i);
  return std::nullopt;
}

enum class Space : uint8_t {
  Generic,
  Global,
  Shared,
  Local,
  Const,
  Param,
  Register
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_PTX_TYPE_H
