//===- BufferizeFunctions.cpp - Host functions lose their tensors ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_BUFFERIZEFUNCTIONSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static bool usesTensors(func::FuncOp function) {
  return function
      .walk([](Operation *op) {
        return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// One-Shot Bufferize would say only that an op was not bufferized.
static LogicalResult
checkOps(func::FuncOp function,
         const bufferization::BufferizationOptions &options) {
  WalkResult result = function.walk([&](Operation *op) -> WalkResult {
    if (!bufferization::hasTensorSemantics(op))
      return success();
    if (isa<func::CallOp>(op))
      return op->emitOpError(
          "passes tensors on the host; run --qview-inline-calls first");
    if (options.dynCastBufferizableOp(op))
      return success();
    return op->emitOpError(
        "works on tensors, and becomes no kernel; leave it to the caller, or "
        "use --qview-to-linalg for another compiler");
  });
  return failure(result.wasInterrupted());
}

/// The memref that holds the same elements, in the same order.
static Value findStorage(Value memref) {
  while (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(memref.getDefiningOp()))
    memref = memref.getDefiningOp()->getOperand(0);
  return memref;
}

/// Has the caller supply the memory of `result`, which lies in `alloc`.
static void passAsArgument(func::FuncOp function, OpOperand &result,
                           memref::AllocOp alloc) {
  auto type = cast<MemRefType>(result.get().getType());
  Value argument = function.front().addArgument(type, alloc.getLoc());
  IndexBuilder b(alloc.getLoc(), result.getOwner());
  for (int64_t axis = 0; axis < type.getRank(); ++axis) {
    if (!type.isDynamicDim(axis))
      continue;
    Value needed = b.createOrFold<memref::DimOp>(result.get(), axis);
    cf::AssertOp::create(
        b,
        b.equal(needed, memref::DimOp::create(b, argument, axis).getResult()),
        ("argument " + Twine(function.front().getNumArguments() - 1) +
         " has the shape of result " + Twine(result.getOperandNumber()))
            .str());
  }
  if (type != alloc.getType()) {
    b.setInsertionPoint(alloc);
    SmallVector<OpFoldResult> sizes = alloc.getMixedSizes();
    SmallVector<Value> extents =
        getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes);
    auto strides =
        llvm::map_to_vector(llvm::seq(sizes.size()), [&](size_t axis) {
          return getAsOpFoldResult(
              b.product(ValueRange(extents).drop_front(axis + 1)));
        });
    argument = memref::ReinterpretCastOp::create(
        b, alloc.getType(), argument, b.getIndexAttr(0), sizes, strides);
  }
  alloc.replaceAllUsesWith(argument);
  alloc.erase();
}

static LogicalResult removeResults(func::FuncOp function) {
  auto exit = dyn_cast<func::ReturnOp>(function.front().getTerminator());
  if (!exit)
    return function.emitOpError(
        "runs on the host, where a function does not branch");
  SmallVector<Value> storages =
      llvm::map_to_vector(exit.getOperands(), findStorage);
  for (auto [number, storage] : llvm::enumerate(storages))
    if (!isa<MemRefType>(storage.getType()) ||
        llvm::count(storages, storage) > 1 ||
        (storage.getDefiningOp() && !storage.getDefiningOp<memref::AllocOp>()))
      return exit.emitOpError()
             << "has a result, number " << number
             << ", that cannot be passed as an argument; return each computed "
                "tensor whole, and once";
  for (auto [result, storage] :
       llvm::zip_equal(exit->getOpOperands(), storages))
    if (auto alloc = storage.getDefiningOp<memref::AllocOp>())
      passAsArgument(function, result, alloc);

  exit.getOperandsMutable().clear();
  function.removeResAttrsAttr();
  function.removeArgAttrsAttr();
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(), {}));
  // Drops what only made the results.
  return applyPatternsGreedily(function, {});
}

namespace {
struct BufferizeFunctionsPass
    : qview::impl::BufferizeFunctionsPassBase<BufferizeFunctionsPass> {
  void runOnOperation() override {
    auto functions = llvm::filter_to_vector(
        getOperation().getOps<func::FuncOp>(), usesTensors);
    if (functions.empty())
      return markAllAnalysesPreserved();

    bufferization::OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        bufferization::LayoutMapOption::IdentityLayoutMap);
    options.bufferAlignment = 16;
    options.opFilter.denyOperation([](Operation *op) {
      return !!op->getParentOfType<gpu::GPUModuleOp>();
    });
    for (func::FuncOp function : functions)
      if (failed(checkOps(function, options)))
        return signalPassFailure();
    bufferization::BufferizationState state;
    if (failed(bufferization::runOneShotModuleBufferize(getOperation(), options,
                                                        state)))
      return signalPassFailure();
    for (func::FuncOp function : functions)
      if (failed(removeResults(function)))
        signalPassFailure();
  }
};
} // namespace
