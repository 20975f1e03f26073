//===- Element.cpp - Element types and their conversions ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Element.h"

#include "Handles.h"
#include "QView/Chip/Chip.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Scalar/Convert.h"
#include "QView/Scalar/Element.h"

using namespace qview;
using llvm::APFloat;

static QViewError *describe(const char *name, const char *chipName,
                            QViewElementInfo *info) {
  std::optional<Element> element = Element::parse(name);
  if (!element)
    return capi::wrap(runtime::refuse("there is no element type '{0}'", name));
  const Chip *chip = findChip(chipName);
  if (!chip)
    return capi::wrap(runtime::refuse("{0}", describeUnknownChip(chipName)));
  auto support = [&](Feature feature) {
    return static_cast<QViewSupport>(element->supportOn(*chip, feature));
  };
  *info = {element->bits,
           element->bytes(),
           element->packing().codes,
           element->packing().bytes,
           support(Feature::Conversion),
           support(Feature::Arithmetic),
           support(Feature::TensorMap)};
  return nullptr;
}

static llvm::Expected<const llvm::fltSemantics &>
findFloat(llvm::StringRef name) {
  std::optional<Element> element = Element::parse(name);
  if (!element || !element->isFloat() || element->bits > 32)
    return runtime::refuse("expected a float type of up to 32 bits, got {0}",
                           name);
  return *element->semantics;
}

static QViewError *encode(const char *name, const double *values, size_t count,
                          bool tiesAway, uint32_t *bits) {
  llvm::Expected<const llvm::fltSemantics &> type = findFloat(name);
  if (!type)
    return capi::wrap(type.takeError());
  if (!runtime::canRoundTo(name))
    return capi::wrap(runtime::refuse(
        "cannot round to {0}, since scale rules differ on how", name));
  if (tiesAway && &*type != &APFloat::FloatTF32())
    return capi::wrap(
        runtime::refuse("only tf32 rounds ties away, got {0}", name));
  for (size_t i = 0; i < count; ++i)
    bits[i] =
        toStorageBits(convertFloat(APFloat(values[i]), *type,
                                   tiesAway ? APFloat::rmNearestTiesToAway
                                            : APFloat::rmNearestTiesToEven));
  return nullptr;
}

static QViewError *decode(const char *name, const uint32_t *bits, size_t count,
                          double *values) {
  llvm::Expected<const llvm::fltSemantics &> type = findFloat(name);
  if (!type)
    return capi::wrap(type.takeError());
  for (size_t i = 0; i < count; ++i)
    values[i] =
        convertFloat(fromStorageBits(bits[i], *type), APFloat::IEEEdouble())
            .convertToDouble();
  return nullptr;
}

QViewError *qviewElementDescribe(const char *element, const char *chip,
                                 QViewElementInfo *info) {
  return capi::guard(QViewErrorArgument,
                     {{"element", element}, {"chip", chip}, {"info", info}},
                     [&] { return describe(element, chip, info); });
}

QViewError *qviewElementEncode(const char *element, const double *values,
                               size_t count, bool tiesAway, uint32_t *bits) {
  return capi::guard(
      QViewErrorArgument,
      {{"element", element},
       {"values", values, count > 0},
       {"bits", bits, count > 0}},
      [&] { return encode(element, values, count, tiesAway, bits); });
}

QViewError *qviewElementDecode(const char *element, const uint32_t *bits,
                               size_t count, double *values) {
  return capi::guard(QViewErrorArgument,
                     {{"element", element},
                      {"bits", bits, count > 0},
                      {"values", values, count > 0}},
                     [&] { return decode(element, bits, count, values); });
}
