//===- RaiseTensors.cpp - Ops that dequantize a tensor --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Blocks.h"
#include "Formula.h"
#include "Patterns.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// What all share
//===----------------------------------------------------------------------===//

static bool isWideFloat(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type>(type);
}

static LogicalResult checkResult(PatternRewriter &rewriter, Operation *op) {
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

/// Leaves out the leading ones, and names a group's extent where that is fixed.
static BlockShape spellBlock(BlockShape block, ArrayRef<int64_t> shape) {
  if (llvm::all_of(block, ShapedType::isDynamic))
    return {};
  for (auto [size, extent] : llvm::zip_equal(block, shape))
    if (ShapedType::isDynamic(size) && (extent == 1 || shape.size() > 2))
      size = extent;
  while (block.size() > 1 && block.front() == 1)
    block.erase(block.begin());
  return block;
}

/// The ops on tensors take codes and 8-bit scales as integers too.
static Value skipBitcast(Value value) {
  auto cast = value.getDefiningOp<arith::BitcastOp>();
  return cast && isNarrowFloat(getElementTypeOrSelf(value)) &&
                 getElementTypeOrSelf(cast.getIn()).isSignlessInteger()
             ? cast.getIn()
             : value;
}

namespace {
/// A formula whose terms have been traced to tensors.
struct Dequantize {
  LogicalResult replace(PatternRewriter &rewriter, Operation *op,
                        Value output = nullptr);

  Formula formula;
  Value codes;
  Blocks scale;
  std::optional<Blocks> zero, offset;
};
} // namespace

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

//===----------------------------------------------------------------------===//
// arith.scaling_extf and linalg.generic
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// quant.dcast
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// What follows a dequantize
//===----------------------------------------------------------------------===//

std::optional<QuantizedOperands>
qview::joinAxes(IndexBuilder &b, QuantizedOperands tensor,
                ArrayRef<ReassociationIndices> groups) {
  if (std::ssize(groups) == tensor.type.getRank())
    return tensor;
  SchemeAttr scheme = tensor.scheme;
  ArrayRef<int64_t> shape = tensor.type.getShape();
  BlockShape block;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    int64_t size = scheme.getBlockExtent(axis, shape.size());
    block.push_back(size == extent ? ShapedType::kDynamic : size);
  }
  std::optional<BlockShape> joined = collapseBlocks(block, shape, groups);
  // Packed rows can be joined only if they have no padding.
  auto mayBePadded = [&](ViewPart part, int64_t entries) {
    return groups.back().size() > 1 && !tensor.isUnpacked(part) &&
           scheme.getCodeBits() % 8 != 0 &&
           (ShapedType::isDynamic(entries) ||
            entries * scheme.getCodeBits() % 8 != 0);
  };
  if (!joined || mayBePadded(ViewPart::Values, shape.back()) ||
      (scheme.getStoresZeros() &&
       mayBePadded(ViewPart::Zeros, ShapedType::kDynamic)))
    return std::nullopt;

  tensor.type = tensor::CollapseShapeOp::inferCollapsedType(
      tensor.type, SmallVector<ReassociationIndices>(groups));
  tensor.scheme = b.getAttr<SchemeAttr>(
      scheme.getElementType(), spellBlock(*joined, tensor.type.getShape()),
      scheme.getScaleType(), scheme.getGlobal(), scheme.getInnerScheme(),
      scheme.getStoresZeros(), scheme.getZeroBias(), scheme.getOffsetType(),
      scheme.getTable(), scheme.getFloatZeroType());
  for (Value *part :
       {&tensor.values, &tensor.scales, &tensor.zeros, &tensor.offsets})
    if (*part)
      *part = b.createOrFold<tensor::CollapseShapeOp>(*part, groups);
  return tensor;
}

static void replaceWithDequantize(PatternRewriter &rewriter, Operation *op,
                                  const QuantizedOperands &tensor,
                                  Value output) {
  rewriter.replaceOpWithNewOp<TensorDequantizeOp>(
      op, tensor.scheme, tensor.values, tensor.scales, tensor.zeros,
      tensor.offsets, tensor.known, output);
}

/// Groups often have an axis of their own, which is joined before a matmul.
static LogicalResult foldCollapse(tensor::CollapseShapeOp op,
                                  PatternRewriter &rewriter) {
  auto dequantize = op.getSrc().getDefiningOp<TensorDequantizeOp>();
  if (!dequantize || op.getResultType().getRank() == 0)
    return failure();
  IndexBuilder b(op.getLoc(), rewriter);
  SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
  std::optional<QuantizedOperands> joined =
      joinAxes(b, dequantize.getQuantized(), groups);
  if (!joined)
    return failure();
  replaceWithDequantize(
      rewriter, op, *joined,
      b.createOrFold<tensor::CollapseShapeOp>(dequantize.getOutput(), groups));
  return success();
}

/// A dequantize to f16 or bf16 is one to f32, rounded.
static LogicalResult foldTruncation(arith::TruncFOp op,
                                    PatternRewriter &rewriter) {
  auto dequantize = op.getIn().getDefiningOp<TensorDequantizeOp>();
  if (!dequantize || op.getRoundingmode() ||
      !isWideFloat(getElementTypeOrSelf(op.getType())))
    return failure();
  IndexBuilder b(op.getLoc(), rewriter);
  replaceWithDequantize(
      rewriter, op, dequantize.getQuantized(),
      createEmpty(b, cast<RankedTensorType>(op.getType()),
                  getTensorExtents(b, dequantize.getOutput())));
  return success();
}

void qview::populateTensorRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseScalingExtF)
      .add(raiseGeneric)
      .add(raiseDequantizeCast)
      .add(declineElementwise)
      .add(foldCollapse)
      .add(foldTruncation);
}
