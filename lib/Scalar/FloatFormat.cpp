//===- FloatFormat.cpp - The float types that QView knows -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Scalar/FloatFormat.h"
#include "QView/Chip/Chip.h"

using namespace llvm;
using namespace qview;

// The lowerings take a code's zero to have a sign, which rules out FNUZ types.
// clang-format off
static constexpr FloatFormat formats[] = {
    {"f4E2M1FN",  APFloat::S_Float4E2M1FN,  "e2m1",  &Chip::convertsMicroscaling},
    {"f6E2M3FN",  APFloat::S_Float6E2M3FN,  "e2m3",  &Chip::convertsMicroscaling},
    {"f6E3M2FN",  APFloat::S_Float6E3M2FN,  "e3m2",  &Chip::convertsMicroscaling},
    {"f8E4M3FN",  APFloat::S_Float8E4M3FN,  "e4m3",  &Chip::convertsFp8},
    {"f8E5M2",    APFloat::S_Float8E5M2,    "e5m2",  &Chip::convertsFp8},
    {"f8E8M0FNU", APFloat::S_Float8E8M0FNU, "ue8m0", &Chip::convertsMicroscaling},
    {"f16",       APFloat::S_IEEEhalf},
    {"bf16",      APFloat::S_BFloat},
    {"tf32",      APFloat::S_FloatTF32},
    {"f32",       APFloat::S_IEEEsingle},
    {"f64",       APFloat::S_IEEEdouble},
};
// clang-format on

ArrayRef<FloatFormat> qview::allFloatFormats() { return formats; }

const FloatFormat *qview::findFloatFormat(const fltSemantics &type) {
  for (const FloatFormat &format : formats)
    if (&format.semantics() == &type)
      return &format;
  return nullptr;
}

bool qview::convertsPairs(const Chip &chip, const fltSemantics &type) {
  const FloatFormat *format = findFloatFormat(type);
  return format && format->chipConverts && (chip.*format->chipConverts)();
}
