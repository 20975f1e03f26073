//===- LowerLaunches.cpp - The host's side of the calling convention ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// For a host that compiles its own code. When its launches are lowered, the
// kernels already are, and each view is a cast from its fields.
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/PassManager.h"

namespace qview {
#define GEN_PASS_DEF_LOWERLAUNCHESPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// Variants
//===----------------------------------------------------------------------===//

/// Does what QView's runtime would: a workspace is device memory, and an empty
/// grid is skipped.
static void adaptVariant(Block &variant) {
  for (auto alloc : llvm::to_vector(variant.getOps<memref::AllocOp>())) {
    IndexBuilder b(alloc.getLoc(), alloc);
    Value workspace = gpu::AllocOp::create(
                          b, alloc.getType(), /*asyncToken=*/Type(),
                          ValueRange(), alloc.getDynamicSizes(), ValueRange())
                          .getMemref();
    alloc.replaceAllUsesWith(workspace);
    alloc.erase();
    b.setInsertionPointToEnd(&variant);
    gpu::DeallocOp::create(b, /*asyncToken=*/Type(), ValueRange(), workspace);
  }
  for (auto launch : llvm::to_vector(variant.getOps<gpu::LaunchFuncOp>())) {
    IndexBuilder b(launch.getLoc(), launch);
    auto [x, y, z] = launch.getGridSizeOperandValues();
    Value runs = arith::CmpIOp::create(
        b, arith::CmpIPredicate::ne, b.product({x, y, z}), b.index(int64_t{0}));
    launch->moveBefore(scf::IfOp::create(b, runs).thenYield());
  }
}

/// Moves the variant's assertions before `b`, with what they need, as one i1.
static FailureOr<Value> extractCondition(ImplicitLocOpBuilder &b,
                                         Block &variant) {
  Value fits = arith::ConstantIntOp::create(b, 1, /*width=*/1);
  while (!variant.getOps<cf::AssertOp>().empty()) {
    Operation *op = &variant.front();
    if (auto check = dyn_cast<cf::AssertOp>(op)) {
      fits = b.createOrFold<arith::AndIOp>(fits, check.getArg());
      check.erase();
    } else if (isMemoryEffectFree(op)) {
      op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    } else {
      return op->emitOpError("comes before an assertion of its variant; put "
                             "the assertions first");
    }
  }
  return fits;
}

static LogicalResult lowerVariants(VariantsOp op) {
  SmallVector<Block *> variants;
  for (Region &region : op.getVariants())
    // The host has no way to encode a descriptor.
    if (&region == &op.getVariants().back() ||
        region.getOps<TensorMapCreateOp>().empty())
      variants.push_back(&region.front());

  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (Block *variant : variants) {
    adaptVariant(*variant);
    Operation *place = &*b.getInsertionPoint();
    if (variant != variants.back()) {
      FailureOr<Value> fits = extractCondition(b, *variant);
      if (failed(fits))
        return failure();
      auto branch = scf::IfOp::create(b, *fits, /*withElseRegion=*/true);
      place = branch.thenYield();
      b.setInsertionPoint(branch.elseYield());
    }
    place->getBlock()->getOperations().splice(place->getIterator(),
                                              variant->getOperations());
  }
  op.erase();
  return success();
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

static Value toParameter(ImplicitLocOpBuilder &b, Value value,
                         KernelParameter parameter) {
  if (parameter.kind == KernelParameter::Pointer)
    return castPointer(b,
                       isa<MemRefType>(value.getType())
                           ? getFirstElementPointer(b, value)
                           : value,
                       parameter.type);
  if (parameter.kind == KernelParameter::Size)
    value = b.createOrFold<memref::DimOp>(value, parameter.axis);
  if (parameter.kind == KernelParameter::Stride)
    value = memref::ExtractStridedMetadataOp::create(b, value)
                .getStrides()[parameter.axis];
  return value.getType().isIndex()
             ? b.createOrFold<arith::IndexCastOp>(parameter.type, value)
             : value;
}

static LogicalResult appendParameters(ImplicitLocOpBuilder &b, Value value,
                                      bool cpAsync,
                                      SmallVectorImpl<Value> &parameters) {
  Type type = value.getType();
  if (isa<ViewType, QuantizedViewType>(type)) {
    auto fields = value.getDefiningOp<UnrealizedConversionCastOp>();
    if (!fields || fields.getInputs().getTypes() != getFieldTypes(type))
      return b.emitError()
             << "the " << type
             << " comes from an op that QView does not know; "
                "expand that op with populateViewExpansionPatterns";
    return success(llvm::all_of(fields.getInputs(), [&](Value field) {
      return succeeded(appendParameters(b, field, cpAsync, parameters));
    }));
  }
  if (auto map = dyn_cast<TensorMapType>(type)) {
    auto create = value.getDefiningOp<TensorMapCreateOp>();
    if (!cpAsync || !create)
      return b.emitError()
             << "a host that is kept cannot encode " << type
             << "; add the option 'cp-async' and use qview.tensor_map_create "
                "in this function, or remove 'keep-host' and launch through "
                "the C library";
    value = create.getSource();
    type = map.getArrayType();
  }
  if (isa<FloatType>(type) &&
      (type.isTF32() || type.getIntOrFloatBitWidth() < 8))
    return b.emitError() << "upstream cannot lower a host's " << type
                         << "; pass an f32, and convert it in the kernel";
  if (auto memref = dyn_cast<MemRefType>(type);
      memref && memref.getElementType().isTF32())
    return b.emitError() << "upstream cannot lower a host's " << type
                         << "; hold its elements as f32";
  for (KernelParameter parameter :
       getKernelParameters(type, MapParameters::withoutDescriptor()))
    parameters.push_back(toParameter(b, value, parameter));
  return success();
}

static LogicalResult lowerLaunch(gpu::LaunchFuncOp launch, bool cpAsync,
                                 SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      launch, launch.getKernel());
  if (!kernel)
    return launch.emitOpError("launches a kernel that is not lowered; use "
                              "--qview-pipeline=keep-host");
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  SmallVector<Value> parameters;
  for (Value operand : launch.getKernelOperands())
    if (failed(appendParameters(b, operand, cpAsync, parameters)))
      return failure();
  launch.getKernelOperandsMutable().assign(parameters);
  if (auto bytes = kernel->getAttrOfType<IntegerAttr>(
          QViewDialect::DynamicSharedBytesAttrHelper::getNameStr()))
    launch.getDynamicSharedMemorySizeMutable().assign(
        arith::ConstantIntOp::create(b, bytes.getInt(), /*width=*/32));
  return success();
}

/// Erases what only the launches used, and refuses what else is left of QView.
static LogicalResult removeViews(ModuleOp module) {
  auto isOurs = [](Type type) { return isa<QViewDialect>(type.getDialect()); };
  WalkResult result = module.walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) -> WalkResult {
        bool involvesUs = isa_and_present<QViewDialect>(op->getDialect()) ||
                          llvm::any_of(op->getOperandTypes(), isOurs) ||
                          llvm::any_of(op->getResultTypes(), isOurs);
        if (!involvesUs)
          return success();
        if (!isOpTriviallyDead(op))
          return op->emitOpError(
              "cannot run on the host with these types; move it into a kernel");
        op->erase();
        return success();
      });
  return failure(result.wasInterrupted());
}

namespace {
struct LowerLaunchesPass
    : qview::impl::LowerLaunchesPassBase<LowerLaunchesPass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTableCollection symbols;
    auto lowerChoice = [](VariantsOp op) -> WalkResult {
      return lowerVariants(op);
    };
    auto lowerCall = [&](gpu::LaunchFuncOp op) -> WalkResult {
      return lowerLaunch(op, cpAsync, symbols);
    };
    if (getOperation().walk(lowerChoice).wasInterrupted() ||
        getOperation().walk(lowerCall).wasInterrupted() ||
        failed(removeViews(getOperation())))
      signalPassFailure();
  }
};
} // namespace
