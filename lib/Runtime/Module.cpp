//===- Module.cpp - PTX that can be launched ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Module.h"

using namespace llvm;
using namespace qview::runtime;

/// Editors add one, which neither JSON nor the driver takes.
static void dropByteOrderMark(std::string &text) {
  if (StringRef mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.erase(0, mark.size());
}

Expected<std::unique_ptr<qview::runtime::Module>>
qview::runtime::Module::create(std::string ptx,
                               std::optional<std::string> manifestJson) {
  auto module = std::make_unique<Module>();
  dropByteOrderMark(ptx);
  if (manifestJson) {
    dropByteOrderMark(*manifestJson);
    if (Error error = Manifest::parse(*manifestJson).moveInto(module->manifest))
      return error;
  }
  module->ptx = std::move(ptx);
  module->manifestJson = std::move(manifestJson);
  return module;
}

Expected<DeviceKernel &>
qview::runtime::Module::findKernel(Device &device, StringRef name) const {
  std::lock_guard lock(mutex);
  Loaded &here = loaded[&device];
  if (auto known = here.kernels.find(name); known != here.kernels.end())
    return *known->second;

  if (!here.module)
    if (Error error = device.load(ptx, manifest ? manifest->chip : "")
                          .moveInto(here.module))
      return error;
  Expected<std::unique_ptr<DeviceKernel>> kernel =
      here.module->findKernel(name);
  if (!kernel)
    return kernel.takeError();
  return *(here.kernels[name] = std::move(*kernel));
}
