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
#include "QView/Scalar/FloatFormat.h"
#include "Scaler.h"
#include "Unpack.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTONVVMPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;
using namespace qview::nvvm;

/// Building a table costs as much as scaling eight lanes, plus its transposes.
static constexpr unsigned kMinLanesPerTable = 16;

static Codes codesOf(RegisterBuilder &b, Value packed) {
  auto type = cast<PackedType>(packed.getType());
  Codes codes{
      type.getElementType(), static_cast<unsigned>(type.getCount()), {}};
  auto fromBits = packed.getDefiningOp<FromBitsOp>();
  if (fromBits && fromBits.getOrder())
    codes.order = *fromBits.getOrder();
  Value words = fromBits ? fromBits.getWords() : getPackedWords(b, packed);
  for (int64_t i = 0; i < getLaneCount(words.getType()); ++i)
    codes.words.push_back(b.createOrFold<vector::ExtractOp>(words, i));
  return codes;
}

/// Whether to scale a table's entries instead of every lane.
static bool paysForTables(const Codes &codes, const Scaler &scaler,
                          Type result) {
  if (codes.bits() != 4 || result.isF32())
    return false;
  DenseSet<Value> scales;
  for (unsigned lane = 0; lane < codes.count; ++lane) {
    // Four lanes share each look-up.
    if (scaler.scaleOf(lane) != scaler.scaleOf(lane / 4 * 4))
      return false;
    if (!matchPattern(scaler.scaleOf(lane), m_Constant()))
      scales.insert(scaler.scaleOf(lane));
  }
  return scales.size() * kMinLanesPerTable <= codes.count;
}

static SmallVector<Value> lookUpFp4(RegisterBuilder &b, const Codes &codes,
                                    Scaler &scaler) {
  DenseMap<Value, Fp4Table> tables;
  SmallVector<Value> pairs;
  for (unsigned first = 0; first < codes.count; first += 4) {
    auto scaled = [&](Value magnitudes) {
      return scaler.apply(b.timesPowerOfTwo(magnitudes, codes.exponent),
                          /*deficit=*/0, first);
    };
    tables.try_emplace(scaler.scaleOf(first), b, scaler.operandType(), scaled)
        .first->second.lookUp(b, codes, first, pairs);
  }
  return pairs;
}

static SmallVector<Value> lookUpEntries(RegisterBuilder &b, const Codes &codes,
                                        const Scaler &scaler,
                                        ArrayRef<float> entries, Type result) {
  DenseMap<Value, ScaledTable> tables;
  SmallVector<Value> pairs;
  for (unsigned first = 0; first < codes.count; first += 4) {
    Value scale = scaler.scaleOf(first);
    if (!tables.contains(scale))
      tables.try_emplace(scale, b, entries, widenScale(b, scale), result);
    tables.at(scale).lookUp(b, codes, first, pairs);
  }
  return pairs;
}

static std::optional<int> getPowerOfTwo(Value value) {
  FloatAttr constant;
  if (!matchPattern(value, m_Constant(&constant)) ||
      constant.getValue().getExactLog2() == INT_MIN)
    return std::nullopt;
  return constant.getValue().getExactLog2();
}

/// `scale` as 2^k times a scale of a narrow range, or times nothing. The
/// product is then exact.
static std::optional<std::pair<int, Value>> splitPowerOfTwo(Value scale) {
  if (std::optional<int> power = getPowerOfTwo(scale))
    return {{*power, Value()}};
  Operation *op = scale.getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::DivFOp>(op) ||
      !scale.getType().isF32())
    return std::nullopt;
  bool divides = isa<arith::DivFOp>(op);
  std::optional<int> power = getPowerOfTwo(op->getOperand(divides));
  auto rest = op->getOperand(!divides).getDefiningOp<arith::ExtFOp>();
  if (!power || !rest ||
      !isa<Float8E4M3FNType, Float16Type>(rest.getIn().getType()))
    return std::nullopt;
  return {{divides ? -*power : *power, rest.getIn()}};
}

/// Moves a power of two that all the scales share into `codes`, where unpacking
/// applies it for free. Gives what is left of the scales.
static SmallVector<Value> foldPowerOfTwo(RegisterBuilder &b, Codes &codes,
                                         ValueRange scales, Type result) {
  SmallVector<int> powers;
  SmallVector<Value> rest;
  for (Value scale : scales) {
    std::optional<std::pair<int, Value>> parts = splitPowerOfTwo(scale);
    if (!parts)
      return scales;
    powers.push_back(parts->first);
    if (parts->second)
      rest.push_back(parts->second);
  }
  if (scales.empty() || !llvm::all_equal(powers) ||
      !llvm::all_equal(ValueRange(rest).getTypes()) ||
      (!rest.empty() && rest.size() != scales.size()))
    return scales;
  codes.exponent = powers.front();
  Type half = Scaler(b, rest, codes.count, codes.element, result).operandType();
  if (scalesForFree(b, codes, half))
    return rest;
  codes.exponent = 0;
  return scales;
}

/// The recipes know the floats that PTX knows.
static bool hasRecipes(Type element) {
  if (auto real = dyn_cast<FloatType>(element))
    return !findFloatFormat(real.getFloatSemantics())->ptxName.empty();
  return element.getIntOrFloatBitWidth() <= 8;
}

/// The products of the codes and scales of `op`, rounded to `result`. Empty
/// where no recipe beats the portable one.
static SmallVector<Value> decodePairs(RegisterBuilder &b, DecodeOp op,
                                      Type result) {
  Codes codes = codesOf(b, op.getCodes());
  std::optional<Codes> zeros;
  if (op.getZeros())
    codes.zeros = &zeros.emplace(codesOf(b, op.getZeros()));
  codes.zeroBias = op.getZeroBiasAttr() ? op.getZeroBiasAttr().getInt() : 0;
  if (!hasRecipes(codes.element) || !subtractsZeros(codes))
    return {};
  if (op.getTable()) {
    Scaler scaler(b, op.getScales(), codes.count, codes.element, result);
    if (!paysForTables(codes, scaler, result))
      return {};
    return lookUpEntries(b, makeDense(b, codes), scaler, *op.getTable(),
                         result);
  }

  SmallVector<Value> scales = foldPowerOfTwo(b, codes, op.getScales(), result);
  // A native conversion to f16 leaves no deficit, which the shortcut needs.
  bool isSmall =
      op.getSmallScales() && (result.isBF16() || !codes.order.empty() ||
                              !b.hasConversionFrom(codes.element));
  Scaler scaler(b, scales, codes.count, codes.element, result, isSmall);
  // With no scale, there is no multiply to make a deficit up.
  int headroom = scales.empty() ? 0 : scaler.headroom();
  if (isa<Float4E2M1FNType>(codes.element) &&
      !b.hasConversionFrom(codes.element) &&
      !placesFp4(b, codes, scaler.operandType(), headroom) &&
      paysForTables(codes, scaler, result))
    return lookUpFp4(b, codes, scaler);
  Unpacked unpacked = unpack(b, codes, scaler.operandType(), headroom);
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
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<DecodeOp>(user) ||
           (isa<arith::MulFOp, arith::DivFOp>(user) &&
            llvm::any_of(user->getUsers(), llvm::IsaPred<DecodeOp>) &&
            splitPowerOfTwo(user->getResult(0)));
  });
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
    // The difference from a float is rounded in f32, so only unpacking is
    // tuned.
    if (!op.getFloatZeros().empty()) {
      Value values = DecodeOp::create(
          b, op.getType().clone(b.getF32Type()), op.getCodes(),
          /*scales=*/ValueRange(), /*zeros=*/nullptr, /*offsets=*/ValueRange(),
          /*zero_bias=*/0, /*table=*/nullptr, /*small_scales=*/false,
          /*float_zeros=*/ValueRange());
      rewriter.replaceOp(op, finishDecode(b, op, values));
      return success();
    }
    VectorType products = op.getOffsets().empty()
                              ? op.getType()
                              : op.getType().clone(b.getF32Type());
    SmallVector<Value> pairs = decodePairs(b, op, products.getElementType());
    rewriter.replaceOp(
        op, pairs.empty()
                ? decodePortably(b, op)
                : addOffsetsAndRound(b, op, join(b, pairs, products)));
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
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    populateQViewToNVVMPatterns(patterns, *target);
    if (failed(applyDecodePatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

void qview::populateQViewToNVVMPatterns(RewritePatternSet &patterns,
                                        const Chip &chip) {
  populateQViewPackingPatterns(patterns);
  patterns.add<LowerDecode, LowerScaleExtension>(patterns.getContext(), chip);
}
