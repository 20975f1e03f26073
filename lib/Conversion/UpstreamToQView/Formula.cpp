//===- Formula.cpp - Arithmetic that dequantizes --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formula.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/Support/DebugStringHelper.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

/// The op that makes `value`, if it is one of these and stands in `body`.
template <typename... OpTypes>
static Operation *findStep(Value value, Block *body) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<OpTypes...>(op) && op->getBlock() == body ? op
                                                                   : nullptr;
}

namespace {
class Matcher {
public:
  explicit Matcher(Block *body) : body(body) {}

  std::optional<Formula> matchResult(Value result);

private:
  using Code = std::pair<Value, Type>;

  Value skipExtension(Value x) {
    Operation *op = findStep<ExtFOp>(x, body);
    return op ? op->getOperand(0) : x;
  }
  Code readInteger(Value x, bool isSigned);
  /// A null type if `x` is not a converted code.
  Code readCode(Value x);
  bool matchDifference(Value x, Formula &formula);
  std::optional<Formula> matchProduct(Value x);

  Block *body;
};
} // namespace

Matcher::Code Matcher::readInteger(Value x, bool isSigned) {
  // A sign extension that is then read as unsigned is no code.
  if (Operation *op = isSigned ? findStep<ExtSIOp, ExtUIOp>(x, body)
                               : findStep<ExtUIOp>(x, body))
    return readInteger(op->getOperand(0), isa<ExtSIOp>(op));
  return {x, IntegerType::get(
                 x.getContext(), x.getType().getIntOrFloatBitWidth(),
                 isSigned ? IntegerType::Signed : IntegerType::Unsigned)};
}

Matcher::Code Matcher::readCode(Value x) {
  if (Operation *op = findStep<SIToFPOp, UIToFPOp>(x, body))
    return readInteger(op->getOperand(0), isa<SIToFPOp>(op));
  Value narrow = skipExtension(x);
  bool isCode = isNarrowFloat(narrow.getType()) &&
                !isa<Float8E8M0FNUType>(narrow.getType());
  return {narrow, isCode ? narrow.getType() : Type()};
}

bool Matcher::matchDifference(Value x, Formula &formula) {
  Code codes = readCode(x), zero;
  if (Operation *op = findStep<SubFOp>(x, body)) {
    codes = readCode(op->getOperand(0));
    zero = readCode(op->getOperand(1));
  } else if (Operation *op = codes.second && codes.second.isSignedInteger()
                                 ? findStep<SubIOp>(codes.first, body)
                                 : nullptr) {
    Code wide = readInteger(op->getOperand(0), /*isSigned=*/true);
    unsigned bits = codes.second.getIntOrFloatBitWidth();
    if (wide.second.getIntOrFloatBitWidth() < bits) {
      formula.differenceBits = bits;
      codes = wide;
      zero = readInteger(op->getOperand(1), /*isSigned=*/true);
    }
  }
  std::tie(formula.codes, formula.codeType) = codes;
  std::tie(formula.zero, formula.integerZeroType) = zero;
  return formula.codeType && formula.codeType.getIntOrFloatBitWidth() <= 16;
}

std::optional<Formula> Matcher::matchProduct(Value x) {
  if (Operation *op = findStep<ScalingExtFOp>(x, body))
    return Formula::of(cast<ScalingExtFOp>(op));
  Operation *product = findStep<MulFOp>(x, body);
  for (unsigned side = 0; product && side < 2; ++side) {
    Formula formula;
    formula.stepType = x.getType();
    formula.scale = skipExtension(product->getOperand(1 - side));
    if (matchDifference(product->getOperand(side), formula))
      return formula;
  }
  return std::nullopt;
}

std::optional<Formula> Matcher::matchResult(Value result) {
  if (Operation *op = findStep<TruncFOp>(result, body);
      op && op->getOperand(0).getType().isF32() &&
      !cast<TruncFOp>(op).getRoundingmode())
    result = op->getOperand(0);
  Operation *sum = findStep<AddFOp>(result, body);
  if (!sum)
    return matchProduct(result);
  for (unsigned side = 0; side < 2; ++side) {
    if (std::optional<Formula> formula = matchProduct(sum->getOperand(side))) {
      formula->offset = skipExtension(sum->getOperand(1 - side));
      return formula;
    }
  }
  return std::nullopt;
}

std::optional<Formula> Formula::match(Value result) {
  if (!isa<FloatType>(result.getType()))
    return std::nullopt;
  return Matcher(result.getParentBlock()).matchResult(result);
}

bool qview::convertsCodes(Operation *op) {
  if (!isa_and_present<SIToFPOp, UIToFPOp, ExtFOp>(op))
    return false;
  Value source = op->getOperand(0);
  while (isa_and_present<ExtSIOp, ExtUIOp, SubIOp>(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  Type type = getElementTypeOrSelf(source);
  return type.getIntOrFloatBitWidth() <= (type.isInteger() ? 16 : 8);
}

Formula Formula::of(ScalingExtFOp op) {
  Formula formula;
  formula.codes = op.getIn();
  formula.codeType = getElementTypeOrSelf(op.getIn());
  formula.scale = op.getScale();
  formula.stepType = getElementTypeOrSelf(op.getType());
  formula.truncatesScale = true;
  return formula;
}

//===----------------------------------------------------------------------===//
// Meaning
//===----------------------------------------------------------------------===//

bool qview::isZeroBias(double zero) {
  // Less −0, a code of −0 would lose its sign.
  return std::abs(zero) <= maxZeroBias && zero == std::trunc(zero) &&
         !(zero == 0 && std::signbit(zero));
}

/// Whether `type` holds each code, and each difference from its zero point.
static bool subtractsExactly(const Formula &formula, std::optional<double> zero,
                             FloatType type) {
  auto integer = dyn_cast<IntegerType>(formula.codeType);
  if (!integer)
    return !formula.zero;
  auto [least, greatest] = getCodeRange(integer);
  auto low = static_cast<double>(least), high = static_cast<double>(greatest);
  double largest = std::max(-low, high);
  if (zero && isZeroBias(*zero))
    largest = std::max({largest, std::abs(*zero), high - *zero, *zero - low});
  else if (formula.integerZeroType == integer)
    largest = high - low;
  else if (formula.zero)
    return false;
  return largest <=
         std::ldexp(1.0, static_cast<int>(type.getFPMantissaWidth()));
}

/// With bits to spare, only a constant zero point can be far enough away.
static bool mayWrap(const Formula &formula, std::optional<double> zero) {
  if (!formula.differenceBits || !zero)
    return false;
  auto [least, greatest] = getCodeRange(cast<IntegerType>(formula.codeType));
  double limit = std::ldexp(0.5, static_cast<int>(formula.differenceBits));
  return static_cast<double>(least) - *zero < -limit ||
         static_cast<double>(greatest) - *zero >= limit;
}

std::string Formula::findDifference(std::optional<double> constantZero) const {
  auto name = [](Type type) { return debugString(type); };
  Type scaleType = getElementTypeOrSelf(scale);
  bool isPower = isa<Float8E8M0FNUType>(scaleType);
  if (!isCodeType(codeType))
    return "no scheme has codes of " + name(codeType);
  if (truncatesScale && !isPower)
    return "arith.scaling_extf cuts a scale of " + name(scaleType) +
           " to a power of two, and a decode uses all its bits; give f8E8M0FNU "
           "scales, or multiply";
  if (!isa<Float16Type, BFloat16Type, Float32Type>(stepType))
    return "it computes in " + name(stepType) + ", and a decode in f32";
  if (!isScaleType(scaleType))
    return "no scheme has scales of " + name(scaleType);
  if (mayWrap(*this, constantZero))
    return "its difference from the zero point may wrap around; subtract in a "
           "wider type";
  if (stepType.isF32())
    return {};
  std::string advice = ", and a decode rounds only once; compute in f32, and "
                       "truncate the result";
  if (isPower && stepType.isF16())
    return "it narrows the scale to f16 first" + advice;
  if (offset)
    return "it rounds the product to " + name(stepType) + " before the sum" +
           advice;
  if (!subtractsExactly(*this, constantZero, cast<FloatType>(stepType)))
    return "it rounds a code, or its difference from the zero point, to " +
           name(stepType) + advice;
  return {};
}
