//===- Arguments.cpp - A signature as IREE's tensors ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "Convention.h"
#include "QView/Runtime/TensorMap.h"
#include "QView/Scalar/Element.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace qview;
using namespace qview::iree;
using namespace qview::runtime;
using Kind = ArgumentSpec::Kind;
using Op = Expression::Op;
using Source = ParameterSpec::Source;

static unsigned countBytes(StringRef element) {
  return Element::parse(element).value_or(Element()).bytes();
}

/// IREE narrows f64 by default, and refuses FP6, so such elements are bits.
static std::string getTensorElement(StringRef element) {
  if (is_contained({"f16", "bf16", "f32"}, element))
    return element.str();
  return element == "tf32" ? "f32" : "i" + utostr(8 * countBytes(element));
}

/// The only float that all of IREE's hosts compute on is f32.
static std::string getScalarType(const std::string &type) {
  bool isFloat = Element::parse(type).value_or(Element()).isFloat();
  return isFloat && type != "f32" ? "i" + utostr(8 * countBytes(type)) : type;
}

std::string Arguments::addIndex(const std::string &name) {
  parameters.push_back("%" + name + ": index");
  return numbers[name] = text.toI64("%" + name, "index");
}

void Arguments::addTensor(const BufferSpec &buffer) {
  Tensor tensor = {"%" + nameBuffer(buffer), "tensor<"};
  auto isStatic = [&](unsigned axis) {
    return !buffer.atLeast && !buffer.shape.empty() &&
           buffer.shape[axis].op == Op::Constant;
  };
  for (unsigned axis = 0; axis < buffer.rank; ++axis)
    tensor.type +=
        isStatic(axis) ? itostr(buffer.shape[axis].constant) + "x" : "?x";
  tensor.type += getTensorElement(buffer.element) + ">";
  parameters.push_back(tensor.name + ": " + tensor.type);

  SmallVector<std::string> extents;
  for (unsigned axis = 0; axis < buffer.rank; ++axis) {
    if (isStatic(axis)) {
      tensor.shape.push_back(text.constant(buffer.shape[axis].constant));
      continue;
    }
    extents.push_back(
        text.compute(formatv("tensor.dim {0}, {1} : {2}", tensor.name,
                             text.toIndex(text.constant(axis)), tensor.type)));
    tensor.shape.push_back(text.toI64(extents.back(), "index"));
  }
  if (!extents.empty())
    tensor.extents = "{" + join(extents, ", ") + "}";
  tensors.push_back(std::move(tensor));
}

void Arguments::addArgument(unsigned index) {
  const ArgumentSpec &argument = signature.arguments[index];
  std::string name = "arg" + utostr(index);
  if (argument.kind == Kind::Scalar) {
    std::string type = getScalarType(argument.type);
    parameters.push_back("%" + name + ": " + type);
    numbers[name] = text.toI64("%" + name, type);
    return;
  }
  for (const BufferSpec &buffer : signature.buffers)
    if (buffer.argument == index)
      addTensor(buffer);
  if (argument.kind != Kind::QuantizedView) {
    for (auto [axis, extent] : enumerate(tensors.back().shape))
      numbers[formatv("{0}_dim{1}", name, axis)] = extent;
    return;
  }

  if (argument.knownScale != KnownScale::None && !argument.constantScale) {
    parameters.push_back("%" + name + "_scale: f32");
    numbers[name] = text.toI64("%" + name + "_scale", "f32");
  }
  auto add = [&](const std::string &field, std::optional<int64_t> fixed) {
    return numbers[field] = fixed ? text.constant(*fixed) : addIndex(field);
  };
  for (auto [axis, extent] : enumerate(argument.shape)) {
    std::string field = formatv("{0}_dim{1}", name, axis);
    text.require(
        text.apply(Op::LessOrEqual, text.constant(0), add(field, extent)),
        field + " is not negative");
  }
  for (auto [place, layout] : enumerate(argument.layouts))
    for (auto [position, number] : enumerate(layout.numbers))
      add(formatv("{0}_layout{1}_{2}", name, place, position), number);
}

Arguments::Arguments(const Signature &signature, HostText &text)
    : signature(signature), text(text) {
  for (unsigned index = 0; index < signature.arguments.size(); ++index)
    addArgument(index);
}

void Arguments::addLaunchSizes(const KernelSpec &kernel) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    std::string grid = formatv("grid{0}", axis);
    numbers[grid] =
        kernel.grid ? text.constant((*kernel.grid)[axis]) : addIndex(grid);
    numbers[formatv("block{0}", axis)] = text.constant((*kernel.block)[axis]);
  }
}

/// A tensor has no gaps.
std::string Arguments::getStride(const Tensor &tensor, unsigned axis) {
  std::string stride = text.constant(1);
  for (const std::string &extent : drop_begin(tensor.shape, axis + 1))
    stride = text.apply(Op::Multiply, stride, extent);
  return stride;
}

Condition Arguments::fitsCopies(const std::string &stride, StringRef element) {
  std::string bytes =
      text.apply(Op::Multiply, stride, text.constant(countBytes(element)));
  return {
      text.apply(Op::Equal,
                 text.apply(Op::Mod, bytes, text.constant(tensorMapAlignment)),
                 text.constant(0)),
      "a tensor map's strides are multiples of 16 bytes"};
}

void Arguments::checkTensor(const BufferSpec &buffer, const Tensor &tensor) {
  std::string name = nameBuffer(buffer);
  if (buffer.role == BufferSpec::Role::Map && buffer.rank > 1) {
    auto [holds, message] = fitsCopies(tensor.shape.back(), buffer.element);
    text.require(holds, message);
  }
  for (auto [axis, extent] : enumerate(buffer.shape)) {
    text.require(text.apply(buffer.atLeast ? Op::LessOrEqual : Op::Equal,
                            evaluate(extent), tensor.shape[axis]),
                 formatv("axis {0} of {1} has the extent that its type and the "
                         "view's shape ask for",
                         axis, name));
    // The strides that follow from a shape are those of no gaps.
    const std::optional<Expression> &stride = buffer.strides[axis];
    if (stride && stride->op == Op::Constant &&
        evaluate(*stride) != getStride(tensor, axis))
      text.require(
          text.apply(
              Op::Max,
              text.apply(Op::Equal, evaluate(*stride), getStride(tensor, axis)),
              text.apply(Op::Less, tensor.shape[axis], text.constant(2))),
          formatv("{0} has the strides of a tensor, which has no gaps; QView's "
                  "C library takes others",
                  name));
  }
}

void Arguments::check() {
  for (auto [buffer, tensor] : zip_equal(signature.buffers, tensors))
    checkTensor(buffer, tensor);
  for (const Assumption &assumption : signature.assumptions)
    text.require(evaluate(assumption.holds), assumption.message);
}

std::string Arguments::evaluate(const Expression &expression) {
  unsigned index = expression.index, axis = expression.axis;
  switch (expression.op) {
  case Op::Constant:
    return text.constant(expression.constant);
  case Op::Dim:
    return numbers[formatv("arg{0}_dim{1}", index, axis)];
  case Op::Stride:
    return getStride(tensors[index], axis);
  case Op::Scalar:
    return numbers[formatv("arg{0}", index)];
  case Op::Layout:
    return numbers[formatv("arg{0}_layout{1}_{2}", index, axis,
                           expression.constant)];
  case Op::Grid:
    return numbers[formatv("grid{0}", axis)];
  case Op::Block:
    return numbers[formatv("block{0}", axis)];
  default:
    std::string left = evaluate(expression.operands[0]);
    return text.apply(expression.op, left, evaluate(expression.operands[1]));
  }
}

std::string Arguments::getBits(const ParameterSpec &parameter) {
  return parameter.source == Source::Real
             ? numbers[formatv("arg{0}", parameter.index)]
             : evaluate(parameter.value);
}
