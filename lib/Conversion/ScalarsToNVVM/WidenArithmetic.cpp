//===- WidenArithmetic.cpp - Computes in types that LLVM has --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// f32 has 24 bits, twice tf32's 11 and two more. So a sum, product, quotient or
// root that is rounded to f32 and then to tf32 is correctly rounded, except for
// a subnormal product, where f32 has fewer.
//
//===----------------------------------------------------------------------===//

#include "WidenArithmetic.h"

#include "LaneBuilder.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

static Value convert(ImplicitLocOpBuilder &b, Value x, Type element) {
  return ConvertOp::create(b, withElement(x.getType(), element), x);
}

static bool isSoftValue(Value value) {
  return !isa<MemRefType>(value.getType()) && isSoftFloat(value.getType());
}

/// A `vector.mask` holds one op and nothing else.
static Operation *withMask(Operation *op) {
  return isa<vector::MaskOp>(op->getParentOp()) ? op->getParentOp() : op;
}

/// Makes `op` give `wide`, and rounds that for its users.
static void roundResults(Operation *op, Type wide) {
  Operation *outer = withMask(op);
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  b.setInsertionPointAfter(outer);
  for (auto [inner, result] :
       llvm::zip(op->getResults(), outer->getResults())) {
    if (!isSoftValue(result))
      continue;
    Value rounded = convert(b, result, getElementTypeOrSelf(result));
    result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
    result.setType(withElement(result.getType(), wide));
    inner.setType(result.getType());
  }
}

static void computeIn(Operation *op, Type wide) {
  ImplicitLocOpBuilder b(op->getLoc(), withMask(op));
  for (Operation *user : {op, withMask(op)})
    for (OpOperand &operand : user->getOpOperands())
      if (isSoftValue(operand.get()))
        operand.set(convert(b, operand.get(), wide));
  roundResults(op, wide);
  // They would allow a less precise function.
  if (auto flags = dyn_cast<arith::ArithFastMathInterface>(op))
    op->setAttr(
        flags.getFastMathAttrName(),
        b.getAttr<arith::FastMathFlagsAttr>(arith::FastMathFlags::none));
}

/// Rounds a subnormal product straight to tf32's steps: they are the last place
/// of `magic`.
static void roundSubnormalProduct(arith::MulFOp op) {
  LaneBuilder b(op, op.getType());
  Value product = b.apply<arith::MulFOp>(op.getLhs(), op.getRhs());
  Value magic = b.real(0x1.8p-113);
  SmallVector<Value> sums;
  for (auto [x, y, addend] : llvm::zip_equal(
           b.split(op.getLhs()), b.split(op.getRhs()), b.split(magic)))
    sums.push_back(LLVM::FMAOp::create(b, x, y, addend));
  Value subnormal = b.asReal(b.apply<arith::OrIOp>(
      b.asWord(b.apply<arith::SubFOp>(b.join(sums), magic)),
      b.apply<arith::AndIOp>(b.asWord(product), 0x80000000)));
  Value isSubnormal = b.compare(arith::CmpFPredicate::OLT, b.absolute(product),
                                b.real(0x1p-126));
  op.replaceAllUsesWith(b.where(isSubnormal, subnormal, product));
  op.erase();
}

/// MLIR folds math ops with the host's library, whose last bit may differ from
/// the device's. It does not see through a freeze, which costs nothing.
static void hideFromFolder(Operation *op) {
  LaneBuilder b(op, op->getOperand(0).getType());
  op->setOperand(0, b.join(llvm::map_to_vector(
                        b.split(op->getOperand(0)), [&](Value lane) -> Value {
                          return LLVM::FreezeOp::create(b, lane);
                        })));
}

/// Lowers `qview.magnitude` or `qview.normalize`.
static void lowerNorm(Operation *op) {
  LaneBuilder b(op, op->getOperand(0).getType());
  Value x = convert(b, op->getOperand(0), b.getF64Type());
  Value result = math::SqrtOp::create(
      b, vector::ReductionOp::create(b, vector::CombiningKind::ADD,
                                     b.apply<arith::MulFOp>(x, x)));
  if (isa<NormalizeOp>(op))
    result = b.apply<arith::DivFOp>(
        x, vector::BroadcastOp::create(b, x.getType(), result));
  op->getResult(0).replaceAllUsesWith(
      convert(b, result, getElementTypeOrSelf(op->getResult(0))));
  op->erase();
}

/// Memory may hold any f32 where a tf32 is declared.
static bool loadsTf32(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>) &&
         op->getNumRegions() == 0 && op->getNumResults() == 1 &&
         isSoftValue(op->getResult(0)) &&
         !isNarrowFloat(op->getResultTypes()[0]);
}

static void widen(Operation *op) {
  if (isa<MagnitudeOp, NormalizeOp>(op))
    return lowerNorm(op);
  if (llvm::none_of(op->getOperands(), isSoftValue) &&
      llvm::none_of(op->getResults(), isSoftValue))
    return;
  Builder b(op->getContext());
  if (loadsTf32(op))
    return roundResults(op, b.getF32Type());
  // In f64, products are exact and a sum survives far more cancellation.
  if (isa<vector::ContractionOp, vector::MultiDimReductionOp,
          vector::ReductionOp, vector::ScanOp>(op))
    return computeIn(op, b.getF64Type());

  bool isMath = isa_and_present<math::MathDialect>(op->getDialect());
  bool isArith = isa_and_present<arith::ArithDialect>(op->getDialect()) &&
                 !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op);
  if (!isMath && !isArith &&
      !isa<gpu::PrintfOp, gpu::SubgroupReduceOp, vector::FMAOp,
           vector::OuterProductOp>(op))
    return;
  computeIn(op, b.getF32Type());
  if (isMath)
    hideFromFolder(op);
  if (auto product = dyn_cast<arith::MulFOp>(op))
    roundSubnormalProduct(product);
}

void qview::widenArithmetic(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops)
    widen(op);
}
