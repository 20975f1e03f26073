//===- Arguments.cpp - Command-line words as launch arguments -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"

#include "QView/Runtime/Buffer.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/WithColor.h"

#include <cstring>
#include <functional>

using namespace llvm;
using namespace qview::run;
using namespace qview::runtime;

Expected<std::vector<int64_t>> qview::run::parseExtents(StringRef text) {
  std::string commas = text.str();
  std::ranges::replace(commas, 'x', ',');
  std::vector<int64_t> extents;
  for (StringRef extent : split(commas, ','))
    if (extent.trim().getAsInteger(10, extents.emplace_back()) ||
        extents.back() < 0)
      return refuse("expected sizes such as 64x32, got '{0}'", text);
  return extents;
}

/// Splits "a=1,b=2". Only a known key starts a field, so a path may hold commas
/// and equals signs. A word that starts with none belongs to the first key.
static Expected<StringMap<std::string>> parseFields(StringRef word,
                                                    ArrayRef<StringRef> keys) {
  StringMap<std::string> fields;
  std::string *current = nullptr;
  for (StringRef piece : split(word, ',')) {
    auto [key, value] = piece.split('=');
    if (piece.contains('=') && is_contained(keys, key)) {
      if (fields.contains(key))
        return refuse("{0}= is given twice", key);
      current = &(fields[key] = value);
    } else if (piece.contains('=') && all_of(key, isLower)) {
      return refuse("expected {0}=, got {1}=", join(keys, "=, "), key);
    } else if (current) {
      *current += "," + piece.str();
    } else {
      current = &(fields[keys.front()] = piece);
    }
  }
  return fields;
}

static Expected<double> parseReal(StringRef text) {
  double value = 0;
  if (text.empty() || !to_float(text, value))
    return refuse("expected a number, got '{0}'", text);
  return value;
}

static Expected<QViewArgument> parseScalar(StringRef type, StringRef word) {
  QViewArgument argument = {};
  if (std::optional<Element> element = Element::parse(type);
      element && element->isFloat()) {
    argument.kind = QViewArgumentReal;
    if (Error error = parseReal(word).moveInto(argument.real))
      return error;
    return argument;
  }
  argument.kind = QViewArgumentInteger;
  if (word == "true" || word == "false")
    argument.integer = word == "true";
  else if (word.getAsInteger(10, argument.integer))
    return refuse("expected an integer for {0}, got '{1}'", type, word);
  return argument;
}

Expected<const QViewBuffer *> Arguments::keep(Expected<Array> loaded) {
  if (!loaded)
    return loaded.takeError();
  Array &array = arrays.emplace_back(std::move(*loaded));
  QViewBuffer &buffer = buffers.emplace_back();
  buffer.data = array.memory.get();
  buffer.element = array.element.c_str();
  buffer.rank = array.shape.size();
  buffer.shape = array.shape.data();
  return &buffer;
}

Expected<std::vector<int64_t>>
Arguments::findOutputShape(const Slot &slot) const {
  auto model = find_if(slots, [&](const Slot &other) {
    return &other != &slot && other.shape.size() == slot.spec->shape.size();
  });
  std::vector<int64_t> shape;
  for (auto [axis, extent] : enumerate(slot.spec->shape)) {
    if (!extent && model == slots.end())
      return refuse("{0} needs a shape= or an in=", slot.spec->type);
    shape.push_back(extent ? *extent : model->shape[axis]);
  }
  return shape;
}

const BufferSpec *
Arguments::findBuffer(function_ref<bool(const BufferSpec &)> test) const {
  for (const BufferSpec &buffer : signature.buffers)
    if (buffer.argument == arguments.size() && test(buffer))
      return &buffer;
  return nullptr;
}

Expected<const QViewBuffer *> Arguments::readArray(Slot &slot, StringRef word) {
  const BufferSpec &spec = *findBuffer([](const BufferSpec &) { return true; });
  Fields fields;
  if (Error error = parseFields(word, {"in", "out", "shape"}).moveInto(fields))
    return error;
  if (fields.contains("in") && fields.contains("shape"))
    return refuse("give an in= or a shape=, not both");
  if (fields.contains("out") && fields["out"].empty())
    return refuse("expected a file name after out=");

  std::vector<int64_t> shape;
  if (!fields.contains("in"))
    if (Error error = (fields.contains("shape") ? parseExtents(fields["shape"])
                                                : findOutputShape(slot))
                          .moveInto(shape))
      return error;
  Expected<const QViewBuffer *> buffer =
      keep(fields.contains("in") ? readNpy(fields["in"], spec.element)
                                 : Array::zeros(spec.element, shape));
  if (!buffer)
    return buffer;
  slot.shape = arrays.back().shape;
  if (fields.contains("out")) {
    slot.outputPath = fields["out"];
    slot.output = &arrays.back();
  } else if (spec.written) {
    WithColor::note(errs(), "qview-run")
        << "argument " << spec.argument
        << " is written; add out=FILE to keep the result\n";
  }
  return buffer;
}

/// The longest rows that `values` can hold, unless the type says otherwise.
static std::vector<int64_t> inferShape(const ArgumentSpec &spec,
                                       std::vector<int64_t> shape) {
  if (std::optional<Element> element = Element::parse(spec.scheme.element);
      element && !shape.empty())
    shape.back() =
        SaturatingMultiply<uint64_t>(shape.back(), 8) / element->bits;
  for (auto [extent, fixed] : zip(shape, spec.shape))
    extent = fixed.value_or(extent);
  return shape;
}

Error Arguments::readView(Slot &slot, StringRef word) {
  Fields fields;
  if (Error error = parseFields(word, {"values", "scales", "zeros", "offsets",
                                       "shape", "global", "whole"})
                        .moveInto(fields))
    return error;
  if (!fields.contains("values"))
    return refuse("a quantized view needs values=FILE");
  const Scheme &scheme = slot.spec->scheme;
  if (!slot.spec->layouts.empty() || !scheme.scaleScheme.empty() ||
      findBuffer(std::mem_fn(&BufferSpec::written)))
    return refuse(
        "qview-run takes only read-only views with dense buffers, plain scales "
        "and no layouts; pass memrefs and make the view inside, or use Python");
  QViewQuantized &view = slot.quantized;
  if (Error error = keep(readNpy(fields["values"], "i8")).moveInto(view.values))
    return error;
  slot.shape = inferShape(*slot.spec, arrays.back().shape);

  if (fields.contains("shape"))
    if (Error error = parseExtents(fields["shape"]).moveInto(slot.shape))
      return error;
  if (fields.contains("scales"))
    if (Error error =
            keep(readNpy(fields["scales"], scheme.scale)).moveInto(view.scales))
      return error;
  if (fields.contains("zeros")) {
    const BufferSpec *zeros = findBuffer([](const BufferSpec &buffer) {
      return buffer.role == BufferSpec::Role::Zeros;
    });
    if (Error error =
            keep(readNpy(fields["zeros"], zeros ? zeros->element : "i8"))
                .moveInto(view.zeros))
      return error;
  }
  if (fields.contains("offsets"))
    if (Error error = keep(readNpy(fields["offsets"], scheme.offset))
                          .moveInto(view.offsets))
      return error;
  if (fields.contains("whole")) {
    if (Error error = parseReal(fields["whole"]).moveInto(slot.wholeScale))
      return error;
    view.wholeScale = &slot.wholeScale;
  }
  if (fields.contains("global")) {
    if (scheme.global == QViewGlobalNone)
      return refuse("expected no global=, as the scheme has one level");
    float scale = 0;
    if (Error error = parseReal(fields["global"]).moveInto(scale))
      return error;
    view.globalScale = cantFail(keep(Array::zeros("f32", {})));
    std::memcpy(view.globalScale->data, &scale, sizeof scale);
  }
  view.rank = slot.shape.size();
  view.shape = slot.shape.data();
  view.element = scheme.element.c_str();
  view.scale = scheme.scale.c_str();
  view.block = scheme.block.data();
  view.globalLevel = scheme.global;
  view.zeroBias = scheme.zeroBias;
  view.offset = scheme.offset.c_str();
  view.table = scheme.table.empty() ? nullptr : scheme.table.data();
  return Error::success();
}

Expected<QViewArgument> Arguments::readOne(Slot &slot, StringRef word) {
  QViewArgument argument = {};
  switch (slot.spec->kind) {
  case ArgumentSpec::Kind::Scalar:
    return parseScalar(slot.spec->type, word);
  case ArgumentSpec::Kind::Memref:
    argument.kind = QViewArgumentBuffer;
    if (Error error = readArray(slot, word).moveInto(argument.buffer))
      return error;
    break;
  case ArgumentSpec::Kind::QuantizedView:
    if (Error error = readView(slot, word))
      return error;
    argument.kind = QViewArgumentQuantized;
    argument.quantized = &slot.quantized;
    break;
  case ArgumentSpec::Kind::TensorMap: {
    Expected<const QViewBuffer *> buffer = readArray(slot, word);
    if (!buffer)
      return buffer.takeError();
    if (slot.shape.size() != slot.spec->map.rank())
      return refuse("expected an array of rank {0}, got shape {1}",
                    slot.spec->map.rank(), formatList(slot.shape));
    slot.map = slot.spec->map.describe(**buffer, slot.window);
    slot.map.buffer = **buffer;
    argument.kind = QViewArgumentTensorMap;
    argument.tensorMap = &slot.map;
    break;
  }
  }
  return argument;
}

Error Arguments::read(ArrayRef<std::string> words) {
  size_t count = signature.arguments.size();
  if (words.size() != count) {
    std::string list;
    for (auto [index, spec] : enumerate(signature.arguments))
      list += formatv("\n  {0}: {1}", index, spec.type);
    return refuse("@{0} takes {1} argument{2}, got {3}{4}", signature.name,
                  count, count == 1 ? "" : "s", words.size(), list);
  }
  for (auto [index, spec, word] : enumerate(signature.arguments, words)) {
    Slot &slot = slots.emplace_back();
    slot.spec = &spec;
    Expected<QViewArgument> argument = readOne(slot, word);
    if (!argument)
      return about("argument " + Twine(index), argument.takeError());
    for (const Slot &earlier : drop_end(slots))
      if (slot.output && earlier.outputPath == slot.outputPath)
        return refuse("two arguments have out={0}", slot.outputPath);
    arguments.push_back(*argument);
  }
  return Error::success();
}

Error Arguments::save() const {
  Error errors = Error::success();
  for (const Slot &slot : slots)
    if (slot.output)
      errors = joinErrors(std::move(errors),
                          writeNpy(slot.outputPath, *slot.output));
  return errors;
}
