//===- Descriptor.h - The simulator's form of a tensor map ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_DESCRIPTOR_H
#define QVIEW_LIB_SIMULATOR_MACHINE_DESCRIPTOR_H

#include "QView/Simulator/TensorMap.h"

#include <optional>

namespace qview::sim {

inline constexpr unsigned maxRank = 5;

struct Descriptor {
  uint64_t base;
  /// In bytes, for dimensions 1 and up.
  std::array<uint64_t, maxRank - 1> strides;
  std::array<uint64_t, maxRank> dims;
  /// For im2col, the channels and then the pixels.
  std::array<uint16_t, maxRank> box;
  std::array<int16_t, maxRank - 2> lower;
  std::array<int16_t, maxRank - 2> upper;
  std::array<uint8_t, maxRank> elementStrides;
  uint8_t rank;
  uint8_t isIm2col;
  TensorElement element;
  TensorSwizzle swizzle;
  TensorFill fill;
  uint64_t signature;

  unsigned elementBytes() const;
  /// The bytes over which the swizzle permutes; 16 if there is none.
  unsigned span() const { return 16 << unsigned(swizzle); }

  /// Nothing unless one of the `encode` functions made the bytes.
  static std::optional<Descriptor> decode(const std::byte *bytes);
};

/// Swizzles act on the whole shared address, not on an offset into the tile.
constexpr uint32_t swizzled(uint32_t address, unsigned span) {
  return address ^ (address >> 3 & (span - 16));
}

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_DESCRIPTOR_H
