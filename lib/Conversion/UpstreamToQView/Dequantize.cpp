//===- Dequantize.cpp - What the raisings on tensors share ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dequantize.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace qview;

bool qview::isWideFloat(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type>(type);
}

LogicalResult qview::checkResult(PatternRewriter &rewriter, Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (type && type.getRank() >= 1 && type.getRank() <= maxRank &&
      !type.getEncoding() && isWideFloat(type.getElementType()) &&
      !llvm::is_contained(type.getShape(), 0))
    return success();
  return rewriter.notifyMatchFailure(
      op,
      "a dequantize gives a plain tensor of f16, bf16 or f32, of rank 1 to " +
          Twine(maxRank));
}

BlockShape qview::spellBlock(BlockShape block, ArrayRef<int64_t> shape) {
  if (llvm::all_of(block, ShapedType::isDynamic))
    return {};
  for (auto [size, extent] : llvm::zip_equal(block, shape))
    if (ShapedType::isDynamic(size) && (extent == 1 || shape.size() > 2))
      size = extent;
  while (block.size() > 1 && block.front() == 1)
    block.erase(block.begin());
  return block;
}

Value qview::skipBitcast(Value value) {
  auto cast = value.getDefiningOp<arith::BitcastOp>();
  return cast && isNarrowFloat(getElementTypeOrSelf(value)) &&
                 getElementTypeOrSelf(cast.getIn()).isSignlessInteger()
             ? cast.getIn()
             : value;
}

/// A zero point's value, if it is a constant.
static std::optional<double>
findConstantZero(const Formula &formula, const std::optional<Blocks> &zero) {
  if (APInt number; zero && matchPattern(zero->source, m_ConstantInt(&number)))
    return number.roundToDouble(formula.integerZeroType.isSignedInteger());
  return zero ? zero->getConstant() : std::nullopt;
}

LogicalResult Dequantize::replace(PatternRewriter &rewriter, Operation *op,
                                  Value output) {
  auto decline = [&](const Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  };
  std::optional<double> constantZero = findConstantZero(formula, zero);
  if (std::string difference = formula.findDifference(constantZero);
      !difference.empty())
    return decline(difference);
  int64_t bias = 0;
  if (constantZero && isZeroBias(*constantZero)) {
    bias = static_cast<int64_t>(*constantZero);
    zero.reset();
  }
  bool storesZeros = zero && formula.integerZeroType;
  if (storesZeros && formula.integerZeroType != formula.codeType)
    return decline("its zero points are neither floats nor of the codes' type");
  auto getElement = [](const Blocks &term) {
    return getElementTypeOrSelf(term.source);
  };
  if ((zero && !storesZeros && !isWideFloat(getElement(*zero))) ||
      (offset && !isWideFloat(getElement(*offset))))
    return decline("its zero points or offsets are not f16, bf16 or f32");

  std::optional<double> constantScale = scale.getConstant();
  bool isWhole = constantScale || scale.source.getType().isF32();
  BlockShape block = !isWhole ? scale.block
                     : zero   ? zero->block
                     : offset ? offset->block
                              : scale.block;
  if ((zero && zero->block != block) || (offset && offset->block != block))
    return decline(
        "its scales, zero points and offsets do not have the same blocks");
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!isWhole && !isa<quant::DequantizeCastOp>(op) &&
      block == getUnitBlock(type.getShape()))
    return decline("its scale is not broadcast");

  IndexBuilder b(op->getLoc(), rewriter);
  codes = skipBitcast(codes);
  scale.source = skipBitcast(scale.source);
  SmallVector<Value> extents = getTensorExtents(b, codes);
  auto getGrid = [&](const std::optional<Blocks> &term) {
    return term ? term->getGrid(b, extents) : Value();
  };
  Value scales = isWhole ? Value() : getGrid(scale), zeros = getGrid(zero),
        offsets = getGrid(offset);
  Value known = constantScale ? b.real(*constantScale)
                : isWhole     ? scale.source
                              : Value();
  auto scheme = b.getAttr<SchemeAttr>(
      formula.codeType, spellBlock(block, type.getShape()),
      getElementTypeOrSelf(formula.scale), GlobalScale::None,
      /*innerScheme=*/nullptr, storesZeros, bias,
      offset ? getElement(*offset) : Type(), /*table=*/nullptr,
      zero && !storesZeros ? getElement(*zero) : Type());
  if (!output)
    output = createEmpty(b, type, extents);
  rewriter.replaceOpWithNewOp<TensorDequantizeOp>(
      op, scheme, codes, scales, zeros, offsets, known, output);
  return success();
}
