//===- TensorMap.cpp - TMA descriptors for the simulator ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Failure.h"
#include "Machine/Descriptor.h"

#include <cstring>

namespace qview::sim {

static_assert(sizeof(Descriptor) <= sizeof(TensorMapBytes));

constexpr uint64_t descriptorSignature = 0x70616D726F736E65;

unsigned Descriptor::elementBytes() const {
  constexpr unsigned sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return sizes[unsigned(element)];
}

template <typename... Parts>
static void require(bool holds, const Parts &...message) {
  if (!holds)
    fail(ReportKind::InvalidLaunch, 0, concat(message...));
}

static void requireRange(const std::string &what, int64_t value, int64_t least,
                         int64_t most) {
  require(value >= least && value <= most, "the tensor map's ", what, " is ",
          value, ", but must be from ", least, " to ", most);
}

/// The limits that remain once every field fits.
static void validate(const Descriptor &map) {
  requireRange("rank", map.rank, map.isIm2col ? 3 : 1, maxRank);
  require(map.element <= TensorElement::TFloat32Ftz &&
              map.swizzle <= TensorSwizzle::Bytes128 &&
              map.fill <= TensorFill::NaN,
          "the tensor map's element type, swizzle or fill is unknown");
  require(map.base % 16 == 0,
          "the tensor map's base address must be a multiple of 16 bytes");
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    requireRange(concat("extent in dimension ", axis), map.dims[axis], 1,
                 int64_t(1) << 32);
    require(map.elementStrides[axis] &&
                (map.box[axis] || (map.isIm2col && axis > 1)),
            "the tensor map's box is empty");
    if (uint64_t stride = axis ? map.strides[axis - 1] : 0;
        stride % 16 || stride >> 40)
      require(false, "the tensor map's stride in dimension ", axis, " is ",
              stride, " bytes, but must be a multiple of 16 below 2^40");
  }
  unsigned rowBytes = map.box[0] * map.elementBytes();
  require(rowBytes % 16 == 0, "the box's rows have ", rowBytes,
          " bytes, but need a multiple of 16");
  require(map.swizzle == TensorSwizzle::None || rowBytes <= map.span(),
          "the box's rows have ", rowBytes,
          " bytes, but the swizzle spans only ", map.span());
  require(map.fill == TensorFill::Zero || map.element >= TensorElement::Float16,
          "only a floating-point tensor map can fill with NaN");
}

static Descriptor describe(const TensorDescription &tensor, bool isIm2col) {
  size_t rank = tensor.dims.size();
  requireRange("rank", rank, isIm2col ? 3 : 1, maxRank);
  require(tensor.strides.size() == rank - 1, "a tensor map of rank ", rank,
          " needs ", rank - 1, " strides, but has ", tensor.strides.size());
  require(tensor.elementStrides.empty() || tensor.elementStrides.size() == rank,
          "a tensor map of rank ", rank,
          " needs as many element strides, but has ",
          tensor.elementStrides.size());
  Descriptor map;
  std::memset(&map, 0, sizeof(map));
  map.signature = descriptorSignature;
  map.base = reinterpret_cast<uintptr_t>(tensor.base);
  map.rank = rank;
  map.isIm2col = isIm2col;
  map.element = tensor.element;
  map.swizzle = tensor.swizzle;
  map.fill = tensor.fill;
  for (size_t axis = 0; axis < rank; ++axis) {
    uint32_t step =
        tensor.elementStrides.empty() ? 1 : tensor.elementStrides[axis];
    requireRange(concat("element stride in dimension ", axis), step, 1,
                 axis ? 8 : 1);
    map.elementStrides[axis] = step;
    map.dims[axis] = tensor.dims[axis];
    if (axis)
      map.strides[axis - 1] = tensor.strides[axis - 1];
  }
  return map;
}

template <typename Complete>
static std::variant<TensorMapBytes, std::string>
encode(const TensorDescription &tensor, bool isIm2col, Complete complete) {
  try {
    Descriptor map = describe(tensor, isIm2col);
    complete(map);
    validate(map);
    TensorMapBytes bytes = {};
    std::memcpy(bytes.data(), &map, sizeof(map));
    return bytes;
  } catch (const Failure &failure) {
    return failure.report.message;
  }
}

std::variant<TensorMapBytes, std::string>
encodeTiledMap(const TensorDescription &tensor,
               const std::vector<uint32_t> &box) {
  return encode(tensor, /*isIm2col=*/false, [&](Descriptor &map) {
    require(box.size() == map.rank, "the box has rank ", box.size(),
            ", but the tensor has rank ", tensor.dims.size());
    for (size_t axis = 0; axis < box.size(); ++axis) {
      requireRange(concat("box extent in dimension ", axis), box[axis], 1, 256);
      map.box[axis] = box[axis];
    }
  });
}

std::variant<TensorMapBytes, std::string>
encodeIm2colMap(const TensorDescription &tensor, const Im2colWindow &window) {
  return encode(tensor, /*isIm2col=*/true, [&](Descriptor &map) {
    size_t spatialRank = map.rank - 2;
    require(window.lower.size() == spatialRank &&
                window.upper.size() == spatialRank,
            "each corner needs ", spatialRank, " coordinates");
    requireRange("channel count", window.channels, 1, 256);
    requireRange("pixel count", window.pixels, 1, 1024);
    map.box = {uint16_t(window.channels), uint16_t(window.pixels)};
    int64_t reach = 1 << (16 / spatialRank - 1);
    for (size_t axis = 0; axis < spatialRank; ++axis) {
      requireRange(concat("lower corner in dimension ", axis + 1),
                   window.lower[axis], -reach, reach - 1);
      requireRange(concat("upper corner in dimension ", axis + 1),
                   window.upper[axis], -reach, reach - 1);
      require(window.lower[axis] <
                  int64_t(map.dims[axis + 1] + window.upper[axis]),
              "the corners leave no pixel in dimension ", axis + 1);
      map.lower[axis] = window.lower[axis];
      map.upper[axis] = window.upper[axis];
    }
  });
}

std::optional<Descriptor> Descriptor::decode(const std::byte *bytes) {
  Descriptor map;
  std::memcpy(&map, bytes, sizeof(map));
  // A kernel can overwrite a map in global memory, so check all that guards the
  // host.
  bool isSound = map.signature == descriptorSignature &&
                 map.rank >= (map.isIm2col ? 3 : 1) && map.rank <= maxRank &&
                 map.element <= TensorElement::TFloat32Ftz &&
                 map.swizzle <= TensorSwizzle::Bytes128;
  for (unsigned axis = 0; isSound && axis < map.rank; ++axis)
    isSound = map.elementStrides[axis] && map.box[axis] <= 1024 &&
              map.dims[axis] <= uint64_t(1) << 32;
  return isSound ? std::optional(map) : std::nullopt;
}

} // namespace qview::sim
