//===- Scheme.cpp - The arithmetic of a format ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Scalar/FloatFormat.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace qview;

bool qview::isCodeType(Type type) {
  if (auto real = dyn_cast<FloatType>(type)) {
    const FloatFormat *format = findFloatFormat(real.getFloatSemantics());
    return format && format->isCode();
  }
  return type.isInteger(2) || type.isInteger(4) || type.isInteger(8) ||
         type.isInteger(16);
}

bool qview::isScaleType(Type type) {
  return isa<Float8E8M0FNUType, Float8E4M3FNType, Float16Type, BFloat16Type,
             Float32Type>(type);
}

LogicalResult qview::verifyCodeType(ErrorEmitter emitError, Type type) {
  if (isCodeType(type))
    return success();
  InFlightDiagnostic error = emitError();
  error << "unsupported element type " << type << "; use ";
  for (const FloatFormat &format : allFloatFormats())
    if (format.isCode())
      error << format.name << ", ";
  return error << "si2, si4, si8, si16, ui2, ui4, ui8 or ui16";
}

LogicalResult qview::verifyScaleType(ErrorEmitter emitError, Type type) {
  if (isScaleType(type))
    return success();
  return emitError() << "unsupported scale type " << type
                     << "; use f8E8M0FNU, f8E4M3FN, f16, bf16 or f32";
}

LogicalResult qview::verifyCodeMeaning(ErrorEmitter emitError, Type element,
                                       bool storesZeros, int64_t zeroBias,
                                       DenseF32ArrayAttr table) {
  if (zeroBias < -maxZeroBias || zeroBias > maxZeroBias)
    return emitError() << "a constant zero point is from -65536 to 65536, got "
                       << zeroBias;
  if (!table)
    return success();
  if (!element.isUnsignedInteger() || element.isInteger(16))
    return emitError() << "a table is indexed by ui2, ui4 or ui8 codes, got "
                       << element;
  if (int64_t size = int64_t{1} << element.getIntOrFloatBitWidth();
      table.size() != size)
    return emitError() << "a table for " << element << " has " << size
                       << " entries, got " << table.size();
  for (float entry : table.asArrayRef())
    if (!std::isfinite(entry))
      return emitError() << "a table's entries are finite in f32, got "
                         << entry;
  if (storesZeros || zeroBias)
    return emitError() << "a scheme has a table or zero points, not both; use "
                          "an offset, or shift the table";
  return success();
}

std::pair<int64_t, int64_t> qview::getCodeRange(IntegerType type) {
  int64_t count = int64_t{1} << type.getWidth();
  int64_t lowest = type.isUnsigned() ? 0 : -count / 2;
  return {lowest, lowest + count - 1};
}

ParseResult qview::parseF32(AsmParser &parser, float &value) {
  APFloat parsed(0.0f);
  if (parser.parseFloat(APFloat::IEEEsingle(), parsed))
    return failure();
  // A decimal literal comes back as a double.
  bool inexact = false;
  parsed.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven, &inexact);
  value = parsed.convertToFloat();
  return success();
}

static ParseResult parseBlock(AsmParser &parser,
                              SmallVectorImpl<int64_t> &block) {
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Square, [&]() -> ParseResult {
        int64_t &extent = block.emplace_back(ShapedType::kDynamic);
        if (succeeded(parser.parseOptionalQuestion()))
          return success();
        if (parser.parseInteger(extent))
          return failure();
        // The verifier refuses it, unless it is taken for a '?'.
        extent = std::max(extent, ShapedType::kDynamic + 1);
        return success();
      });
}

static ParseResult parseGlobal(AsmParser &parser, GlobalScale &global) {
  FailureOr<GlobalScale> parsed = FieldParser<GlobalScale>::parse(parser);
  if (failed(parsed))
    return failure();
  global = *parsed;
  return success();
}

/// scale ::= type | scheme
static ParseResult parseScale(AsmParser &parser, Type &type,
                              SchemeAttr &inner) {
  if (OptionalParseResult parsed = parser.parseOptionalType(type);
      parsed.has_value())
    return *parsed;
  type = parser.getBuilder().getF32Type();
  return parser.parseAttribute(inner);
}

/// zero ::= integer | `stored` (`+` integer)? | type
static ParseResult parseZero(AsmParser &parser, bool &stored, int64_t &bias,
                             Type &floatType) {
  if (OptionalParseResult parsed = parser.parseOptionalType(floatType);
      parsed.has_value())
    return *parsed;
  stored = succeeded(parser.parseOptionalKeyword("stored"));
  if (stored && failed(parser.parseOptionalPlus()))
    return success();
  return parser.parseInteger(bias);
}

static ParseResult parseTable(AsmParser &parser, DenseF32ArrayAttr &table) {
  SmallVector<float> entries;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseF32(parser, entries.emplace_back());
      }))
    return failure();
  table = parser.getBuilder().getDenseF32ArrayAttr(entries);
  return success();
}

Attribute SchemeAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  Type elementType, scaleType, offsetType, floatZeroType;
  SmallVector<int64_t> block;
  GlobalScale global = GlobalScale::None;
  SchemeAttr inner;
  bool storesZeros = false;
  int64_t zeroBias = 0;
  DenseF32ArrayAttr table;

  llvm::StringSet<> seen;
  auto parseField = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    if (!seen.insert(name).second)
      return parser.emitError(loc) << "'" << name << "' is given twice";
    if (name == "block")
      return parseBlock(parser, block);
    if (name == "scale")
      return parseScale(parser, scaleType, inner);
    if (name == "global")
      return parseGlobal(parser, global);
    if (name == "zero")
      return parseZero(parser, storesZeros, zeroBias, floatZeroType);
    if (name == "offset")
      return parser.parseType(offsetType);
    if (name == "table")
      return parseTable(parser, table);
    return parser.emitError(loc)
           << "a scheme has no field '" << name
           << "'; use 'block', 'scale', 'global', 'zero', 'offset' or 'table'";
  };

  if (parser.parseLess() || parser.parseType(elementType))
    return {};
  while (succeeded(parser.parseOptionalComma()))
    if (parseField())
      return {};
  if (parser.parseGreater())
    return {};
  if (!scaleType) {
    parser.emitError(start, "a scheme needs a scale type; add 'scale = f32' "
                            "or the type that the format uses");
    return {};
  }
  return parser.getChecked<SchemeAttr>(start, parser.getContext(), elementType,
                                       ArrayRef(block), scaleType, global,
                                       Attribute(inner), storesZeros, zeroBias,
                                       offsetType, table, floatZeroType);
}

void SchemeAttr::print(AsmPrinter &printer) const {
  printer << '<' << getElementType();
  if (!getBlock().empty()) {
    printer << ", block = [";
    llvm::interleaveComma(getBlock(), printer, [&](int64_t extent) {
      printer.printDimensionList(extent);
    });
    printer << ']';
  }
  printer << ", scale = ";
  if (getScaleScheme())
    printer << getScaleScheme();
  else
    printer << getScaleType();
  if (isTwoLevel())
    printer << ", global = " << stringifyGlobalScale(getGlobal());
  if (getStoresZeros())
    printer << ", zero = stored";
  if (getFloatZeroType())
    printer << ", zero = " << getFloatZeroType();
  if (getZeroBias())
    printer << (getStoresZeros() ? " + " : ", zero = ") << getZeroBias();
  if (getOffsetType())
    printer << ", offset = " << getOffsetType();
  if (getTable()) {
    printer << ", table = [";
    llvm::interleaveComma(getTable().asArrayRef(), printer, [&](float entry) {
      printer.printFloat(APFloat(entry));
    });
    printer << ']';
  }
  printer << '>';
}

LogicalResult SchemeAttr::verify(ErrorEmitter emitError, Type elementType,
                                 ArrayRef<int64_t> block, Type scaleType,
                                 GlobalScale, Attribute innerScheme,
                                 bool storesZeros, int64_t zeroBias,
                                 Type offsetType, DenseF32ArrayAttr table,
                                 Type floatZeroType) {
  if (failed(verifyCodeType(emitError, elementType)) ||
      failed(verifyScaleType(emitError, scaleType)) ||
      failed(verifyCodeMeaning(emitError, elementType,
                               storesZeros || floatZeroType, zeroBias, table)))
    return failure();
  if (block.size() > maxRank)
    return emitError() << "a block has at most " << maxRank << " extents, got "
                       << block.size();
  for (int64_t extent : block)
    if (ShapedType::isStatic(extent) && (extent < 1 || extent > maxElements))
      return emitError() << "a block extent is from 1 to 2^48, got " << extent
                         << "; write '?' for a block that spans its axis";
  for (auto [role, type] : {std::pair("offset", offsetType),
                            std::pair("zero point", floatZeroType)})
    if (type && !isa<Float16Type, BFloat16Type, Float32Type>(type))
      return emitError() << "unsupported " << role << " type " << type
                         << "; use f16, bf16 or f32";
  if (floatZeroType && (storesZeros || zeroBias))
    return emitError() << "a scheme with float zero points has no others";
  if (!innerScheme)
    return success();
  auto inner = dyn_cast<SchemeAttr>(innerScheme);
  if (!inner || !scaleType.isF32() || inner.getScaleScheme() ||
      inner.isTwoLevel() || inner.getFloatZeroType())
    return emitError()
           << "quantized scales are f32 values of a scheme with one "
              "level of plain scales and no float zero points, got "
           << innerScheme;
  return success();
}

SchemeAttr SchemeAttr::getScaleScheme() const {
  return cast_if_present<SchemeAttr>(getInnerScheme());
}

int64_t SchemeAttr::getBlockExtent(unsigned axis, unsigned rank) const {
  ArrayRef<int64_t> block = getBlock();
  if (block.empty())
    return ShapedType::kDynamic;
  unsigned leadingAxes = rank - block.size();
  return axis < leadingAxes ? 1 : block[axis - leadingAxes];
}

std::pair<double, double> SchemeAttr::getDecodedRange() const {
  if (getTable()) {
    auto [least, greatest] = std::ranges::minmax(getTable().asArrayRef());
    return {least, greatest};
  }
  auto bias = static_cast<double>(getZeroBias());
  if (auto integer = dyn_cast<IntegerType>(getElementType())) {
    auto [least, greatest] = getCodeRange(integer);
    return {static_cast<double>(least) - bias,
            static_cast<double>(greatest) - bias};
  }
  double largest =
      APFloat::getLargest(cast<FloatType>(getElementType()).getFloatSemantics())
          .convertToDouble();
  return {-largest - bias, largest - bias};
}

bool SchemeAttr::spansRange() const {
  return getOffsetType() || (getStoresZeros() && getElementType().isInteger());
}

double SchemeAttr::getScaledExtent() const {
  auto [least, greatest] = getDecodedRange();
  double extent = greatest;
  if (spansRange())
    extent = greatest - least;
  else if (getTable() || greatest <= 0)
    extent = std::max(greatest, -least);
  return extent > 0 ? extent : 1;
}
