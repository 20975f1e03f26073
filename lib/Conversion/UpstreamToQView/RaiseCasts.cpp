//===- RaiseCasts.cpp - Narrow casts become qview.convert -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/Passes.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace qview {
#define GEN_PASS_DEF_RAISECASTSPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

bool qview::isNumericCast(Operation *op) {
  return isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp,
             arith::FPToSIOp, arith::FPToUIOp>(op);
}

/// The decode lowerings look through these, to scale in the narrow type.
static bool extendsScale(Operation *op) {
  auto extend = dyn_cast<arith::ExtFOp>(op);
  return extend && extend.getType().isF32() &&
         isa<Float8E8M0FNUType, Float8E4M3FNType>(extend.getIn().getType());
}

static FailureOr<Rounding> findRounding(Operation *op) {
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return Rounding::TowardZero;
  auto truncate = dyn_cast<arith::TruncFOp>(op);
  if (!truncate || !truncate.getRoundingmode())
    return Rounding::NearestEven;
  StringRef name = stringifyRoundingMode(*truncate.getRoundingmode());
  if (std::optional<Rounding> rounding = symbolizeRounding(name))
    return *rounding;
  return op->emitOpError() << "cannot round '" << name << "' to "
                           << getElementTypeOrSelf(truncate.getType())
                           << "; use 'to_nearest_even'";
}

static LogicalResult raise(Operation *cast) {
  Value source = cast->getOperand(0);
  Type type = cast->getResult(0).getType();
  FailureOr<Rounding> rounding = findRounding(cast);
  if (failed(rounding) ||
      failed(ConvertOp::verifyElements([&] { return cast->emitOpError(); },
                                       getElementTypeOrSelf(source),
                                       getElementTypeOrSelf(type), *rounding)))
    return failure();
  IRRewriter rewriter(cast);
  rewriter.replaceOpWithNewOp<ConvertOp>(
      cast, type, source, isa<arith::UIToFPOp, arith::FPToUIOp>(cast),
      *rounding);
  return success();
}

LogicalResult qview::raiseCasts(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    if (!isNumericCast(op))
      return success();
    Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
    if (isa<TensorType>(to) || !(isSoftFloat(from) || isSoftFloat(to)) ||
        (extendsScale(op) && !matchPattern(op->getOperand(0), m_Constant())))
      return success();
    return raise(op);
  });
  return failure(result.wasInterrupted());
}

namespace {
struct RaiseCastsPass : qview::impl::RaiseCastsPassBase<RaiseCastsPass> {
  void runOnOperation() override {
    if (failed(raiseCasts(getOperation())))
      signalPassFailure();
  }
};
} // namespace
