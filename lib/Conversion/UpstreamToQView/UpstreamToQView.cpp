//===- UpstreamToQView.cpp - Upstream's dequantizes become QView's --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/UpstreamToQView.h"
#include "Patterns.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_UPSTREAMTOQVIEWPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

void qview::populateUpstreamToQViewPatterns(RewritePatternSet &patterns,
                                            bool allowTf32) {
  populateVectorRaisingPatterns(patterns);
  populateTensorRaisingPatterns(patterns);
  populateQuantRaisingPatterns(patterns);
  populateUserFoldingPatterns(patterns);
  populateMatmulFusionPatterns(patterns, allowTf32);
}

namespace {
struct Remarker : RewriterBase::Listener {
  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> explain) override {
    InFlightDiagnostic remark = emitRemark(loc, "left as it is: ");
    explain(*remark.getUnderlyingDiagnostic());
  }
};

struct UpstreamToQViewPass
    : qview::impl::UpstreamToQViewPassBase<UpstreamToQViewPass> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateUpstreamToQViewPatterns(patterns, allowTf32);
    // One walk meets each op once, after its producers, and folds nothing.
    Remarker remarker;
    walkAndApplyPatterns(getOperation(), std::move(patterns), &remarker);
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) {
          if (op != getOperation() && isOpTriviallyDead(op))
            op->erase();
        });
  }
};
} // namespace
