//===- DialectModule.cpp - Classes for QView's attributes and types -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Dialect.h"

#include "mlir-c/BuiltinAttributes.h"
#include "mlir-c/BuiltinTypes.h"
#include "mlir/Bindings/Python/IRCore.h"
#include "mlir/Bindings/Python/Nanobind.h"
#include "mlir/Bindings/Python/NanobindAdaptors.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace mlir::python;
using namespace mlir::python::MLIR_BINDINGS_PYTHON_DOMAIN;

namespace {

/// `None` is the IR's `?`, and so is `ShapedType.get_dynamic_size()`.
using PyExtents = std::vector<std::optional<int64_t>>;

class Extents {
public:
  explicit Extents(const std::optional<PyExtents> &given) {
    for (std::optional<int64_t> extent : given.value_or(PyExtents()))
      extents.push_back(extent.value_or(mlirShapedTypeGetDynamicSize()));
  }
  operator QViewExtents() const {
    return {extents.data(), static_cast<intptr_t>(extents.size())};
  }

private:
  std::vector<int64_t> extents;
};

PyExtents toPython(PyMlirContextRef, QViewExtents extents) {
  PyExtents list(extents.data, extents.data + extents.size);
  for (std::optional<int64_t> &extent : list)
    if (mlirShapedTypeIsDynamicSize(*extent))
      extent.reset();
  return list;
}

nb::object toPython(PyMlirContextRef context, MlirType type) {
  if (!type.ptr)
    return nb::none();
  return PyType(context, type).maybeDownCast();
}

nb::object toPython(PyMlirContextRef context, MlirAttribute attr) {
  if (!attr.ptr)
    return nb::none();
  return PyAttribute(context, attr).maybeDownCast();
}

nb::str toPython(PyMlirContextRef, MlirStringRef text) {
  return nb::str(text.data, text.length);
}

int64_t toPython(PyMlirContextRef, int64_t number) { return number; }

bool toPython(PyMlirContextRef, bool flag) { return flag; }

/// A property that one function of the C interface answers.
template <typename Class, typename Result, typename Handle>
void defineProperty(Class &cls, const char *name, Result (*get)(Handle)) {
  cls.def_prop_ro(name, [get](typename Class::Type &self) {
    return toPython(self.getContext(), get(self));
  });
}

/// The same, for one field of the answer.
template <typename Class, typename Result, typename Handle, typename Field>
void defineProperty(Class &cls, const char *name, Result (*get)(Handle),
                    Field Result::*field) {
  cls.def_prop_ro(name, [get, field](typename Class::Type &self) {
    return toPython(self.getContext(), get(self).*field);
  });
}

/// Calls a `Get` function, and raises its diagnostics as an `MLIRError`.
template <typename Class, typename Get, typename... Parameters>
Class getChecked(DefaultingPyLocation loc, Get get,
                 const Parameters &...parameters) {
  PyMlirContext::ErrorCapture errors(loc->getContext());
  auto handle = get(loc->get(), parameters...);
  if (!handle.ptr)
    throw MLIRError(llvm::Twine("Invalid ") + Class::pyClassName,
                    errors.take());
  return Class(loc->getContext(), handle);
}

MlirType orNull(const PyType *type) { return type ? type->get() : MlirType{}; }

MlirAttribute orNull(const PyAttribute *attr) {
  return attr ? attr->get() : MlirAttribute{};
}

/// What plain and quantized views share.
template <typename Class>
void defineView(Class &cls) {
  using View = typename Class::Type;
  cls.def(
      "with_layout",
      [](const View &self, const PyAttribute &layout,
         DefaultingPyLocation loc) {
        return getChecked<View>(loc, qviewViewTypeWithLayout, self, layout);
      },
      "layout"_a, nb::kw_only(), "loc"_a = nb::none());
  defineProperty(cls, "layouts", qviewViewTypeGetLayouts);
  defineProperty(cls, "writable", qviewViewTypeIsWritable);
}

#define DECLARE_CLASS(Class, Kind, isA)                                        \
  struct Class : PyConcrete##Kind<Class> {                                     \
    static constexpr IsAFunctionTy isaFunction = isA;                          \
    static constexpr GetTypeIDFunctionTy getTypeIdFunction =                   \
        qview##Class##GetTypeID;                                               \
    static constexpr const char *pyClassName = #Class;                         \
    using Base::Base;                                                          \
    static void bindDerived(ClassTy &c);                                       \
  }
#define DECLARE_ATTRIBUTE(Name)                                                \
  DECLARE_CLASS(Name##Attr, Attribute, qviewAttributeIsA##Name)
#define DECLARE_TYPE(Name) DECLARE_CLASS(Name##Type, Type, qviewTypeIsA##Name)

DECLARE_ATTRIBUTE(Scheme);
void SchemeAttr::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const PyType &element, const std::optional<PyExtents> &block,
         const PyType &scale, const std::optional<std::string> &globalOp,
         const SchemeAttr *scaleScheme, bool storesZeros, int64_t zeroBias,
         const PyType *offset, const std::optional<std::vector<float>> &table,
         const PyType *floatZero, DefaultingPyLocation loc) {
        QViewSchemeOptions options = {
            orNull(scaleScheme), storesZeros, zeroBias,
            orNull(offset),      {},          orNull(floatZero)};
        if (table)
          options.table = mlirDenseF32ArrayGet(
              loc->getContext()->get(), std::ssize(*table), table->data());
        return getChecked<SchemeAttr>(
            loc, qviewSchemeAttrGet, element, Extents(block), scale,
            toMlirStringRef(globalOp.value_or("none")), options);
      },
      "element_type"_a, "block"_a.none(), "scale_type"_a,
      "global_op"_a = nb::none(), nb::kw_only(), "scale_scheme"_a = nb::none(),
      "stores_zeros"_a = false, "zero_bias"_a = 0, "offset_type"_a = nb::none(),
      "table"_a = nb::none(), "float_zero_type"_a = nb::none(),
      "loc"_a = nb::none());
  using Options = QViewSchemeOptions;
  auto *options = qviewSchemeAttrGetOptions;
  defineProperty(c, "scale_scheme", options, &Options::scaleScheme);
  defineProperty(c, "stores_zeros", options, &Options::storesZeros);
  defineProperty(c, "zero_bias", options, &Options::zeroBias);
  defineProperty(c, "offset_type", options, &Options::offsetType);
  defineProperty(c, "float_zero_type", options, &Options::floatZeroType);
  defineProperty(c, "table", options, &Options::table);
  defineProperty(c, "element_type", qviewSchemeAttrGetElementType);
  defineProperty(c, "block", qviewSchemeAttrGetBlock);
  defineProperty(c, "scale_type", qviewSchemeAttrGetScaleType);
  c.def_prop_ro("global_op", [](SchemeAttr &self) -> std::optional<nb::str> {
    MlirStringRef level = qviewSchemeAttrGetGlobal(self);
    if (std::string_view(level.data, level.length) == "none")
      return std::nullopt;
    return toPython(self.getContext(), level);
  });
}

DECLARE_ATTRIBUTE(KnownScale);
void KnownScaleAttr::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const std::string &kind, std::optional<float> constant,
         DefaultingPyLocation loc) {
        return getChecked<KnownScaleAttr>(loc, qviewKnownScaleAttrGet,
                                          toMlirStringRef(kind),
                                          constant ? &*constant : nullptr);
      },
      "kind"_a = "none", "constant"_a = nb::none(), nb::kw_only(),
      "loc"_a = nb::none());
  defineProperty(c, "kind", qviewKnownScaleAttrGetKind);
  c.def_prop_ro("constant", [](KnownScaleAttr &self) -> std::optional<double> {
    MlirAttribute value = qviewKnownScaleAttrGetConstant(self);
    if (mlirAttributeIsNull(value))
      return std::nullopt;
    return mlirFloatAttrGetValueDouble(value);
  });
}

DECLARE_ATTRIBUTE(DenseLayout);
void DenseLayoutAttr::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](DefaultingPyMlirContext context) {
        return DenseLayoutAttr(context->getRef(),
                               qviewDenseLayoutAttrGet(context->get()));
      },
      "context"_a = nb::none());
}

DECLARE_ATTRIBUTE(Buffer);
void BufferAttr::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const PyAttribute *layout, const std::string &space, int64_t align,
         int64_t swizzle, DefaultingPyLocation loc) {
        return getChecked<BufferAttr>(loc, qviewBufferAttrGet, orNull(layout),
                                      toMlirStringRef(space), align, swizzle);
      },
      nb::kw_only(), "layout"_a = nb::none(), "space"_a = "global",
      "align"_a = 16, "swizzle"_a = 0, "loc"_a = nb::none());
  defineProperty(c, "layout", qviewBufferAttrGetLayout);
  defineProperty(c, "space", qviewBufferAttrGetSpace);
  defineProperty(c, "align", qviewBufferAttrGetAlign);
  defineProperty(c, "swizzle", qviewBufferAttrGetSwizzle);
}

DECLARE_TYPE(View);
void ViewType::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const PyType &storage, bool writable, int64_t swizzle,
         DefaultingPyLocation loc) {
        return getChecked<ViewType>(loc, qviewViewTypeGet, storage, writable,
                                    swizzle);
      },
      "storage"_a, nb::kw_only(), "writable"_a = false, "swizzle"_a = 0,
      "loc"_a = nb::none());
  defineProperty(c, "storage", qviewViewTypeGetStorage);
  defineProperty(c, "swizzle", qviewViewTypeGetSwizzle);
  defineView(c);
}

DECLARE_TYPE(QuantizedView);
void QuantizedViewType::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const PyExtents &shape, const PyType &result, const SchemeAttr &scheme,
         const KnownScaleAttr &knownScale,
         const std::optional<PyExtents> &multipleOf, const BufferAttr *values,
         const BufferAttr *scales, const BufferAttr *zeros,
         const BufferAttr *offsets, bool writable, DefaultingPyLocation loc) {
        return getChecked<QuantizedViewType>(
            loc, qviewQuantizedViewTypeGet, Extents(shape), result, scheme,
            knownScale, Extents(multipleOf),
            QViewBufferAttrs{orNull(values), orNull(scales), orNull(zeros),
                             orNull(offsets)},
            writable);
      },
      "shape"_a, "result_type"_a, "scheme"_a, "known_scale"_a, nb::kw_only(),
      "multiple_of"_a = nb::none(), "values"_a = nb::none(),
      "scales"_a = nb::none(), "zeros"_a = nb::none(), "offsets"_a = nb::none(),
      "writable"_a = false, "loc"_a = nb::none());
  defineProperty(c, "shape", qviewQuantizedViewTypeGetShape);
  defineProperty(c, "result_type", qviewQuantizedViewTypeGetResultType);
  defineProperty(c, "scheme", qviewQuantizedViewTypeGetScheme);
  defineProperty(c, "known_scale", qviewQuantizedViewTypeGetKnownScale);
  defineProperty(c, "multiple_of", qviewQuantizedViewTypeGetMultipleOf);
  auto *buffers = qviewQuantizedViewTypeGetBuffers;
  defineProperty(c, "values", buffers, &QViewBufferAttrs::values);
  defineProperty(c, "scales", buffers, &QViewBufferAttrs::scales);
  defineProperty(c, "zeros", buffers, &QViewBufferAttrs::zeros);
  defineProperty(c, "offsets", buffers, &QViewBufferAttrs::offsets);
  defineView(c);
}

DECLARE_TYPE(Packed);
void PackedType::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](int64_t count, const PyType &element, DefaultingPyLocation loc) {
        return getChecked<PackedType>(loc, qviewPackedTypeGet, count, element);
      },
      "count"_a, "element_type"_a, nb::kw_only(), "loc"_a = nb::none());
  defineProperty(c, "count", qviewPackedTypeGetCount);
  defineProperty(c, "element_type", qviewPackedTypeGetElementType);
}

DECLARE_TYPE(TensorMap);
void TensorMapType::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](const PyExtents &box, const PyType &element, const std::string &mode,
         const std::optional<PyExtents> &lower,
         const std::optional<PyExtents> &upper,
         const std::optional<PyExtents> &elementStrides, int64_t swizzle,
         int64_t interleave, int64_t l2Promotion, const std::string &fill,
         DefaultingPyLocation loc) {
        return getChecked<TensorMapType>(
            loc, qviewTensorMapTypeGet, toMlirStringRef(mode), Extents(box),
            element,
            QViewTensorMapOptions{Extents(lower), Extents(upper),
                                  Extents(elementStrides), swizzle, interleave,
                                  l2Promotion, toMlirStringRef(fill)});
      },
      "box"_a, "element_type"_a, nb::kw_only(), "mode"_a = "tiled",
      "lower"_a = nb::none(), "upper"_a = nb::none(),
      "element_strides"_a = nb::none(), "swizzle"_a = 0, "interleave"_a = 0,
      "l2_promotion"_a = 128, "fill"_a = "zero", "loc"_a = nb::none());
  using Options = QViewTensorMapOptions;
  auto *options = qviewTensorMapTypeGetOptions;
  defineProperty(c, "lower", options, &Options::lower);
  defineProperty(c, "upper", options, &Options::upper);
  defineProperty(c, "element_strides", options, &Options::elementStrides);
  defineProperty(c, "swizzle", options, &Options::swizzle);
  defineProperty(c, "interleave", options, &Options::interleave);
  defineProperty(c, "l2_promotion", options, &Options::l2Promotion);
  defineProperty(c, "fill", options, &Options::fill);
  defineProperty(c, "mode", qviewTensorMapTypeGetMode);
  defineProperty(c, "box", qviewTensorMapTypeGetBox);
  defineProperty(c, "element_type", qviewTensorMapTypeGetElementType);
}

DECLARE_TYPE(Barrier);
void BarrierType::bindDerived(ClassTy &c) {
  c.def_static(
      "get",
      [](int64_t slots, DefaultingPyLocation loc) {
        return getChecked<BarrierType>(loc, qviewBarrierTypeGet, slots);
      },
      "slots"_a = 1, nb::kw_only(), "loc"_a = nb::none());
  defineProperty(c, "slots", qviewBarrierTypeGetSlots);
}

} // namespace

NB_MODULE(_qviewDialect, m) {
  qviewRegisterPasses();
  m.def("_register_dialects", qviewRegisterDialects, "registry"_a);

  SchemeAttr::bind(m);
  KnownScaleAttr::bind(m);
  DenseLayoutAttr::bind(m);
  BufferAttr::bind(m);
  ViewType::bind(m);
  QuantizedViewType::bind(m);
  PackedType::bind(m);
  TensorMapType::bind(m);
  BarrierType::bind(m);
}
