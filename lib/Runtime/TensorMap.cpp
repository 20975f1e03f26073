//===- TensorMap.cpp - The limits of TMA descriptors ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/TensorMap.h"

#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

static sim::TensorElement driverElement(StringRef name, unsigned bytes) {
  using enum sim::TensorElement;
  // Other types only move, so any element of the right size will do.
  sim::TensorElement bits = bytes == 1   ? UInt8
                            : bytes == 2 ? UInt16
                            : bytes == 4 ? UInt32
                                         : UInt64;
  return StringSwitch<sim::TensorElement>(name)
      .Case("f16", Float16)
      .Case("bf16", BFloat16)
      .Case("f32", Float32)
      .Case("tf32", TFloat32)
      .Case("f64", Float64)
      .Default(bits);
}

static Error checkRange(StringRef what, ArrayRef<int64_t> values, int64_t low,
                        int64_t high) {
  if (all_of(values, [&](int64_t x) { return low <= x && x <= high; }))
    return Error::success();
  return refuse(
      "a tensor map's {0} must be from {1} to {2}, got {3}", what, low, high,
      values.size() == 1 ? std::to_string(values[0]) : formatList(values));
}

static Error setLayout(TensorMap &map, const Buffer &array) {
  if (Error error = checkRange("extents", array.shape(), 1, maxTensorMapExtent))
    return error;
  if (!array.isOnHost() && array.misalignment(tensorMapAlignment))
    return refuse("a tensor map's address must be a multiple of 16 bytes, got "
                  "one that is {0} past",
                  array.misalignment(tensorMapAlignment));
  if (array.shape().back() > 1 && array.strides.back() != 1)
    return refuse("a tensor map's last axis must have stride 1, got strides "
                  "{0}",
                  formatList(array.strides));

  std::reverse_copy(array.shape().begin(), array.shape().end(),
                    map.dims.begin());
  constexpr uint64_t strideLimit = uint64_t{1} << 40;
  uint64_t innerBytes = map.dims[0] * array.elementBytes;
  for (unsigned dim = 1; dim < map.rank; ++dim) {
    unsigned axis = map.rank - 1 - dim;
    // An axis of extent 1 never steps, so it may take any legal stride.
    uint64_t stride = map.dims[dim] == 1
                          ? std::min(alignTo(innerBytes, tensorMapAlignment),
                                     strideLimit - tensorMapAlignment)
                          : array.strides[axis] * array.elementBytes;
    if (stride % tensorMapAlignment != 0 || stride >= strideLimit)
      return refuse("a tensor map's strides must be multiples of 16 bytes, "
                    "from 0 and below 2^40, got {0} bytes on axis {1}",
                    static_cast<int64_t>(stride), axis);
    map.strides[dim - 1] = stride;
    innerBytes = SaturatingMultiply(stride, map.dims[dim]);
  }
  return Error::success();
}

static Error setElementStrides(TensorMap &map, const int64_t *given) {
  map.elementStrides.fill(1);
  if (!given)
    return Error::success();
  ArrayRef<int64_t> strides(given, map.rank);
  if (Error error = checkRange("element strides", strides, 1, 8))
    return error;
  if (strides.back() != 1)
    return refuse("a tensor map's last element stride must be 1, got {0}",
                  strides.back());
  std::reverse_copy(strides.begin(), strides.end(), map.elementStrides.begin());
  return Error::success();
}

static Error setBox(TensorMap &map, ArrayRef<int64_t> box) {
  if (Error error = checkRange("box extents", box, 1, 256))
    return error;
  std::reverse_copy(box.begin(), box.end(), map.box.begin());
  // That takes the same elements, and the driver's count of bytes rounds down.
  for (auto [extent, stride] : zip(map.box, map.elementStrides))
    if ((extent = alignTo(extent, stride)) > 256)
      return refuse(
          "a tensor map's box extents, rounded up to the element strides, "
          "must be at most 256, got {0}",
          extent);
  return Error::success();
}

static Error setWindow(TensorMap &map, const QViewIm2col &window) {
  if (map.rank < 3)
    return refuse("an im2col tensor map needs rank 3, 4 or 5, got {0}",
                  map.rank);
  ArrayRef<int64_t> lower(window.lower, map.rank - 2);
  ArrayRef<int64_t> upper(window.upper, map.rank - 2);
  unsigned cornerBits = 16 / (map.rank - 2);
  for (ArrayRef<int64_t> corner : {lower, upper})
    if (Error error = checkRange("corners at this rank", corner,
                                 minIntN(cornerBits), maxIntN(cornerBits)))
      return error;
  if (Error error = checkRange("channels", window.channels, 1, 256))
    return error;
  if (Error error = checkRange("pixels", window.pixels, 1, 1024))
    return error;
  if (map.elementStrides[map.rank - 1] != 1)
    return refuse(
        "an im2col tensor map's first element stride must be 1, got {0}",
        map.elementStrides[map.rank - 1]);
  map.isIm2col = true;
  std::reverse_copy(lower.begin(), lower.end(), map.lower.begin());
  std::reverse_copy(upper.begin(), upper.end(), map.upper.begin());
  map.channels = window.channels;
  map.pixels = window.pixels;
  for (unsigned dim = 0; dim + 2 < map.rank; ++dim)
    if (static_cast<int64_t>(map.dims[dim + 1]) + map.upper[dim] <=
        map.lower[dim])
      return refuse("the corners {0} and {1} leave a tensor map no pixel",
                    formatList(lower), formatList(upper));
  return Error::success();
}

static Error setSwizzle(TensorMap &map, uint32_t span, uint32_t rowBytes) {
  if (rowBytes % tensorMapAlignment != 0)
    return refuse("a row of a tensor map's box must be a multiple of 16 bytes, "
                  "got {0}",
                  rowBytes);
  if (span == 0)
    return Error::success();
  if (span != 32 && span != 64 && span != 128)
    return refuse("a tensor map's swizzle must be 0, 32, 64 or 128 bytes, got "
                  "{0}",
                  span);
  if (rowBytes > span)
    return refuse("a row of a tensor map's box must fit its swizzle of {0} "
                  "bytes, got {1}",
                  span, rowBytes);
  map.swizzle = span == 32   ? sim::TensorSwizzle::Bytes32
                : span == 64 ? sim::TensorSwizzle::Bytes64
                             : sim::TensorSwizzle::Bytes128;
  return Error::success();
}

// With the group of channels as an axis of its own, an ordinary descriptor
// moves the same bytes. NVIDIA does not say how an interleaved one counts its
// extents.
static Error checkInterleave(const TensorMap &map,
                             const QViewTensorMap &description,
                             const Buffer &array, uint32_t rowBytes) {
  uint32_t bytes = description.interleaveBytes;
  if (bytes == 0)
    return Error::success();
  if (bytes != 16 && bytes != 32)
    return refuse(
        "a tensor map's interleave must be 0, 16 or 32 bytes, got {0}", bytes);
  if (map.rank < 3 || map.dims[0] * array.elementBytes != bytes ||
      rowBytes != bytes)
    return refuse(
        "an interleaved tensor map needs rank 3 or more, and a last axis of "
        "{0} bytes in the tensor and in the box, got shape {1} and {2} bytes",
        bytes, formatList(array.shape()), rowBytes);
  if (bytes == 32 && description.swizzleBytes != 32)
    return refuse(
        "a tensor map's interleave of 32 bytes needs a swizzle of 32, got {0}",
        description.swizzleBytes);
  return Error::success();
}

Expected<TensorMap> TensorMap::create(const QViewTensorMap &description) {
  Buffer array;
  if (Error error = array.describe(description.buffer))
    return error;
  if (Error error = checkRange("rank", int64_t(array.shape().size()), 1,
                               maxTensorMapRank))
    return error;
  if (!description.box == !description.im2col)
    return refuse("a tensor map needs either a box or an im2col window");

  TensorMap map;
  StringRef element = description.buffer.element;
  map.rank = array.shape().size();
  map.element = driverElement(element, array.elementBytes);
  map.elementBytes = array.elementBytes;
  if (description.fillNaN) {
    if (!Element::parse(element)->isFloat() || array.elementBytes == 1)
      return refuse("a tensor map fills with NaN only for floats of 16 bits "
                    "or more, got {0}",
                    element);
    map.fill = sim::TensorFill::NaN;
  }
  if (Error error = setLayout(map, array))
    return error;
  if (Error error = setElementStrides(map, description.elementStrides))
    return error;
  if (Error error = description.box ? setBox(map, {description.box, map.rank})
                                    : setWindow(map, *description.im2col))
    return error;
  uint32_t row = map.isIm2col ? map.channels : map.box[0];
  if (Error error =
          setSwizzle(map, description.swizzleBytes, row * array.elementBytes))
    return error;
  if (Error error =
          checkInterleave(map, description, array, row * array.elementBytes))
    return error;
  uint32_t promotion = description.l2PromotionBytes;
  if (!is_contained({0U, 64U, 128U, 256U}, promotion))
    return refuse(
        "a tensor map's L2 promotion must be 0, 64, 128 or 256 bytes, got {0}",
        promotion);
  map.l2Promotion = bit_width(promotion / 64);
  return map;
}
