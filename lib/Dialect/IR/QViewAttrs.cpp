//===- QViewAttrs.cpp - Schemes and buffer descriptions -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

static ParseResult parseScaleConstant(AsmParser &parser, FloatAttr &constant) {
  if (failed(parser.parseOptionalEqual()))
    return success();
  APFloat value(0.0f);
  if (parser.parseFloat(APFloat::IEEEsingle(), value))
    return failure();
  // A decimal literal comes back as a double.
  bool inexact = false;
  value.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven, &inexact);
  constant = FloatAttr::get(parser.getBuilder().getF32Type(), value);
  return success();
}

static void printScaleConstant(AsmPrinter &printer, FloatAttr constant) {
  if (!constant)
    return;
  printer << " = ";
  printer.printFloat(constant.getValue());
}

#include "QView/Dialect/IR/QViewEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "QView/Dialect/IR/QViewAttrs.cpp.inc"

void QViewDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "QView/Dialect/IR/QViewAttrs.cpp.inc"
      >();
}

LogicalResult qview::verifyCodeType(ErrorEmitter emitError, Type type) {
  if (type.isInteger(2) || type.isInteger(4) || type.isInteger(8) ||
      isa<Float4E2M1FNType, Float6E2M3FNType, Float6E3M2FNType,
          Float8E4M3FNType, Float8E5M2Type>(type))
    return success();
  return emitError() << "unsupported element type " << type
                     << "; use f4E2M1FN, f6E2M3FN, f6E3M2FN, f8E4M3FN, f8E5M2, "
                        "si2, si4, si8, ui2, ui4 or ui8";
}

LogicalResult qview::verifyScaleType(ErrorEmitter emitError, Type type) {
  if (isa<Float8E8M0FNUType, Float8E4M3FNType, Float16Type, BFloat16Type,
          Float32Type>(type))
    return success();
  return emitError() << "unsupported scale type " << type
                     << "; use f8E8M0FNU, f8E4M3FN, f16, bf16 or f32";
}

static ParseResult parseBlock(AsmParser &parser,
                              SmallVectorImpl<int64_t> &block) {
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Square, [&]() -> ParseResult {
        int64_t &extent = block.emplace_back(ShapedType::kDynamic);
        if (succeeded(parser.parseOptionalQuestion()))
          return success();
        return parser.parseInteger(extent);
      });
}

static ParseResult parseGlobal(AsmParser &parser, GlobalScale &global) {
  FailureOr<GlobalScale> parsed = FieldParser<GlobalScale>::parse(parser);
  if (failed(parsed))
    return failure();
  global = *parsed;
  return success();
}

Attribute SchemeAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  Type elementType, scaleType;
  SmallVector<int64_t> block;
  GlobalScale global = GlobalScale::None;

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
      return parser.parseType(scaleType);
    if (name == "global")
      return parseGlobal(parser, global);
    return parser.emitError(loc) << "a scheme has no field '" << name
                                 << "'; use 'block', 'scale' or 'global'";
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
                                       ArrayRef(block), scaleType, global);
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
  printer << ", scale = " << getScaleType();
  if (isTwoLevel())
    printer << ", global = " << stringifyGlobalScale(getGlobal());
  printer << '>';
}

LogicalResult SchemeAttr::verify(ErrorEmitter emitError, Type elementType,
                                 ArrayRef<int64_t> block, Type scaleType,
                                 GlobalScale) {
  if (failed(verifyCodeType(emitError, elementType)) ||
      failed(verifyScaleType(emitError, scaleType)))
    return failure();
  if (block.size() > maxRank)
    return emitError() << "a block has at most " << maxRank << " extents, got "
                       << block.size();
  for (int64_t extent : block)
    if (ShapedType::isStatic(extent) && (extent < 1 || extent > maxElements))
      return emitError() << "a block extent is from 1 to 2^48, got " << extent
                         << "; write '?' for a block that spans its axis";
  return success();
}

LogicalResult KnownScaleAttr::verify(ErrorEmitter emitError, KnownScale kind,
                                     FloatAttr constant) {
  if (!constant)
    return success();
  if (kind == KnownScale::None)
    return emitError() << "'none' holds no scale, but got the constant "
                       << constant << "; use 'whole' or 'global'";
  if (!constant.getType().isF32())
    return emitError() << "a constant scale is an f32, got " << constant;
  return success();
}

LogicalResult BufferAttr::verify(ErrorEmitter emitError, Attribute layout,
                                 MemorySpace, int64_t align) {
  if (!isa<DenseLayoutAttr>(layout))
    return emitError() << "unsupported layout " << layout
                       << "; use #qview.dense";
  if (align < 1 || align > 1024 || !llvm::isPowerOf2_64(align))
    return emitError() << "an alignment is a power of two up to 1024, got "
                       << align;
  return success();
}
