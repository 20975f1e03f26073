//===- PlanValues.cpp - A host function's integers and buffers ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../KernelAbi.h"
#include "KernelCall.h"
#include "Planner.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Scalar/Convert.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;

static constexpr unsigned maxExpressionSize = 200;

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

Expression Planner::get(OpFoldResult integer) {
  if (auto value = dyn_cast<Value>(integer))
    return *values.at(value).integer;
  return *getConstantIntValue(integer);
}

Expression Planner::getNonNegative(Value integer) {
  Expression expression = get(integer);
  if (!expression.isNonNegative())
    getAssumptions().add(
        Expression::apply("<=", 0, expression),
        "what the host divides, or compares as unsigned, is not negative");
  return expression;
}

std::vector<Expression> Planner::getShape(ArrayRef<OpFoldResult> sizes) {
  std::vector<Expression> shape;
  for (OpFoldResult size : sizes)
    if (!shape.emplace_back(get(size)).isNonNegative())
      getAssumptions().add(Expression::apply("<=", 0, shape.back()),
                           "an extent that the host computes is not negative");
  return shape;
}

LogicalResult Planner::define(Value result, HostValue value) {
  values[result] = std::move(value);
  return success();
}

LogicalResult Planner::define(Value result, const Expression &integer) {
  if (integer.getSize() > maxExpressionSize)
    return refuse(result.getDefiningOp(),
                  "its expression has more than " + Twine(maxExpressionSize) +
                      " terms; pass the value as an argument");
  return define(result, HostValue::ofInteger(integer));
}

LogicalResult Planner::run(arith::ConstantOp op) {
  if (isa<MemRefType>(op.getType()))
    return refuse(op,
                  "it makes a memref; use a private constant memref.global");
  if (failed(verifyArgumentType(op.getType(), op.getLoc())))
    return failure();
  if (auto integer = dyn_cast<IntegerAttr>(op.getValue()))
    return define(op, op.getType().isInteger(1)
                          ? integer.getValue().getBoolValue()
                          : integer.getInt());
  HostValue value;
  value.floatBits = toStorageBits(cast<FloatAttr>(op.getValue()).getValue());
  return define(op, std::move(value));
}

LogicalResult Planner::run(arith::CmpIOp op) {
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate predicate = op.getPredicate();
  auto is = [&](auto... choices) { return ((predicate == choices) || ...); };
  if (op.getLhs().getType().isInteger(1) && !is(eq, ne))
    return refuse(op, "it orders i1 values; use eq or ne");
  bool isUnsigned = is(ult, ule, ugt, uge);
  Expression a = isUnsigned ? getNonNegative(op.getLhs()) : get(op.getLhs());
  Expression b = isUnsigned ? getNonNegative(op.getRhs()) : get(op.getRhs());
  if (is(sgt, sge, ugt, uge))
    std::swap(a, b);
  StringRef name = is(eq)                   ? "=="
                   : is(ne)                 ? "!="
                   : is(slt, sgt, ult, ugt) ? "<"
                                            : "<=";
  return define(op, Expression::apply(name, a, b));
}

LogicalResult Planner::run(arith::IndexCastOp op) {
  Type type = op.getType();
  if (!type.isIntOrIndex())
    return refuse(op, "it casts an array; cast the loaded values in a kernel");
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (op.getIn().getType().isInteger(1) || bits <= 1)
    return refuse(op, "it casts an i1; pass an index");
  // Expressions never wrap around. The runtime itself refuses a value that a
  // parameter cannot hold.
  Expression value = get(op.getIn());
  if (bits < 64 &&
      !llvm::all_of(op->getUsers(), llvm::IsaPred<gpu::LaunchFuncOp>))
    getAssumptions().add(
        Expression::apply("min",
                          Expression::apply("<=", llvm::minIntN(bits), value),
                          Expression::apply("<=", value, llvm::maxIntN(bits))),
        "what the host casts to " + toText(type) + " fits it");
  return define(op, value);
}

/// For what is left of a program on tensors, which no kernel can take as it is.
static StringRef adviseOnArrays(Operation *op) {
  if (op->getName().getDialectNamespace() == "linalg")
    return "linalg becomes no kernel, so leave it to the caller if "
           "--upstream-to-qview does not remove it";
  if (isa<memref::CopyOp, memref::SubViewOp, scf::ForallOp, scf::ForOp>(op))
    return "the host neither loops, slices nor copies, so give each op whole "
           "arrays, untiled";
  if (isa<memref::LoadOp, memref::StoreOp>(op))
    return "the host touches no memory, so do this in a kernel, or pass the "
           "array ready (a scale that is not f32 as a tensor of rank 0)";
  return {};
}

LogicalResult Planner::runArithmetic(Operation *op) {
  // The second field says that the op matches the manifest's only on
  // non-negative values.
  using Form = std::pair<StringRef, bool>;
  bool isBoolean =
      op->getNumResults() == 1 && op->getResult(0).getType().isInteger(1);
  auto [name, nonNegativeOnly] =
      TypeSwitch<Operation *, Form>(op)
          .Case([](arith::AddIOp) { return Form("+", false); })
          .Case([](arith::SubIOp) { return Form("-", false); })
          .Case([](arith::MulIOp) { return Form("*", false); })
          .Case([](arith::MinSIOp) { return Form("min", false); })
          .Case([](arith::MaxSIOp) { return Form("max", false); })
          .Case([](arith::FloorDivSIOp) { return Form("floordiv", false); })
          .Case([](arith::CeilDivSIOp) { return Form("ceildiv", false); })
          .Case([](arith::MinUIOp) { return Form("min", true); })
          .Case([](arith::MaxUIOp) { return Form("max", true); })
          .Case([](arith::CeilDivUIOp) { return Form("ceildiv", true); })
          .Case<arith::DivUIOp, arith::DivSIOp>(
              [](auto) { return Form("floordiv", true); })
          .Case<arith::RemUIOp, arith::RemSIOp>(
              [](auto) { return Form("mod", true); })
          .Case([&](arith::AndIOp) {
            return Form(isBoolean ? "min" : "", false);
          })
          .Case(
              [&](arith::OrIOp) { return Form(isBoolean ? "max" : "", false); })
          .Default(Form());
  if (StringRef advice = adviseOnArrays(op); !advice.empty())
    return refuse(op,
                  advice + "; or use --qview-to-linalg for another compiler");
  if (isa<memref::AllocaOp, gpu::AllocOp, gpu::DeallocOp>(op))
    return refuse(op, "use memref.alloc for a workspace, which the runtime "
                      "releases after the call");
  if (name.empty() && isa_and_present<arith::ArithDialect>(op->getDialect()))
    return refuse(op,
                  "of arith, the host has constants, index_cast, cmpi, andi "
                  "and ori on i1, and integer sums, products, quotients, "
                  "remainders, minima and maxima; pass the value as an "
                  "argument, or compute it in a kernel");
  if (name.empty())
    return refuse(
        op,
        "a func.func outside a gpu.module runs on the host, and may only "
        "compute sizes and launch kernels; move the op into a 'gpu.func ... "
        "kernel'");
  Type type = op->getResult(0).getType();
  if (!type.isIndex() && !type.isInteger(64) &&
      !isa<arith::AndIOp, arith::OrIOp>(op))
    return refuse(op,
                  "the host computes in 64 bits; cast the operands to index");

  auto operand = [&](unsigned index) {
    Value value = op->getOperand(index);
    return nonNegativeOnly ? getNonNegative(value) : get(value);
  };
  Expression left = operand(0);
  return define(op->getResult(0), Expression::apply(name, left, operand(1)));
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

static Expression multiply(ArrayRef<Expression> factors) {
  Expression product = 1;
  for (const Expression &factor : factors)
    product = Expression::apply("*", product, factor);
  return product;
}

static Expression orEmpty(const Expression &holds, ArrayRef<Expression> shape) {
  if (holds.getConstant() == 1)
    return holds;
  Expression isEmpty = Expression::apply("==", multiply(shape), 0);
  return isEmpty.getConstant() == 0 ? holds
                                    : Expression::apply("max", isEmpty, holds);
}

/// Whether each element of `array` is one of the first `count` at its address.
static Expression liesWithin(const HostValue &array, const Expression &count) {
  auto apply = Expression::apply;
  if (toJsonArray(array.strides) == toJsonArray(getDenseStrides(array.shape))) {
    Expression elements = multiply(array.shape);
    return elements.toJson() == count.toJson() ? 1
                                               : apply("<=", elements, count);
  }
  Expression last = 0, forward = 1;
  for (auto [extent, stride] : llvm::zip_equal(array.shape, array.strides)) {
    Expression reach = apply("*", apply("+", extent, -1), stride);
    last = apply("+", last, reach);
    if (!stride.isNonNegative())
      forward = apply("*", forward, apply("<=", 0, reach));
  }
  return orEmpty(apply("*", forward, apply("<", last, count)), array.shape);
}

void Planner::assumeNoZeroStride(const HostValue &array, Assumptions &into) {
  auto apply = Expression::apply;
  for (auto [extent, stride] : llvm::zip_equal(array.shape, array.strides))
    if (stride.getConstant().value_or(0) == 0)
      into.add(
          orEmpty(apply("max", apply("<=", extent, 1), apply("!=", stride, 0)),
                  array.shape),
          "the host gives no zero stride to a written array in " +
              array.getName());
}

LogicalResult Planner::run(memref::AllocOp op) {
  MemRefType type = op.getType();
  if (!type.getLayout().isIdentity() || op.getAlignment().value_or(1) > 16)
    return refuse(op, "a workspace has no layout, and is aligned to 16 bytes");
  if (failed(verifyArgumentType(type, op.getLoc())))
    return failure();
  HostValue value;
  value.shape = getShape(op.getMixedSizes());
  Expression bytes = getElementBytes(type);
  for (const Expression &extent : value.shape)
    bytes = Expression::apply("*", bytes, extent);
  value.strides = getDenseStrides(value.shape);
  value.alignment = 16;
  value.workspace = workspaces.size();
  workspaces.push_back(bytes);
  return define(op, std::move(value));
}

LogicalResult Planner::run(memref::DeallocOp op) {
  // The runtime releases every workspace after the call.
  const HostValue &value = values.at(op.getMemref());
  if (!value.workspace)
    return refuse(op, "the caller owns " + value.getName() + "; remove the op");
  return success();
}

LogicalResult Planner::run(memref::ExtractStridedMetadataOp op) {
  if (!op.getBaseBuffer().use_empty() || !op.getOffset().use_empty())
    return refuse(op, "only its sizes and strides are known");
  HostValue source = values.at(op.getSource());
  for (auto [result, size] : llvm::zip(op.getSizes(), source.shape))
    values[result] = HostValue::ofInteger(size);
  for (auto [result, stride] : llvm::zip(op.getStrides(), source.strides))
    values[result] = HostValue::ofInteger(stride);
  return success();
}

LogicalResult Planner::run(memref::DimOp op) {
  const HostValue &source = values.at(op.getSource());
  std::optional<uint64_t> axis = get(op.getIndex()).getConstant();
  if (!axis || *axis >= source.shape.size())
    return refuse(op, "the axis must be a constant below the rank");
  return define(op, Expression(source.shape[*axis]));
}

LogicalResult Planner::run(memref::CastOp op) {
  auto type = dyn_cast<MemRefType>(op.getType());
  if (!type || (!type.getLayout().isIdentity() && !type.isStrided()))
    return refuse(op, "the result must be ranked and strided");
  HostValue value = values.at(op.getSource());
  auto assumeEqual = [&](ArrayRef<Expression> found,
                         ArrayRef<Expression> claimed) {
    for (auto [a, b] : llvm::zip_equal(found, claimed))
      getAssumptions().addEqual(a, b,
                                value.getName() + " fits " + toText(type));
  };
  auto claim = [](ArrayRef<int64_t> numbers, std::vector<Expression> found) {
    for (auto [number, expression] : llvm::zip_equal(numbers, found))
      if (ShapedType::isStatic(number))
        expression = number;
    return found;
  };
  assumeEqual(value.shape, claim(type.getShape(), value.shape));
  assumeEqual(value.strides,
              type.getLayout().isIdentity()
                  ? getDenseStrides(value.shape)
                  : claim(type.getStridesAndOffset().first, value.strides));
  return define(op, std::move(value));
}

LogicalResult Planner::run(memref::ReinterpretCastOp op) {
  if (!cast<MemRefType>(op.getSource().getType()).getLayout().isIdentity() ||
      !isZeroInteger(op.getMixedOffsets().front()))
    return refuse(op,
                  "the source must have no layout, and the offset must be 0");
  HostValue value = values.at(op.getSource());
  Expression count = multiply(value.shape);
  value.shape = getShape(op.getMixedSizes());
  value.strides.clear();
  for (OpFoldResult stride : op.getMixedStrides())
    value.strides.push_back(get(stride));
  std::string what = "the " + toText(op.getType()) +
                     " that the host makes of " + value.getName();
  value.hasOwnStrides = !op.getType().getLayout().isIdentity();
  if (!value.hasOwnStrides) {
    // The verifier compares only static strides, and kernels are passed none.
    std::vector<Expression> dense = getDenseStrides(value.shape);
    for (auto [given, needed] : llvm::zip_equal(value.strides, dense))
      getAssumptions().addEqual(given, needed, what + " has dense strides");
    value.strides = dense;
  }
  getAssumptions().add(liesWithin(value, count), what + " lies within it");
  return define(op, std::move(value));
}

LogicalResult Planner::run(memref::ViewOp op) {
  if (!isZeroInteger(op.getByteShift()))
    return refuse(op, "the byte shift must be 0");
  MemRefType type = op.getType();
  HostValue value = values.at(op.getSource());
  SmallVector<OpFoldResult> sizes =
      getMixedValues(type.getShape(), op.getSizes(), op.getContext());
  Expression bytes = value.shape.front();
  if (isGenerated(op)) {
    // These fit by construction, and a check would slow each call.
    value.shape.clear();
    for (OpFoldResult size : sizes)
      value.shape.push_back(get(size));
  } else {
    value.shape = getShape(sizes);
    getAssumptions().add(
        Expression::apply("<=",
                          Expression::apply("*", multiply(value.shape),
                                            getElementBytes(type)),
                          bytes),
        "the " + toText(type) + " that the host makes of " + value.getName() +
            " lies within it");
  }
  value.strides = getDenseStrides(value.shape);
  value.hasOwnStrides = false;
  return define(op, std::move(value));
}

LogicalResult Planner::reshape(Value source, Value result,
                               ArrayRef<Expression> shape) {
  if (!isContiguous(cast<MemRefType>(source.getType())))
    return refuse(result.getDefiningOp(), "the source must be contiguous");
  HostValue value = values.at(source);
  value.shape = shape;
  value.strides = getDenseStrides(shape);
  value.hasOwnStrides = false;
  return define(result, std::move(value));
}

LogicalResult Planner::run(memref::CollapseShapeOp op) {
  ArrayRef<Expression> source = values.at(op.getSrc()).shape;
  std::vector<Expression> shape;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    shape.push_back(multiply(source.slice(group.front(), group.size())));
  return reshape(op.getSrc(), op, shape);
}

LogicalResult Planner::run(memref::ExpandShapeOp op) {
  const HostValue &source = values.at(op.getSrc());
  std::vector<Expression> shape = getShape(op.getMixedOutputShape());
  for (auto [extent, group] :
       llvm::zip_equal(source.shape, op.getReassociationIndices()))
    getAssumptions().addEqual(
        extent, multiply(ArrayRef(shape).slice(group.front(), group.size())),
        source.getName() + " has the elements of " + toText(op.getType()));
  return reshape(op.getSrc(), op, shape);
}

LogicalResult Planner::run(MakeQuantizedViewOp op) {
  HostValue view;
  for (Value operand : op.getOperands())
    view.fields.push_back(operand.getType().isIndex()
                              ? HostValue::ofInteger(getNonNegative(operand))
                              : values.at(operand));
  view.argument = view.fields.front().argument;
  ViewGeometry geometry(op.getType());
  for (auto [buffer, operand, array] :
       llvm::zip(geometry.getBuffers(), op.getOperands(), view.fields)) {
    std::string what =
        llvm::formatv("the {0} of a view", stringifyViewPart(buffer.part));
    if (array.alignment < buffer.attr.getAlign())
      return refuse(op, what + " are aligned to only " +
                            Twine(array.alignment) +
                            " bytes; state that in its type");
    // Atomics touch the whole of the last word.
    if (op.getType().getWritable() && buffer.sharesBytes()) {
      if (array.workspace)
        workspaces[*array.workspace] =
            Expression::apply("+", workspaces[*array.workspace], 3);
      else
        uses[array.argument].wholeWords = true;
    }
    if (!array.workspace)
      what += llvm::formatv(" (argument {0})", array.argument);
    auto type = cast<MemRefType>(operand.getType());
    if (!buffer.getDigits() && type.getRank() > 1 &&
        succeeded(verifyCompatibleShape(
            type.getShape(), getStaticShape(buffer.getArrayShape())))) {
      for (auto [given, needed] : llvm::zip_equal(
               array.shape, view.evaluate(geometry, buffer.getArrayShape())))
        getAssumptions().addEqual(given, needed, what + " fit its shape");
      continue;
    }
    getAssumptions().add(
        Expression::apply("<=", countBytes(geometry, buffer, view),
                          Expression::apply("*", multiply(array.shape),
                                            getElementBytes(type))),
        what + " are enough for its shape");
  }
  assumeType(op.getType(), view, getAssumptions());
  return define(op, std::move(view));
}

LogicalResult Planner::run(BytesOp op) {
  ViewGeometry geometry(op.getView().getType());
  const ViewBuffer *buffer = geometry.findBuffer(op.getPart());
  const HostValue &view = values.at(op.getView());
  // A view's first fields are its buffers.
  HostValue value = view.fields[buffer - geometry.getBuffers().begin()];
  value.shape = {countBytes(geometry, *buffer, view)};
  value.strides = {1};
  value.alignment = buffer->attr.getAlign();
  return define(op, std::move(value));
}

LogicalResult Planner::run(ShapeOp op) {
  const HostValue &value = values.at(op.getView());
  if (isa<TensorMapType>(op.getView().getType()))
    return define(op, Expression(value.shape[op.getAxis()]));
  ViewGeometry geometry(op.getView().getType());
  return define(op,
                value.evaluate(geometry, geometry.getShape()[op.getAxis()]));
}

LogicalResult Planner::run(WithLayoutOp op) {
  HostValue view = values.at(op.getSource());
  for (auto [field, operand] : op.getAddedFields()) {
    const HostValue &given = values.at(operand);
    bool isLength = field.kind == ViewField::Number && !given.integer;
    view.fields.push_back(isLength ? HostValue::ofInteger(given.shape.front())
                                   : given);
  }
  assumeType(op.getType(), view, getAssumptions());
  return define(op, std::move(view));
}
