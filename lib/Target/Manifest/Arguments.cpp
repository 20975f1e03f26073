//===- Arguments.cpp - Arguments, as the manifest tells them --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "../KernelAbi.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Support/DebugStringHelper.h"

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

std::vector<Expression> qview::getDenseStrides(ArrayRef<Expression> shape) {
  std::vector<Expression> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] =
        Expression::apply("*", strides[axis - 1], shape[axis - 1]);
  return strides;
}

HostValue HostValue::ofArgument(Type type, unsigned argument) {
  HostValue value;
  value.argument = argument;
  if (type.isIntOrIndex())
    value.integer = Expression::scalar(argument);

  auto view = dyn_cast<QuantizedViewType>(type);
  auto memref = dyn_cast<MemRefType>(type);
  if (!view && !memref)
    return value;
  for (auto [axis, extent] :
       llvm::enumerate(view ? view.getShape() : memref.getShape()))
    value.shape.push_back(ShapedType::isStatic(extent)
                              ? extent
                              : Expression::dim(argument, axis));
  if (!memref)
    return value;

  value.alignment = getArgumentAlignment(memref);
  if (memref.getLayout().isIdentity()) {
    value.strides = getDenseStrides(value.shape);
    return value;
  }
  for (auto [axis, stride] :
       llvm::enumerate(memref.getStridesAndOffset().first))
    value.strides.push_back(
        ShapedType::isStatic(stride)
            ? stride
            : Expression::stride(argument, value.buffer, axis));
  return value;
}

//===----------------------------------------------------------------------===//
// Descriptions
//===----------------------------------------------------------------------===//

static json::Array describeShape(ArrayRef<int64_t> shape) {
  return json::Array(llvm::map_range(shape, [](int64_t extent) {
    return ShapedType::isStatic(extent) ? json::Value(extent) : nullptr;
  }));
}

std::vector<Expression> qview::getValuesShape(Type view,
                                              const HostValue &value) {
  int64_t bits = cast<QuantizedViewType>(view).getScheme().getCodeBits();
  std::vector<Expression> shape = value.shape;
  if (bits != 8)
    shape.back() = Expression::apply(
        "ceildiv", Expression::apply("*", shape.back(), bits), 8);
  return shape;
}

static json::Object describeViewBuffer(StringRef name,
                                       const std::string &element,
                                       ArrayRef<Expression> shape,
                                       int64_t alignment) {
  return json::Object{{"name", name},
                      {"element", element},
                      {"shape", toJsonArray(shape)},
                      {"strides", toJsonArray(getDenseStrides(shape))},
                      {"alignment", alignment},
                      {"written", false},
                      {"unchanging", true}};
}

static json::Array describeViewBuffers(QuantizedViewType view,
                                       const HostValue &value) {
  json::Array buffers;
  buffers.push_back(describeViewBuffer("values", "i8",
                                       getValuesShape(view, value),
                                       view.getValues().getAlign()));
  if (view.loadsScales()) {
    std::vector<Expression> shape;
    for (auto [axis, extent] : llvm::enumerate(value.shape)) {
      int64_t block = view.getBlockExtent(axis);
      shape.push_back(ShapedType::isDynamic(block)
                          ? 1
                          : Expression::apply("ceildiv", extent, block));
    }
    buffers.push_back(
        describeViewBuffer("scales", toText(view.getScheme().getScaleType()),
                           shape, view.getScales().getAlign()));
  }
  if (view.loadsGlobalScale())
    buffers.push_back(describeViewBuffer("global", "f32", {}, 4));
  return buffers;
}

static json::Object describeScheme(QuantizedViewType view) {
  SchemeAttr scheme = view.getScheme();
  Type element = scheme.getElementType();
  if (element.isSignlessInteger())
    element = IntegerType::get(view.getContext(), scheme.getCodeBits(),
                               IntegerType::Signed);
  auto block = llvm::map_to_vector(
      llvm::seq<unsigned>(view.getRank()),
      [&](unsigned axis) { return view.getBlockExtent(axis); });
  return json::Object{
      {"element", toText(element)},
      {"scale", toText(scheme.getScaleType())},
      {"global", scheme.isTwoLevel()
                     ? json::Value(stringifyGlobalScale(scheme.getGlobal()))
                     : nullptr},
      {"block", describeShape(block)}};
}

static json::Value describeConstant(FloatAttr constant) {
  if (!constant)
    return nullptr;
  // JSON has no number for these, or none that every reader keeps.
  if (constant.getValue().isNegZero())
    return "-0";
  if (constant.getValue().isNaN())
    return "nan";
  if (constant.getValue().isInfinity())
    return constant.getValue().isNegative() ? "-inf" : "inf";
  return constant.getValueAsDouble();
}

static json::Object describeView(QuantizedViewType view,
                                 const HostValue &value) {
  KnownScaleAttr known = view.getKnownScale();
  return json::Object{
      {"kind", "quantized_view"},
      {"shape", describeShape(view.getShape())},
      {"buffers", describeViewBuffers(view, value)},
      {"result", toText(view.getResultType())},
      {"scheme", describeScheme(view)},
      {"known_scale", stringifyKnownScale(known.getKind())},
      {"constant_scale", describeConstant(known.getConstant())}};
}

static json::Object describeMemRef(MemRefType memref, const HostValue &value,
                                   bool written) {
  json::Array strides = memref.getLayout().isIdentity()
                            ? toJsonArray(value.strides)
                            : describeShape(memref.getStridesAndOffset().first);
  json::Object buffer{{"name", value.buffer},
                      {"element", toText(memref.getElementType())},
                      {"shape", toJsonArray(value.shape)},
                      {"strides", std::move(strides)},
                      {"alignment", value.alignment},
                      {"written", written},
                      {"unchanging", false}};
  return json::Object{{"kind", "memref"},
                      {"shape", describeShape(memref.getShape())},
                      {"buffers", json::Array{std::move(buffer)}}};
}

json::Object qview::describeArgument(Type type, unsigned argument,
                                     bool written) {
  HostValue value = HostValue::ofArgument(type, argument);
  json::Object description{{"kind", "scalar"}};
  if (auto view = dyn_cast<QuantizedViewType>(type))
    description = describeView(view, value);
  else if (auto memref = dyn_cast<MemRefType>(type))
    description = describeMemRef(memref, value, written);
  else if (auto map = dyn_cast<TensorMapType>(type))
    description = json::Object{{"kind", "tensor_map"},
                               {"mode", stringifyTensorMapMode(map.getMode())},
                               {"element", toText(map.getElementType())},
                               {"box", describeShape(map.getBox())}};
  description["type"] = toJsonText(toText(type));
  return description;
}

bool qview::mayWrite(Value argument) {
  SmallVector<Value> aliases = {argument};
  while (!aliases.empty()) {
    for (Operation *user : aliases.pop_back_val().getUsers()) {
      if (auto alias = dyn_cast<ViewLikeOpInterface>(user))
        aliases.push_back(alias.getViewDest());
      else if (!isa<memref::DimOp, MakeQuantizedViewOp>(user) &&
               !hasSingleEffect<MemoryEffects::Read>(user))
        return true;
    }
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

void qview::assumeType(Type type, const HostValue &value,
                       Assumptions &assumptions) {
  auto view = dyn_cast<QuantizedViewType>(type);
  if (!view || !view.getMultipleOf())
    return;
  for (auto [axis, multiple] :
       llvm::enumerate(view.getMultipleOf().asArrayRef()))
    assumptions.addMultiple(value.shape[axis], multiple,
                            "axis " + Twine(axis) + " of argument " +
                                Twine(value.argument));
}

static json::Object describeParameter(KernelParameter parameter,
                                      const HostValue &value) {
  auto integer = [&](const Expression &expression) {
    return json::Object{{"type", toText(parameter.type)},
                        {"value", expression.toJson()}};
  };
  switch (parameter.kind) {
  case KernelParameter::Pointer:
    return json::Object{{"type", "pointer"},
                        {"argument", value.argument},
                        {"buffer", parameter.buffer == "data"
                                       ? value.buffer
                                       : parameter.buffer}};
  case KernelParameter::Size:
    return integer(value.shape[parameter.axis]);
  case KernelParameter::Stride:
    return integer(value.strides[parameter.axis]);
  case KernelParameter::TensorMap:
    if (value.tensorMap)
      return json::Object{{"type", "tensor_map"},
                          {"tensor_map", *value.tensorMap}};
    return json::Object{{"type", "tensor_map"}, {"argument", value.argument}};
  case KernelParameter::Scalar:
  case KernelParameter::KnownScale:
    if (value.integer)
      return integer(*value.integer);
    if (value.floatBits)
      return json::Object{{"type", toText(parameter.type)},
                          {"bits", *value.floatBits}};
    return json::Object{{"type", toText(parameter.type)},
                        {"argument", value.argument}};
  }
  llvm_unreachable("unknown parameter");
}

json::Array KernelCall::describeParameters() {
  json::Array parameters;
  for (auto [type, value] :
       llvm::zip_equal(kernel.getArgumentTypes(), arguments))
    for (KernelParameter parameter : getKernelParameters(type))
      parameters.push_back(describeParameter(parameter, value));
  return parameters;
}

void KernelCall::addAssumptions(Assumptions &assumptions) {
  for (auto [type, value] :
       llvm::zip_equal(kernel.getArgumentTypes(), arguments))
    assumeType(type, value, assumptions);

  kernel.walk([&](gpu::GlobalIdOp id) {
    if (id.getDimension() == gpu::Dimension::x)
      assumptions.add(
          Expression::apply("<=", Expression::apply("*", grid[0], block[0]),
                            int64_t{1} << 32),
          "a kernel that uses gpu.global_id has at most 2^32 threads along x");
  });
  // The hardware would end the kernel with "illegal instruction".
  kernel.walk([&](TensorMapLoadOp load) {
    auto column = dyn_cast<BlockArgument>(load.getCoordinates().back());
    if (!column || column.getOwner() != &kernel.front())
      return;
    assumptions.addMultiple(
        *arguments[column.getArgNumber()].integer,
        16 / load.getMap().getType().getElementBytes(),
        "a box starts on 16 bytes, so its last coordinate (argument " +
            Twine(column.getArgNumber()) + " of @" + kernel.getName() + ")");
  });
}
