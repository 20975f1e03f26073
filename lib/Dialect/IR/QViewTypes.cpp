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

#define GET_TYPEDEF_CLASSES
#include "QView/Dialect/IR/QViewTypes.cpp.inc"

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

bool qview::isContiguous(MemRefType type) {
  return type.isStrided() && type.areTrailingDimsContiguous(type.getRank());
}

//===----------------------------------------------------------------------===//
// QuantizedViewType
//===----------------------------------------------------------------------===//

static LogicalResult verifyViewShape(ErrorEmitter emitError,
                                     ArrayRef<int64_t> shape,
                                     DenseI64ArrayAttr multipleOf) {
  if (shape.empty() || shape.size() > maxRank)
    return emitError() << "a view has rank 1 to " << maxRank << ", got rank "
                       << shape.size();
  uint64_t elements = 1;
  for (int64_t extent : shape)
    if (ShapedType::isStatic(extent) && extent != 0)
      elements = llvm::SaturatingMultiply<uint64_t>(elements, extent);
  if (elements > maxElements)
    return emitError() << "a view has at most 2^48 elements, and no negative "
                          "extent";
  if (!multipleOf)
    return success();

  if (multipleOf.size() != static_cast<int64_t>(shape.size()))
    return emitError() << "'multiple_of' needs one entry for each of the "
                       << shape.size() << " axes, got " << multipleOf.size();
  for (auto [extent, divisor] : llvm::zip(shape, multipleOf.asArrayRef())) {
    if (divisor < 1 || divisor > maxElements)
      return emitError() << "a 'multiple_of' entry is from 1 to 2^48, got "
                         << divisor << "; write 1 to promise nothing";
    if (ShapedType::isStatic(extent) && extent % divisor != 0)
      return emitError() << "the extent " << extent << " is not a multiple of "
                         << divisor << "; correct 'multiple_of'";
  }
  return success();
}

LogicalResult QuantizedViewType::verify(ErrorEmitter emitError,
                                        ArrayRef<int64_t> shape,
                                        Type resultType, SchemeAttr scheme,
                                        KnownScaleAttr knownScale,
                                        DenseI64ArrayAttr multipleOf,
                                        BufferAttr, BufferAttr scales) {
  if (failed(verifyViewShape(emitError, shape, multipleOf)))
    return failure();
  if (!isa<Float16Type, BFloat16Type, Float32Type>(resultType))
    return emitError() << "unsupported result type " << resultType
                       << "; use f16, bf16 or f32";
  if (scheme.getBlock().size() > shape.size())
    return emitError() << "the scheme's block has " << scheme.getBlock().size()
                       << " extents, but the view has rank " << shape.size()
                       << "; give at most one for each axis";
  if (knownScale.getKind() == KnownScale::Global && !scheme.isTwoLevel())
    return emitError() << "'known_scale<global>' needs a two-level scheme, got "
                       << scheme
                       << "; add 'global = mul' to it, or use 'whole'";
  int64_t scaleBytes = scheme.getScaleType().getIntOrFloatBitWidth() / 8;
  if (scales.getAlign() < scaleBytes)
    return emitError() << "scales of type " << scheme.getScaleType()
                       << " need an alignment of at least " << scaleBytes
                       << ", got " << scales.getAlign();
  return success();
}

int64_t QuantizedViewType::getNumDynamicDims() const {
  return llvm::count_if(getShape(), ShapedType::isDynamic);
}

int64_t QuantizedViewType::getExtentDivisor(unsigned axis) const {
  if (int64_t extent = getShape()[axis]; extent > 0)
    return extent;
  return getMultipleOf() ? getMultipleOf()[axis] : 1;
}

int64_t QuantizedViewType::getBlockExtent(unsigned axis) const {
  ArrayRef<int64_t> block = getScheme().getBlock();
  if (block.empty())
    return ShapedType::kDynamic;
  unsigned leadingAxes = getRank() - block.size();
  return axis < leadingAxes ? 1 : block[axis - leadingAxes];
}

SmallVector<int64_t> QuantizedViewType::getValuesShape() const {
  SmallVector<int64_t> shape(getShape());
  if (ShapedType::isStatic(shape.back()))
    shape.back() =
        llvm::divideCeilSigned(shape.back() * getScheme().getCodeBits(), 8);
  return shape;
}

SmallVector<int64_t> QuantizedViewType::getScalesShape() const {
  SmallVector<int64_t> shape(getShape());
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    int64_t block = getBlockExtent(axis);
    if (ShapedType::isDynamic(block))
      extent = 1;
    else if (ShapedType::isStatic(extent))
      extent = llvm::divideCeilSigned(extent, block);
  }
  return shape;
}

bool QuantizedViewType::loadsScales() const {
  return getKnownScale().getKind() != KnownScale::Whole;
}

bool QuantizedViewType::loadsGlobalScale() const {
  return getScheme().isTwoLevel() &&
         getKnownScale().getKind() == KnownScale::None;
}

bool QuantizedViewType::carriesScale() const {
  return getKnownScale().getKind() != KnownScale::None &&
         !getKnownScale().getConstant();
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
// TensorMapType and BarrierType
//===----------------------------------------------------------------------===//

LogicalResult TensorMapType::verify(ErrorEmitter emitError, TensorMapMode,
                                    ArrayRef<int64_t> box, Type elementType) {
  if (box.empty() || box.size() > maxRank)
    return emitError() << "a box has rank 1 to " << maxRank << ", got rank "
                       << box.size();
  for (int64_t extent : box) {
    if (ShapedType::isDynamic(extent))
      return emitError() << "a box has static extents, got '?'";
    if (extent < 1 || extent > 256)
      return emitError() << "a box extent is from 1 to 256, got " << extent
                         << "; use several copies for a larger tile";
  }
  unsigned bits =
      elementType.isIntOrFloat() ? elementType.getIntOrFloatBitWidth() : 0;
  if (!llvm::is_contained({8u, 16u, 32u, 64u}, bits) || elementType.isTF32())
    return emitError() << "a box holds integers or floats of 8, 16, 32 or 64 "
                          "bits, got "
                       << elementType << "; copy packed codes as i8";
  if (int64_t rowBytes = box.back() * bits / 8; rowBytes % 16 != 0)
    return emitError() << "a box's rows are a multiple of 16 bytes, got "
                       << rowBytes << "; make the last extent a multiple of "
                       << 128 / bits;
  return success();
}

int64_t TensorMapType::getBoxBytes() const {
  return ShapedType::getNumElements(getBox()) * getElementBytes();
}

LogicalResult BarrierType::verify(ErrorEmitter emitError, int64_t slots) {
  // Each slot's phase is one bit of an i32.
  if (slots < 1 || slots > 32)
    return emitError() << "a barrier has 1 to 32 slots, got " << slots;
  return success();
}
