//===- Lanes.cpp - Codes and scales, a lane for each ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lanes.h"

#include "QView/Conversion/QViewToArith.h"
#include "QView/Scalar/FloatFormat.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace qview;

static constexpr int kF32Bias = 127;
static constexpr int kF32MantissaBits = 23;

namespace {
/// Turns codes, one in each i32 of a scalar or a vector, into f32 values.
class CodeReader {
public:
  CodeReader(ImplicitLocOpBuilder &b, Value codes) : b(b), codes(codes) {}

  Value valuesAs(Type element) {
    if (auto integer = dyn_cast<IntegerType>(element))
      return integers(integer);
    if (isa<Float8E8M0FNUType>(element))
      return powersOfTwo();
    return smallFloats(cast<FloatType>(element));
  }

private:
  Value integers(IntegerType type) {
    Value values = codes;
    if (!type.isUnsigned()) {
      Value spare = integer(32 - type.getWidth());
      values = arith::ShRSIOp::create(b, arith::ShLIOp::create(b, codes, spare),
                                      spare);
    }
    return arith::SIToFPOp::create(b, floatType(), values);
  }

  Value powersOfTwo() {
    Value values = withExponentField(codes);
    values = where(equals(codes, 0), real(0x1p-127), values);
    return where(equals(codes, 255), real(NAN), values);
  }

  /// significand * 2^(exponent - bias - mantissa bits), with the sign.
  Value smallFloats(FloatType type) {
    int width = static_cast<int>(type.getWidth());
    int mantissaBits = static_cast<int>(type.getFPMantissaWidth()) - 1;
    int exponentBits = width - 1 - mantissaBits;
    int bias = 1 - APFloat::semanticsMinExponent(type.getFloatSemantics());
    Value mantissa = field(0, mantissaBits);
    Value exponent = field(mantissaBits, exponentBits);

    Value isSubnormal = equals(exponent, 0);
    Value significand =
        where(isSubnormal, mantissa,
              arith::OrIOp::create(b, mantissa, integer(1 << mantissaBits)));
    Value step = withExponentField(
        arith::AddIOp::create(b, where(isSubnormal, integer(1), exponent),
                              integer(kF32Bias - bias - mantissaBits)));
    Value values = arith::MulFOp::create(
        b, arith::SIToFPOp::create(b, floatType(), significand), step);

    if (APFloat::semanticsHasNaN(type.getFloatSemantics())) {
      Value isFinite = arith::CmpIOp::create(
          b, arith::CmpIPredicate::ule, field(0, width - 1),
          integer(getLargestCode(type.getFloatSemantics())));
      values = where(isFinite, values,
                     where(equals(mantissa, 0), real(INFINITY), real(NAN)));
    }
    return where(equals(field(width - 1, 1), 1),
                 arith::NegFOp::create(b, values), values);
  }

  Type floatType() {
    if (auto vector = dyn_cast<VectorType>(codes.getType()))
      return vector.clone(b.getF32Type());
    return b.getF32Type();
  }

  Value splat(TypedAttr value) {
    if (auto vector = dyn_cast<VectorType>(codes.getType()))
      value = DenseElementsAttr::get(vector.clone(value.getType()), value);
    return arith::ConstantOp::create(b, value);
  }

  Value integer(int64_t value) {
    return splat(b.getI32IntegerAttr(static_cast<int32_t>(value)));
  }

  Value real(float value) { return splat(b.getF32FloatAttr(value)); }

  Value field(int first, int width) {
    return arith::AndIOp::create(
        b, arith::ShRUIOp::create(b, codes, integer(first)),
        integer((1 << width) - 1));
  }

  Value withExponentField(Value exponent) {
    return arith::BitcastOp::create(
        b, floatType(),
        arith::ShLIOp::create(b, exponent, integer(kF32MantissaBits)));
  }

  Value equals(Value x, int value) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x,
                                 integer(value));
  }

  Value where(Value condition, Value ifTrue, Value ifFalse) {
    return arith::SelectOp::create(b, condition, ifTrue, ifFalse);
  }

  ImplicitLocOpBuilder &b;
  Value codes;
};
} // namespace

Value qview::getValueOfCode(ImplicitLocOpBuilder &b, Value code, Type element) {
  return CodeReader(b, code).valuesAs(element);
}

Value qview::extractCodes(ImplicitLocOpBuilder &b, Value packed) {
  auto type = cast<PackedType>(packed.getType());
  int64_t count = type.getCount(), bits = type.getCodeBits();
  Value words = getPackedWords(b, packed);
  SmallVector<int64_t> firstWords, lastWords, shifts;
  for (int64_t lane = 0; lane < count; ++lane) {
    firstWords.push_back(lane * bits / 32);
    lastWords.push_back((lane * bits + bits - 1) / 32);
    shifts.push_back(lane * bits % 32);
  }
  auto wide = VectorType::get(count, b.getI64Type());
  auto constant = [&](ArrayRef<int64_t> values) -> Value {
    return arith::ConstantOp::create(b, DenseElementsAttr::get(wide, values));
  };
  auto gather = [&](ArrayRef<int64_t> indices) -> Value {
    return arith::ExtUIOp::create(
        b, wide, vector::ShuffleOp::create(b, words, words, indices));
  };
  // A code can straddle two words, so each lane looks at 64 bits.
  Value low = gather(firstWords);
  Value high = arith::ShLIOp::create(b, gather(lastWords), constant(32));
  Value shifted = arith::ShRUIOp::create(b, arith::OrIOp::create(b, low, high),
                                         constant(shifts));
  Value codes = arith::AndIOp::create(b, shifted, constant((1 << bits) - 1));
  return arith::TruncIOp::create(b, wide.clone(b.getI32Type()), codes);
}

Value qview::scaleAsF32(ImplicitLocOpBuilder &b, Value scale) {
  Type type = scale.getType();
  if (type.isF32())
    return scale;
  if (type.isF16())
    return arith::ExtFOp::create(b, b.getF32Type(), scale);
  if (type.isBF16()) {
    // Not an extension, which LLVM 22 can narrow to f16 with the product.
    Value bits = arith::ExtUIOp::create(
        b, b.getI32Type(), arith::BitcastOp::create(b, b.getI16Type(), scale));
    return arith::BitcastOp::create(
        b, b.getF32Type(),
        arith::ShLIOp::create(b, bits,
                              arith::ConstantIntOp::create(b, 16, 32)));
  }
  Value byte = b.createOrFold<arith::BitcastOp>(b.getI8Type(), scale);
  return CodeReader(b, arith::ExtUIOp::create(b, b.getI32Type(), byte))
      .valuesAs(type);
}

Value qview::extractValues(ImplicitLocOpBuilder &b, Value packed) {
  return CodeReader(b, extractCodes(b, packed))
      .valuesAs(cast<PackedType>(packed.getType()).getElementType());
}

Value qview::spreadFloats(ImplicitLocOpBuilder &b, ValueRange floats,
                          int64_t count) {
  SmallVector<Value> lanes;
  for (Value value : floats)
    lanes.append(count / floats.size(), scaleAsF32(b, value));
  return vector::FromElementsOp::create(
      b, VectorType::get(count, b.getF32Type()), lanes);
}

Value qview::spreadZeros(ImplicitLocOpBuilder &b, Value zeros, int64_t bias,
                         int64_t count) {
  if (!zeros && !bias)
    return nullptr;
  Value constant =
      arith::ConstantOp::create(b, b.getF32FloatAttr(static_cast<float>(bias)));
  if (!zeros)
    return spreadFloats(b, constant, count);
  SmallVector<Value> points =
      vector::ToElementsOp::create(b, extractValues(b, zeros)).getElements();
  if (bias)
    for (Value &point : points)
      point = arith::AddFOp::create(b, point, constant);
  return spreadFloats(b, points, count);
}

static memref::GlobalOp findOrAddTable(Operation *user,
                                       ArrayRef<float> entries) {
  Operation *module = SymbolTable::getNearestSymbolTable(user);
  OpBuilder builder(user->getContext());
  int64_t size = entries.size();
  auto contents = DenseElementsAttr::get(
      RankedTensorType::get(size, builder.getF32Type()), entries);
  auto type = MemRefType::get(size, builder.getF32Type());
  for (auto global : module->getRegion(0).getOps<memref::GlobalOp>())
    if (global.getConstantInitValue() == contents && global.getType() == type)
      return global;
  auto global = memref::GlobalOp::create(
      builder, user->getLoc(), "qview_table", builder.getStringAttr("private"),
      type, contents, /*constant=*/true, /*alignment=*/nullptr);
  SymbolTable(module).insert(global, module->getRegion(0).front().begin());
  return global;
}

Value qview::lookUpLanes(ImplicitLocOpBuilder &b, Operation *user,
                         ArrayRef<float> entries, Value indices) {
  memref::GlobalOp global = findOrAddTable(user, entries);
  Value table =
      memref::GetGlobalOp::create(b, global.getType(), global.getName());
  SmallVector<Value> lanes =
      vector::ToElementsOp::create(b, indices).getElements();
  for (Value &lane : lanes) {
    Value index = arith::IndexCastUIOp::create(b, b.getIndexType(), lane);
    lane = memref::LoadOp::create(b, table, index);
  }
  return spreadFloats(b, lanes, lanes.size());
}
