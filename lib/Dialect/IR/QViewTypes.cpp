//===- QViewTypes.cpp - Views, tensor maps and barriers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

static ParseResult parseShapeAndType(AsmParser &parser,
                                     SmallVectorImpl<int64_t> &shape,
                                     Type &type) {
  return failure(parser.parseDimensionList(shape) || parser.parseType(type));
}

static void printShapeAndType(AsmPrinter &printer, ArrayRef<int64_t> shape,
                              Type type) {
  printer.printDimensionList(shape);
  printer << 'x' << type;
}

static ParseResult parseCountAndType(AsmParser &parser, int64_t &count,
                                     Type &type) {
  return failure(parser.parseInteger(count) || parser.parseXInDimensionList() ||
                 parser.parseType(type));
}

static void printCountAndType(AsmPrinter &printer, int64_t count, Type type) {
  printer << count << " x " << type;
}

static ParseResult parseFlag(AsmParser &parser, bool &flag) {
  flag = succeeded(parser.parseOptionalKeyword("true"));
  return flag ? success() : parser.parseKeyword("false", " or 'true'");
}

static void printFlag(AsmPrinter &printer, bool flag) {
  printer << (flag ? "true" : "false");
}

#define GET_TYPEDEF_CLASSES
#include "QView/Dialect/IR/QViewTypes.cpp.inc"

Type QViewDialect::parseType(DialectAsmParser &parser) const {
  SMLoc start = parser.getCurrentLocation();
  StringRef name;
  Type type;
  if (generatedTypeParser(parser, &name, type).has_value())
    return type;
  if (name == "e2m3")
    return Float6E2M3FNType::get(getContext());
  if (name == "e3m2")
    return Float6E3M2FNType::get(getContext());
  if (name == "tf32")
    return FloatTF32Type::get(getContext());
  parser.emitError(start) << "unknown type '!qview." << name << "'";
  return {};
}

void QViewDialect::printType(Type type, DialectAsmPrinter &printer) const {
  (void)generatedTypePrinter(type, printer);
}

void QViewDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "QView/Dialect/IR/QViewTypes.cpp.inc"
      >();
}

std::optional<MemorySpace> qview::getMemorySpace(BaseMemRefType type) {
  Attribute space = type.getMemorySpace();
  if (!space)
    return MemorySpace::Global;
  int64_t number = -1;
  if (auto named = dyn_cast<gpu::AddressSpaceAttr>(space)) {
    if (named.getValue() == gpu::AddressSpace::Global)
      return MemorySpace::Global;
    if (named.getValue() == gpu::AddressSpace::Workgroup)
      return MemorySpace::Workgroup;
  } else if (auto integer = dyn_cast<IntegerAttr>(space)) {
    number = integer.getValue().getLimitedValue();
  }
  // The numbers of NVPTX.
  if (number == 1)
    return MemorySpace::Global;
  if (number == 3)
    return MemorySpace::Workgroup;
  return std::nullopt;
}

int64_t qview::getStorageBytes(Type element) {
  return llvm::PowerOf2Ceil(
      llvm::divideCeil(element.getIntOrFloatBitWidth(), 8));
}

bool qview::isContiguous(MemRefType type) {
  return type.isStrided() && type.areTrailingDimsContiguous(type.getRank());
}

//===----------------------------------------------------------------------===//
// PackedType
//===----------------------------------------------------------------------===//

LogicalResult PackedType::verify(ErrorEmitter emitError, int64_t count,
                                 Type elementType) {
  if (count < 1 || count > maxLanes)
    return emitError() << "a packed value holds 1 to " << maxLanes
                       << " codes, got " << count;
  return verifyCodeType(emitError, elementType);
}

VectorType PackedType::getWordsType() const {
  return VectorType::get(llvm::divideCeilSigned(getCount() * getCodeBits(), 32),
                         IntegerType::get(getContext(), 32));
}

//===----------------------------------------------------------------------===//
// BarrierType
//===----------------------------------------------------------------------===//

LogicalResult BarrierType::verify(ErrorEmitter emitError, int64_t slots) {
  // Each slot's phase is one bit of an i32.
  if (slots < 1 || slots > 32)
    return emitError() << "a barrier has 1 to 32 slots, got " << slots;
  return success();
}
