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

#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <cmath>

namespace qview {
#define GEN_PASS_DEF_QVIEWTOARITHPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static constexpr int kF32Bias = 127;
static constexpr int kF32MantissaBits = 23;

namespace {
/// Turns codes, one in each i32 of a scalar or a vector, into f32 values.
class CodeReader {
public:
  CodeReader(ImplicitLocOpBuilder &b, Value codes) : b(b), codes(codes) {}

  Value valuesAs(Type element) {
    if (auto integer = dyn_cast<IntegerType>(element))
      return integers(integer);
    if (isa<Float8E8M0FNUType>(element))
      return powersOfTwo();
    return smallFloats(cast<FloatType>(element));
  }

private:
  Value integers(IntegerType type) {
    Value values = codes;
    if (type.isSigned()) {
      Value spare = integer(32 - type.getWidth());
      values = arith::ShRSIOp::create(b, arith::ShLIOp::create(b, codes, spare),
                                      spare);
    }
    return arith::SIToFPOp::create(b, floatType(), values);
  }

  Value powersOfTwo() {
    Value values = withExponentField(codes);
    values = where(equals(codes, 0), real(0x1p-127), values);
    return where(equals(codes, 255), real(NAN), values);
  }

  /// significand * 2^(exponent - bias - mantissa bits), with the sign.
  Value smallFloats(FloatType type) {
    int width = static_cast<int>(type.getWidth());
    int mantissaBits = static_cast<int>(type.getFPMantissaWidth()) - 1;
    int exponentBits = width - 1 - mantissaBits;
    int bias = 1 - APFloat::semanticsMinExponent(type.getFloatSemantics());
    Value mantissa = field(0, mantissaBits);
    Value exponent = field(mantissaBits, exponentBits);

    Value isSubnormal = equals(exponent, 0);
    Value significand =
        where(isSubnormal, mantissa,
              arith::OrIOp::create(b, mantissa, integer(1 << mantissaBits)));
    Value step = withExponentField(
        arith::AddIOp::create(b, where(isSubnormal, integer(1), exponent),
                              integer(kF32Bias - bias - mantissaBits)));
    Value values = arith::MulFOp::create(
        b, arith::SIToFPOp::create(b, floatType(), significand), step);

    if (isa<Float8E4M3FNType>(type))
      values = where(equals(field(0, 7), 0x7F), real(NAN), values);
    if (isa<Float8E5M2Type>(type))
      values =
          where(equals(exponent, 31),
                where(equals(mantissa, 0), real(INFINITY), real(NAN)), values);
    return where(equals(field(width - 1, 1), 1),
                 arith::NegFOp::create(b, values), values);
  }

  Type floatType() {
    if (auto vector = dyn_cast<VectorType>(codes.getType()))
      return vector.clone(b.getF32Type());
    return b.getF32Type();
  }

  Value splat(TypedAttr value) {
    if (auto vector = dyn_cast<VectorType>(codes.getType()))
      value = DenseElementsAttr::get(vector.clone(value.getType()), value);
    return arith::ConstantOp::create(b, value);
  }

  Value integer(int64_t value) {
    return splat(b.getI32IntegerAttr(static_cast<int32_t>(value)));
  }

  Value real(float value) { return splat(b.getF32FloatAttr(value)); }

  Value field(int first, int width) {
    return arith::AndIOp::create(
        b, arith::ShRUIOp::create(b, codes, integer(first)),
        integer((1 << width) - 1));
  }

  Value withExponentField(Value exponent) {
    return arith::BitcastOp::create(
        b, floatType(),
        arith::ShLIOp::create(b, exponent, integer(kF32MantissaBits)));
  }

  Value equals(Value x, int value) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x,
                                 integer(value));
  }

  Value where(Value condition, Value ifTrue, Value ifFalse) {
    return arith::SelectOp::create(b, condition, ifTrue, ifFalse);
  }

  ImplicitLocOpBuilder &b;
  Value codes;
};
} // namespace

/// Cuts `count` codes of `bits` bits out of `words`, into an i32 each.
static Value extractCodes(ImplicitLocOpBuilder &b, Value words, int64_t count,
                          int64_t bits) {
  SmallVector<int64_t> firstWords, lastWords, shifts;
  for (int64_t lane = 0; lane < count; ++lane) {
    firstWords.push_back(lane * bits / 32);
    lastWords.push_back((lane * bits + bits - 1) / 32);
    shifts.push_back(lane * bits % 32);
  }
  auto wide = VectorType::get(count, b.getI64Type());
  auto constant = [&](ArrayRef<int64_t> values) -> Value {
    return arith::ConstantOp::create(b, DenseElementsAttr::get(wide, values));
  };
  auto gather = [&](ArrayRef<int64_t> indices) -> Value {
    return arith::ExtUIOp::create(
        b, wide, vector::ShuffleOp::create(b, words, words, indices));
  };
  // A code can straddle two words, so each lane looks at 64 bits.
  Value low = gather(firstWords);
  Value high = arith::ShLIOp::create(b, gather(lastWords), constant(32));
  Value shifted = arith::ShRUIOp::create(b, arith::OrIOp::create(b, low, high),
                                         constant(shifts));
  Value codes = arith::AndIOp::create(b, shifted, constant((1 << bits) - 1));
  return arith::TruncIOp::create(b, wide.clone(b.getI32Type()), codes);
}

static Value scaleAsF32(ImplicitLocOpBuilder &b, Value scale) {
  Type type = scale.getType();
  if (type.isF32())
    return scale;
  if (type.isF16())
    return arith::ExtFOp::create(b, b.getF32Type(), scale);
  if (type.isBF16()) {
    // Not an extension, which LLVM 22 can narrow to f16 with the product.
    Value bits = arith::ExtUIOp::create(
        b, b.getI32Type(), arith::BitcastOp::create(b, b.getI16Type(), scale));
    return arith::BitcastOp::create(
        b, b.getF32Type(),
        arith::ShLIOp::create(b, bits,
                              arith::ConstantIntOp::create(b, 16, 32)));
  }
  Value byte = b.createOrFold<arith::BitcastOp>(b.getI8Type(), scale);
  return CodeReader(b, arith::ExtUIOp::create(b, b.getI32Type(), byte))
      .valuesAs(type);
}

namespace {
struct LowerFromBits : OpRewritePattern<FromBitsOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(FromBitsOp op,
                                PatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<UnrealizedConversionCastOp>(op, op.getType(),
                                                            op.getWords());
    return success();
  }
};

struct LowerDecode : OpRewritePattern<DecodeOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(DecodeOp op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Type element = op.getCodes().getType().getElementType();
    int64_t count = op.getType().getNumElements();

    Value words = getPackedWords(b, op.getCodes());
    Value codes =
        extractCodes(b, words, count, element.getIntOrFloatBitWidth());
    Value values = CodeReader(b, codes).valuesAs(element);

    if (!op.getScales().empty()) {
      SmallVector<Value> scales;
      for (Value scale : op.getScales())
        scales.append(count / op.getScales().size(), scaleAsF32(b, scale));
      values = arith::MulFOp::create(
          b, values,
          vector::FromElementsOp::create(b, values.getType(), scales));
    }
    if (values.getType() != op.getType())
      values = arith::TruncFOp::create(b, op.getType(), values);
    rewriter.replaceOp(op, values);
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
  if (auto fromBits = codes.getDefiningOp<FromBitsOp>())
    return fromBits.getWords();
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

void qview::populateQViewFromBitsPatterns(RewritePatternSet &patterns) {
  patterns.add<LowerFromBits>(patterns.getContext());
}

void qview::populateQViewToArithPatterns(RewritePatternSet &patterns) {
  populateQViewFromBitsPatterns(patterns);
  patterns.add<LowerDecode, LowerScaleExtension>(patterns.getContext());
}
