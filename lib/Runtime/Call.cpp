//===- Call.cpp - Checks arguments against a signature --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include "Formats.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Runtime/TensorMap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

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
    if (Error error = checkFormat(spec, *given.quantized))
      return error;
    return findKnownScale(spec, *given.quantized).moveInto(value.real);
  case QViewArgumentTensorMap:
    value.shape = {given.tensorMap->buffer.shape, given.tensorMap->buffer.rank};
    return checkTensorMap(spec.map, *given.tensorMap);
  default:
    value.real = given.real;
    return Error::success();
  }
}

static const QViewBuffer *findArray(const BufferSpec &spec,
                                    const QViewArgument &argument) {
  if (spec.role == Role::Data)
    return argument.buffer;
  if (spec.role == Role::Map)
    return &argument.tensorMap->buffer;
  const QViewQuantized &tensor = *argument.quantized,
                       *inner = tensor.quantizedScales;
  switch (spec.role) {
  case Role::Values:
    return tensor.values;
  case Role::Scales:
    return inner ? inner->values : tensor.scales;
  case Role::Zeros:
    return tensor.zeros;
  case Role::Offsets:
    return tensor.offsets;
  case Role::ScaleScales:
    return inner ? inner->scales : nullptr;
  case Role::ScaleZeros:
    return inner ? inner->zeros : nullptr;
  case Role::ScaleOffsets:
    return inner ? inner->offsets : nullptr;
  case Role::Indices:
    return tensor.layouts[spec.layout].indices;
  default:
    return tensor.globalScale;
  }
}

/// True only if two elements surely have one address. Exact up to rank 2;
/// beyond that, the question is a subset sum.
static bool overlapsItself(const Buffer &buffer) {
  if (buffer.isEmpty())
    return false;
  // Each is a stride and an extent.
  SmallVector<std::pair<int64_t, int64_t>, 5> axes;
  for (auto [extent, stride] :
       zip(reverse(buffer.shape()), reverse(buffer.strides)))
    if (extent > 1)
      axes.emplace_back(std::abs(stride), extent);
  if (!is_sorted(axes))
    sort(axes);

  // `Buffer::describe` has shown that neither overflows.
  int64_t elements = 1, reach = 0;
  for (auto [index, axis] : enumerate(axes)) {
    auto [stride, extent] = axis;
    if (stride == 0)
      return true;
    bool interleaves = stride <= reach;
    elements *= extent;
    reach += (extent - 1) * stride;
    if (!interleaves)
      continue;
    int64_t unit = stride;
    for (auto [innerStride, innerExtent] : ArrayRef(axes).take_front(index)) {
      // Two axes first meet at the least common multiple of their strides.
      int64_t common = std::gcd(stride, innerStride);
      if (stride / common < innerExtent && innerStride / common < extent)
        return true;
      unit = std::gcd(unit, common);
    }
    if (elements > reach / unit + 1)
      return true;
  }
  return false;
}

Error Call::bindBuffer(const BufferSpec &spec, Buffer &buffer) const {
  buffer.argument = spec.argument;
  if (spec.role != Role::Data && spec.role != Role::Map)
    buffer.part = spec.name;
  buffer.written = spec.written;
  buffer.wholeWords = spec.wholeWords;
  buffer.alignment =
      spec.role == Role::Map ? tensorMapAlignment : spec.alignment;

  const QViewBuffer *array = findArray(spec, arguments[spec.argument]);
  if (!array)
    return refuse("expected an array of {0}, got none", spec.element);
  if (!spec.atLeast && !canStandFor(array->element, spec.element))
    return refuse("expected elements of type {0}, got {1}", spec.element,
                  StringRef(array->element));
  if (Error error = buffer.describe(*array))
    return error;
  bool hasAnyRank = spec.atLeast || (spec.role == Role::Global &&
                                     buffer.size == buffer.elementBytes);
  if (array->rank != spec.rank && !hasAnyRank)
    return refuse("expected an array of rank {0}, got shape {1}", spec.rank,
                  formatList(buffer.shape()));
  if (spec.written && array->readOnly)
    return refuse("expected a writable array, got a read-only one");
  if (spec.written && overlapsItself(buffer))
    return refuse("expected an array that can hold a result in each element, "
                  "got strides {0}, which overlap in shape {1}",
                  formatList(buffer.strides), formatList(buffer.shape()));
  return checkAlignment(buffer);
}

static Error checkRawBytes(const Buffer &buffer, int64_t needed) {
  int64_t stride = 1;
  for (auto [extent, found] :
       zip(reverse(buffer.shape()), reverse(buffer.strides))) {
    if (extent > 1 && found != stride && !buffer.isEmpty())
      return refuse("expected an array without gaps, got strides {0}; pass a "
                    "contiguous copy",
                    formatList(buffer.strides));
    stride *= extent;
  }
  if (static_cast<int64_t>(buffer.size) < needed)
    return refuse("expected at least {0} bytes, got {1}", needed, buffer.size);
  return Error::success();
}

Error Call::checkLayout(const BufferSpec &spec, Buffer &buffer) const {
  if (spec.shape.empty())
    return Error::success();
  SmallVector<int64_t, 5> shape(spec.rank);
  if (Error error = evaluate(spec.shape, shape))
    return error;
  if (spec.atLeast)
    return checkRawBytes(buffer, shape.front());
  if (buffer.shape() != ArrayRef(shape))
    return refuse("expected shape {0}, got {1}", formatList(shape),
                  formatList(buffer.shape()));

  SmallVector<std::optional<int64_t>, 5> strides(spec.rank);
  bool fits = true;
  for (size_t axis = spec.rank; axis-- > 0;) {
    if (!spec.strides[axis]) {
      // Libraries put anything there, and a plan may ask for an ordinary one.
      if (shape[axis] == 1 && axis + 1 < spec.rank &&
          buffer.strides[axis + 1] == 1)
        buffer.strides[axis] = shape[axis + 1];
      continue;
    }
    if (Error error = evaluate(*spec.strides[axis]).moveInto(strides[axis]))
      return error;
    if (shape[axis] <= 1 || buffer.isEmpty())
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
