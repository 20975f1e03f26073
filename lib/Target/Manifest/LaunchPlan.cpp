//===- LaunchPlan.cpp - A host function as data ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Host code is not compiled. It is run once, on symbols, and what it would
// launch is written down.
//
//===----------------------------------------------------------------------===//

#include "LaunchPlan.h"
#include "../KernelAbi.h"
#include "KernelCall.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Scalar/Convert.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace qview;
namespace json = llvm::json;

static constexpr unsigned maxExpressionSize = 200;

namespace {
struct Variant {
  Assumptions assumptions;
  json::Array tensorMaps, launches;

  json::Object toJson(StringRef name) {
    return json::Object{{"name", toJsonText(name)},
                        {"assumptions", json::Array(assumptions.toJson())},
                        {"tensor_maps", std::move(tensorMaps)},
                        {"launches", std::move(launches)}};
  }
};

class Planner {
public:
  explicit Planner(SymbolTableCollection &symbols) : symbols(symbols) {}
  FailureOr<json::Object> describe(func::FuncOp function);

private:
  LogicalResult run(Block &block);
  LogicalResult run(Operation *op);
  LogicalResult runArithmetic(Operation *op);
  LogicalResult run(arith::ConstantOp op);
  LogicalResult run(arith::CmpIOp op);
  LogicalResult run(memref::AllocOp op);
  LogicalResult run(memref::DimOp op);
  LogicalResult run(memref::ExtractStridedMetadataOp op);
  LogicalResult run(memref::CastOp op);
  LogicalResult run(memref::ReinterpretCastOp op);
  LogicalResult run(memref::ViewOp op);
  LogicalResult run(BytesOp op);
  LogicalResult run(ShapeOp op);
  LogicalResult run(WithLayoutOp op);
  LogicalResult run(VariantsOp op);
  LogicalResult run(gpu::LaunchFuncOp op);
  LogicalResult launch(gpu::LaunchFuncOp op, Variant &into);

  Expression get(OpFoldResult integer);
  /// For where the unsigned and signed readings must agree.
  Expression getNonNegative(Value integer);
  LogicalResult define(Value result, const Expression &integer);
  LogicalResult define(Value result, HostValue value);
  Assumptions &getAssumptions() {
    return variant ? variant->assumptions : assumptions;
  }

  SymbolTableCollection &symbols;
  DenseMap<Value, HostValue> values;
  DenseMap<unsigned, Written> writtenArguments;
  Assumptions assumptions;
  /// The arrays of generated kernels, none of which may alias an output.
  DenseSet<unsigned> unchangingArguments;
  json::Array steps, workspaces;
  /// Set inside a region of `qview.variants`.
  Variant *variant = nullptr;
};
} // namespace

static LogicalResult refuse(Operation *op, const Twine &reason) {
  return op->emitOpError() << "cannot be part of a launch plan: " << reason;
}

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

LogicalResult Planner::run(memref::AllocOp op) {
  MemRefType type = op.getType();
  if (!type.getLayout().isIdentity() || op.getAlignment().value_or(1) > 16)
    return refuse(op, "a workspace has no layout, and is aligned to 16 bytes");
  if (failed(verifyArgumentType(type, op.getLoc())))
    return failure();
  HostValue value;
  Expression bytes = getElementBytes(type);
  for (OpFoldResult size : op.getMixedSizes()) {
    value.shape.push_back(isa<Value>(size) ? getNonNegative(cast<Value>(size))
                                           : get(size));
    bytes = Expression::apply("*", bytes, value.shape.back());
  }
  value.strides = getDenseStrides(value.shape);
  value.alignment = 16;
  value.workspace = workspaces.size();
  workspaces.push_back(bytes.toJson());
  return define(op, std::move(value));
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
      if (a.toJson() != b.toJson())
        getAssumptions().add(Expression::apply("==", a, b),
                             "argument " + Twine(value.argument) + " fits " +
                                 toText(type));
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
  value.shape.clear();
  value.strides.clear();
  for (auto [size, stride] :
       llvm::zip_equal(op.getMixedSizes(), op.getMixedStrides())) {
    value.shape.push_back(get(size));
    value.strides.push_back(get(stride));
  }
  return define(op, std::move(value));
}

LogicalResult Planner::run(memref::ViewOp op) {
  if (!isZeroInteger(op.getByteShift()))
    return refuse(op, "the byte shift must be 0");
  HostValue value = values.at(op.getSource());
  value.shape.clear();
  for (OpFoldResult size :
       getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()))
    value.shape.push_back(get(size));
  value.strides = getDenseStrides(value.shape);
  return define(op, std::move(value));
}

LogicalResult Planner::run(BytesOp op) {
  ViewGeometry geometry(op.getView().getType());
  const ViewBuffer &buffer = *geometry.findBuffer(op.getPart());
  const HostValue &view = values.at(op.getView());
  HostValue value;
  value.argument = view.argument;
  value.shape = {view.evaluate(geometry, buffer.countBytes())};
  value.strides = {1};
  value.buffer = stringifyViewPart(buffer.part);
  value.alignment = buffer.attr.getAlign();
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

static json::Object describeCreation(const HostValue &map) {
  json::Object description =
      describeTensorMap(TensorMapCreateOp(map.creation).getType());
  description["argument"] = map.argument;
  description["buffer"] = map.buffer;
  description["shape"] = toJsonArray(map.shape);
  description["strides"] = toJsonArray(map.strides);
  return description;
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

LogicalResult Planner::launch(gpu::LaunchFuncOp op, Variant &into) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(op, op.getKernel());
  if (!kernel || op.getNumResults() != 0 || op.getAsyncObject() ||
      op.hasClusterSize() || op.getDynamicSharedMemorySize())
    return refuse(
        op, "it must launch a gpu.func, with no token, stream, cluster or "
            "dynamic shared memory");

  auto getSizes = [&](gpu::KernelDim3 sizes) {
    return std::vector<Expression>{get(sizes.x), get(sizes.y), get(sizes.z)};
  };
  KernelCall call = {kernel,
                     {},
                     getSizes(op.getGridSizeOperandValues()),
                     getSizes(op.getBlockSizeOperandValues())};
  for (auto [operand, argument] :
       llvm::zip(op.getKernelOperands(), kernel.getArguments())) {
    HostValue &value = call.arguments.emplace_back(values.at(operand));
    if (value.creation) {
      value.tensorMap = into.tensorMaps.size();
      into.tensorMaps.push_back(describeCreation(value));
    }
    if (value.workspace)
      continue;
    if (kernel->hasAttr(QViewDialect::GeneratedAttrHelper::getNameStr()) &&
        (value.creation || isa<MemRefType>(operand.getType())))
      unchangingArguments.insert(value.argument);
    Written &written = writtenArguments[value.argument];
    // Bytes may be those of any of a view's buffers.
    if (Written found = findWritten(argument); found != Written::Nothing)
      written = std::max(written,
                         value.buffer == "data" ? found : Written::Everything);
    auto memref = dyn_cast<MemRefType>(operand.getType());
    if (!memref)
      continue;
    if (value.alignment < getArgumentAlignment(memref))
      return refuse(op, "the kernel takes " + toText(memref) +
                            " to be aligned to 16 bytes, " + "but only " +
                            Twine(value.alignment) +
                            " are promised; give its type 'offset: ?'");
  }

  call.addAssumptions(into.assumptions);
  into.launches.push_back(
      json::Object{{"kernel", kernel.getName()},
                   {"grid", toJsonArray(call.grid)},
                   {"block", toJsonArray(call.block)},
                   {"parameters", call.describeParameters()}});
  return success();
}

LogicalResult Planner::run(gpu::LaunchFuncOp op) {
  if (variant)
    return launch(op, *variant);
  Variant only;
  if (failed(launch(op, only)))
    return failure();
  steps.push_back(json::Object{{"variants", json::Array{only.toJson("")}}});
  return success();
}

LogicalResult Planner::run(VariantsOp op) {
  if (variant)
    return refuse(op, "variants do not nest; move it out");
  json::Array variants;
  for (auto [name, region] : llvm::zip_equal(
           op.getNames().getAsValueRange<StringAttr>(), op.getVariants())) {
    Variant current;
    llvm::SaveAndRestore inVariant(variant, &current);
    if (failed(run(region.front())))
      return failure();
    variants.push_back(current.toJson(name));
  }
  steps.push_back(json::Object{{"variants", std::move(variants)}});
  return success();
}

LogicalResult Planner::run(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<arith::ConstantOp, arith::CmpIOp, memref::AllocOp, memref::DimOp,
            memref::ExtractStridedMetadataOp, memref::CastOp,
            memref::ReinterpretCastOp, memref::ViewOp, BytesOp, ShapeOp,
            WithLayoutOp, VariantsOp, gpu::LaunchFuncOp>(
          [&](auto known) { return run(known); })
      .Case([&](arith::IndexCastOp cast) {
        // A value that a narrower parameter cannot hold is refused at the
        // launch.
        if (cast.getIn().getType().isInteger(1) || cast.getType().isInteger(1))
          return refuse(op, "it casts an i1; pass an index");
        return define(cast, get(cast.getIn()));
      })
      .Case([&](TensorMapCreateOp create) {
        HostValue map = values.at(create.getSource());
        if (map.workspace)
          return refuse(op, "a map describes an argument, not a workspace");
        map.creation = create;
        return define(create, std::move(map));
      })
      .Case([&](cf::AssertOp check) {
        getAssumptions().add(get(check.getArg()), check.getMsg());
        return success();
      })
      .Case([](func::ReturnOp) { return success(); })
      .Default([&](Operation *) { return runArithmetic(op); });
}

LogicalResult Planner::run(Block &block) {
  return success(
      llvm::all_of(block, [&](Operation &op) { return succeeded(run(&op)); }));
}

FailureOr<json::Object> Planner::describe(func::FuncOp function) {
  if (function.getNumResults() != 0)
    return function.emitOpError(
        "runs on the host, where a function returns nothing; write "
        "results to a memref argument, or move it into the gpu.module");
  for (auto [index, argument] : llvm::enumerate(function.getArguments())) {
    if (failed(verifyArgumentType(argument.getType(), argument.getLoc())))
      return failure();
    values[argument] = HostValue::ofArgument(argument.getType(), index);
    assumeArgument(argument.getType(), index, assumptions);
    assumeType(argument.getType(), values[argument], assumptions);
  }
  if (failed(run(function.front())))
    return failure();

  json::Array arguments;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    arguments.push_back(describeArgument(type, index,
                                         writtenArguments.lookup(index),
                                         unchangingArguments.contains(index)));
  return json::Object{{"name", toJsonText(function.getName())},
                      {"arguments", std::move(arguments)},
                      {"assumptions", json::Array(assumptions.toJson())},
                      {"workspaces", std::move(workspaces)},
                      {"steps", std::move(steps)}};
}

FailureOr<json::Object>
qview::describeFunction(func::FuncOp function, SymbolTableCollection &symbols) {
  return Planner(symbols).describe(function);
}
