//===- IndexBuilder.cpp - Index arithmetic and branches -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace qview;

void IndexBuilder::when(Value condition, Body then, Body otherwise) {
  auto branch =
      scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  then();
  if (otherwise) {
    setInsertionPoint(branch.elseYield());
    otherwise();
  }
}

ValueRange IndexBuilder::choose(TypeRange types, Value condition, Yielder then,
                                Yielder otherwise) {
  auto branch =
      scf::IfOp::create(*this, types, condition, /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, then());
  setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(*this, otherwise());
  return branch.getResults();
}

void IndexBuilder::loop(Operand from, Operand to, Operand step,
                        function_ref<void(Value)> body) {
  Value lower = index(from), upper = index(to), stride = index(step);
  auto loop = scf::ForOp::create(*this, lower, upper, stride);
  InsertionGuard guard(*this);
  setInsertionPoint(loop.getBody()->getTerminator());
  body(loop.getInductionVar());
}

void IndexBuilder::loopTogether(ArrayRef<int64_t> shape,
                                function_ref<void(ValueRange)> body) {
  Value thread = index(int64_t{0}), threads = index(1);
  for (auto axis : {gpu::Dimension::x, gpu::Dimension::y, gpu::Dimension::z}) {
    thread = add(
        thread, mul(gpu::ThreadIdOp::create(*this, axis).getResult(), threads));
    threads = mul(threads, gpu::BlockDimOp::create(*this, axis).getResult());
  }
  auto extents =
      llvm::map_to_vector(shape, [&](int64_t extent) { return index(extent); });
  loop(thread, product(extents), threads,
       [&](Value linear) { body(unravel(linear, extents)); });
}

Value IndexBuilder::product(ValueRange factors) {
  Value result = factors.front();
  for (Value factor : factors.drop_front())
    result = mul(result, factor);
  return result;
}

SmallVector<Value> IndexBuilder::unravel(Value linear, ValueRange extents) {
  SmallVector<Value> position(extents.size());
  for (size_t axis = extents.size() - 1; axis > 0; --axis) {
    position[axis] = rem(linear, extents[axis]);
    linear = div(linear, extents[axis]);
  }
  position.front() = linear;
  return position;
}

Value IndexBuilder::swizzle(Value offset, int64_t span) {
  if (!span)
    return offset;
  return apply<arith::XOrIOp>(offset,
                              apply<arith::AndIOp>(div(offset, 8), span - 16));
}

Value IndexBuilder::advance(Value pointer, Operand bytes) {
  Value offset = toInteger(bytes, 64);
  if (isZeroInteger(offset))
    return pointer;
  return LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(), pointer,
                             offset);
}
