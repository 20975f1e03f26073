//===- InlineCalls.cpp - Kernels and plans without calls ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's inliner leaves alone the calls that stand directly in a gpu.func.
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace qview {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;

/// Bounds what calls that each call twice can grow to.
static constexpr int64_t maxInlinedOps = 1'000'000;
static constexpr size_t maxCallDepth = 256;

namespace {
class Inliner {
public:
  /// Leaves `function` without calls.
  LogicalResult flatten(Operation *function);

private:
  LogicalResult inlineCall(func::CallOp call);

  SymbolTableCollection symbols;
  SmallPtrSet<Operation *, 8> active, flattened;
  int64_t inlinedOps = 0;
};
} // namespace

LogicalResult Inliner::inlineCall(func::CallOp call) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  if (callee.isExternal())
    return call.emitOpError()
           << "calls " << call.getCalleeAttr()
           << ", which has no body; define it, or declare a function of "
              "libdevice with llvm.func";
  if (active.contains(callee) || active.size() > maxCallDepth)
    return call.emitOpError()
           << "calls " << call.getCalleeAttr()
           << " recursively or from more than " << maxCallDepth
           << " calls deep, but all calls are inlined; use a loop";
  if (failed(flatten(callee)))
    return failure();

  IRRewriter rewriter(call);
  auto copy = scf::ExecuteRegionOp::create(rewriter, call.getLoc(),
                                           call.getResultTypes());
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  callee.getBody().cloneInto(&copy.getRegion(), mapping);
  copy.getRegion().walk([&](Operation *op) {
    op->setLoc(CallSiteLoc::get(op->getLoc(), call.getLoc()));
    ++inlinedOps;
  });
  if (inlinedOps > maxInlinedOps)
    return call.emitOpError() << "takes the inlined code past " << maxInlinedOps
                              << " ops; repeat the work with a loop";

  if (auto end =
          dyn_cast<func::ReturnOp>(copy.getRegion().front().getTerminator());
      end && copy.getRegion().hasOneBlock()) {
    rewriter.inlineBlockBefore(end->getBlock(), call);
    rewriter.replaceOp(call, end.getOperands());
    rewriter.eraseOp(end);
    rewriter.eraseOp(copy);
    return success();
  }
  for (auto end : llvm::make_early_inc_range(copy.getOps<func::ReturnOp>())) {
    rewriter.setInsertionPoint(end);
    rewriter.replaceOpWithNewOp<scf::YieldOp>(end, end.getOperands());
  }
  rewriter.replaceOp(call, copy);
  return success();
}

LogicalResult Inliner::flatten(Operation *function) {
  if (!flattened.insert(function).second)
    return success();
  active.insert(function);
  SmallVector<func::CallOp> calls;
  function->walk([&](func::CallOp call) { calls.push_back(call); });
  for (func::CallOp call : calls)
    if (failed(inlineCall(call)))
      return failure();
  active.erase(function);
  return success();
}

namespace {
struct InlineCallsPass : qview::impl::InlineCallsPassBase<InlineCallsPass> {
  void runOnOperation() override {
    Inliner inliner;
    WalkResult result = getOperation()->walk([&](FunctionOpInterface function) {
      return WalkResult(inliner.flatten(function));
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
