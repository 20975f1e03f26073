//===- MatmulOp.cpp - The operands of a matmul ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

/// Passes for an operand that is left out.
static LogicalResult verifyOperand(Operation *op, StringRef role, Value array,
                                   ArrayRef<int64_t> shape,
                                   ArrayRef<Type> elements) {
  if (!array)
    return success();
  auto type = cast<MemRefType>(array.getType());
  if (failed(verifyCompatibleShape(type.getShape(), shape)) ||
      !llvm::is_contained(elements, type.getElementType())) {
    InFlightDiagnostic error = op->emitOpError();
    error << "the " << role << " must fit "
          << MemRefType::get(shape, elements.front());
    for (Type other : elements.drop_front())
      error << ", or hold " << other;
    return error << ", got " << type;
  }
  if (getMemorySpace(type) != MemorySpace::Global)
    return op->emitOpError()
           << "the " << role << " must lie in global memory, got " << type;
  return success();
}

LogicalResult MatmulOp::verify() {
  QuantizedViewType weights = getWeights().getType();
  Type lane = weights.getResultType();
  if (lane.isF64() || !weights.liesInGlobalMemory() ||
      weights.getRank() != (getExperts() ? 3 : 2))
    return emitOpError() << "needs weights in global memory that give f16, "
                            "bf16, tf32 or f32, of rank 2, or 3 with 'experts'"
                            ", got "
                         << weights;
  if (getExpertScales() && !getExperts())
    return emitOpError("takes 'expert_scales' only with 'experts'");
  if (llvm::count(getOperands(), getOutput()) > 1)
    return emitOpError("needs an output that is no other operand");

  Builder b(getContext());
  constexpr int64_t any = ShapedType::kDynamic;
  SmallVector<Type> inputs = {lane};
  if (lane.isF32() || lane.isTF32())
    inputs = {b.getF32Type(), b.getTF32Type()};
  SmallVector<Type> outputs = {b.getF16Type(), b.getBF16Type(), b.getF32Type()};
  SmallVector<Type> integers = {b.getI32Type(), b.getI64Type()};
  ArrayRef<int64_t> rows = weights.getShape().drop_back();
  int64_t experts = rows.front();
  if (failed(verifyOperand(*this, "activations", getActivations(),
                           {any, weights.getShape().back()}, inputs)) ||
      failed(verifyOperand(*this, "tokens", getTokens(), any, integers)))
    return failure();
  int64_t tokens =
      (getTokens() ? getTokens() : getActivations()).getType().getDimSize(0);
  if (getWorkspace() && !getWorkspace().getType().getLayout().isIdentity())
    return emitOpError() << "needs a workspace without a layout, got "
                         << getWorkspace().getType();
  return failure(
      failed(verifyOperand(*this, "output", getOutput(), {tokens, rows.back()},
                           outputs)) ||
      failed(verifyOperand(*this, "bias", getBias(), rows, outputs)) ||
      failed(verifyOperand(*this, "experts' offsets", getExperts(),
                           experts == any ? any : experts + 1, integers)) ||
      failed(verifyOperand(*this, "experts' scales", getExpertScales(), experts,
                           b.getF32Type())) ||
      failed(verifyOperand(*this, "workspace", getWorkspace(), any,
                           b.getI8Type())));
}
