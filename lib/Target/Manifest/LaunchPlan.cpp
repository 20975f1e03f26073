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
#include "Planner.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace qview;
namespace json = llvm::json;

static json::Object describeCreation(const HostValue &map) {
  json::Object description =
      describeTensorMap(TensorMapCreateOp(map.creation).getType());
  if (map.workspace) {
    description["workspace"] = *map.workspace;
  } else {
    description["argument"] = map.argument;
    description["buffer"] = map.buffer;
  }
  description["shape"] = toJsonArray(map.shape);
  description["strides"] = toJsonArray(map.strides);
  return description;
}

/// Whether each buffer is the same one of a single argument. Otherwise the
/// function put the view together.
static bool isWholeArgument(QuantizedViewType type, const HostValue &view) {
  ViewGeometry geometry(type);
  for (auto [buffer, array] : llvm::zip(geometry.getBuffers(), view.fields))
    if (array.argument != view.argument ||
        array.buffer != stringifyViewPart(buffer.part))
      return false;
  return true;
}

void Planner::noteUse(const HostValue &value, Written written,
                      bool isUnchanging) {
  if (value.workspace)
    return;
  ArgumentUse &use = uses[value.argument];
  use.unchanging |= isUnchanging;
  // Bytes may be those of any of a view's buffers.
  if (written != Written::Nothing && value.buffer != "data")
    written = Written::Everything;
  use.written = std::max(use.written, written);
}

static bool isGeneratedKernel(Operation *kernel) {
  return kernel &&
         kernel->hasAttr(QViewDialect::GeneratedAttrHelper::getNameStr());
}

/// Whether `op` stands in a variant that the compiler wrote.
bool Planner::isGenerated(Operation *op) {
  return variant && llvm::any_of(op->getBlock()->getOps<gpu::LaunchFuncOp>(),
                                 [&](gpu::LaunchFuncOp launch) {
                                   return isGeneratedKernel(
                                       symbols.lookupNearestSymbolFrom(
                                           launch, launch.getKernel()));
                                 });
}

LogicalResult Planner::launch(gpu::LaunchFuncOp op, PlannedVariant &into) {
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
    // The kernel's parameters come from the storage of a plain view.
    auto plain = dyn_cast<ViewType>(operand.getType());
    HostValue &storage = plain ? value.fields.front() : value;
    if (storage.creation) {
      storage.tensorMap = into.tensorMaps.size();
      into.tensorMaps.push_back(describeCreation(storage));
    }
    bool isGenerated = isGeneratedKernel(kernel);
    Written written = findWritten(argument);
    if (written != Written::Nothing && storage.hasOwnStrides)
      assumeNoZeroStride(storage, into.assumptions);
    auto view = dyn_cast<QuantizedViewType>(operand.getType());
    if (view && !isWholeArgument(view, value)) {
      ViewGeometry geometry(view);
      for (auto [buffer, array] :
           llvm::zip(geometry.getBuffers(), value.fields))
        noteUse(array,
                isWritten(buffer, written) ? Written::Data : Written::Nothing,
                isGenerated || !view.getWritable());
    } else {
      noteUse(value, written,
              isGenerated &&
                  (value.creation || isa<MemRefType>(operand.getType())));
    }
    auto memref =
        dyn_cast<MemRefType>(plain ? plain.getStorage() : operand.getType());
    if (!memref || storage.workspace)
      continue;
    if (storage.alignment < getArgumentAlignment(memref))
      return refuse(op, "the kernel takes " + toText(memref) +
                            " to be aligned to 16 bytes, " + "but only " +
                            Twine(storage.alignment) +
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
  PlannedVariant only;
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
    PlannedVariant current;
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
      .Case<arith::ConstantOp, arith::CmpIOp, arith::IndexCastOp,
            memref::AllocOp, memref::DeallocOp, memref::DimOp,
            memref::ExtractStridedMetadataOp, memref::CastOp,
            memref::ReinterpretCastOp, memref::ViewOp, memref::CollapseShapeOp,
            memref::ExpandShapeOp, MakeQuantizedViewOp, BytesOp, ShapeOp,
            WithLayoutOp, VariantsOp, gpu::LaunchFuncOp>(
          [&](auto known) { return run(known); })
      .Case([&](TensorMapCreateOp create) {
        HostValue map = values.at(create.getSource());
        map.creation = create;
        return define(create, std::move(map));
      })
      .Case([&](MakeViewOp make) {
        HostValue view = values.at(make.getStorage());
        view.fields = {view};
        return define(make, std::move(view));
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
    arguments.push_back(describeArgument(type, index, uses.lookup(index)));
  return json::Object{{"name", toJsonText(function.getName())},
                      {"arguments", std::move(arguments)},
                      {"assumptions", json::Array(assumptions.toJson())},
                      {"workspaces", toJsonArray(workspaces)},
                      {"steps", std::move(steps)}};
}

FailureOr<json::Object>
qview::describeFunction(func::FuncOp function, SymbolTableCollection &symbols) {
  return Planner(symbols).describe(function);
}
