//===- Dialect.cpp - The dialect, for MLIR's C interface ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Dialect.h"

#include "QView/Dialect/IR/QViewTypes.h"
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
                                 MlirStringRef global) {
  auto level = parseKeyword<GlobalScale>(loc, "the global level", global);
  if (!level)
    return {};
  return getChecked<SchemeAttr>(loc, unwrap(elementType), unwrap(block),
                                unwrap(scaleType), *level);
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
                                 MlirStringRef space, int64_t align) {
  auto memory = parseKeyword<MemorySpace>(loc, "the memory space", space);
  if (!memory)
    return {};
  if (mlirAttributeIsNull(layout))
    layout = qviewDenseLayoutAttrGet(wrap(load(loc)));
  return getChecked<BufferAttr>(loc, unwrap(layout), *memory, align);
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

DEFINE_TYPE(QuantizedView)
DEFINE_TYPE(Packed)
DEFINE_TYPE(TensorMap)
DEFINE_TYPE(Barrier)

MlirType qviewQuantizedViewTypeGet(MlirLocation loc, QViewExtents shape,
                                   MlirType resultType, MlirAttribute scheme,
                                   MlirAttribute knownScale,
                                   QViewExtents multipleOf,
                                   MlirAttribute values, MlirAttribute scales) {
  MLIRContext *context = load(loc);
  auto orDefault = [&](MlirAttribute buffer) {
    return mlirAttributeIsNull(buffer) ? BufferAttr::get(context)
                                       : cast<BufferAttr>(unwrap(buffer));
  };
  DenseI64ArrayAttr divisors;
  if (multipleOf.size)
    divisors = DenseI64ArrayAttr::get(context, unwrap(multipleOf));
  return getChecked<QuantizedViewType>(
      loc, unwrap(shape), unwrap(resultType), cast<SchemeAttr>(unwrap(scheme)),
      cast<KnownScaleAttr>(unwrap(knownScale)), divisors, orDefault(values),
      orDefault(scales));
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
  DenseI64ArrayAttr divisors =
      cast<QuantizedViewType>(unwrap(type)).getMultipleOf();
  return divisors ? wrap(divisors.asArrayRef()) : QViewExtents{};
}

MlirAttribute qviewQuantizedViewTypeGetValues(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getValues());
}

MlirAttribute qviewQuantizedViewTypeGetScales(MlirType type) {
  return wrap(cast<QuantizedViewType>(unwrap(type)).getScales());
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
                               QViewExtents box, MlirType elementType) {
  auto kind = parseKeyword<TensorMapMode>(loc, "the mode", mode);
  if (!kind)
    return {};
  return getChecked<TensorMapType>(loc, *kind, unwrap(box),
                                   unwrap(elementType));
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
