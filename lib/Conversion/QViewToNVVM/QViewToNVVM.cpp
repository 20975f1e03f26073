//===- QViewToNVVM.cpp - The tuned decode ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A decode has two halves: Unpack.h turns codes into exact halves, and Scaler.h
// multiplies and rounds. FP4 without a native conversion does them in the other
// order: it scales the eight magnitudes once and looks the results up.
//
// Every recipe is free of branches and exact for all scales.
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/QViewToNVVM.h"

#include "QView/Conversion/Passes.h"
#include "QView/Conversion/QViewToArith.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "Scaler.h"
#include "Unpack.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTONVVMPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;
using namespace qview::nvvm;

/// Building a table costs as much as scaling eight lanes, plus its transposes.
static constexpr unsigned kMinLanesPerTable = 16;

static Codes codesOf(RegisterBuilder &b, DecodeOp op) {
  PackedType packed = op.getCodes().getType();
  Value words = getPackedWords(b, op.getCodes());
  Codes codes{packed.getElementType(),
              static_cast<unsigned>(op.getType().getNumElements()),
              {}};
  for (int64_t i = 0; i < packed.getWordsType().getNumElements(); ++i)
    codes.words.push_back(b.createOrFold<vector::ExtractOp>(words, i));
  return codes;
}

/// Whether to scale the eight FP4 magnitudes instead of every lane.
static bool prefersScaledTables(const RegisterBuilder &b, const Codes &codes,
                                const Scaler &scaler, Type result) {
  if (!isa<Float4E2M1FNType>(codes.element) || result.isF32() ||
      b.hasConversionFrom(codes.element))
    return false;
  DenseSet<Value> scales;
  for (unsigned lane = 0; lane < codes.count; ++lane) {
    // Four lanes share each look-up.
    if (scaler.scaleOf(lane) != scaler.scaleOf(lane / 4 * 4))
      return false;
    scales.insert(scaler.scaleOf(lane));
  }
  return scales.size() * kMinLanesPerTable <= codes.count;
}

static SmallVector<Value> lookUpScaled(RegisterBuilder &b, const Codes &codes,
                                       Scaler &scaler) {
  DenseMap<Value, Fp4Table> tables;
  SmallVector<Value> pairs;
  for (unsigned first = 0; first < codes.count; first += 4) {
    auto scaled = [&](Value magnitudes) {
      return scaler.apply(magnitudes, /*deficit=*/0, first);
    };
    tables.try_emplace(scaler.scaleOf(first), b, scaler.operandType(), scaled)
        .first->second.lookUp(b, codes, first, pairs);
  }
  return pairs;
}

static SmallVector<Value> unpackAndScale(RegisterBuilder &b, const Codes &codes,
                                         Scaler &scaler) {
  Unpacked unpacked = unpack(b, codes, scaler.operandType(), scaler.headroom());
  for (auto [index, pair] : llvm::enumerate(unpacked.pairs))
    pair = scaler.apply(pair, unpacked.deficit, 2 * index);
  return std::move(unpacked.pairs);
}

/// The first lanes of `pairs`, as one vector.
static Value join(RegisterBuilder &b, ArrayRef<Value> pairs, VectorType type) {
  SmallVector<Value> lanes;
  for (unsigned lane = 0; lane < type.getNumElements(); ++lane)
    lanes.push_back(b.lane(pairs[lane / 2], lane % 2));
  return vector::FromElementsOp::create(b, type, lanes);
}

/// Whether a decode still has to see how `value` came from a narrower scale.
static bool scalesADecode(Value value) {
  return llvm::any_of(value.getUsers(), llvm::IsaPred<DecodeOp>);
}

namespace {
template <typename Op>
struct ChipPattern : OpRewritePattern<Op> {
  ChipPattern(MLIRContext *context, const Chip &chip)
      : OpRewritePattern<Op>(context), chip(chip) {}

  const Chip &chip;
};

struct LowerDecode : ChipPattern<DecodeOp> {
  using ChipPattern::ChipPattern;

  LogicalResult matchAndRewrite(DecodeOp op,
                                PatternRewriter &rewriter) const override {
    RegisterBuilder b(op.getLoc(), rewriter, chip);
    Codes codes = codesOf(b, op);
    Type result = op.getType().getElementType();
    Scaler scaler(b, op.getScales(), codes.count, codes.element, result);
    SmallVector<Value> pairs = prefersScaledTables(b, codes, scaler, result)
                                   ? lookUpScaled(b, codes, scaler)
                                   : unpackAndScale(b, codes, scaler);
    rewriter.replaceOp(op, join(b, pairs, op.getType()));
    return success();
  }
};

struct LowerScaleExtension : ChipPattern<arith::ExtFOp> {
  using ChipPattern::ChipPattern;

  LogicalResult matchAndRewrite(arith::ExtFOp op,
                                PatternRewriter &rewriter) const override {
    if (!isa<Float8E8M0FNUType, Float8E4M3FNType>(op.getIn().getType()) ||
        !op.getType().isF32())
      return rewriter.notifyMatchFailure(op, "not an 8-bit scale to f32");
    if (scalesADecode(op))
      return rewriter.notifyMatchFailure(op, "a decode must look through it");
    RegisterBuilder b(op.getLoc(), rewriter, chip);
    rewriter.replaceOp(op, widenScale(b, op.getIn()));
    return success();
  }
};

struct QViewToNVVMPass : qview::impl::QViewToNVVMPassBase<QViewToNVVMPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChip(chip);
    if (!target) {
      emitError(getOperation()->getLoc(), describeUnknownChip(chip));
      return signalPassFailure();
    }
    RewritePatternSet patterns(&getContext());
    populateQViewToNVVMPatterns(patterns, *target);
    if (failed(applyDecodePatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

void qview::populateQViewToNVVMPatterns(RewritePatternSet &patterns,
                                        const Chip &chip) {
  populateQViewFromBitsPatterns(patterns);
  patterns.add<LowerDecode, LowerScaleExtension>(patterns.getContext(), chip);
}
