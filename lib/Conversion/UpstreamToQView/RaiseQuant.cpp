//===- RaiseQuant.cpp - quant.dcast ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dequantize.h"
#include "Patterns.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;
using namespace qview;

namespace {
/// What a uniform type holds, in row-major order.
struct Parameters {
  Parameters(quant::QuantizedType type, ArrayRef<int64_t> shape);

  SmallVector<double> scales;
  SmallVector<int64_t> zeros, grid;
  BlockShape block;
};
} // namespace

Parameters::Parameters(quant::QuantizedType type, ArrayRef<int64_t> shape)
    : grid(shape.size(), 1), block(shape.size(), ShapedType::kDynamic) {
  if (auto whole = dyn_cast<quant::UniformQuantizedType>(type)) {
    scales = {whole.getScale()};
    zeros = {whole.getZeroPoint()};
  } else if (auto channels =
                 dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    scales.assign(channels.getScales());
    zeros.assign(channels.getZeroPoints());
    block[channels.getQuantizedDimension()] = 1;
    grid[channels.getQuantizedDimension()] = std::ssize(scales);
  } else if (auto blocks =
                 dyn_cast<quant::UniformQuantizedSubChannelType>(type)) {
    for (const APFloat &scale : blocks.getScales().getValues<APFloat>())
      scales.push_back(scale.convertToDouble());
    for (const APInt &zero : blocks.getZeroPoints().getValues<APInt>())
      zeros.push_back(type.isSigned()
                          ? zero.getSExtValue()
                          : static_cast<int64_t>(zero.getZExtValue()));
    for (auto [axis, size] : blocks.getBlockSizeInfo())
      block[axis] = size;
    grid.assign(blocks.getScales().getType().getShape());
  }
}

static LogicalResult raiseDequantizeCast(quant::DequantizeCastOp op,
                                         PatternRewriter &rewriter) {
  auto decline = [&](const Twine &reason) {
    return rewriter.notifyMatchFailure(op, reason);
  };
  if (failed(checkResult(rewriter, op)))
    return failure();
  auto result = cast<RankedTensorType>(op.getType());
  auto type = cast<quant::QuantizedType>(getElementTypeOrSelf(op.getInput()));
  auto storage = dyn_cast<IntegerType>(type.getStorageType());
  Parameters parameters(type, result.getShape());
  if (!storage || parameters.scales.empty())
    return decline("its type is not !quant.uniform over integers");
  auto codeType = IntegerType::get(op.getContext(), storage.getWidth(),
                                   type.isSigned() ? IntegerType::Signed
                                                   : IntegerType::Unsigned);
  auto [least, greatest] = getCodeRange(codeType);
  if (llvm::any_of(parameters.zeros, [&](int64_t zero) {
        return zero < least || zero > greatest;
      }))
    return decline("a zero point lies outside the codes' range");

  // These die with the attempt, if it fails.
  IndexBuilder b(op.getLoc(), rewriter);
  SmallVector<Operation *> made;
  auto makeBlocks = [&](Type element, auto numbers, auto toAttribute) {
    auto attributes =
        llvm::map_to_vector(numbers, [&](auto number) -> Attribute {
          return toAttribute(element, number);
        });
    Value constant =
        made
            .emplace_back(arith::ConstantOp::create(
                b, DenseElementsAttr::get(
                       RankedTensorType::get(parameters.grid, element),
                       attributes)))
            ->getResult(0);
    return Blocks{constant, parameters.block};
  };
  Type signless = b.getIntegerType(storage.getWidth());
  Dequantize dequantize;
  dequantize.scale = makeBlocks(result.getElementType(), parameters.scales,
                                [&](Type element, double scale) {
                                  return b.getFloatAttr(element, scale);
                                });
  dequantize.zero =
      makeBlocks(signless, parameters.zeros, [&](Type element, int64_t zero) {
        return b.getIntegerAttr(
            element, APInt(storage.getWidth(), zero, type.isSigned()));
      });
  auto stored = op.getInput().getDefiningOp<quant::StorageCastOp>();
  dequantize.codes =
      stored ? stored.getInput()
             : made.emplace_back(quant::StorageCastOp::create(
                                     b, result.clone(signless), op.getInput()))
                   ->getResult(0);
  dequantize.formula = {dequantize.codes,
                        dequantize.scale.source,
                        dequantize.zero->source,
                        /*offset=*/nullptr,
                        codeType,
                        codeType,
                        result.getElementType()};
  if (succeeded(dequantize.replace(rewriter, op)))
    return success();
  for (Operation *unused : made)
    rewriter.eraseOp(unused);
  return failure();
}

void qview::populateQuantRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseDequantizeCast);
}
