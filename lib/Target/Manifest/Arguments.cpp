//===- Arguments.cpp - Arguments, as the manifest tells them --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "mlir/Support/DebugStringHelper.h"

#include <cmath>

using namespace mlir;
using namespace qview;
namespace json = llvm::json;

std::string qview::toText(Type type) { return debugString(type); }

json::Array qview::toJsonArray(ArrayRef<Expression> expressions) {
  return json::Array(
      llvm::map_range(expressions, [](const Expression &expression) {
        return expression.toJson();
      }));
}

static json::Array describeShape(ArrayRef<int64_t> shape) {
  return json::Array(llvm::map_range(shape, [](int64_t extent) {
    return ShapedType::isStatic(extent) ? json::Value(extent) : nullptr;
  }));
}

static json::Object describeViewBuffer(StringRef name,
                                       const std::string &element,
                                       ArrayRef<Expression> shape,
                                       int64_t alignment) {
  return json::Object{{"name", name.str()},
                      {"element", element},
                      {"shape", toJsonArray(shape)},
                      {"strides", toJsonArray(getDenseStrides(shape))},
                      {"alignment", alignment},
                      {"written", false},
                      {"unchanging", true}};
}

Expression qview::countBytes(const ViewGeometry &geometry,
                             const ViewBuffer &buffer, const HostValue &view) {
  if (!buffer.getDigits())
    return view.evaluate(geometry, buffer.countBytes());
  auto apply = Expression::apply;
  std::vector<Expression> shape = view.evaluate(geometry, buffer.shape);
  Expression bits = buffer.getDigits().getOffset() + buffer.getElementBits();
  Expression hasEntries = 1, rest = 0;
  size_t axis = 0;
  bool startsAxis = true;
  for (auto [index, digit] : llvm::enumerate(buffer.getDigits().getDigits())) {
    if (startsAxis) {
      hasEntries = apply("min", hasEntries, shape[axis]);
      rest = apply("+", shape[axis++], -1);
    }
    startsAxis = digit.extent == 0;
    Expression top = startsAxis ? rest : apply("min", rest, digit.extent - 1);
    if (digit.stride.factor > 0)
      bits =
          apply("+", bits,
                apply("*", top,
                      view.evaluate(geometry, buffer.numbers[2 * index + 1])));
    if (!startsAxis)
      rest = apply("floordiv", rest, digit.extent);
  }
  return apply("*", hasEntries, apply("ceildiv", bits, 8));
}

static json::Array describeViewBuffers(QuantizedViewType view,
                                       const HostValue &value,
                                       Written written) {
  ViewGeometry geometry(view);
  json::Array buffers;
  for (const ViewBuffer &buffer : geometry.getBuffers()) {
    json::Object entry = describeViewBuffer(
        stringifyViewPart(buffer.part),
        buffer.packed || buffer.getDigits() ? "i8" : toText(buffer.element),
        buffer.getDigits()
            ? std::vector<Expression>{countBytes(geometry, buffer, value)}
            : value.evaluate(geometry, buffer.getArrayShape()),
        buffer.attr.getAlign());
    entry["written"] = isWritten(buffer, written);
    entry["unchanging"] = !view.getWritable();
    if (buffer.getDigits())
      entry["at_least"] = true;
    if (isWritten(buffer, written) && buffer.sharesBytes())
      entry["whole_words"] = true;
    buffers.push_back(std::move(entry));
  }
  SmallVector<StatedLayout> layouts = getStatedLayouts(geometry);
  for (auto [place, stage] : llvm::enumerate(geometry.getStages())) {
    if (!stage.layout.getIndexedAxis())
      continue;
    json::Object entry =
        describeViewBuffer(getIndicesName(place), "i32",
                           value.evaluate(geometry, stage.numbers.front()), 4);
    entry["layout"] = layouts.size() - geometry.getStages().size() + place;
    buffers.push_back(std::move(entry));
  }
  return buffers;
}

static json::Value describeReal(float value) {
  // JSON has no number for these, or none that every reader keeps.
  if (value == 0 && std::signbit(value))
    return "-0";
  if (std::isnan(value))
    return "nan";
  if (std::isinf(value))
    return value < 0 ? "-inf" : "inf";
  return value;
}

static json::Object describeScheme(SchemeAttr scheme, unsigned rank) {
  Type element = scheme.getElementType();
  if (element.isSignlessInteger())
    element = IntegerType::get(scheme.getContext(), scheme.getCodeBits(),
                               IntegerType::Signed);
  auto block = llvm::map_to_vector(llvm::seq(rank), [&](unsigned axis) {
    return scheme.getBlockExtent(axis, rank);
  });
  json::Object description{
      {"element", toText(element)},
      {"scale", toText(scheme.getScaleType())},
      {"global", scheme.isTwoLevel()
                     ? json::Value(stringifyGlobalScale(scheme.getGlobal()))
                     : nullptr},
      {"block", describeShape(block)}};
  if (scheme.getZeroType())
    description["stores_zeros"] = true;
  if (scheme.getZeroBias())
    description["zero_bias"] = scheme.getZeroBias();
  if (scheme.getOffsetType())
    description["offset"] = toText(scheme.getOffsetType());
  if (scheme.getTable())
    description["table"] = json::Array(
        llvm::map_range(scheme.getTable().asArrayRef(), describeReal));
  if (SchemeAttr inner = scheme.getScaleScheme())
    description["scale_scheme"] = describeScheme(inner, rank);
  return description;
}

static json::Object describeView(QuantizedViewType view, const HostValue &value,
                                 Written written) {
  json::Array layouts;
  for (const StatedLayout &layout : getStatedLayouts(ViewGeometry(view)))
    layouts.push_back(json::Object{
        {"kind", toJsonText(layout.kind)},
        {"numbers",
         json::Array(llvm::map_range(layout.numbers, [](LayoutNumber number) {
           return number.dynamic ? nullptr : json::Value(number.factor);
         }))}});
  KnownScaleAttr known = view.getKnownScale();
  FloatAttr constant = known.getConstant();
  return json::Object{
      {"kind", "quantized_view"},
      {"shape", describeShape(view.getStoredShape())},
      {"buffers", describeViewBuffers(view, value, written)},
      {"layouts", std::move(layouts)},
      {"result", toText(view.getResultType())},
      {"scheme",
       describeScheme(view.getScheme(), view.getStoredShape().size())},
      {"known_scale", stringifyKnownScale(known.getKind())},
      {"constant_scale",
       constant ? describeReal(constant.getValue().convertToFloat())
                : nullptr}};
}

static json::Object describeMemRef(MemRefType memref, const HostValue &value,
                                   ArgumentUse use) {
  json::Array strides = memref.getLayout().isIdentity()
                            ? toJsonArray(value.strides)
                            : describeShape(memref.getStridesAndOffset().first);
  json::Object buffer{{"name", value.buffer},
                      {"element", toText(memref.getElementType())},
                      {"shape", toJsonArray(value.shape)},
                      {"strides", std::move(strides)},
                      {"alignment", value.alignment},
                      {"written", use.written != Written::Nothing},
                      {"unchanging", use.unchanging}};
  if (use.wholeWords)
    buffer["whole_words"] = true;
  return json::Object{{"kind", "memref"},
                      {"shape", describeShape(memref.getShape())},
                      {"buffers", json::Array{std::move(buffer)}}};
}

json::Object qview::describeTensorMap(TensorMapType map) {
  json::Object description{{"mode", stringifyTensorMapMode(map.getMode())},
                           {"element", toText(map.getElementType())},
                           {"box", json::Array(map.getBox())},
                           {"l2_promotion", map.getL2Promotion()}};
  for (auto [name, numbers] :
       {std::pair("lower", map.getLower()), std::pair("upper", map.getUpper()),
        std::pair("element_strides", map.getElementStrides())})
    if (numbers)
      description[name] = json::Array(numbers.asArrayRef());
  if (map.getSwizzle())
    description["swizzle"] = map.getSwizzle();
  if (map.getInterleave())
    description["interleave"] = map.getInterleave();
  if (map.getFill() == TensorMapFill::NaN)
    description["fill"] = "nan";
  return description;
}

json::Object qview::describeArgument(Type type, unsigned argument,
                                     ArgumentUse use) {
  auto plain = dyn_cast<ViewType>(type);
  Type passed = plain ? plain.getStorage() : type;
  HostValue value = HostValue::ofArgument(passed, argument);
  json::Object description{{"kind", "scalar"}};
  if (auto view = dyn_cast<QuantizedViewType>(passed)) {
    description = describeView(view, value, use.written);
  } else if (auto memref = dyn_cast<MemRefType>(passed)) {
    description = describeMemRef(memref, value, use);
  } else if (auto map = dyn_cast<TensorMapType>(passed)) {
    description = describeTensorMap(map);
    description["kind"] = "tensor_map";
    description["written"] = use.written != Written::Nothing;
  }
  description["type"] = toJsonText(toText(type));
  return description;
}
