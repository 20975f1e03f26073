//===- TensorMap.h - TMA descriptors for the simulator ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The simulator's `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col`. As in
// the driver, dimension 0 is the innermost, and each enumerator has the value
// of its `CU_TENSOR_MAP_*` twin. The encoded bytes are private to the
// simulator.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SIMULATOR_TENSORMAP_H
#define QVIEW_SIMULATOR_TENSORMAP_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace qview::sim {

enum class TensorElement : uint8_t {
  UInt8,
  UInt16,
  UInt32,
  Int32,
  UInt64,
  Int64,
  Float16,
  Float32,
  Float64,
  BFloat16,
  Float32Ftz,
  TFloat32,
  TFloat32Ftz,
};

enum class TensorSwizzle : uint8_t { None, Bytes32, Bytes64, Bytes128 };

/// What a load gives for elements outside the tensor.
enum class TensorFill : uint8_t { Zero, NaN };

/// What both kinds of map say about the tensor.
struct TensorDescription {
  TensorElement element = TensorElement::UInt8;
  const void *base = nullptr;
  std::vector<uint64_t> dims;
  /// In bytes, for dimensions 1 and up.
  std::vector<uint64_t> strides;
  /// One for each dimension, or empty for all ones.
  std::vector<uint32_t> elementStrides;
  TensorSwizzle swizzle = TensorSwizzle::None;
  TensorFill fill = TensorFill::Zero;
};

struct Im2colWindow {
  /// One for each spatial dimension, in W, H, D order.
  std::vector<int32_t> lower;
  std::vector<int32_t> upper;
  uint32_t channels = 0;
  uint32_t pixels = 0;
};

using TensorMapBytes = std::array<std::byte, 128>;

/// Each returns the map, or a message that names the limit that was broken.
std::variant<TensorMapBytes, std::string>
encodeTiledMap(const TensorDescription &tensor,
               const std::vector<uint32_t> &box);
std::variant<TensorMapBytes, std::string>
encodeIm2colMap(const TensorDescription &tensor, const Im2colWindow &window);

} // namespace qview::sim

#endif // QVIEW_SIMULATOR_TENSORMAP_H
