//===- TensorMap.h - A TMA descriptor before encoding -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_TENSORMAP_H
#define QVIEW_RUNTIME_TENSORMAP_H

#include "QView/Runtime/Buffer.h"
#include "QView/Simulator/TensorMap.h"

namespace qview::runtime {

/// The compiler clamps coordinates to `i32`. Up to this extent, a box that
/// starts at a clamped coordinate still lies wholly outside the tensor.
inline constexpr int64_t maxTensorMapExtent = (int64_t{1} << 31) - 256;
inline constexpr uint32_t tensorMapAlignment = 16;
inline constexpr size_t maxTensorMapRank = 5;

/// The operands of `cuTensorMapEncode*`, but for the base address. As there,
/// dimension 0 is the innermost.
struct TensorMap {
  sim::TensorElement element = sim::TensorElement::UInt8;
  uint32_t elementBytes = 1;
  sim::TensorSwizzle swizzle = sim::TensorSwizzle::None;
  sim::TensorFill fill = sim::TensorFill::Zero;
  /// A `CUtensorMapL2promotion`.
  int l2Promotion = 0;
  uint32_t rank = 0;
  std::array<uint64_t, maxTensorMapRank> dims = {};
  /// In bytes, for dimensions 1 and up.
  std::array<uint64_t, maxTensorMapRank - 1> strides = {};
  std::array<uint32_t, maxTensorMapRank> elementStrides = {};
  std::array<uint32_t, maxTensorMapRank> box = {};

  bool isIm2col = false;
  std::array<int32_t, maxTensorMapRank - 2> lower = {};
  std::array<int32_t, maxTensorMapRank - 2> upper = {};
  uint32_t channels = 0;
  uint32_t pixels = 0;

  /// Refuses a map that breaks a limit of TMA, and names the limit.
  static llvm::Expected<TensorMap> create(const QViewTensorMap &description);
};

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_TENSORMAP_H
