//===- LaneBuilder.cpp - Ops on a scalar or each lane ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LaneBuilder.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

Type qview::withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

Value LaneBuilder::splat(TypedAttr lane) {
  if (auto vector = dyn_cast<VectorType>(shaped(lane.getType())))
    lane = DenseElementsAttr::get(vector, lane);
  return arith::ConstantOp::create(*this, lane);
}

Value LaneBuilder::word(uint32_t bits) {
  return splat(getI32IntegerAttr(static_cast<int32_t>(bits)));
}

Value LaneBuilder::real(double value) {
  return splat(getFloatAttr(getF32Type(), value));
}

Value LaneBuilder::asWord(Value x) {
  return cast<arith::BitcastOp>(x, getI32Type());
}

Value LaneBuilder::asReal(Value bits) {
  return cast<arith::BitcastOp>(bits, getF32Type());
}

Value LaneBuilder::isNaN(Value x) {
  return compare(arith::CmpFPredicate::UNO, x, x);
}

// Not math.absf, which would need libdevice.
Value LaneBuilder::absolute(Value x) {
  Type element = getElementTypeOrSelf(x);
  unsigned width = element.getIntOrFloatBitWidth();
  Type integer = getIntegerType(width);
  Value mask = splat(getIntegerAttr(integer, APInt::getSignedMaxValue(width)));
  return cast<arith::BitcastOp>(
      apply<arith::AndIOp>(cast<arith::BitcastOp>(x, integer), mask), element);
}

SmallVector<Value> LaneBuilder::split(Value x) {
  auto vector = dyn_cast<VectorType>(x.getType());
  if (!vector)
    return {x};
  int64_t count = vector.getNumElements();
  if (vector.getRank() != 1)
    x = vector::ShapeCastOp::create(
        *this, VectorType::get(count, vector.getElementType()), x);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) -> Value {
    return vector::ExtractOp::create(*this, x, lane);
  });
}

Value LaneBuilder::join(ValueRange lanes) {
  auto vector = dyn_cast<VectorType>(shaped(lanes.front().getType()));
  if (!vector)
    return lanes.front();
  Value flat = vector::FromElementsOp::create(
      *this, VectorType::get(vector.getNumElements(), vector.getElementType()),
      lanes);
  if (vector.getRank() == 1)
    return flat;
  return vector::ShapeCastOp::create(*this, vector, flat);
}
