//===- RegisterBuilder.cpp - Arithmetic on 32-bit registers ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "RegisterBuilder.h"

#include "QView/Scalar/FloatFormat.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using qview::nvvm::RegisterBuilder;

static VectorType pairType(Type element) { return VectorType::get(2, element); }

bool RegisterBuilder::hasConversionFrom(Type type) const {
  auto real = dyn_cast<FloatType>(type);
  return real && convertsPairs(chip, real.getFloatSemantics());
}

Value RegisterBuilder::inlinePtx(const Twine &text, ValueRange words) {
  std::string constraints = "=r";
  for (size_t i = 0; i < words.size(); ++i)
    constraints += ",r";
  return LLVM::InlineAsmOp::create(
             *this, getI32Type(), words, text.str(), constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/{}, /*operand_attrs=*/{})
      .getRes();
}

//===----------------------------------------------------------------------===//
// Words
//===----------------------------------------------------------------------===//

Value RegisterBuilder::word(uint32_t bits) {
  return arith::ConstantOp::create(
      *this, getI32IntegerAttr(static_cast<int32_t>(bits)));
}

Value RegisterBuilder::mask(Value x, uint32_t bits) {
  return createOrFold<arith::AndIOp>(x, word(bits));
}

Value RegisterBuilder::add(Value x, uint32_t addend) {
  return createOrFold<arith::AddIOp>(x, word(addend));
}

Value RegisterBuilder::multiplyAdd(Value x, uint32_t factor, uint32_t addend) {
  return inlinePtx("mad.lo.u32 $0, $1, $2, $3;",
                   {x, word(factor), word(addend)});
}

Value RegisterBuilder::shiftLeft(Value x, unsigned count) {
  return createOrFold<arith::ShLIOp>(x, word(count));
}

Value RegisterBuilder::shiftRight(Value x, unsigned count) {
  return createOrFold<arith::ShRUIOp>(x, word(count));
}

Value RegisterBuilder::rotateLeft(Value x, unsigned count) {
  return count ? inlinePtx("shf.l.wrap.b32 $0, $1, $1, $2;", {x, word(count)})
               : x;
}

Value RegisterBuilder::maskXor(Value x, uint32_t bits, Value y) {
  if (bits == ~0U || matchPattern(y, m_Zero()))
    return createOrFold<arith::XOrIOp>(mask(x, bits), y);
  return inlinePtx("lop3.b32 $0, $1, $2, $3, 0x6a;", {x, word(bits), y});
}

Value RegisterBuilder::permute(Value low, Value high, Value selector) {
  if (matchPattern(low, m_Zero()) && matchPattern(high, m_Zero()))
    return low;
  return NVVM::PermuteOp::create(*this, getI32Type(), low, high, selector,
                                 NVVM::PermuteMode::DEFAULT);
}

Value RegisterBuilder::permute(Value low, Value high,
                               std::array<unsigned, 4> bytes) {
  APInt lowBits, highBits;
  if (matchPattern(low, m_ConstantInt(&lowBits)) &&
      matchPattern(high, m_ConstantInt(&highBits)) &&
      *llvm::max_element(bytes) < kSignOf) {
    APInt source = highBits.concat(lowBits);
    uint32_t picked = 0;
    for (auto [i, byte] : llvm::enumerate(bytes))
      picked |= source.extractBitsAsZExtValue(8, 8 * byte) << 8 * i;
    return word(picked);
  }
  uint32_t selector = 0;
  for (auto [i, byte] : llvm::enumerate(bytes))
    selector |= byte << 4 * i;
  return permute(low, high, word(selector));
}

//===----------------------------------------------------------------------===//
// Floats and pairs
//===----------------------------------------------------------------------===//

Value RegisterBuilder::constant(Type type, double value) {
  if (auto pair = dyn_cast<VectorType>(type))
    return constantPair(pair.getElementType(), value, value);
  return arith::ConstantOp::create(*this, getFloatAttr(type, value));
}

Value RegisterBuilder::constantPair(Type element, double low, double high) {
  std::array<Attribute, 2> lanes = {getFloatAttr(element, low),
                                    getFloatAttr(element, high)};
  return arith::ConstantOp::create(
      *this, DenseElementsAttr::get(pairType(element), lanes));
}

Value RegisterBuilder::residentPair(Type half, float low, float high) {
  if (low == high)
    return constantPair(half, low, high);
  // ptxas folds every way to spell it but this one.
  APInt bits;
  matchPattern(asWord(constantPair(half, low, high)), m_ConstantInt(&bits));
  auto both = static_cast<uint32_t>(bits.getZExtValue());
  return asPair(inlinePtx("cvt.rn.bf16x2.f32 $0, $1, $2;",
                          {word(both & 0xFFFF0000), word(both << 16)}),
                half);
}

Value RegisterBuilder::pairOf(Value low, Value high) {
  return createOrFold<vector::FromElementsOp>(pairType(low.getType()),
                                              ValueRange{low, high});
}

Value RegisterBuilder::lane(Value pair, unsigned index) {
  return createOrFold<vector::ExtractOp>(pair, static_cast<int64_t>(index));
}

Value RegisterBuilder::asWord(Value value) {
  if (value.getType().isF32())
    return createOrFold<arith::BitcastOp>(getI32Type(), value);
  if (DenseFPElementsAttr pair; matchPattern(value, m_Constant(&pair))) {
    auto lanes = pair.getValues<APFloat>();
    return word(lanes[1].bitcastToAPInt().getZExtValue() << 16 |
                lanes[0].bitcastToAPInt().getZExtValue());
  }
  return createOrFold<LLVM::BitcastOp>(getI32Type(), value);
}

Value RegisterBuilder::asPair(Value bits, Type half) {
  return createOrFold<LLVM::BitcastOp>(pairType(half), bits);
}

Value RegisterBuilder::asF32(Value bits) {
  return createOrFold<arith::BitcastOp>(getF32Type(), bits);
}

Value RegisterBuilder::cast(Value value, Type element) {
  Type source = getElementTypeOrSelf(value);
  if (source == element)
    return value;
  Type result = isa<VectorType>(value.getType()) ? pairType(element) : element;
  if (element.isF32())
    return createOrFold<arith::ExtFOp>(result, value);
  value = cast(value, getF32Type());
  // LLVM 22 turns the truncation of a product into a product of truncations,
  // even where a factor was extended from a bf16 that f16 cannot hold.
  if (result == pairType(getF16Type()) && value.getDefiningOp<arith::MulFOp>())
    return NVVM::ConvertF32x2ToF16x2Op::create(
        *this, result, lane(value, 1), lane(value, 0), /*random_bits=*/Value(),
        NVVM::FPRoundingMode::RN);
  return createOrFold<arith::TruncFOp>(result, value);
}

Value RegisterBuilder::multiply(Value x, Value y) {
  return createOrFold<arith::MulFOp>(x, y);
}

Value RegisterBuilder::timesPowerOfTwo(Value x, int exponent) {
  return multiply(x, constant(x.getType(), std::ldexp(1.0, exponent)));
}

Value RegisterBuilder::fma(Value x, Value y, Value addend) {
  return LLVM::FMAOp::create(*this, x, y, addend);
}

// The nvvm ops take their codes as i8 values, which costs a shift for each.
// Split with `mov`, the word's upper parts are free operands in SASS.
Value RegisterBuilder::convertNatively(Value bits, unsigned index, Type type) {
  Type half = isa<Float8E8M0FNUType>(type) ? getBF16Type() : getF16Type();
  StringRef name =
      findFloatFormat(mlir::cast<FloatType>(type).getFloatSemantics())->ptxName;
  StringRef split = type.getIntOrFloatBitWidth() == 4
                        ? ".reg .b8 c<4>; mov.b32 {c0, c1, c2, c3}, $1;"
                        : ".reg .b16 c<2>; mov.b32 {c0, c1}, $1;";
  return asPair(inlinePtx("{ " + split + " cvt.rn." +
                              (half.isF16() ? "f16x2." : "bf16x2.") + name +
                              "x2 $0, c" + Twine(index) + "; }",
                          bits),
                half);
}
