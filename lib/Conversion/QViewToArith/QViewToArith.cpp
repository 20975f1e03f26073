//===- QViewToArith.cpp - The portable decode -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Decodes as the formats' definitions read: cut out each code, compute its
// value in f32, multiply by the scale and round once. It runs on any target,
// and shares no recipe with the tuned decode that it keeps honest.
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/QViewToArith.h"

#include "Lanes.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTOARITHPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

Value qview::addOffsetsAndRound(ImplicitLocOpBuilder &b, DecodeOp op,
                                Value products) {
  if (!op.getOffsets().empty())
    products = arith::AddFOp::create(
        b, products,
        spreadFloats(b, op.getOffsets(), op.getType().getNumElements()));
  if (products.getType() == op.getType())
    return products;
  return arith::TruncFOp::create(b, op.getType(), products);
}

Value qview::finishDecode(ImplicitLocOpBuilder &b, DecodeOp op, Value values) {
  int64_t count = op.getType().getNumElements();
  if (!op.getFloatZeros().empty())
    values = arith::SubFOp::create(b, values,
                                   spreadFloats(b, op.getFloatZeros(), count));
  if (!op.getScales().empty())
    values = arith::MulFOp::create(b, values,
                                   spreadFloats(b, op.getScales(), count));
  return addOffsetsAndRound(b, op, values);
}

Value qview::decodePortably(ImplicitLocOpBuilder &b, DecodeOp op) {
  int64_t count = op.getType().getNumElements();
  Value values = op.getTable() ? lookUpLanes(b, op, *op.getTable(),
                                             extractCodes(b, op.getCodes()))
                               : extractValues(b, op.getCodes());
  if (Value zeros = spreadZeros(b, op.getZeros(), op.getZeroBias(), count))
    values = arith::SubFOp::create(b, values, zeros);
  return finishDecode(b, op, values);
}

namespace {
struct LowerFromBits : OpRewritePattern<FromBitsOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(FromBitsOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getOrder() && llvm::any_of(op->getUsers(), llvm::IsaPred<DecodeOp>))
      return rewriter.notifyMatchFailure(op, "a decode must see the order");
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOpWithNewOp<UnrealizedConversionCastOp>(
        op, op.getType(), getPackedWords(b, op));
    return success();
  }
};

Value lowerToBits(ImplicitLocOpBuilder &b, ToBitsOp op) {
  return getPackedWords(b, op.getCodes());
}

/// Replaces each op with the value that `Build` gives.
template <typename OpType, Value (*Build)(ImplicitLocOpBuilder &, OpType)>
struct Replace : OpRewritePattern<OpType> {
  using OpRewritePattern<OpType>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpType op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOp(op, Build(b, op));
    return success();
  }
};

struct LowerScaleExtension : OpRewritePattern<arith::ExtFOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(arith::ExtFOp op,
                                PatternRewriter &rewriter) const override {
    if (!isa<Float8E8M0FNUType, Float8E4M3FNType>(op.getIn().getType()) ||
        !op.getType().isF32())
      return rewriter.notifyMatchFailure(op, "not an 8-bit scale to f32");
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOp(op, scaleAsF32(b, op.getIn()));
    return success();
  }
};

struct QViewToArithPass : qview::impl::QViewToArithPassBase<QViewToArithPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateQViewToArithPatterns(patterns);
    if (failed(applyDecodePatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

Value qview::getPackedWords(ImplicitLocOpBuilder &b, Value codes) {
  if (auto fromBits = codes.getDefiningOp<FromBitsOp>()) {
    if (!fromBits.getOrder())
      return fromBits.getWords();
    SmallVector<Value> words;
    b.createOrFold<vector::ToElementsOp>(words, fromBits.getWords());
    return vector::FromElementsOp::create(
        b, fromBits.getType().getWordsType(),
        IndexBuilder(b.getLoc(), b).gatherBits(words, *fromBits.getOrder()));
  }
  SmallVector<Value, 1> words;
  b.createOrFold<UnrealizedConversionCastOp>(
      words, cast<PackedType>(codes.getType()).getWordsType(), codes);
  return words.front();
}

LogicalResult qview::applyDecodePatterns(Operation *root,
                                         RewritePatternSet &&patterns) {
  return applyPatternsGreedily(
      root, std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
}

void qview::populateQViewPackingPatterns(RewritePatternSet &patterns) {
  patterns.add<Replace<EncodeOp, encodeLanes>, LowerFromBits,
               Replace<ToBitsOp, lowerToBits>>(patterns.getContext());
}

void qview::populateQViewToArithPatterns(RewritePatternSet &patterns) {
  populateQViewPackingPatterns(patterns);
  patterns.add<Replace<DecodeOp, decodePortably>, LowerScaleExtension>(
      patterns.getContext());
}
