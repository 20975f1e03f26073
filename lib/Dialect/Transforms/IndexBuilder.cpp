//===- IndexBuilder.cpp - Index arithmetic and branches -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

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

IndexBuilder::Values
IndexBuilder::loop(Operand from, Operand to, Operand step, ValueRange initial,
                   function_ref<Values(Value, ValueRange)> body) {
  Value lower = index(from), upper = index(to), stride = index(step);
  auto loop = scf::ForOp::create(*this, lower, upper, stride, initial);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(*this,
                       body(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

IndexBuilder::Values
IndexBuilder::loopWhile(ValueRange initial,
                        function_ref<Value(ValueRange)> condition,
                        function_ref<Values(ValueRange)> body) {
  auto loop = scf::WhileOp::create(*this, initial.getTypes(), initial, nullptr,
                                   nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(*this, condition(loop.getBeforeArguments()),
                           loop.getBeforeArguments());
  setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(*this, body(loop.getAfterArguments()));
  return loop.getResults();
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
  if (factors.empty())
    return index(1);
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

Value IndexBuilder::stack(ValueRange rows) {
  auto row = cast<VectorType>(rows.front().getType());
  Value all = ub::PoisonOp::create(
      *this,
      VectorType::get({static_cast<int64_t>(rows.size()), row.getDimSize(0)},
                      row.getElementType()));
  for (auto [index, lanes] : llvm::enumerate(rows))
    all = vector::InsertOp::create(*this, lanes, all,
                                   static_cast<int64_t>(index));
  return all;
}

SmallVector<Value> IndexBuilder::gatherBits(ValueRange words,
                                            ArrayRef<int64_t> from) {
  auto word = [&](uint32_t bits) {
    return toInteger(int64_t{static_cast<int32_t>(bits)}, 32);
  };
  SmallVector<Value> result;
  for (size_t first = 0; first < from.size(); first += 32) {
    // The bits that come from one word by one shift to the left.
    std::map<std::pair<int64_t, int64_t>, uint32_t> moves;
    uint32_t needed = 0;
    for (auto [bit, origin] :
         llvm::enumerate(from.drop_front(first).take_front(32))) {
      if (origin < 0)
        continue;
      moves[{origin / 32, static_cast<int64_t>(bit) - origin % 32}] |= 1U
                                                                       << bit;
      needed |= 1U << bit;
    }
    Value merged;
    for (auto [move, mask] : moves) {
      auto [index, shift] = move;
      Value part = words[index];
      uint32_t set = ~0U;
      if (auto narrow = part.getDefiningOp<arith::ExtUIOp>())
        set = llvm::maxUIntN(narrow.getIn().getType().getIntOrFloatBitWidth());
      set = shift < 0 ? set >> -shift : set << shift;
      part = shift < 0 ? createOrFold<arith::ShRUIOp>(part, word(-shift))
                       : createOrFold<arith::ShLIOp>(part, word(shift));
      if (set & needed & ~mask)
        part = createOrFold<arith::AndIOp>(part, word(mask));
      merged = merged ? createOrFold<arith::OrIOp>(merged, part) : part;
    }
    result.push_back(merged ? merged : word(0));
  }
  return result;
}
