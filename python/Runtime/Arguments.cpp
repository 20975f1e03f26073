//===- Arguments.cpp - Python objects as launch arguments -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"

#include <algorithm>
#include <array>

namespace qview::python {

std::vector<QViewArgument> Arguments::readAll(const nb::tuple &objects) {
  std::vector<QViewArgument> all;
  all.reserve(objects.size());
  auto refuse = [&](const char *why) {
    return Refusal("argument " + std::to_string(all.size()) + ": " + why);
  };
  try {
    for (nb::handle object : objects)
      all.push_back(read(object));
  } catch (const Refusal &refusal) {
    throw refuse(refusal.what());
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    throw refuse(nb::str(error.value()).c_str());
  }
  return all;
}

QViewArgument Arguments::read(nb::handle object) {
  switch (kindOf(object)) {
  case Kind::Integer: {
    int overflow = 0;
    int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow)
      throw Refusal(std::string("expected a signed 64-bit integer, got ") +
                    nb::str(object).c_str());
    return {.kind = QViewArgumentInteger, .integer = value};
  }
  case Kind::Real:
    return {.kind = QViewArgumentReal, .real = nb::cast<double>(object)};
  case Kind::NumPyScalar:
    if (raw)
      return readBytes(object.attr("tobytes")());
    if (nb::object number = object.attr("item")();
        kindOf(number) != Kind::NumPyScalar)
      return read(number);
    break;
  case Kind::Bytes:
    if (raw)
      return readBytes(nb::borrow(object));
    break;
  case Kind::Null:
    if (raw)
      return {.kind = QViewArgumentInteger, .integer = 0};
    break;
  case Kind::NumPy:
  case Kind::Torch:
  case Kind::DLPack:
    return {.kind = QViewArgumentBuffer, .buffer = readArray(object)};
  case Kind::Quantized:
    return {.kind = QViewArgumentQuantized, .quantized = readQuantized(object)};
  case Kind::TensorMap:
    return {.kind = QViewArgumentTensorMap, .tensorMap = readTensorMap(object)};
  case Kind::Unsupported:
    break;
  }
  throw Refusal("expected an array, a QuantizedTensor, a TensorMap or a "
                "number, got " +
                describeUnsupported(object));
}

QViewArgument Arguments::readBytes(nb::object bytes) {
  auto kept = nb::cast<nb::bytes>(keptAlive.emplace_front(std::move(bytes)));
  return {.kind = QViewArgumentBytes, .bytes = {kept.data(), kept.size()}};
}

/// Null for `None`.
QViewBuffer *Arguments::readArray(nb::handle object) {
  if (object.is_none())
    return nullptr;
  Array &array = arrays.emplace_front(object);
  if (array.buffer.memory == QViewMemoryCuda &&
      (!cudaOrdinal || std::ranges::count(array.shape, 0) == 0))
    cudaOrdinal = array.buffer.ordinal;
  return &array.buffer;
}

/// Null for `None`.
const int64_t *Arguments::readIntegers(nb::handle tuple) {
  if (tuple.is_none())
    return nullptr;
  return integers.emplace_front(toIntegers(tuple)).data();
}

/// The items of the object's `_fields`, which the object keeps alive.
template <size_t N>
static std::array<nb::handle, N> fieldsOf(nb::handle object) {
  static const nb::handle name = PyUnicode_InternFromString("_fields");
  auto tuple = nb::cast<nb::tuple>(object.attr(name));
  if (tuple.size() != N)
    throw Refusal("expected a complete " + typeNameOf(object));
  std::array<nb::handle, N> fields;
  for (size_t i = 0; i < N; ++i)
    fields[i] = PyTuple_GET_ITEM(tuple.ptr(), i);
  return fields;
}

/// Codes of 8 or 16 bits may come in their own type, but are bytes to a kernel.
QViewBuffer *Arguments::readBytesOfCodes(nb::handle object) {
  QViewBuffer *buffer = readArray(object);
  if (!buffer)
    return nullptr;
  Array &array = arrays.front();
  std::string_view element = buffer->element;
  if (element.ends_with("i16") && !array.shape.empty() &&
      (array.strides.back() == 1 || array.shape.back() <= 1)) {
    for (int64_t &stride : array.strides)
      stride *= 2;
    array.strides.back() = 1;
    array.shape.back() *= 2;
    buffer->element = "ui8";
  } else if (element.starts_with("f8")) {
    buffer->element = "ui8";
  }
  return buffer;
}

/// What few tensors have.
void Arguments::readExtras(nb::handle extras, QViewQuantized &tensor) {
  tensor.zeros = readBytesOfCodes(extras[0]);
  tensor.zeroBias = nb::cast<int64_t>(extras[1]);
  tensor.offsets = readArray(extras[2]);
  if (!extras[3].is_none())
    tensor.offset = nb::cast<const char *>(extras[3]);
  if (QViewBuffer *table = readArray(extras[4]))
    tensor.table = static_cast<const float *>(table->data);
  if (!extras[5].is_none())
    tensor.quantizedScales = readQuantized(extras[5]);
  std::vector<QViewLayout> &list = layouts.emplace_front();
  for (nb::handle layout : extras[6])
    list.push_back({.kind = nb::cast<const char *>(layout[0]),
                    .numbers = readIntegers(layout[1]),
                    .numNumbers = nb::len(nb::object(layout[1])),
                    .indices = readArray(layout[2])});
  tensor.layouts = list.data();
  tensor.numLayouts = list.size();
}

const QViewQuantized *Arguments::readQuantized(nb::handle object) {
  auto [shape, element, scale, block, level, values, scales, global, whole,
        extras] = fieldsOf<10>(object);
  QViewQuantized &tensor = quantized.emplace_front();
  tensor.rank = nb::len(shape);
  tensor.shape = readIntegers(shape);
  tensor.element = nb::cast<const char *>(element);
  tensor.scale = nb::cast<const char *>(scale);
  tensor.block = readIntegers(block);
  tensor.globalLevel = QViewGlobalLevel(nb::cast<int>(level));
  tensor.values = readBytesOfCodes(values);
  tensor.scales = readArray(scales);
  tensor.globalScale = readArray(global);
  if (!whole.is_none())
    tensor.wholeScale = &reals.emplace_front(nb::cast<float>(whole));
  if (!extras.is_none())
    readExtras(extras, tensor);
  return &tensor;
}

const QViewTensorMap *Arguments::readTensorMap(nb::handle object) {
  auto [array, element, rank, box, window, elementStrides, swizzle, fillNaN,
        interleave, l2Promotion] = fieldsOf<10>(object);
  QViewTensorMap &map = maps.emplace_front(
      QViewTensorMap{.buffer = *readArray(array),
                     .box = readIntegers(box),
                     .im2col = nullptr,
                     .elementStrides = readIntegers(elementStrides),
                     .swizzleBytes = nb::cast<uint32_t>(swizzle),
                     .fillNaN = nb::cast<bool>(fillNaN),
                     .interleaveBytes = nb::cast<uint32_t>(interleave),
                     .l2PromotionBytes = nb::cast<uint32_t>(l2Promotion),
                     .reserved = {}});
  // An array can be reshaped in place, and the lists above would then be short.
  if (map.buffer.rank != nb::cast<size_t>(rank))
    throw Refusal("the array's rank has changed since its TensorMap was made");
  if (!element.is_none())
    map.buffer.element = nb::cast<const char *>(element);
  if (!window.is_none())
    map.im2col = &windows.emplace_front(
        QViewIm2col{.lower = readIntegers(window[0]),
                    .upper = readIntegers(window[1]),
                    .channels = nb::cast<int64_t>(window[2]),
                    .pixels = nb::cast<int64_t>(window[3])});
  return &map;
}

} // namespace qview::python
