//===- Digits.cpp - Layout numbers, and buffers of digits -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"

using namespace mlir;
using namespace qview;

/// With this many, no real format is left out.
static constexpr size_t maxDigits = 24;

raw_ostream &qview::operator<<(raw_ostream &os, LayoutNumber number) {
  if (number == LayoutNumber::unknown())
    return os << '?';
  return os << (number.dynamic ? "?*" : "") << number.factor;
}

FailureOr<LayoutNumber> FieldParser<LayoutNumber>::parse(AsmParser &parser) {
  LayoutNumber number;
  number.dynamic = succeeded(parser.parseOptionalQuestion());
  if ((!number.dynamic || succeeded(parser.parseOptionalStar())) &&
      parser.parseInteger(number.factor))
    return failure();
  return number;
}

LogicalResult qview::verifyLayoutNumber(ErrorEmitter emitError,
                                        LayoutNumber number) {
  if (number.factor < -maxElements || number.factor > maxElements)
    return emitError() << "holds numbers from -2^48 to 2^48, got "
                       << number.factor;
  if (number.dynamic && number.factor < 1)
    return emitError() << "needs a factor of at least 1 after '?*', got "
                       << number.factor;
  return success();
}

/// axis ::= (extent `:` stride `,`)* stride `]`
static ParseResult parseAxis(AsmParser &parser,
                             SmallVectorImpl<Digit> &digits) {
  while (true) {
    SMLoc loc = parser.getCurrentLocation();
    FailureOr<LayoutNumber> first = FieldParser<LayoutNumber>::parse(parser);
    if (failed(first))
      return failure();
    if (failed(parser.parseOptionalColon())) {
      digits.push_back({0, *first});
      return parser.parseRSquare();
    }
    if (first->dynamic || first->factor < 1)
      return parser.emitError(loc, "a digit's extent is a positive constant");
    FailureOr<LayoutNumber> stride = FieldParser<LayoutNumber>::parse(parser);
    if (failed(stride))
      return failure();
    if (failed(parser.parseOptionalComma()))
      return parser.emitError(loc, "the last digit of an axis has only a "
                                   "stride; remove its extent");
    digits.push_back({first->factor, *stride});
  }
}

Attribute DigitsAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<Digit> digits;
  int64_t offset = 0;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        if (succeeded(parser.parseOptionalKeyword("offset")))
          return parser.parseInteger(offset);
        return ParseResult(
            failure(parser.parseLSquare() || parseAxis(parser, digits)));
      }))
    return {};
  return parser.getChecked<DigitsAttr>(start, parser.getContext(),
                                       ArrayRef(digits), offset);
}

void DigitsAttr::print(AsmPrinter &printer) const {
  printer << "<[";
  for (const Digit &digit : getDigits()) {
    if (digit.extent)
      printer << digit.extent << ": " << digit.stride << ", ";
    else
      printer << digit.stride << (&digit == &getDigits().back() ? "]" : "], [");
  }
  if (getOffset())
    printer << ", offset " << getOffset();
  printer << '>';
}

LogicalResult DigitsAttr::verify(ErrorEmitter emitError, ArrayRef<Digit> digits,
                                 int64_t offset) {
  if (digits.empty() || digits.size() > maxDigits || digits.back().extent != 0)
    return emitError() << "a buffer has 1 to " << maxDigits
                       << " digits, and the last of each axis has no extent";
  auto emitInDigits = [&] { return emitError() << "a buffer's layout "; };
  if (failed(verifyLayoutNumber(emitInDigits, {offset})))
    return failure();
  uint64_t below = 0;
  for (auto [extent, stride] : digits) {
    if (failed(verifyLayoutNumber(emitInDigits, stride)))
      return failure();
    if (extent < 0 || extent > maxElements)
      return emitError() << "a digit's extent is from 1 to 2^48, got "
                         << extent;
    if (stride.factor < 0)
      below = llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, -stride.factor,
                                                    below);
  }
  if (offset < 0 || below > static_cast<uint64_t>(offset))
    return emitError() << "these digits reach below the buffer's first bit; "
                          "raise the offset, and keep the last stride of each "
                          "axis from being negative";
  return success();
}

int64_t DigitsAttr::getRank() const {
  return llvm::count_if(getDigits(), [](Digit digit) { return !digit.extent; });
}

SmallVector<LayoutNumber> DigitsAttr::getNumbers() const {
  SmallVector<LayoutNumber> numbers;
  for (auto [extent, stride] : getDigits())
    numbers.append({{extent}, stride});
  numbers.push_back({getOffset()});
  return numbers;
}
