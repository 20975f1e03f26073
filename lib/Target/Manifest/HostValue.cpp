//===- HostValue.cpp - Values that the runtime works out ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HostValue.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;

std::vector<Expression> qview::getDenseStrides(ArrayRef<Expression> shape) {
  std::vector<Expression> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] =
        Expression::apply("*", strides[axis - 1], shape[axis - 1]);
  return strides;
}

std::string qview::getIndicesName(unsigned stage) {
  return "indices" + std::to_string(stage);
}

SmallVector<StatedLayout>
qview::getStatedLayouts(const ViewGeometry &geometry) {
  SmallVector<StatedLayout> layouts;
  for (const ViewBuffer &buffer : geometry.getBuffers()) {
    ViewField owner = {ViewField::Stride, llvm::to_underlying(buffer.part)};
    if (DigitsAttr digits = buffer.getDigits())
      layouts.push_back(
          {stringifyViewPart(buffer.part).str(), digits.getNumbers(), owner});
    else if (buffer.fragments)
      layouts.push_back({debugString(buffer.attr.getLayout()), {}, owner});
  }
  for (auto [place, stage] : llvm::enumerate(geometry.getStages())) {
    // Numbers say all about the built-in layouts, but for an affine map.
    StringRef name = stage.layout.getAbstractAttribute().getName();
    bool isPlain =
        name.consume_front("qview.") && !isa<AffineAttr>(stage.layout);
    layouts.push_back({isPlain ? name.str() : debugString(stage.layout),
                       stage.layout.getNumbers(),
                       {ViewField::Number, static_cast<unsigned>(place)}});
  }
  return layouts;
}

HostValue HostValue::ofInteger(const Expression &integer) {
  HostValue value;
  value.integer = integer;
  return value;
}

std::string HostValue::getName() const {
  return workspace ? "a workspace" : "argument " + std::to_string(argument);
}

static HostValue ofField(Type view, const ViewGeometry &geometry,
                         ViewField field, unsigned argument) {
  HostValue value;
  value.argument = argument;
  if (auto plain = dyn_cast<ViewType>(view)) {
    // Only a host function can supply the other fields; see `assumeArgument`.
    if (field.kind == ViewField::Storage)
      return HostValue::ofArgument(plain.getStorage(), argument);
    value.integer = 0;
    return value;
  }
  if (field.kind == ViewField::Buffer)
    value.buffer = stringifyViewPart(field.getPart());
  if (field.kind == ViewField::Indices)
    value.buffer = getIndicesName(field.owner);
  if (field.kind == ViewField::Size)
    value.integer = Expression::dim(argument, field.owner);
  for (auto [place, layout] : llvm::enumerate(getStatedLayouts(geometry)))
    if (layout.owner == ViewField{field.kind, field.owner})
      value.integer = Expression::apply(
          "floordiv", Expression::layout(argument, place, field.index),
          layout.numbers[field.index].factor);
  return value;
}

HostValue HostValue::ofArgument(Type type, unsigned argument) {
  HostValue value;
  value.argument = argument;
  if (type.isIntOrIndex())
    value.integer = Expression::scalar(argument);
  if (isa<ViewType, QuantizedViewType>(type)) {
    ViewGeometry geometry(type);
    for (ViewField field : geometry.getFields())
      value.fields.push_back(ofField(type, geometry, field, argument));
  }

  auto map = dyn_cast<TensorMapType>(type);
  auto memref = map ? map.getArrayType() : dyn_cast<MemRefType>(type);
  if (!memref)
    return value;
  for (auto [axis, extent] : llvm::enumerate(memref.getShape()))
    value.shape.push_back(ShapedType::isStatic(extent)
                              ? extent
                              : Expression::dim(argument, axis));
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

Expression HostValue::evaluate(const ViewGeometry &geometry,
                               AffineExpr expr) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr)) {
    ViewField meant = geometry.getSymbols()[symbol.getPosition()];
    for (auto [field, value] : llvm::zip_equal(geometry.getFields(), fields))
      if (field == meant)
        return *value.integer;
    return fields.front().shape[meant.owner];
  }
  auto binary = cast<AffineBinaryOpExpr>(expr);
  // In the order of `AffineExprKind`.
  constexpr StringLiteral names[] = {"+", "*", "mod", "floordiv", "ceildiv"};
  return Expression::apply(names[llvm::to_underlying(expr.getKind())],
                           evaluate(geometry, binary.getLHS()),
                           evaluate(geometry, binary.getRHS()));
}

std::vector<Expression> HostValue::evaluate(const ViewGeometry &geometry,
                                            ArrayRef<AffineExpr> exprs) const {
  std::vector<Expression> results;
  for (AffineExpr expr : exprs)
    results.push_back(evaluate(geometry, expr));
  return results;
}

void qview::assumeArgument(Type type, unsigned argument,
                           Assumptions &assumptions) {
  if (isa<ViewType>(type) && ViewGeometry(type).getFields().size() > 1)
    assumptions.add(
        0, "the layouts of argument " + Twine(argument) +
               " need numbers that an array does not carry; pass them "
               "as arguments, and add the layouts with qview.with_layout");
  if (!isa<QuantizedViewType>(type))
    return;
  for (auto [place, layout] :
       llvm::enumerate(getStatedLayouts(ViewGeometry(type)))) {
    for (auto [index, number] : llvm::enumerate(layout.numbers)) {
      Expression given = Expression::layout(argument, place, index);
      std::string what =
          llvm::formatv("number {0} of the {1} layout of argument {2}", index,
                        layout.kind, argument);
      if (!number.dynamic)
        assumptions.add(Expression::apply("==", given, number.factor),
                        what + " is " + Twine(number.factor));
      else
        assumptions.addMultiple(given, number.factor, what);
      if (number.dynamic && layout.owner.kind == ViewField::Stride)
        assumptions.add(Expression::apply("<=", 0, given),
                        what + " is not negative");
    }
  }
}

void qview::assumeType(Type type, const HostValue &value,
                       Assumptions &assumptions) {
  if (!isa<ViewType, QuantizedViewType>(type))
    return;
  ViewGeometry geometry(type);
  std::string name = "argument " + std::to_string(value.argument);
  for (const LayoutStage &stage : geometry.getStages())
    for (const Expression &extent : value.evaluate(geometry, stage.shape))
      if (!extent.isNonNegative())
        assumptions.add(Expression::apply("<=", 0, extent),
                        "no layout of " + name + " has a negative extent");
  auto view = dyn_cast<QuantizedViewType>(type);
  if (!view || !view.getMultipleOf())
    return;
  for (auto [axis, extent, multiple] : llvm::enumerate(
           geometry.getStoredShape(), view.getMultipleOf().asArrayRef()))
    assumptions.addMultiple(value.evaluate(geometry, extent), multiple,
                            "axis " + Twine(axis) + " of " + name);
}
