//===- QViewAttrs.cpp - Schemes and buffer descriptions -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/IR/ViewGeometry.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

static ParseResult parseScaleConstant(AsmParser &parser, FloatAttr &constant) {
  if (failed(parser.parseOptionalEqual()))
    return success();
  float value = 0;
  if (parseF32(parser, value))
    return failure();
  constant = parser.getBuilder().getF32FloatAttr(value);
  return success();
}

static void printScaleConstant(AsmPrinter &printer, FloatAttr constant) {
  if (!constant)
    return;
  printer << " = ";
  printer.printFloat(constant.getValue());
}

static ParseResult parseStoredShape(AsmParser &parser,
                                    SmallVectorImpl<int64_t> &shape) {
  return parser.parseDimensionList(shape, /*allowDynamic=*/true,
                                   /*withTrailingX=*/false);
}

static void printStoredShape(AsmPrinter &printer, ArrayRef<int64_t> shape) {
  printer.printDimensionList(shape);
}

ParseResult qview::parseLayouts(AsmParser &parser,
                                SmallVectorImpl<LayoutAttrInterface> &layouts) {
  while (succeeded(parser.parseOptionalKeyword("to"))) {
    SMLoc loc = parser.getCurrentLocation();
    Attribute attr;
    if (parser.parseAttribute(attr))
      return failure();
    if (!layouts.emplace_back(dyn_cast<LayoutAttrInterface>(attr)))
      return parser.emitError(loc)
             << "expected a layout, such as #qview.slice, got " << attr;
  }
  return success();
}

void qview::printLayouts(AsmPrinter &printer,
                         ArrayRef<LayoutAttrInterface> layouts) {
  for (LayoutAttrInterface layout : layouts)
    printer << " to " << layout;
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

LogicalResult ChainAttr::verify(ErrorEmitter emitError,
                                ArrayRef<int64_t> storedShape,
                                ArrayRef<LayoutAttrInterface> layouts) {
  if (layouts.empty())
    return emitError()
           << "a chain needs a layout, as in '<8x4 to "
              "#qview.permute<1, 0>>'; leave it out if there is none";
  return inferShape(emitError, storedShape, layouts);
}

LogicalResult qview::verifySwizzle(ErrorEmitter emitError, int64_t bytes) {
  if (llvm::is_contained({0, 32, 64, 128}, bytes))
    return success();
  return emitError() << "a swizzle spans 32, 64 or 128 bytes, got " << bytes;
}

LogicalResult BufferAttr::verify(ErrorEmitter emitError, Attribute layout,
                                 MemorySpace space, int64_t align,
                                 int64_t swizzle) {
  if (!isa<DenseLayoutAttr, DigitsAttr, FragmentsAttr>(layout))
    return emitError()
           << "unsupported layout " << layout
           << "; use #qview.dense, #qview.digits or #qview.fragments";
  if (align < 1 || align > 1024 || !llvm::isPowerOf2_64(align))
    return emitError() << "an alignment is a power of two up to 1024, got "
                       << align;
  if (failed(verifySwizzle(emitError, swizzle)))
    return failure();
  if (swizzle &&
      (space != MemorySpace::Workgroup || align < getSwizzlePeriod(swizzle)))
    return emitError() << "a swizzle of " << swizzle
                       << " bytes needs 'space = workgroup' and 'align = "
                       << getSwizzlePeriod(swizzle) << "'";
  return success();
}

bool BufferAttr::sharesBytes(int64_t bits) const {
  auto digits = dyn_cast<DigitsAttr>(getLayout());
  return bits % 8 != 0 ||
         (digits && (digits.getOffset() % 8 != 0 ||
                     llvm::any_of(digits.getDigits(), [](Digit digit) {
                       return digit.stride.factor % 8 != 0;
                     })));
}

LogicalResult ScheduleAttr::verify(ErrorEmitter emitError, ScheduleKind kind,
                                   int64_t tokens, int64_t rows, int64_t stages,
                                   int64_t splits) {
  if (!llvm::is_contained({0, 8, 16, 32, 64, 128, 256}, tokens))
    return emitError() << "'tokens' is a power of two from 8 to 256, got "
                       << tokens;
  if (!llvm::is_contained({0, 64, 128, 256}, rows))
    return emitError() << "'rows' is 64, 128 or 256, got " << rows;
  if (stages && (stages < 2 || stages > 8))
    return emitError() << "'stages' is from 2 to 8, got " << stages;
  if (stages && kind != ScheduleKind::Wgmma && kind != ScheduleKind::Mma)
    return emitError() << "'" << stringifyScheduleKind(kind)
                       << "' has no stages; leave them out";
  if (splits < 0 || splits > 1024)
    return emitError() << "'splits' is from 1 to 1024, got " << splits;
  return success();
}
