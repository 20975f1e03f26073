//===- ViewTypes.cpp - Plain and quantized views --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/ViewGeometry.h"

using namespace mlir;
using namespace qview;

LogicalResult qview::verifyViewShape(ErrorEmitter emitError,
                                     ArrayRef<int64_t> shape) {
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
  return success();
}

//===----------------------------------------------------------------------===//
// ViewType
//===----------------------------------------------------------------------===//

Type ViewType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  Type storage;
  SmallVector<LayoutAttrInterface> layouts;
  bool writable = false;
  int64_t swizzle = 0;
  if (parser.parseLess() || parser.parseType(storage) ||
      parseLayouts(parser, layouts))
    return {};
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("writable")))
      writable = true;
    else if (parser.parseKeyword("swizzle", " or 'writable'") ||
             parser.parseEqual() || parser.parseInteger(swizzle))
      return {};
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<ViewType>(start, parser.getContext(), storage,
                                     ArrayRef(layouts), writable, swizzle);
}

void ViewType::print(AsmPrinter &printer) const {
  printer << '<' << getStorage();
  printLayouts(printer, getLayouts());
  if (getWritable())
    printer << ", writable";
  if (getSwizzle())
    printer << ", swizzle = " << getSwizzle();
  printer << '>';
}

LogicalResult ViewType::verify(ErrorEmitter emitError, Type storage,
                               ArrayRef<LayoutAttrInterface> layouts, bool,
                               int64_t swizzle) {
  if (auto map = dyn_cast<TensorMapType>(storage)) {
    if (swizzle)
      return emitError() << "the swizzle of a copy belongs in the map's type, "
                            "and in the view of its tile";
    return inferShape(emitError, map.getArrayType().getShape(), layouts);
  }
  auto memref = dyn_cast<MemRefType>(storage);
  if (!memref || !memref.isStrided() || !getMemorySpace(memref))
    return emitError() << "a view lies over a strided memref in global or "
                          "workgroup memory, or over a tensor map, got "
                       << storage;
  Type element = memref.getElementType();
  bool isNumber =
      isa<FloatType>(element)
          ? element.getIntOrFloatBitWidth() <= 64
          : llvm::any_of(ArrayRef<unsigned>{8, 16, 32, 64}, [&](unsigned bits) {
              return element.isSignlessInteger(bits);
            });
  if (!isNumber)
    return emitError()
           << "a view holds i8, i16, i32, i64 or floats of up to 64 "
              "bits, got "
           << element << "; read packed codes through a quantized view";
  if (failed(verifySwizzle(emitError, swizzle)))
    return failure();
  if (swizzle && (getMemorySpace(memref) != MemorySpace::Workgroup ||
                  !isContiguous(memref)))
    return emitError() << "a swizzled view lies over contiguous workgroup "
                          "memory, got "
                       << memref;
  return inferShape(emitError, memref.getShape(), layouts);
}

SmallVector<int64_t> ViewType::getStoredShape() const {
  TensorMapType map = findTensorMap(*this);
  return llvm::to_vector(
      (map ? map.getArrayType() : cast<MemRefType>(getStorage())).getShape());
}

Type ViewType::getElementType() const {
  if (TensorMapType map = findTensorMap(*this))
    return map.getElementType();
  return cast<MemRefType>(getStorage()).getElementType();
}

//===----------------------------------------------------------------------===//
// QuantizedViewType
//===----------------------------------------------------------------------===//

static LogicalResult verifyMultiples(ErrorEmitter emitError,
                                     ArrayRef<int64_t> shape,
                                     ArrayRef<int64_t> multiples) {
  if (multiples.size() != shape.size())
    return emitError() << "'multiple_of' needs one entry for each of the "
                       << shape.size() << " axes, got " << multiples.size();
  for (auto [extent, divisor] : llvm::zip(shape, multiples)) {
    if (divisor < 1 || divisor > maxElements)
      return emitError() << "a 'multiple_of' entry is from 1 to 2^48, got "
                         << divisor << "; write 1 to promise nothing";
    if (ShapedType::isStatic(extent) && extent % divisor != 0)
      return emitError() << "the extent " << extent << " is not a multiple of "
                         << divisor << "; correct 'multiple_of'";
  }
  return success();
}

/// `element` is null for a buffer that the scheme lacks.
static LogicalResult verifyBuffer(ErrorEmitter emitError, StringRef name,
                                  BufferAttr buffer, Type element, bool packed,
                                  int64_t rank, bool writable) {
  if (!element) {
    if (buffer == BufferAttr::get(buffer.getContext()))
      return success();
    return emitError() << "the scheme has no '" << name
                       << "' in memory; remove that parameter";
  }
  int64_t bits = element.getIntOrFloatBitWidth();
  if (!packed && buffer.getAlign() < bits / 8)
    return emitError() << name << " of type " << element
                       << " need an alignment of at least " << bits / 8
                       << ", got " << buffer.getAlign();

  if (isa<FragmentsAttr>(buffer.getLayout()) && (name != "values" || rank < 2))
    return emitError() << "#qview.fragments is for the values of a tensor of "
                          "rank 2 or more, got the "
                       << name << " of one of rank " << rank;
  auto digits = dyn_cast<DigitsAttr>(buffer.getLayout());
  if (digits && digits.getRank() != rank)
    return emitError() << "the digits of '" << name << "' need a list for each "
                       << "of the " << rank << " stored axes, got "
                       << digits.getRank();
  if (writable && buffer.sharesBytes(bits) && buffer.getAlign() < 4)
    return emitError() << "'" << name
                       << "' share bytes, which are written with "
                       << "32-bit atomics, so they need an alignment of at "
                       << "least 4, got " << buffer.getAlign();
  return success();
}

LogicalResult QuantizedViewType::verify(
    ErrorEmitter emitError, ArrayRef<int64_t> shape, Type resultType,
    SchemeAttr scheme, KnownScaleAttr knownScale, DenseI64ArrayAttr multipleOf,
    BufferAttr values, BufferAttr scales, BufferAttr zeros, BufferAttr offsets,
    bool writable, ChainAttr layout) {
  if (failed(verifyViewShape(emitError, shape)))
    return failure();
  if (!isa<Float16Type, BFloat16Type, FloatTF32Type, Float32Type, Float64Type>(
          resultType))
    return emitError() << "unsupported result type " << resultType
                       << "; use f16, bf16, tf32, f32 or f64";
  ArrayRef<int64_t> stored = shape;
  if (layout) {
    stored = layout.getStoredShape();
    SmallVector<int64_t> inferred =
        *inferShape(emitError, stored, layout.getLayouts());
    if (shape != ArrayRef(inferred))
      return emitError() << "the layouts give the shape of "
                         << RankedTensorType::get(inferred, resultType)
                         << ", but the type has that of "
                         << RankedTensorType::get(shape, resultType);
  }
  if (multipleOf && failed(verifyMultiples(emitError, stored, multipleOf)))
    return failure();

  SchemeAttr inner = scheme.getScaleScheme();
  for (SchemeAttr level : {scheme, inner})
    if (level && level.getBlock().size() > stored.size())
      return emitError() << "the scheme's block has " << level.getBlock().size()
                         << " extents, but the view has rank " << stored.size()
                         << "; give at most one for each axis";
  if (knownScale.getKind() == KnownScale::Global && !scheme.isTwoLevel())
    return emitError() << "'known_scale<global>' needs a two-level scheme, got "
                       << scheme
                       << "; add 'global = mul' to it, or use 'whole'";
  if (writable && scheme.getFloatZeroType())
    return emitError() << "a scheme with float zero points cannot be written; "
                          "use 'zero = stored' or an offset";

  auto isBad = [&](StringRef name, BufferAttr buffer, Type element,
                   bool packed) {
    return failed(verifyBuffer(emitError, name, buffer, element, packed,
                               stored.size(), writable));
  };
  Type code = scheme.getElementType();
  return failure(
      isBad("values", values, code, true) ||
      isBad("scales", scales,
            inner ? inner.getElementType() : scheme.getScaleType(),
            inner != nullptr) ||
      isBad("zeros", zeros, scheme.getZeroType(), scheme.getStoresZeros()) ||
      isBad("offsets", offsets, scheme.getOffsetType(), false));
}

static std::array<BufferAttr, 4> getBufferAttrs(QuantizedViewType view) {
  return {view.getValues(), view.getScales(), view.getZeros(),
          view.getOffsets()};
}

bool QuantizedViewType::isDense() const {
  return !getLayout() &&
         llvm::all_of(getBufferAttrs(*this), [](BufferAttr buffer) {
           return isa<DenseLayoutAttr>(buffer.getLayout()) &&
                  !buffer.getSwizzle();
         });
}

bool QuantizedViewType::liesInGlobalMemory() const {
  return llvm::all_of(getBufferAttrs(*this), [](BufferAttr buffer) {
    return buffer.getSpace() == MemorySpace::Global;
  });
}

bool QuantizedViewType::isRepacked() const {
  return isa<FragmentsAttr>(getValues().getLayout());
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

QuantizedViewParts::QuantizedViewParts(QuantizedViewType view)
    : shape(view.getShape()), resultType(view.getResultType()),
      scheme(view.getScheme()), knownScale(view.getKnownScale()),
      multipleOf(view.getMultipleOf()), values(view.getValues()),
      scales(view.getScales()), zeros(view.getZeros()),
      offsets(view.getOffsets()), writable(view.getWritable()),
      layout(view.getLayout()) {}

QuantizedViewType QuantizedViewParts::build() const {
  return QuantizedViewType::get(scheme.getContext(), shape, resultType, scheme,
                                knownScale, multipleOf, values, scales, zeros,
                                offsets, writable, layout);
}
