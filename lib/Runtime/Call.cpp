//===- Call.cpp - Checks arguments against a signature --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Runtime/TensorMap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>
#include <cstring>

using namespace llvm;
using namespace qview::runtime;

using ArgumentKind = ArgumentSpec::Kind;
using Role = BufferSpec::Role;

StringRef qview::runtime::describeKind(QViewArgumentKind kind) {
  switch (kind) {
  case QViewArgumentInteger:
    return "an integer";
  case QViewArgumentReal:
    return "a real number";
  case QViewArgumentBuffer:
    return "an array";
  case QViewArgumentQuantized:
    return "a quantized tensor";
  case QViewArgumentTensorMap:
    return "a tensor map";
  case QViewArgumentBytes:
    return "raw bytes";
  }
  return "an argument of no known kind";
}

Error qview::runtime::checkAlignment(const Buffer &buffer) {
  if (buffer.isOnHost() || !buffer.misalignment(buffer.alignment))
    return Error::success();
  return refuse("expected an address aligned to {0} bytes, got one that is {1} "
                "past; pass a fresh copy",
                buffer.alignment, buffer.misalignment(buffer.alignment));
}

static std::string formatPattern(ArrayRef<std::optional<int64_t>> extents) {
  auto format = [](std::optional<int64_t> extent) {
    return extent ? std::to_string(*extent) : "?";
  };
  return "[" + join(map_range(extents, format), ", ") + "]";
}

static QViewArgumentKind expectedKind(const ArgumentSpec &spec) {
  switch (spec.kind) {
  case ArgumentKind::Memref:
    return QViewArgumentBuffer;
  case ArgumentKind::QuantizedView:
    return QViewArgumentQuantized;
  case ArgumentKind::TensorMap:
    return QViewArgumentTensorMap;
  case ArgumentKind::Scalar:
    break;
  }
  std::optional<Element> type = Element::parse(spec.type);
  return type && type->isFloat() ? QViewArgumentReal : QViewArgumentInteger;
}

static Error checkShape(const ArgumentSpec &spec, ArrayRef<int64_t> shape) {
  auto fits = [](std::optional<int64_t> expected, int64_t extent) {
    return extent >= 0 && expected.value_or(extent) == extent;
  };
  if (std::ranges::equal(spec.shape, shape, fits))
    return Error::success();
  return refuse("expected shape {0}, got {1}", formatPattern(spec.shape),
                formatList(shape));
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
  return Error::success();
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

static bool isSameScale(float lhs, float rhs) {
  return std::bit_cast<uint32_t>(lhs) == std::bit_cast<uint32_t>(rhs) ||
         (std::isnan(lhs) && std::isnan(rhs));
}

/// The scale that the kernel takes in a register, or 0 if it takes none.
static Expected<float> findKnownScale(const ArgumentSpec &spec,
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
  else if (takesWhole && (tensor.scales || !spec.constantScale))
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

static Error checkTensorMap(const ArgumentSpec &spec,
                            const QViewTensorMap &map) {
  if (!map.box)
    return refuse("expected a tiled tensor map, got an im2col one");
  ArrayRef<int64_t> box(map.box, map.buffer.rank);
  if (box != ArrayRef(spec.box))
    return refuse("expected a tensor map with box {0}, got {1}",
                  formatList(spec.box), formatList(box));
  // The kernel's addresses and byte counts take these for granted.
  if (map.swizzleBytes)
    return refuse("expected a tensor map with no swizzle, got {0} bytes",
                  map.swizzleBytes);
  if (map.fillNaN)
    return refuse("expected a tensor map that fills with zero, got NaN");
  ArrayRef<int64_t> steps(map.elementStrides,
                          map.elementStrides ? box.size() : 0);
  if (any_of(steps, [](int64_t step) { return step != 1; }))
    return refuse("expected a tensor map with element strides of 1, got {0}",
                  formatList(steps));
  return TensorMap::create(map).takeError();
}

Error Call::bindArgument(unsigned index) {
  const ArgumentSpec &spec = signature.arguments[index];
  const QViewArgument &given = arguments[index];
  Value &value = values[index];

  QViewArgumentKind kind = expectedKind(spec);
  if (kind == QViewArgumentReal && given.kind == QViewArgumentInteger) {
    value.real = static_cast<double>(given.integer);
    return Error::success();
  }
  if (given.kind != kind)
    return refuse("expected {0} for {1}, got {2}", describeKind(kind),
                  spec.type, describeKind(given.kind));

  switch (kind) {
  case QViewArgumentInteger: {
    std::optional<Element> type = Element::parse(spec.type);
    if (!type || !type->holds(given.integer))
      return refuse("expected a number that fits {0}, got {1}", spec.type,
                    given.integer);
    // Expressions must see the value that the kernel's arithmetic will.
    bool isSigned = type->kind != Element::Kind::Unsigned && type->bits > 1;
    value.integer =
        isSigned ? SignExtend64(given.integer, type->bits) : given.integer;
    return Error::success();
  }
  case QViewArgumentBuffer:
    value.shape = {given.buffer->shape, given.buffer->rank};
    return checkShape(spec, value.shape);
  case QViewArgumentQuantized:
    value.shape = {given.quantized->shape, given.quantized->rank};
    if (Error error = checkShape(spec, value.shape))
      return error;
    if (Error error = checkScheme(spec.scheme, *given.quantized))
      return error;
    return findKnownScale(spec, *given.quantized).moveInto(value.real);
  case QViewArgumentTensorMap:
    value.shape = {given.tensorMap->buffer.shape, given.tensorMap->buffer.rank};
    return checkTensorMap(spec, *given.tensorMap);
  default:
    value.real = given.real;
    return Error::success();
  }
}

static const QViewBuffer *findArray(Role role, const QViewArgument &argument) {
  switch (role) {
  case Role::Data:
    return argument.buffer;
  case Role::Values:
    return argument.quantized->values;
  case Role::Scales:
    return argument.quantized->scales;
  case Role::Global:
    return argument.quantized->globalScale;
  case Role::Map:
    return &argument.tensorMap->buffer;
  }
  llvm_unreachable("unknown role");
}

Error Call::bindBuffer(const BufferSpec &spec, Buffer &buffer) const {
  buffer.argument = spec.argument;
  if (spec.role != Role::Data && spec.role != Role::Map)
    buffer.part = spec.name;
  buffer.written = spec.written;
  buffer.alignment =
      spec.role == Role::Map ? tensorMapAlignment : spec.alignment;

  const QViewBuffer *array = findArray(spec.role, arguments[spec.argument]);
  if (!array)
    return refuse("expected an array of {0}, got none", spec.element);
  if (!canStandFor(array->element, spec.element))
    return refuse("expected elements of type {0}, got {1}", spec.element,
                  StringRef(array->element));
  if (Error error = buffer.describe(*array))
    return error;
  if (spec.role == Role::Global && buffer.size == buffer.elementBytes)
    return checkAlignment(buffer);
  if (array->rank != spec.rank)
    return refuse("expected an array of rank {0}, got shape {1}", spec.rank,
                  formatList(buffer.shape()));
  if (spec.written && array->readOnly)
    return refuse("expected a writable array, got a read-only one");
  return checkAlignment(buffer);
}

Error Call::checkLayout(const BufferSpec &spec, Buffer &buffer) const {
  if (spec.shape.empty())
    return Error::success();
  SmallVector<int64_t, 5> shape(spec.rank);
  if (Error error = evaluate(spec.shape, shape))
    return error;
  if (buffer.shape() != ArrayRef(shape))
    return refuse("expected shape {0}, got {1}", formatList(shape),
                  formatList(buffer.shape()));

  SmallVector<std::optional<int64_t>, 5> strides(spec.rank);
  bool fits = true;
  for (size_t axis = spec.rank; axis-- > 0;) {
    bool matters = shape[axis] > 1 && !buffer.isEmpty();
    if (matters && spec.written && buffer.strides[axis] == 0)
      return refuse("expected an array that can hold a result in each "
                    "element, got strides {0}",
                    formatList(buffer.strides));
    if (!spec.strides[axis])
      continue;
    if (Error error = evaluate(*spec.strides[axis]).moveInto(strides[axis]))
      return error;
    if (!matters)
      buffer.strides[axis] = *strides[axis];
    fits &= buffer.strides[axis] == *strides[axis];
  }
  if (fits)
    return Error::success();
  return refuse("expected strides {0}, got {1}; pass a contiguous copy",
                formatPattern(strides), formatList(buffer.strides));
}

Error Call::checkOverlaps() const {
  for (const Buffer &output : buffers) {
    if (!output.written)
      continue;
    for (auto [spec, input] : zip(signature.buffers, buffers))
      if (spec.unchanging && &input != &output && mayOverlap(input, output))
        return refuse("{0} must not change during the call, but shares memory "
                      "with {1}, which is written",
                      input.name(), output.name());
  }
  return Error::success();
}

Error Call::bind(ArrayRef<QViewArgument> given) {
  arguments = given;
  size_t count = signature.arguments.size();
  if (given.size() != count) {
    auto typeOf = [](const ArgumentSpec &spec) { return spec.type; };
    return refuse(
        "expected {0} argument{1} ({2}), got {3}", count, count == 1 ? "" : "s",
        join(map_range(signature.arguments, typeOf), ", "), given.size());
  }
  values.resize(count);
  for (unsigned index = 0; index < count; ++index)
    if (Error error = bindArgument(index))
      return about("argument " + Twine(index), std::move(error));

  // A layout may refer to any buffer, so all are bound before one is checked.
  buffers.resize(signature.buffers.size());
  for (auto [spec, buffer] : zip(signature.buffers, buffers))
    if (Error error = bindBuffer(spec, buffer))
      return about(buffer.name(), std::move(error));
  for (auto [spec, buffer] : zip(signature.buffers, buffers))
    if (Error error = checkLayout(spec, buffer))
      return about(buffer.name(), std::move(error));
  if (Error error = checkOverlaps())
    return error;

  Expected<const Assumption *> broken = findBroken(signature.assumptions);
  if (!broken)
    return broken.takeError();
  return *broken ? refuse("{0}", explain(**broken)) : Error::success();
}
