//===- Encode.cpp - Floats become codes -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

namespace {
class Encoder {
public:
  Encoder(ImplicitLocOpBuilder &b, EncodeOp op)
      : b(b), op(op), count(op.getType().getCount()) {}

  /// An i32 for each lane, with nothing above the code.
  Value getCodes();

private:
  Value getQuotients();
  Value toInteger(Value x, Value zeros, IntegerType type);
  Value toEntry(Value x, ArrayRef<float> table);

  VectorType lanesOf(Type element) { return VectorType::get(count, element); }
  template <typename T>
  Value splat(Type element, T value) {
    return ConstantOp::create(b,
                              DenseElementsAttr::get(lanesOf(element), value));
  }
  Value real(float value) { return splat(b.getF32Type(), value); }
  Value word(int64_t value) {
    return splat(b.getI32Type(), static_cast<int32_t>(value));
  }
  Value withoutNaN(Value x) {
    return SelectOp::create(b, CmpFOp::create(b, CmpFPredicate::UNO, x, x),
                            real(0), x);
  }

  ImplicitLocOpBuilder &b;
  EncodeOp op;
  int64_t count;
};
} // namespace

Value Encoder::getQuotients() {
  Value x = op.getValues();
  if (x.getType() != lanesOf(b.getF32Type()))
    x = ConvertOp::create(b, lanesOf(b.getF32Type()), x);
  if (!op.getOffsets().empty())
    x = SubFOp::create(b, x, spreadFloats(b, op.getOffsets(), count));
  if (op.getScales().empty())
    return x;
  Value scales = spreadFloats(b, op.getScales(), count);
  // The inverse of a power of two is exact, and one serves the whole run.
  if (isa<Float8E8M0FNUType>(op.getScales().front().getType())) {
    Value one = ConstantOp::create(b, b.getF32FloatAttr(1));
    auto inverses =
        llvm::map_to_vector(op.getScales(), [&](Value scale) -> Value {
          return DivFOp::create(b, one, scaleAsF32(b, scale));
        });
    return MulFOp::create(b, x, spreadFloats(b, inverses, count));
  }
  return SelectOp::create(
      b, CmpFOp::create(b, CmpFPredicate::OEQ, scales, real(0)), real(0),
      DivFOp::create(b, x, scales));
}

Value Encoder::toInteger(Value x, Value zeros, IntegerType type) {
  auto [least, greatest] = getCodeRange(type);
  Value low = real(static_cast<float>(least));
  Value high = real(static_cast<float>(greatest));
  // Adding this rounds to an integer, which is then the sum's low bits.
  Value magic = real(0x1.8p23F);
  if (zeros) {
    low = SubFOp::create(b, low, zeros);
    high = SubFOp::create(b, high, zeros);
  }
  x = MinimumFOp::create(b, MaximumFOp::create(b, withoutNaN(x), low), high);
  x = AddFOp::create(b, x, magic);
  if (zeros)
    x = AddFOp::create(b, x, zeros);
  return AndIOp::create(b, BitcastOp::create(b, lanesOf(b.getI32Type()), x),
                        word(greatest - least));
}

/// A binary search among the midpoints of the sorted entries.
Value Encoder::toEntry(Value x, ArrayRef<float> table) {
  auto order = llvm::to_vector(llvm::seq(table.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::tie(table[a], a) < std::tie(table[b], b);
  });
  order.erase(
      llvm::unique(order,
                   [&](size_t a, size_t b) { return table[a] == table[b]; }),
      order.end());
  // Entry `i` takes the values above `bounds[i]`.
  SmallVector<float> bounds(table.size(), INFINITY), codes(table.size(), 0);
  for (auto [i, code] : llvm::enumerate(order)) {
    codes[i] = static_cast<float>(code);
    if (i == 0)
      continue;
    APFloat middle(table[order[i - 1]]);
    bool inexact = false;
    middle.convert(APFloat::IEEEdouble(), APFloat::rmTowardNegative, &inexact);
    middle.add(APFloat(double{table[code]}), APFloat::rmTowardNegative);
    middle = scalbn(middle, -1, APFloat::rmTowardNegative);
    middle.convert(APFloat::IEEEsingle(), APFloat::rmTowardNegative, &inexact);
    bounds[i] = middle.convertToFloat();
  }
  x = withoutNaN(x);
  Value index = word(0);
  for (int64_t step = table.size() / 2; step > 0; step /= 2) {
    Value next = AddIOp::create(b, index, word(step));
    Value isAbove = CmpFOp::create(b, CmpFPredicate::OGT, x,
                                   lookUpLanes(b, op, bounds, next));
    index = SelectOp::create(b, isAbove, next, index);
  }
  return FPToUIOp::create(b, index.getType(), lookUpLanes(b, op, codes, index));
}

Value Encoder::getCodes() {
  Value x = getQuotients();
  if (op.getTable())
    return toEntry(x, *op.getTable());
  Type element = op.getType().getElementType();
  Value zeros = spreadZeros(b, op.getZeros(), op.getZeroBias(), count);
  if (auto integer = dyn_cast<IntegerType>(element))
    return toInteger(x, zeros, integer);
  if (zeros)
    x = AddFOp::create(b, x, zeros);
  Value codes = BitcastOp::create(
      b, lanesOf(b.getIntegerType(element.getIntOrFloatBitWidth())),
      ConvertOp::create(b, lanesOf(element), x));
  return ExtUIOp::create(b, lanesOf(b.getI32Type()), codes);
}

Value qview::encodeLanes(ImplicitLocOpBuilder &b, EncodeOp op) {
  VectorType type = op.getType().getWordsType();
  int64_t bits = op.getType().getCodeBits();
  auto constant = [&](int64_t value) {
    return ConstantIntOp::create(b, value, 32);
  };
  SmallVector<Value> words(type.getNumElements(), constant(0));
  auto merge = [&](int64_t index, Value part) {
    words[index] = b.createOrFold<OrIOp>(words[index], part);
  };
  auto codes = vector::ToElementsOp::create(b, Encoder(b, op).getCodes());
  for (auto [lane, code] : llvm::enumerate(codes.getElements())) {
    int64_t index = lane * bits / 32, shift = lane * bits % 32;
    merge(index, b.createOrFold<ShLIOp>(code, constant(shift)));
    if (shift + bits > 32)
      merge(index + 1, ShRUIOp::create(b, code, constant(32 - shift)));
  }
  return FromBitsOp::create(b, op.getType(),
                            vector::FromElementsOp::create(b, type, words));
}
