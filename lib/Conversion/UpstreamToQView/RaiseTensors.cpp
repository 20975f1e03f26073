//===- RaiseTensors.cpp - scaling_extf and linalg.generic -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dequantize.h"
#include "Patterns.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace qview;

static LogicalResult raiseScalingExtF(arith::ScalingExtFOp op,
                                      PatternRewriter &rewriter) {
  if (!isa<TensorType>(op.getType()) || failed(checkResult(rewriter, op)))
    return failure();
  Blocks scale =
      Blocks::trace(op.getScale(), cast<TensorType>(op.getType()).getShape());
  return Dequantize{Formula::of(op), op.getIn(), scale, {}, {}}.replace(
      rewriter, op);
}

/// Whether `op` multiplies or divides converted codes.
static bool scalesCodes(Operation &op) {
  if (!isa<arith::MulFOp, arith::DivFOp, math::FmaOp>(op))
    return isa<arith::ScalingExtFOp>(op);
  auto isCode = [](Value x) { return convertsCodes(x.getDefiningOp()); };
  return llvm::any_of(op.getOperands(), [&](Value factor) {
    Operation *step = factor.getDefiningOp();
    return isCode(factor) ||
           (isa_and_present<arith::AddFOp, arith::SubFOp, arith::ExtFOp>(
                step) &&
            llvm::any_of(step->getOperands(), isCode));
  });
}

static LogicalResult declineElementwise(arith::MulFOp op,
                                        PatternRewriter &rewriter) {
  if (!isa<TensorType>(op.getType()) || !scalesCodes(*op))
    return failure();
  return rewriter.notifyMatchFailure(
      op, "its steps are ops of their own; join them with mlir-opt "
          "--convert-elementwise-to-linalg --linalg-fuse-elementwise-ops");
}

static LogicalResult raiseGeneric(linalg::GenericOp op,
                                  PatternRewriter &rewriter) {
  auto decline = [&](const Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  };
  Block *body = op.getBody();
  std::optional<Formula> formula;
  if (op.getNumDpsInits() == 1 && op.getNumReductionLoops() == 0)
    formula = Formula::match(body->getTerminator()->getOperand(0));
  if (!formula)
    return llvm::none_of(*body, scalesCodes)
               ? failure()
               : decline("it is not just (codes - zero) * scale + offset; "
                         "compute that in an op of its own");
  if (!op.hasPureTensorSemantics())
    return decline(
        "it works on memrefs, which may overlap; raise it before bufferizing");
  if (failed(checkResult(rewriter, op)))
    return failure();
  if (!llvm::all_of(
          *body, [](Operation &inner) { return isMemoryEffectFree(&inner); }))
    return decline("it has side effects");

  auto findInput = [&](Value term) -> OpOperand * {
    auto argument = dyn_cast<BlockArgument>(term);
    return argument && argument.getOwner() == body &&
                   argument.getArgNumber() < op.getNumDpsInputs()
               ? op.getDpsInputOperand(argument.getArgNumber())
               : nullptr;
  };
  OpOperand *codes = findInput(skipBitcast(formula->codes)),
            *output = op.getDpsInitOperand(0);
  if (!codes)
    return decline("it computes its codes; give them as an input, or use "
                   "qview.tensor_dequantize for packed ones");
  if (!op.getMatchingIndexingMap(codes).isIdentity() ||
      !op.getMatchingIndexingMap(output).isIdentity())
    return decline("it also rearranges its codes; do that in another op");

  ArrayRef<int64_t> shape = op.getShape(output);
  bool areBlocks = true;
  auto trace = [&](Value term) -> std::optional<Blocks> {
    std::optional<Blocks> blocks;
    if (!term)
      return blocks;
    if (OpOperand *input = findInput(term))
      blocks =
          Blocks::index(input->get(), op.getMatchingIndexingMap(input), shape);
    else if (term.getParentBlock() != body || matchPattern(term, m_Constant()))
      blocks = Blocks::trace(term, shape);
    areBlocks &= blocks.has_value();
    return blocks;
  };
  std::optional<Blocks> scale = trace(skipBitcast(formula->scale)),
                        zero = trace(formula->zero),
                        offset = trace(formula->offset);
  if (!areBlocks)
    return decline("a scale, zero point or offset is not an input with one "
                   "element for each block, in the codes' order of axes");
  return Dequantize{*formula, codes->get(), *scale, zero, offset}.replace(
      rewriter, op, output->get());
}

void qview::populateTensorRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseScalingExtF).add(raiseGeneric).add(declineElementwise);
}
