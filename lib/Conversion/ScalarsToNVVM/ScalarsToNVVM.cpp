//===- ScalarsToNVVM.cpp - Soft floats become their carriers --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM has no FP4, FP6, FP8 or tf32. Each is held in a *carrier*, in registers
// and in memory: the low bits of an i8, or for tf32 an f32.
//
// Only conversions, bit casts and constants depend on the carrier. Once they
// are lowered, every other op just moves values, and has its types swapped in
// place. A dialect conversion would need a pattern for each.
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/ScalarsToNVVM.h"
#include "Converter.h"
#include "QView/Conversion/Passes.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Scalar/Convert.h"
#include "WidenArithmetic.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Matchers.h"

namespace qview {
#define GEN_PASS_DEF_LOWERSCALARSPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

/// tf32's 19 bits are the top ones of its carrier.
static constexpr unsigned tf32SpareBits = 13;

namespace {
class ScalarLowering {
public:
  explicit ScalarLowering(const Chip *chip);

  void run(Operation *root);

private:
  void lower(Operation *op);
  void swapTypes(Operation *op);
  TypedAttr carrierOf(TypedAttr constant);
  Value carrierOf(LaneBuilder &b, Value value);
  /// The bits of `x`, as integers of its width, and back to a carrier.
  Value toInteger(LaneBuilder &b, Value x);
  Value fromInteger(LaneBuilder &b, Value bits, Type type);
  Value castUntilSwap(LaneBuilder &b, Value value, Type type);

  const Chip *chip;
  AttrTypeReplacer carriers;
  SmallVector<UnrealizedConversionCastOp> casts;
};
} // namespace

ScalarLowering::ScalarLowering(const Chip *chip) : chip(chip) {
  carriers.addReplacement([](Type type) -> std::pair<Type, WalkResult> {
    Builder b(type.getContext());
    if (isa<FloatType>(type) && isSoftFloat(type))
      return {type.isTF32() ? Type(b.getF32Type()) : b.getI8Type(),
              WalkResult::skip()};
    // In a view or tensor map, a float type only names a format.
    return {type, isa<QViewDialect>(type.getDialect()) ? WalkResult::skip()
                                                       : WalkResult::advance()};
  });
}

TypedAttr ScalarLowering::carrierOf(TypedAttr constant) {
  Type type = carriers.replace(constant.getType());
  Type element = getElementTypeOrSelf(type);
  auto getBits = [&](const APFloat &value) {
    return APInt(element.getIntOrFloatBitWidth(), toStorageBits(value));
  };
  if (auto lanes = dyn_cast<DenseFPElementsAttr>(constant))
    return lanes.mapValues(element, getBits);
  APInt bits = getBits(cast<FloatAttr>(constant).getValue());
  if (element.isF32())
    return FloatAttr::get(type, APFloat(APFloat::IEEEsingle(), bits));
  return IntegerAttr::get(type, bits);
}

Value ScalarLowering::castUntilSwap(LaneBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return casts.emplace_back(UnrealizedConversionCastOp::create(b, type, value))
      .getResult(0);
}

Value ScalarLowering::carrierOf(LaneBuilder &b, Value value) {
  return castUntilSwap(b, value, carriers.replace(value.getType()));
}

Value ScalarLowering::toInteger(LaneBuilder &b, Value x) {
  Type element = getElementTypeOrSelf(x);
  Type integer = b.getIntegerType(element.getIntOrFloatBitWidth());
  if (!isSoftFloat(element))
    return b.cast<arith::BitcastOp>(x, integer);
  x = carrierOf(b, x);
  if (element.isTF32())
    x = b.apply<arith::ShRUIOp>(b.asWord(x), tf32SpareBits);
  return b.cast<arith::TruncIOp>(x, integer);
}

Value ScalarLowering::fromInteger(LaneBuilder &b, Value bits, Type type) {
  if (isNarrowFloat(type))
    return b.cast<arith::ExtUIOp>(bits, b.getI8Type());
  if (!isSoftFloat(type))
    return b.cast<arith::BitcastOp>(bits, getElementTypeOrSelf(type));
  return b.asReal(b.apply<arith::ShLIOp>(
      b.cast<arith::ExtUIOp>(bits, b.getI32Type()), tf32SpareBits));
}

void ScalarLowering::lower(Operation *op) {
  if (!isa<ConvertOp, arith::BitcastOp, arith::ConstantOp, vector::BitCastOp>(
          op))
    return;
  Type type = op->getResult(0).getType();
  if (!isa<ConvertOp>(op) && !isSoftFloat(type) &&
      llvm::none_of(op->getOperandTypes(), isSoftFloat))
    return;

  LaneBuilder b(op, type);
  Value result;
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    result = arith::ConstantOp::create(b, carrierOf(constant.getValue()));
  } else if (auto convert = dyn_cast<ConvertOp>(op)) {
    result =
        buildConversion(b, convert, carrierOf(b, convert.getSource()), chip);
  } else {
    LaneBuilder source(op, op->getOperand(0).getType());
    Value bits = toInteger(source, op->getOperand(0));
    unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
    result = fromInteger(
        b, b.cast<vector::BitCastOp>(bits, b.getIntegerType(width)), type);
  }
  op->getResult(0).replaceAllUsesWith(castUntilSwap(b, result, type));
  op->erase();
}

void ScalarLowering::swapTypes(Operation *op) {
  carriers.replaceElementsIn(op, /*replaceAttrs=*/false, /*replaceLocs=*/false,
                             /*replaceTypes=*/true);
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    function.setType(carriers.replace(function.getFunctionType()));
  auto global = dyn_cast<memref::GlobalOp>(op);
  if (!global || !isSoftFloat(global.getType()))
    return;
  global.setType(cast<MemRefType>(carriers.replace(global.getType())));
  if (auto values =
          dyn_cast_if_present<DenseElementsAttr>(global.getInitialValueAttr()))
    global.setInitialValueAttr(carrierOf(values));
}

/// Only the conversions are folded: upstream's folders are what they replace.
static void foldConversions(Operation *root) {
  root->walk([](ConvertOp op) {
    OpBuilder b(op);
    SmallVector<Value> folded;
    if (failed(b.tryFold(op, folded)))
      return;
    op->replaceAllUsesWith(folded);
    op.erase();
  });
}

void ScalarLowering::run(Operation *root) {
  widenArithmetic(root);
  foldConversions(root);
  root->walk([&](Operation *op) { lower(op); });
  root->walk([&](Operation *op) { swapTypes(op); });
  for (UnrealizedConversionCastOp cast : casts) {
    cast->replaceAllUsesWith(cast.getInputs());
    cast.erase();
  }
}

/// The decode lowerings have taken the extensions of scales, unless this pass
/// runs alone.
static void raiseScaleExtensions(Operation *root) {
  root->walk([](arith::ExtFOp op) {
    if (isSoftFloat(op.getIn().getType()))
      IRRewriter(op).replaceOpWithNewOp<ConvertOp>(op, op.getType(),
                                                   op.getIn());
  });
}

void qview::lowerScalars(Operation *root, const Chip *chip) {
  raiseScaleExtensions(root);
  ScalarLowering(chip).run(root);
}

namespace {
struct LowerScalarsPass : qview::impl::LowerScalarsPassBase<LowerScalarsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target || failed(raiseCasts(getOperation())))
      return signalPassFailure();
    lowerScalars(getOperation(), portable ? nullptr : target);
  }
};
} // namespace
