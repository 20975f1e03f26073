//===- Manifest.cpp - Questions about a manifest --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Manifest.h"

#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace qview::runtime;

QViewTensorMap MapSpec::describe(const QViewBuffer &array,
                                 QViewIm2col &window) const {
  QViewTensorMap map = {
      array,    box.data(), nullptr,     elementStrides.data(), swizzle,
      fillsNaN, interleave, l2Promotion, /*reserved=*/{}};
  map.buffer.element = element.c_str();
  if (!lower.empty()) {
    window = {lower.data(), upper.data(), /*channels=*/box[1],
              /*pixels=*/box[0]};
    map.box = nullptr;
    map.im2col = &window;
  }
  return map;
}

Expected<Entry> Manifest::find(StringRef name) const {
  if (name.empty() && functions.size() == 1)
    return Entry{nullptr, &functions.front()};
  if (name.empty() && functions.empty() && kernels.size() == 1)
    return Entry{&kernels.front(), nullptr};
  for (const FunctionSpec &function : functions)
    if (function.signature.name == name)
      return Entry{nullptr, &function};
  for (const KernelSpec &kernel : kernels)
    if (kernel.signature.name == name)
      return Entry{&kernel, nullptr};

  SmallVector<StringRef> names;
  for (const FunctionSpec &function : functions)
    names.push_back(function.signature.name);
  for (const KernelSpec &kernel : kernels)
    if (!kernel.generated)
      names.push_back(kernel.signature.name);
  if (names.empty())
    return refuse("the module has no kernel and no function to run");
  if (name.empty())
    return refuse("name the kernel or function to run: {0}", join(names, ", "));
  return refuse("the module has nothing called '{0}'; it has {1}", name,
                join(names, ", "));
}
