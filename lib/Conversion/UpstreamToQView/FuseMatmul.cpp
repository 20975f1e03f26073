//===- FuseMatmul.cpp - A dequantize joins its matmul ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"
#include "Patterns.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace qview;

/// The dequantize that makes `matrix`, and whether a transpose lies between.
static std::pair<TensorDequantizeOp, bool> findWeights(Value matrix) {
  auto transpose = matrix.getDefiningOp<linalg::TransposeOp>();
  bool swaps = transpose && transpose.getPermutation().front() == 1;
  return {(swaps ? transpose.getInput() : matrix)
              .getDefiningOp<TensorDequantizeOp>(),
          swaps};
}

namespace {
struct FuseMatmul : OpInterfaceRewritePattern<linalg::LinalgOp> {
  FuseMatmul(MLIRContext *context, bool allowTf32)
      : OpInterfaceRewritePattern(context), allowTf32(allowTf32) {}

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override;

  bool allowTf32;
};
} // namespace

LogicalResult FuseMatmul::matchAndRewrite(linalg::LinalgOp op,
                                          PatternRewriter &rewriter) const {
  auto decline = [&](const Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  };
  if (llvm::none_of(op.getDpsInputs(),
                    [](Value input) { return findWeights(input).first; }) ||
      !linalg::isaContractionOpInterface(op))
    return failure();
  if (!isa<linalg::MatmulOp>(op))
    return decline("only a linalg.matmul is fused with a dequantize; join the "
                   "groups' axes first");
  Value x = op->getOperand(0), initial = op->getOperand(2);
  auto [weights, isSwapped] = findWeights(op->getOperand(1));
  if (!weights)
    return decline("only a matmul's second operand may be quantized");

  AffineExpr m, n, k;
  bindDims(getContext(), m, n, k);
  auto hasMaps = [&](AffineExpr row, AffineExpr column) {
    SmallVector<AffineExpr, 4> axes[] = {{m, k}, {row, column}, {m, n}};
    return op.getIndexingMapsArray() ==
           AffineMap::inferFromExprList(axes, getContext());
  };
  if (!hasMaps(n, k) && !hasMaps(k, n))
    return decline(
        "its indexing maps do more than transpose the second operand");

  Type lane = getElementTypeOrSelf(x), sum = getElementTypeOrSelf(initial);
  if (lane != weights.getType().getElementType() || lane.isF64() ||
      (sum != lane && !sum.isF32()))
    return decline("a fused matmul takes two operands of f16, bf16 or f32, and "
                   "gives that type or f32");
  if (lane.isF32() && !allowTf32)
    return decline("the tensor cores would round its f32 operands to tf32; add "
                   "the option 'allow-tf32'");

  ArrayRef<int64_t> shape = cast<ShapedType>(initial.getType()).getShape();
  Blocks start = Blocks::trace(initial, shape);
  bool startsAtZero = start.getConstant() == 0.0;
  if (!startsAtZero && (ShapedType::isStatic(start.block[0]) ||
                        start.block[1] != getUnitBlock(shape)[1]))
    return decline("it adds to its output, which is neither zeros nor a bias "
                   "for each column");

  IndexBuilder b(op.getLoc(), rewriter);
  // What only filled the output is no longer needed.
  Value output = initial;
  auto filler = initial.getDefiningOp<DestinationStyleOpInterface>();
  if (filler && start.source != initial)
    output = filler.getTiedOpOperand(cast<OpResult>(initial))->get();
  SmallVector<Value> extents = getTensorExtents(b, output);
  if (output == initial)
    output = b.createOrFold<tensor::CastOp>(
        initial.getType(),
        tensor::EmptyOp::create(b, getAsOpFoldResult(extents), sum));
  Value bias = startsAtZero
                   ? Value()
                   : reshapeTensor(b, start.getGrid(b, extents), extents[1]);
  QuantizedOperands parts = weights.getQuantized();
  rewriter.replaceOpWithNewOp<TensorMatmulOp>(
      op, parts.scheme, parts.values, parts.scales, parts.zeros, parts.offsets,
      parts.known, x, bias, output, /*transposed=*/hasMaps(k, n) != isSwapped);
  return success();
}

void qview::populateMatmulFusionPatterns(RewritePatternSet &patterns,
                                         bool allowTf32) {
  patterns.add<FuseMatmul>(patterns.getContext(), allowTf32);
}
