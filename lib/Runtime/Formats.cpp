//===- Formats.cpp - Whether an argument means what a type says -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats.h"

#include "QView/Runtime/Error.h"
#include "QView/Runtime/TensorMap.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>
#include <cmath>
#include <cstring>

using namespace llvm;
using namespace qview::runtime;

static bool isSameScale(float lhs, float rhs) {
  return std::bit_cast<uint32_t>(lhs) == std::bit_cast<uint32_t>(rhs) ||
         (std::isnan(lhs) && std::isnan(rhs));
}

static Error checkPresence(StringRef what, bool expected, bool given) {
  if (expected == given)
    return Error::success();
  return refuse("expected a scheme {0} {1}, got one {2}",
                expected ? "with" : "without", what,
                given ? "with" : "without");
}

/// What a code stands for before it is scaled, and what is added afterwards.
static Error checkMeaning(const Scheme &scheme, const QViewQuantized &tensor) {
  if (Error error =
          checkPresence("stored zero points", scheme.storesZeros, tensor.zeros))
    return error;
  if (tensor.zeroBias != scheme.zeroBias)
    return refuse(
        "expected a scheme with a constant zero point of {0}, got {1}",
        scheme.zeroBias, tensor.zeroBias);
  if (StringRef offset = tensor.offset; offset != scheme.offset)
    return refuse("expected a scheme with {0} offsets, got {1}",
                  scheme.offset.empty() ? "no" : scheme.offset,
                  offset.empty() ? "none" : offset);
  if (Error error =
          checkPresence("a table", !scheme.table.empty(), tensor.table))
    return error;
  for (auto [code, entry] : enumerate(scheme.table))
    if (!isSameScale(entry, tensor.table[code]))
      return refuse("expected a table with {0:e8} for code {1}, got {2:e8}",
                    entry, code, tensor.table[code]);
  return Error::success();
}

static Error checkScheme(const Scheme &scheme, const QViewQuantized &tensor) {
  if (StringRef element = tensor.element; element != scheme.element)
    return refuse("expected a scheme with {0} elements, got {1}",
                  scheme.element, element);
  if (StringRef scale = tensor.scale; scale != scheme.scale)
    return refuse("expected a scheme with {0} scales, got {1}", scheme.scale,
                  scale);
  if (tensor.globalLevel != scheme.global) {
    auto describe = [](QViewGlobalLevel level) {
      return level == QViewGlobalMultiplies ? "a global scale that multiplies"
             : level == QViewGlobalDivides  ? "a global scale that divides"
                                            : "no global scale";
    };
    return refuse("expected a scheme with {0}, got one with {1}",
                  describe(scheme.global), describe(tensor.globalLevel));
  }

  // Blocks that reach past the tensor's edge all mean the same.
  auto clip = [&](const int64_t *block) {
    SmallVector<int64_t, 5> clipped(tensor.shape, tensor.shape + tensor.rank);
    for (auto [axis, extent] : enumerate(clipped))
      if (block[axis] != 0)
        extent = std::min(extent, block[axis]);
    return clipped;
  };
  if (clip(scheme.block.data()) != clip(tensor.block))
    return refuse("expected a scheme with blocks of {0}, got {1}",
                  formatList(clip(scheme.block.data())),
                  formatList(clip(tensor.block)));
  if (Error error = checkMeaning(scheme, tensor))
    return error;

  const QViewQuantized *inner = tensor.quantizedScales;
  if (!inner && !tensor.scales)
    return Error::success();
  if (Error error =
          checkPresence("quantized scales", !scheme.scaleScheme.empty(), inner))
    return error;
  if (!inner)
    return Error::success();
  if (inner->rank != tensor.rank || inner->numLayouts || inner->wholeScale)
    return refuse("expected quantized scales of rank {0}, with no layouts and "
                  "no whole scale",
                  tensor.rank);
  if (Error error = checkScheme(scheme.scaleScheme.front(), *inner))
    return about("its scales", std::move(error));
  return Error::success();
}

Error qview::runtime::checkFormat(const ArgumentSpec &spec,
                                  const QViewQuantized &tensor) {
  ArrayRef<QViewLayout> given(tensor.layouts, tensor.numLayouts);
  if (std::ranges::equal(
          spec.layouts, given, [](const LayoutSpec &a, const QViewLayout &b) {
            return a.kind == b.kind && a.numbers.size() == b.numNumbers;
          }))
    return checkScheme(spec.scheme, tensor);
  SmallVector<std::string> expected, found;
  for (const LayoutSpec &layout : spec.layouts)
    expected.push_back(
        formatv("{0} of {1} numbers", layout.kind, layout.numbers.size()));
  for (const QViewLayout &layout : given)
    found.push_back(
        formatv("{0} of {1} numbers", layout.kind, layout.numNumbers));
  return refuse("expected the layouts [{0}], got [{1}]", join(expected, ", "),
                join(found, ", "));
}

static Expected<float> readGlobalScale(const QViewBuffer &array) {
  Buffer buffer;
  if (Error error = buffer.describe(array))
    return error;
  if (StringRef(array.element) != "f32" || buffer.size != sizeof(float))
    return refuse("expected one f32 as the global scale, got {0} of shape {1}",
                  array.element, formatList(buffer.shape()));
  if (!buffer.isOnHost())
    return refuse("known_scale<global> takes the global scale as a number, got "
                  "CUDA memory; pass a number, or use known_scale<none>");
  float scale = 0;
  std::memcpy(&scale, array.data, sizeof scale);
  return scale;
}

Expected<float> qview::runtime::findKnownScale(const ArgumentSpec &spec,
                                               const QViewQuantized &tensor) {
  bool takesWhole = spec.knownScale == KnownScale::Whole;
  if (tensor.wholeScale && !takesWhole)
    return refuse("expected a tensor with scales, got one with a whole scale, "
                  "which only known_scale<whole> uses");
  if (spec.knownScale == KnownScale::None)
    return 0.0f;

  std::optional<float> scale;
  if (tensor.wholeScale)
    scale = *tensor.wholeScale;
  else if (takesWhole &&
           (tensor.scales || tensor.quantizedScales || !spec.constantScale))
    return refuse("known_scale<whole> never reads scales, so it expected a "
                  "tensor with a whole scale, got one without");
  else if (!takesWhole && tensor.globalScale)
    if (Error error = readGlobalScale(*tensor.globalScale).moveInto(scale))
      return error;

  if (!scale && !spec.constantScale)
    return refuse("expected a tensor with a global scale, got one without");
  if (scale && spec.constantScale && !isSameScale(*scale, *spec.constantScale))
    return refuse("expected the scale {0:e8}, which the type fixes, got {1:e8}",
                  *spec.constantScale, *scale);
  return scale ? *scale : *spec.constantScale;
}

static Error checkList(StringRef what, ArrayRef<int64_t> expected,
                       ArrayRef<int64_t> given) {
  if (expected == given)
    return Error::success();
  return refuse("expected a tensor map with {0} {1}, got {2}", what,
                formatList(expected), formatList(given));
}

static Error checkBytes(StringRef what, uint32_t expected, uint32_t given) {
  if (expected == given)
    return Error::success();
  if (!expected)
    return refuse("expected a tensor map with no {0}, got {1} bytes", what,
                  given);
  return refuse("expected a tensor map whose {0} is {1} bytes, got {2}", what,
                expected, given);
}

static Error checkBox(const MapSpec &spec, const QViewTensorMap &map) {
  size_t rank = map.buffer.rank;
  if (spec.lower.empty())
    return map.box ? checkList("box", spec.box, {map.box, rank})
                   : refuse("expected a tiled tensor map, got an im2col one");
  if (!map.im2col)
    return refuse("expected an im2col tensor map, got a tiled one");
  if (rank != spec.rank())
    return refuse("expected a tensor map of rank {0}, got {1}", spec.rank(),
                  rank);
  if (Error error = checkList("pixels and channels", spec.box,
                              {map.im2col->pixels, map.im2col->channels}))
    return error;
  if (Error error =
          checkList("lower corner", spec.lower, {map.im2col->lower, rank - 2}))
    return error;
  return checkList("upper corner", spec.upper, {map.im2col->upper, rank - 2});
}

// The kernel's addresses and byte counts take all of these for granted.
Error qview::runtime::checkTensorMap(const MapSpec &spec,
                                     const QViewTensorMap &map) {
  if (Error error = checkBox(spec, map))
    return error;
  if (Error error = checkBytes("swizzle", spec.swizzle, map.swizzleBytes))
    return error;
  if (Error error =
          checkBytes("interleave", spec.interleave, map.interleaveBytes))
    return error;
  if (map.fillNaN != spec.fillsNaN)
    return refuse("expected a tensor map that fills with {0}, got {1}",
                  spec.fillsNaN ? "NaN" : "zero", map.fillNaN ? "NaN" : "zero");
  SmallVector<int64_t, 5> steps(spec.rank(), 1);
  if (map.elementStrides)
    std::copy_n(map.elementStrides, steps.size(), steps.begin());
  if (Error error = checkList("element strides of", spec.elementStrides, steps))
    return error;
  return TensorMap::create(map).takeError();
}
