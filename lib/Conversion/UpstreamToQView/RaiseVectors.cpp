//===- RaiseVectors.cpp - scaling_extf on vectors becomes a decode --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formula.h"
#include "Patterns.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace qview;

static Value skipShapeCasts(Value vector) {
  while (auto cast = vector.getDefiningOp<vector::ShapeCastOp>())
    vector = cast.getSource();
  return vector;
}

static Value flatten(IndexBuilder &b, Value vector) {
  auto type = cast<VectorType>(vector.getType());
  return b.createOrFold<vector::ShapeCastOp>(
      VectorType::get(type.getNumElements(), type.getElementType()), vector);
}

/// For each lane in row-major order, the scalar or the vector's lane that it
/// repeats.
static SmallVector<std::pair<Value, int64_t>> traceLanes(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return {{value, 0}};
  value = skipShapeCasts(value);
  type = cast<VectorType>(value.getType());
  auto eachLane = [&](auto trace) {
    return SmallVector<std::pair<Value, int64_t>>(
        llvm::map_range(llvm::seq(type.getNumElements()), trace));
  };
  if (auto elements = value.getDefiningOp<vector::FromElementsOp>())
    return eachLane([&](int64_t lane) {
      return std::pair(elements.getElements()[lane], int64_t{0});
    });
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>()) {
    auto sources = traceLanes(broadcast.getSource());
    auto from = dyn_cast<VectorType>(broadcast.getSourceType());
    return eachLane([&](int64_t lane) {
      int64_t source = 0, stride = 1;
      for (auto [extent, given] : llvm::zip(
               llvm::reverse(type.getShape()),
               llvm::reverse(from ? from.getShape() : ArrayRef<int64_t>()))) {
        source += lane % given * stride;
        stride *= given;
        lane /= extent;
      }
      return sources[source];
    });
  }
  SplatElementsAttr constant;
  bool isSplat = matchPattern(value, m_Constant(&constant));
  return eachLane(
      [&](int64_t lane) { return std::pair(value, isSplat ? 0 : lane); });
}

static Value packCodes(IndexBuilder &b, Value codes, PackedType type) {
  // Codes that were cast from integers are packed already.
  Value bits = skipShapeCasts(codes);
  auto cast = bits.getDefiningOp<vector::BitCastOp>();
  int64_t width =
      cast ? getElementTypeOrSelf(cast.getSource()).getIntOrFloatBitWidth() : 0;
  DenseI64ArrayAttr order;
  if (cast && getElementTypeOrSelf(cast.getSource()).isSignlessInteger() &&
      llvm::is_contained({8, 16, 32, 64}, width)) {
    bits = flatten(b, cast.getSource());
  } else {
    int64_t codeBits = type.getCodeBits();
    auto lanes = VectorType::get(type.getCount(), b.getIntegerType(codeBits));
    bits = arith::BitcastOp::create(b, lanes, flatten(b, codes));
    width = 8;
    if (codeBits < width) {
      bits = arith::ExtUIOp::create(b, lanes.clone(b.getI8Type()), bits);
      order = b.getDenseI64ArrayAttr(llvm::map_to_vector(
          llvm::seq(type.getCount() * codeBits),
          [&](int64_t bit) { return bit / codeBits * 8 + bit % codeBits; }));
    }
  }
  int64_t given = getLaneCount(bits.getType()),
          words = llvm::divideCeilSigned(given * width, 32);
  if (int64_t padded = words * 32 / width; padded != given)
    bits = vector::ShuffleOp::create(
        b, bits, bits,
        llvm::map_to_vector(llvm::seq(padded), [&](int64_t lane) {
          return std::min(lane, given - 1);
        }));
  return FromBitsOp::create(b, type,
                            b.createOrFold<vector::BitCastOp>(
                                VectorType::get(words, b.getI32Type()), bits),
                            order);
}

namespace {
struct RaiseScalingExtF : OpRewritePattern<arith::ScalingExtFOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(arith::ScalingExtFOp op,
                                PatternRewriter &rewriter) const override {
    if (isa<TensorType>(op.getType()) ||
        isa<linalg::GenericOp>(op->getParentOp()))
      return failure();
    auto type = dyn_cast<VectorType>(op.getType());
    if (!type || type.isScalable() || type.getNumElements() > maxLanes)
      return rewriter.notifyMatchFailure(
          op, "a decode takes a vector of up to " + Twine(maxLanes) + " lanes");
    // Here the scales can be narrowed as the op narrows them.
    Formula formula = Formula::of(op);
    bool narrowsScales = formula.stepType.isF16();
    if (narrowsScales)
      formula.stepType = rewriter.getF32Type();
    if (std::string difference = formula.findDifference(std::nullopt);
        !difference.empty())
      return rewriter.notifyMatchFailure(op, difference);

    auto lanes = traceLanes(op.getScale());
    int64_t count = type.getNumElements(), run = count;
    for (int64_t lane = 1; lane < count; ++lane)
      if (lanes[lane] != lanes[lane - 1])
        run = std::gcd(run, lane);
    if (run == 1 && count > 1)
      return rewriter.notifyMatchFailure(
          op, "its scale is not broadcast over neighbouring lanes");

    IndexBuilder b(op.getLoc(), rewriter);
    SmallVector<Value> scales;
    for (int64_t first = 0; first < count; first += run) {
      auto [scale, lane] = lanes[first];
      if (isa<VectorType>(scale.getType()))
        scale = vector::ExtractOp::create(b, flatten(b, scale), lane);
      scales.push_back(
          narrowsScales ? ConvertOp::create(b, b.getF16Type(), scale) : scale);
    }
    Value decoded = DecodeOp::create(
        b, VectorType::get(count, type.getElementType()),
        packCodes(b, op.getIn(), PackedType::get(count, formula.codeType)),
        scales,
        /*zeros=*/nullptr, /*offsets=*/ValueRange(), /*zero_bias=*/0,
        /*table=*/nullptr,
        /*small_scales=*/false, /*float_zeros=*/ValueRange());
    rewriter.replaceOp(op, b.createOrFold<vector::ShapeCastOp>(type, decoded));
    return success();
  }
};
} // namespace

void qview::populateVectorRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add<RaiseScalingExtF>(patterns.getContext());
}
