//===- Module.cpp - PTX and its kernels on a GPU --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"
#include "QView/Runtime/Error.h"

#include "llvm/Support/Regex.h"

#include <mutex>

using namespace llvm;
using namespace qview::runtime;

using cuda::Context;
using cuda::Driver;
using cuda::Handle;

/// Fails if the text's `.version` came after the driver.
static Error checkPtxVersion(StringRef ptx, int driverVersion) {
  Regex directive("^[ \t]*\\.version[ \t]+([0-9]{1,2})\\.([0-9]{1,2})",
                  Regex::Newline);
  SmallVector<StringRef, 3> parts;
  int major = 0, minor = 0;
  if (!directive.match(ptx, &parts) || parts[1].getAsInteger(10, major) ||
      parts[2].getAsInteger(10, minor))
    return Error::success();
  // From the PTX manual's release history. CUDA 12.6 brought no new PTX.
  int cudaMajor = major + 4;
  int cudaMinor = major == 8 && minor >= 6 ? minor + 1 : minor;
  if (driverVersion >= cudaMajor * 1000 + cudaMinor * 10)
    return Error::success();
  return deviceError(
      "the CUDA driver is too old: it supports CUDA {0}.{1}, and "
      "PTX {2}.{3} needs CUDA {4}.{5} or later; upgrade the "
      "NVIDIA driver",
      driverVersion / 1000, driverVersion % 1000 / 10, major, minor, cudaMajor,
      cudaMinor);
}

namespace {
class CudaKernel final : public DeviceKernel {
public:
  CudaKernel(const Context &context, Handle function)
      : context(context), function(function) {}

  Error findParameterSizes() {
    if (!context.driver.getParameterInfo)
      return Error::success();
    parameterSizes.emplace();
    for (size_t index = 0;; ++index) {
      size_t offset = 0, size = 0;
      cuda::Result result = context.call(&Driver::getParameterInfo, function,
                                         index, &offset, &size);
      // The driver has no count to ask for; it rejects the index past the end.
      if (result == cuda::errorInvalidValue)
        return Error::success();
      if (Error error = context.check(result, "list a kernel's parameters"))
        return error;
      parameterSizes->push_back(size);
    }
  }

  Error launch(const KernelLaunch &launch, ArrayRef<Buffer>,
               const QViewLaunchOptions &options, LaunchRecord *) override {
    if (Error error = allowSharedBytes(launch.dynamicSharedBytes))
      return error;
    SmallVector<void *, 24> values;
    const std::byte *value = launch.parameters.bytes().data();
    for (uint32_t size : launch.parameters.sizes()) {
      values.push_back(const_cast<std::byte *>(value));
      value += size;
    }
    return context.check(
        context.call(
            &Driver::launchKernel, function, launch.grid[0], launch.grid[1],
            launch.grid[2], launch.block[0], launch.block[1], launch.block[2],
            launch.dynamicSharedBytes, options.stream, values.data(), nullptr),
        "launch " + Twine(name));
  }

private:
  /// A kernel gets more than 48 KiB in all only by asking beforehand.
  Error allowSharedBytes(uint32_t bytes) {
    if (bytes <= allowedSharedBytes)
      return Error::success();
    std::lock_guard lock(mutex);
    bytes = std::max<uint32_t>(bytes, allowedSharedBytes);
    if (Error error = context.check(
            context.call(&Driver::setFunctionAttribute, function,
                         cuda::functionMaxDynamicSharedBytes, bytes),
            "give " + Twine(name) + " " + Twine(bytes) +
                " bytes of dynamic shared memory"))
      return error;
    allowedSharedBytes = bytes;
    return Error::success();
  }

  const Context &context;
  Handle function;
  std::mutex mutex;
  std::atomic<uint32_t> allowedSharedBytes = 0;
};

class CudaModule final : public DeviceModule {
public:
  CudaModule(const Context &context, Handle module)
      : context(context), module(module) {}
  ~CudaModule() override { context.call(&Driver::unloadModule, module); }

  Expected<std::unique_ptr<DeviceKernel>> findKernel(StringRef name) override {
    Handle function = nullptr;
    cuda::Result result = context.call(&Driver::getFunction, &function, module,
                                       name.str().c_str());
    if (result == cuda::errorNotFound)
      return refuse("the PTX has no kernel called '{0}'", name);
    if (Error error = context.check(result, "load " + name))
      return error;
    auto kernel = std::make_unique<CudaKernel>(context, function);
    kernel->name = name;
    if (Error error = kernel->findParameterSizes())
      return error;
    return kernel;
  }

private:
  const Context &context;
  Handle module;
};
} // namespace

Expected<std::unique_ptr<DeviceModule>>
cuda::loadModule(const Context &context, const std::string &ptx) {
  char log[4096] = {};
  int options[] = {cuda::jitErrorLog, cuda::jitErrorLogBytes};
  void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
  Handle module = nullptr;
  cuda::Result result = context.call(&Driver::loadModule, &module, ptx.c_str(),
                                     std::size(options), options, values);
  // Only afterwards: the driver is the judge of what it can load.
  if (result != cuda::success)
    if (Error error = checkPtxVersion(ptx, context.driver.version()))
      return error;
  if (Error error = context.check(result, "load the PTX"))
    return deviceError("{0}{1}{2}", toString(std::move(error)),
                       *log ? "\n" : "", StringRef(log));
  return std::make_unique<CudaModule>(context, module);
}
