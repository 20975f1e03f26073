//===- ScaleRules.cpp - How a block's scale is chosen ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/ScaleRules.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

static Value toF32(IndexBuilder &b, Value x) {
  return x.getType().isF32() ? x : ExtFOp::create(b, b.getF32Type(), x);
}

Value qview::combineScales(IndexBuilder &b, SchemeAttr scheme, Value scale,
                           Value global) {
  scale = toF32(b, scale);
  if (scheme.getGlobal() == GlobalScale::Mul)
    return MulFOp::create(b, global, scale);
  if (scheme.getGlobal() == GlobalScale::Div)
    return DivFOp::create(b, scale, global);
  return scale;
}

static double getLargest(Type type) {
  return APFloat::getLargest(cast<FloatType>(type).getFloatSemantics())
      .convertToDouble();
}

static Value isBelowInfinity(IndexBuilder &b, Value x) {
  return CmpFOp::create(b, CmpFPredicate::OLT, x, b.real(INFINITY));
}

bool qview::needsLargestMagnitude(SchemeAttr scheme) {
  return isa<Float8E4M3FNType, Float16Type>(scheme.getScaleType());
}

Value qview::getFiniteMagnitude(IndexBuilder &b, Value x) {
  x = MaximumFOp::create(b, x, NegFOp::create(b, x));
  Value isFinite = isBelowInfinity(b, x);
  return SelectOp::create(b, isFinite, x, b.real(0));
}

Value qview::chooseGlobalScale(IndexBuilder &b, SchemeAttr scheme,
                               Value largest) {
  Value top = b.real(scheme.getScaledExtent() / (scheme.spansRange() ? 2 : 1) *
                     getLargest(scheme.getScaleType()));
  Value global = scheme.getGlobal() == GlobalScale::Mul
                     ? DivFOp::create(b, largest, top)
                     : DivFOp::create(b, top, largest);
  Value isPositive = CmpFOp::create(b, CmpFPredicate::OGT, global, b.real(0));
  Value isUsable = b.both(isPositive, isBelowInfinity(b, global));
  return SelectOp::create(b, isUsable, global, b.real(1));
}

/// Saturates, but keeps NaN.
static Value roundTo(IndexBuilder &b, Value x, Type type) {
  double largest = getLargest(type);
  x = MinimumFOp::create(b, x, b.real(largest));
  x = MaximumFOp::create(b, x, b.real(-largest));
  return type.isF32() ? x : ConvertOp::create(b, type, x);
}

/// The power of two at or below `x`, or at or above it, times 2^`shift`.
static Value toE8M0(IndexBuilder &b, Value x, bool roundsUp, int64_t shift) {
  auto word = [&](int64_t number) { return b.toInteger(number, 32); };
  Value isFinite = CmpFOp::create(
      b, CmpFPredicate::ONE, MaximumFOp::create(b, x, NegFOp::create(b, x)),
      b.real(INFINITY));
  Value bits = AndIOp::create(b, BitcastOp::create(b, b.getI32Type(), x),
                              word(INT32_MAX));
  if (roundsUp)
    bits = AddIOp::create(b, bits, word((1 << 23) - 1));
  Value byte =
      AddIOp::create(b, ShRUIOp::create(b, bits, word(23)), word(shift));
  byte = MinSIOp::create(b, MaxSIOp::create(b, byte, word(0)), word(254));
  byte = SelectOp::create(b, isFinite, byte, word(255));
  return BitcastOp::create(b, b.getType<Float8E8M0FNUType>(),
                           TruncIOp::create(b, b.getI8Type(), byte));
}

/// The scale that maps `top` to `extent`.
static Value chooseScale(IndexBuilder &b, SchemeAttr scheme, Value extent,
                         double top, Value global) {
  bool isPower = isa<Float8E8M0FNUType>(scheme.getScaleType());
  // OCP's rule puts the largest magnitude in the element's top binade.
  bool followsMx = isPower && !scheme.spansRange();
  Value divisor = b.real(followsMx ? 1 : top);
  if (scheme.getGlobal() == GlobalScale::Mul)
    divisor = b.createOrFold<MulFOp>(global, divisor);
  Value exact = b.createOrFold<DivFOp>(extent, divisor);
  if (scheme.getGlobal() == GlobalScale::Div)
    exact = MulFOp::create(b, exact, global);
  if (isPower)
    return toE8M0(b, exact, /*roundsUp=*/!followsMx,
                  followsMx ? -std::ilogb(top) : 0);
  return roundTo(b, exact, scheme.getScaleType());
}

BlockParameters qview::chooseParameters(IndexBuilder &b, SchemeAttr scheme,
                                        Value low, Value high, Value global) {
  Value zero = b.real(0);
  bool choosesZero = scheme.spansRange() && !scheme.getOffsetType();
  if (choosesZero) {
    low = MinimumFOp::create(b, low, zero);
    high = MaximumFOp::create(b, high, zero);
  }
  Value largest = MaximumFOp::create(b, high, NegFOp::create(b, low));
  Value extent = scheme.spansRange() ? SubFOp::create(b, high, low) : largest;
  // A bias keeps the zero point that many codes from one end, which leaves
  // fewer for the values on the other side of it.
  double span = scheme.getScaledExtent();
  auto bias = static_cast<double>(scheme.getZeroBias());
  if (choosesZero && bias != 0 && std::abs(bias) < span) {
    Value side = bias > 0 ? high : NegFOp::create(b, low);
    side = DivFOp::create(b, MulFOp::create(b, side, b.real(span)),
                          b.real(span - std::abs(bias)));
    extent = MaximumFOp::create(b, extent, side);
  }
  extent =
      SelectOp::create(b, isBelowInfinity(b, largest), extent, b.real(NAN));

  BlockParameters block;
  block.scale = chooseScale(b, scheme, extent, span, global);
  Value step = combineScales(b, scheme, block.scale, global);
  double least = scheme.getDecodedRange().first;
  if (Type type = scheme.getOffsetType())
    block.offset = roundTo(
        b, SubFOp::create(b, low, MulFOp::create(b, b.real(least), step)),
        type);
  if (scheme.getStoresZeros()) {
    // The code that 0 would get, were the least code to stand for `low`.
    Value distance = choosesZero ? NegFOp::create(b, low) : zero;
    block.zero = EncodeOp::create(
        b, PackedType::get(1, scheme.getElementType()),
        vector::BroadcastOp::create(b, VectorType::get(1, b.getF32Type()),
                                    distance),
        step, /*zeros=*/nullptr, /*offsets=*/ValueRange(),
        choosesZero ? static_cast<int64_t>(least) : 0, /*table=*/nullptr);
  }
  return block;
}
