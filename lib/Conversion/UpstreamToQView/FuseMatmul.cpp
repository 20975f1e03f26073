//===- FuseMatmul.cpp - A dequantize joins its matmul ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"
#include "Patterns.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace qview;

/// Whether `value` is a dequantize, or is made from one alone.
static bool stemsFromDequantize(Value value) {
  Operation *op = value.getDefiningOp();
  auto structured = dyn_cast_if_present<linalg::LinalgOp>(op);
  if ((structured && structured.getNumDpsInputs() == 1) ||
      isa_and_present<arith::ExtFOp, arith::TruncFOp, tensor::CastOp,
                      tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                      tensor::ExtractSliceOp>(op))
    return stemsFromDequantize(op->getOperand(0));
  return isa_and_present<TensorDequantizeOp>(op);
}

/// Upstream's test for a contraction lets any unary op pass, a negation too.
static bool onlyMultipliesAndAdds(linalg::LinalgOp op) {
  return llvm::all_of(op.getBlock()->without_terminator(), [](Operation &step) {
    return isa<arith::AddFOp, arith::ExtFOp, arith::MulFOp>(step);
  });
}

/// `output + product`, rounded once.
static Value accumulate(IndexBuilder &b, Value product, Value output) {
  auto type = cast<RankedTensorType>(output.getType());
  SmallVector<AffineMap> maps(2, b.getMultiDimIdentityMap(type.getRank()));
  SmallVector<utils::IteratorType> loops(type.getRank(),
                                         utils::IteratorType::parallel);
  auto add = [&](OpBuilder &inner, Location loc, ValueRange terms) {
    auto convert = [&](Value x, Type to) {
      return convertScalarToDtype(inner, loc, x, to, /*isUnsignedCast=*/false);
    };
    Value sum = arith::AddFOp::create(inner, loc, terms[0],
                                      convert(terms[1], b.getF32Type()));
    linalg::YieldOp::create(inner, loc, convert(sum, type.getElementType()));
  };
  return linalg::GenericOp::create(b, type, product, output, maps, loops, add)
      .getResult(0);
}

namespace {
/// How many neighbouring axes make up each of a matmul's three.
struct Axes {
  /// None unless the loops index [M, K], then [N, K] or [K, N], then [M, N].
  static std::optional<Axes>
  find(ArrayRef<AffineExpr> x, ArrayRef<AffineExpr> w, ArrayRef<AffineExpr> y);

  int64_t m, n, k;
  bool transposed;
};

struct FuseMatmul : OpInterfaceRewritePattern<linalg::LinalgOp> {
  FuseMatmul(MLIRContext *context, bool allowTf32)
      : OpInterfaceRewritePattern(context), allowTf32(allowTf32) {}

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override;

  bool allowTf32;
};
} // namespace

std::optional<Axes> Axes::find(ArrayRef<AffineExpr> x, ArrayRef<AffineExpr> w,
                               ArrayRef<AffineExpr> y) {
  auto first = std::ranges::mismatch(x, y).in1 - x.begin();
  ArrayRef<AffineExpr> n = y.drop_front(first), k = x.drop_front(first);
  auto are = [&](ArrayRef<AffineExpr> rows, ArrayRef<AffineExpr> columns) {
    return llvm::equal(w, llvm::concat<const AffineExpr>(rows, columns));
  };
  if (n.empty() || k.empty() || (!are(n, k) && !are(k, n)))
    return std::nullopt;
  return Axes{first, std::ssize(n), std::ssize(k), are(k, n)};
}

/// Joins the first `rowAxes` axes into rows, and the rest into columns.
static Value toMatrix(IndexBuilder &b, Value tensor, int64_t rowAxes) {
  if (rowAxes == 1 && cast<ShapedType>(tensor.getType()).getRank() == 2)
    return tensor;
  SmallVector<Value> extents = getTensorExtents(b, tensor);
  Value rows = b.product(ValueRange(extents).take_front(rowAxes));
  return reshapeTensor(
      b, tensor, {rows, b.product(ValueRange(extents).drop_front(rowAxes))});
}

static Value multiply(IndexBuilder &b, Value x,
                      const QuantizedOperands &weights, Value initial,
                      Axes axes) {
  auto type = cast<RankedTensorType>(initial.getType());
  Blocks start = Blocks::trace(initial, type.getShape());
  BlockShape columns = getUnitBlock(type.getShape());
  std::fill_n(columns.begin(), axes.m, ShapedType::kDynamic);
  bool isZero = start.getConstant() == 0.0 ||
                start.source.getDefiningOp<tensor::EmptyOp>();
  bool isBias = !isZero && start.block == columns;
  bool accumulates = !isZero && !isBias;

  // What only filled the output is no longer needed.
  Value output = initial;
  auto filler = initial.getDefiningOp<DestinationStyleOpInterface>();
  if (!accumulates && filler && start.source != initial)
    output = filler.getTiedOpOperand(cast<OpResult>(initial))->get();
  SmallVector<Value> extents = getTensorExtents(b, output);
  if (accumulates)
    type = type.clone(b.getF32Type());
  if (output == initial)
    output = createEmpty(b, type, extents);
  Value bias;
  if (isBias) {
    Value grid = start.getGrid(b, extents);
    bias = reshapeTensor(b, grid,
                         b.product(ValueRange(extents).drop_front(axes.m)));
  }
  x = toMatrix(b, x, axes.m);
  Value matrix = toMatrix(b, output, axes.m);
  Value product = TensorMatmulOp::create(
      b, weights.scheme, weights.values, weights.scales, weights.zeros,
      weights.offsets, weights.known, x, bias, matrix, axes.transposed);
  if (matrix != output)
    product = b.createOrFold<tensor::CastOp>(
        type, reshapeTensor(b, product, extents));
  return accumulates ? accumulate(b, product, initial) : product;
}

LogicalResult FuseMatmul::matchAndRewrite(linalg::LinalgOp op,
                                          PatternRewriter &rewriter) const {
  auto decline = [&](const Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  };
  if (llvm::none_of(op.getDpsInputs(), stemsFromDequantize) ||
      !op.hasPureTensorSemantics() || !linalg::isaContractionOpInterface(op))
    return failure();
  unsigned side = stemsFromDequantize(op->getOperand(1)) ? 1 : 0;
  Value x = op->getOperand(1 - side), w = op->getOperand(side),
        initial = op->getOperand(2);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> stored(maps[side].getResults());
  if (auto transpose = w.getDefiningOp<linalg::TransposeOp>()) {
    w = transpose.getInput();
    applyPermutationToVector(
        stored, invertPermutationVector(transpose.getPermutation()));
  }
  auto weights = w.getDefiningOp<TensorDequantizeOp>();
  if (!weights)
    return decline("a " + w.getDefiningOp()->getName().getStringRef() +
                   " lies between it and the dequantize; apply that to the "
                   "codes and scales instead");
  std::optional<Axes> axes =
      Axes::find(maps[1 - side].getResults(), stored, maps[2].getResults());
  if (!axes && side == 0)
    return decline("only a matmul's second operand may be quantized; swap the "
                   "operands, and transpose the result");
  if (!axes || op.getNumReductionLoops() != axes->k)
    return decline(
        "its axes are not [M, K] times [N, K] or [K, N] into [M, "
        "N]; multiply each batch apart, and transpose in another op");

  Type lane = getElementTypeOrSelf(x), sum = getElementTypeOrSelf(initial);
  if (lane != weights.getType().getElementType() || lane.isF64() ||
      (sum != lane && !sum.isF32()))
    return decline("a fused matmul takes two operands of f16, bf16 or f32, and "
                   "gives that type or f32");
  if (!onlyMultipliesAndAdds(op))
    return decline("it does more than multiply and add; do the rest in another "
                   "op");
  if (lane.isF32() && !allowTf32)
    return decline("the tensor cores would round its f32 operands to tf32; add "
                   "the option 'allow-tf32'");

  IndexBuilder b(op.getLoc(), rewriter);
  int64_t rowAxes = axes->transposed ? axes->k : axes->n;
  std::optional<QuantizedOperands> parts =
      joinAxes(b, weights.getQuantized(),
               {llvm::to_vector<2>(llvm::seq(rowAxes)),
                llvm::to_vector<2>(llvm::seq(rowAxes, axes->n + axes->k))});
  if (!parts)
    return decline("the weights' blocks or padding keep their axes from being "
                   "joined; dequantize a matrix");
  rewriter.replaceOp(op, multiply(b, x, *parts, initial, *axes));
  return success();
}

void qview::populateMatmulFusionPatterns(RewritePatternSet &patterns,
                                         bool allowTf32) {
  patterns.add<FuseMatmul>(patterns.getContext(), allowTf32);
}
