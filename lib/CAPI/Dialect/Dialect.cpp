//===- Dialect.cpp - The dialect, for MLIR's C interface ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Dialect.h"

#include "QView/Dialect/IR/ViewGeometry.h"
#include "QView/Target/Registration.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"

using namespace mlir;
using namespace qview;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(QView, qview, QViewDialect)

void qviewRegisterDialects(MlirDialectRegistry registry) {
  registerDialects(*unwrap(registry));
}

void qviewRegisterPasses() { registerPasses(); }

static ArrayRef<int64_t> unwrap(QViewExtents extents) {
  return {extents.data, static_cast<size_t>(extents.size)};
}

static QViewExtents wrap(ArrayRef<int64_t> extents) {
  return {extents.data(), static_cast<intptr_t>(extents.size())};
}

static QViewExtents wrap(DenseI64ArrayAttr numbers) {
  return numbers ? wrap(numbers.asArrayRef()) : QViewExtents{};
}

static DenseI64ArrayAttr toOptionalArray(MLIRContext *context,
                                         QViewExtents numbers) {
  return numbers.size ? DenseI64ArrayAttr::get(context, unwrap(numbers))
                      : nullptr;
}

/// The location's context, in which the dialect may not be loaded yet.
static MLIRContext *load(MlirLocation loc) {
  MLIRContext *context = unwrap(loc).getContext();
  context->getOrLoadDialect<QViewDialect>();
  return context;
}

template <typename T, typename... Parameters>
static auto getChecked(MlirLocation loc, Parameters... parameters) {
  auto emit = [&] { return emitError(unwrap(loc)); };
  return wrap(T::getChecked(ErrorEmitter(emit), load(loc), parameters...));
}

template <typename Enum>
static std::optional<Enum> parseKeyword(MlirLocation loc, StringRef what,
                                        MlirStringRef keyword) {
  std::optional<Enum> value = symbolizeEnum<Enum>(unwrap(keyword));
  if (value)
    return value;
  InFlightDiagnostic error = emitError(unwrap(loc));
  error << "expected " << what << " to be one of ";
  for (unsigned i = 0; !stringifyEnum(Enum(i)).empty(); ++i)
    error << (i ? ", '" : "'") << stringifyEnum(Enum(i)) << "'";
  error << "; got '" << unwrap(keyword).str() << "'";
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

#define DEFINE_ATTRIBUTE(Name)                                                 \
  bool qviewAttributeIsA##Name(MlirAttribute attr) {                           \
    return isa<Name##Attr>(unwrap(attr));                                      \
  }                                                                            \
  MlirTypeID qview##Name##AttrGetTypeID() {                                    \
    return wrap(Name##Attr::getTypeID());                                      \
  }

DEFINE_ATTRIBUTE(Scheme)
DEFINE_ATTRIBUTE(KnownScale)
DEFINE_ATTRIBUTE(DenseLayout)
DEFINE_ATTRIBUTE(Buffer)

MlirAttribute qviewSchemeAttrGet(MlirLocation loc, MlirType elementType,
                                 QViewExtents block, MlirType scaleType,
                                 MlirStringRef global,
                                 QViewSchemeOptions options) {
  auto level = parseKeyword<GlobalScale>(loc, "the global level", global);
  if (!level)
    return {};
  return getChecked<SchemeAttr>(
      loc, unwrap(elementType), unwrap(block), unwrap(scaleType), *level,
      unwrap(options.scaleScheme), options.storesZeros, options.zeroBias,
      unwrap(options.offsetType),
      cast_if_present<DenseF32ArrayAttr>(unwrap(options.table)),
      unwrap(options.floatZeroType));
}

QViewSchemeOptions qviewSchemeAttrGetOptions(MlirAttribute attr) {
  auto scheme = cast<SchemeAttr>(unwrap(attr));
  return {wrap(scheme.getInnerScheme()),
          scheme.getStoresZeros(),
          scheme.getZeroBias(),
          wrap(scheme.getOffsetType()),
          wrap(Attribute(scheme.getTable())),
          wrap(scheme.getFloatZeroType())};
}

MlirType qviewSchemeAttrGetElementType(MlirAttribute attr) {
  return wrap(cast<SchemeAttr>(unwrap(attr)).getElementType());
}

QViewExtents qviewSchemeAttrGetBlock(MlirAttribute attr) {
  return wrap(cast<SchemeAttr>(unwrap(attr)).getBlock());
}

MlirType qviewSchemeAttrGetScaleType(MlirAttribute attr) {
  return wrap(cast<SchemeAttr>(unwrap(attr)).getScaleType());
}

MlirStringRef qviewSchemeAttrGetGlobal(MlirAttribute attr) {
  return wrap(stringifyEnum(cast<SchemeAttr>(unwrap(attr)).getGlobal()));
}

MlirAttribute qviewKnownScaleAttrGet(MlirLocation loc, MlirStringRef kind,
                                     const float *constant) {
  auto known = parseKeyword<KnownScale>(loc, "the known scale", kind);
  if (!known)
    return {};
  FloatAttr value;
  if (constant)
    value = FloatAttr::get(Float32Type::get(load(loc)), *constant);
  return getChecked<KnownScaleAttr>(loc, *known, value);
}

MlirStringRef qviewKnownScaleAttrGetKind(MlirAttribute attr) {
  return wrap(stringifyEnum(cast<KnownScaleAttr>(unwrap(attr)).getKind()));
}

MlirAttribute qviewKnownScaleAttrGetConstant(MlirAttribute attr) {
  return wrap(cast<KnownScaleAttr>(unwrap(attr)).getConstant());
}

MlirAttribute qviewDenseLayoutAttrGet(MlirContext context) {
  unwrap(context)->getOrLoadDialect<QViewDialect>();
  return wrap(DenseLayoutAttr::get(unwrap(context)));
}

MlirAttribute qviewBufferAttrGet(MlirLocation loc, MlirAttribute layout,
                                 MlirStringRef space, int64_t align,
                                 int64_t swizzle) {
  auto memory = parseKeyword<MemorySpace>(loc, "the memory space", space);
  if (!memory)
    return {};
  if (mlirAttributeIsNull(layout))
    layout = qviewDenseLayoutAttrGet(wrap(load(loc)));
  return getChecked<BufferAttr>(loc, unwrap(layout), *memory, align, swizzle);
}

MlirAttribute qviewBufferAttrGetLayout(MlirAttribute attr) {
  return wrap(cast<BufferAttr>(unwrap(attr)).getLayout());
}

MlirStringRef qviewBufferAttrGetSpace(MlirAttribute attr) {
  return wrap(stringifyEnum(cast<BufferAttr>(unwrap(attr)).getSpace()));
}

int64_t qviewBufferAttrGetAlign(MlirAttribute attr) {
  return cast<BufferAttr>(unwrap(attr)).getAlign();
}

int64_t qviewBufferAttrGetSwizzle(MlirAttribute attr) {
  return cast<BufferAttr>(unwrap(attr)).getSwizzle();
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

#define DEFINE_TYPE(Name)                                                      \
  bool qviewTypeIsA##Name(MlirType type) {                                     \
    return isa<Name##Type>(unwrap(type));                                      \
  }                                                                            \
  MlirTypeID qview##Name##TypeGetTypeID() {                                    \
    return wrap(Name##Type::getTypeID());                                      \
  }

DEFINE_TYPE(View)
DEFINE_TYPE(QuantizedView)
DEFINE_TYPE(Packed)
DEFINE_TYPE(TensorMap)
DEFINE_TYPE(Barrier)

MlirType qviewViewTypeGet(MlirLocation loc, MlirType storage, bool writable,
                          int64_t swizzle) {
  return getChecked<ViewType>(
      loc, unwrap(storage), ArrayRef<LayoutAttrInterface>(), writable, swizzle);
}

MlirType qviewViewTypeGetStorage(MlirType type) {
  return wrap(cast<ViewType>(unwrap(type)).getStorage());
}

int64_t qviewViewTypeGetSwizzle(MlirType type) {
  return cast<ViewType>(unwrap(type)).getSwizzle();
}

MlirType qviewViewTypeWithLayout(MlirLocation loc, MlirType type,
                                 MlirAttribute attr) {
  auto emit = [&] { return emitError(unwrap(loc)); };
  if (auto layout = dyn_cast<LayoutAttrInterface>(unwrap(attr)))
    return wrap(appendLayout(emit, unwrap(type), layout).value_or(Type()));
  emit() << "expected a layout, such as #qview.slice, got " << unwrap(attr);
  return {};
}

MlirAttribute qviewViewTypeGetLayouts(MlirType type) {
  return wrap(
      ArrayAttr::get(unwrap(type).getContext(),
                     llvm::to_vector_of<Attribute>(getLayouts(unwrap(type)))));
}

bool qviewViewTypeIsWritable(MlirType type) { return isWritable(unwrap(type)); }

MlirType qviewQuantizedViewTypeGet(MlirLocation loc, QViewExtents shape,
                                   MlirType resultType, MlirAttribute scheme,
                                   MlirAttribute knownScale,
                                   QViewExtents multipleOf,
                                   QViewBufferAttrs buffers, bool writable) {
  MLIRContext *context = load(loc);
  auto orDefault = [&](MlirAttribute buffer) {
    return mlirAttributeIsNull(buffer) ? BufferAttr::get(context)
                                       : cast<BufferAttr>(unwrap(buffer));
  };
  return getChecked<QuantizedViewType>(
      loc, unwrap(shape), unwrap(resultType), cast<SchemeAttr>(unwrap(scheme)),
      cast<KnownScaleAttr>(unwrap(knownScale)),
      toOptionalArray(context, multipleOf), orDefault(buffers.values),
      orDefault(buffers.scales), orDefault(buffers.zeros),
      orDefault(buffers.offsets), writable, ChainAttr());
}

QViewExtents qviewQuantizedViewTypeGetShape(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getShape());
}

MlirType qviewQuantizedViewTypeGetResultType(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getResultType());
}

MlirAttribute qviewQuantizedViewTypeGetScheme(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getScheme());
}

MlirAttribute qviewQuantizedViewTypeGetKnownScale(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getKnownScale());
}

QViewExtents qviewQuantizedViewTypeGetMultipleOf(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getMultipleOf());
}

QViewBufferAttrs qviewQuantizedViewTypeGetBuffers(MlirType type) {
  auto view = cast<QuantizedViewType>(unwrap(type));
  return {wrap(view.getValues()), wrap(view.getScales()), wrap(view.getZeros()),
          wrap(view.getOffsets())};
}

MlirType qviewPackedTypeGet(MlirLocation loc, int64_t count,
                            MlirType elementType) {
  return getChecked<PackedType>(loc, count, unwrap(elementType));
}

int64_t qviewPackedTypeGetCount(MlirType type) {
  return cast<PackedType>(unwrap(type)).getCount();
}

MlirType qviewPackedTypeGetElementType(MlirType type) {
  return wrap(cast<PackedType>(unwrap(type)).getElementType());
}

MlirType qviewTensorMapTypeGet(MlirLocation loc, MlirStringRef mode,
                               QViewExtents box, MlirType elementType,
                               QViewTensorMapOptions options) {
  auto kind = parseKeyword<TensorMapMode>(loc, "the mode", mode);
  auto fill = parseKeyword<TensorMapFill>(loc, "the fill", options.fill);
  if (!kind || !fill)
    return {};
  MLIRContext *context = load(loc);
  return getChecked<TensorMapType>(
      loc, *kind, unwrap(box), unwrap(elementType),
      toOptionalArray(context, options.lower),
      toOptionalArray(context, options.upper), options.swizzle,
      toOptionalArray(context, options.elementStrides), *fill,
      options.interleave, options.l2Promotion);
}

QViewTensorMapOptions qviewTensorMapTypeGetOptions(MlirType type) {
  auto map = cast<TensorMapType>(unwrap(type));
  return {wrap(map.getLower()),
          wrap(map.getUpper()),
          wrap(map.getElementStrides()),
          map.getSwizzle(),
          map.getInterleave(),
          map.getL2Promotion(),
          wrap(stringifyEnum(map.getFill()))};
}

MlirStringRef qviewTensorMapTypeGetMode(MlirType type) {
  return wrap(stringifyEnum(cast<TensorMapType>(unwrap(type)).getMode()));
}

QViewExtents qviewTensorMapTypeGetBox(MlirType type) {
  return wrap(cast<TensorMapType>(unwrap(type)).getBox());
}

MlirType qviewTensorMapTypeGetElementType(MlirType type) {
  return wrap(cast<TensorMapType>(unwrap(type)).getElementType());
}

MlirType qviewBarrierTypeGet(MlirLocation loc, int64_t slots) {
  return getChecked<BarrierType>(loc, slots);
}

int64_t qviewBarrierTypeGetSlots(MlirType type) {
  return cast<BarrierType>(unwrap(type)).getSlots();
}
