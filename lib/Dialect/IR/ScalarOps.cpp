//===- ScalarOps.cpp - Ops on FP4 to FP8 and tf32 -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Scalar/Convert.h"
#include "QView/Scalar/FloatFormat.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

static bool isConvertible(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() >= 1 && integer.getWidth() <= 128;
  auto real = dyn_cast<FloatType>(type);
  return real && findFloatFormat(real.getFloatSemantics());
}

LogicalResult ConvertOp::verifyElements(ErrorEmitter emitError, Type from,
                                        Type to, Rounding rounding) {
  for (Type type : {from, to}) {
    if (isConvertible(type))
      continue;
    InFlightDiagnostic error = emitError();
    error << "cannot convert " << type << "; use ";
    for (const FloatFormat &format : allFloatFormats())
      error << format.name << ", ";
    return error << "or an integer of up to 128 bits";
  }
  if (from.isInteger() && to.isInteger())
    return emitError() << "needs a float on one side, got " << from << " to "
                       << to << "; use arith.extsi or arith.trunci";
  if (isa<Float8E8M0FNUType>(to))
    return emitError() << "cannot round to " << to
                       << ", since scale rules differ on how; compute the "
                          "exponent as an i8, and use arith.bitcast";
  if (rounding != Rounding::NearestEven && !to.isTF32() &&
      !(rounding == Rounding::TowardZero && to.isInteger()))
    return emitError() << "cannot round '" << stringifyRounding(rounding)
                       << "' to " << to << "; use 'to_nearest_even'";
  return success();
}

LogicalResult ConvertOp::verify() {
  Type from = getElementTypeOrSelf(getSource());
  Type to = getElementTypeOrSelf(getType());
  auto vector = dyn_cast<VectorType>(getSource().getType());
  if (Type expected = vector ? vector.clone(to) : to; getType() != expected)
    return emitOpError() << "keeps the shape, so the result must be "
                         << expected << ", got " << getType();
  if (getIsUnsigned() && !from.isInteger() && !to.isInteger())
    return emitOpError("is 'unsigned', but has no integer; remove the word");
  return verifyElements([&] { return emitOpError(); }, from, to, getRounding());
}

static llvm::RoundingMode getRoundingMode(Rounding rounding) {
  switch (rounding) {
  case Rounding::NearestEven:
    return llvm::RoundingMode::NearestTiesToEven;
  case Rounding::NearestAway:
    return llvm::RoundingMode::NearestTiesToAway;
  case Rounding::TowardZero:
    return llvm::RoundingMode::TowardZero;
  }
  llvm_unreachable("unknown rounding");
}

static Attribute foldLane(ConvertOp op, Attribute lane) {
  Type to = getElementTypeOrSelf(op.getType());
  llvm::RoundingMode mode = getRoundingMode(op.getRounding());
  bool isSigned = !op.getIsUnsigned();
  if (auto integer = dyn_cast<IntegerAttr>(lane))
    return FloatAttr::get(
        to, convertFromInteger(integer.getValue(), isSigned,
                               cast<FloatType>(to).getFloatSemantics(), mode));
  APFloat value = cast<FloatAttr>(lane).getValue();
  if (auto real = dyn_cast<FloatType>(to))
    return FloatAttr::get(to,
                          convertFloat(value, real.getFloatSemantics(), mode));
  return IntegerAttr::get(
      to, convertToInteger(value, to.getIntOrFloatBitWidth(), isSigned, mode));
}

OpFoldResult ConvertOp::fold(FoldAdaptor adaptor) {
  // The same type again is no copy for FP8, whose infinities saturate.
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(getType()));
  bool saturates = real && real.getWidth() <= 8 &&
                   APFloat::semanticsHasInf(real.getFloatSemantics());
  if (getSource().getType() == getType() && !saturates)
    return getSource();
  if (isa_and_present<IntegerAttr, FloatAttr>(adaptor.getSource()))
    return foldLane(*this, adaptor.getSource());
  auto lanes = dyn_cast_if_present<DenseElementsAttr>(adaptor.getSource());
  if (!lanes)
    return {};
  return DenseElementsAttr::get(
      cast<VectorType>(getType()),
      llvm::map_to_vector(lanes.getValues<Attribute>(), [&](Attribute lane) {
        return foldLane(*this, lane);
      }));
}
