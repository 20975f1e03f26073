//===- CudaDevice.cpp - An NVIDIA GPU as a device -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"
#include "Devices.h"
#include "QView/Runtime/Error.h"

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

using namespace llvm;
using namespace qview;
using namespace qview::runtime;
using cuda::Driver;
using cuda::Handle;

static cuda::Pointer toPointer(const std::byte *address) {
  return reinterpret_cast<cuda::Pointer>(address);
}

/// `capability` is 90 for compute capability 9.0.
static bool canRun(int capability, StringRef chip) {
  int needed = 0;
  if (!chip.consume_front("sm_") || chip.consumeInteger(10, needed))
    return true;
  return chip == "a" ? capability == needed : capability >= needed;
}

namespace {
/// A GPU's primary context, which the CUDA runtime and PyTorch use too.
struct Context {
  const Driver &driver;
  Handle handle = nullptr;

  /// Calls the driver with this context current, then restores the caller's.
  template <typename Function, typename... Ts>
  cuda::Result call(Function Driver::*function, Ts... values) const {
    Handle current = nullptr;
    if (cuda::Result result = driver.getCurrentContext(&current))
      return result;
    if (current == handle)
      return (driver.*function)(values...);
    if (cuda::Result result = driver.pushContext(handle))
      return result;
    cuda::Result result = (driver.*function)(values...);
    driver.popContext(&current);
    return result;
  }

  Error check(cuda::Result result, const Twine &action) const {
    return driver.check(result, action);
  }
};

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

class CudaDevice final : public Device {
public:
  explicit CudaDevice(const Driver &driver) : context{driver} {}

  Error open(int index);

  Expected<std::unique_ptr<DeviceModule>> load(const std::string &ptx,
                                               StringRef target) override;
  Expected<sim::TensorMapBytes> encode(const TensorMap &map,
                                       void *base) override;

  Expected<std::byte *> allocate(size_t size, void *stream) override {
    cuda::Pointer memory = 0;
    if (Error error = context.check(
            context.call(&Driver::allocate, &memory, size, stream),
            "allocate " + Twine(size) + " bytes on " + name))
      return error;
    return reinterpret_cast<std::byte *>(memory);
  }

  void release(std::byte *memory, void *stream) override {
    context.call(&Driver::free, toPointer(memory), stream);
  }

  Error upload(std::byte *to, const std::byte *from, size_t size,
               void *stream) override {
    // A global scale travels inside the command, so nothing waits for it.
    if (uint32_t word = 0; size == sizeof word && toPointer(to) % size == 0) {
      std::memcpy(&word, from, size);
      return context.check(
          context.call(&Driver::setWords, toPointer(to), word, 1, stream),
          "copy to the GPU");
    }
    return finish(
        context.call(&Driver::copyToDevice, toPointer(to), from, size, stream),
        stream, "copy to the GPU");
  }

  Error download(std::byte *to, const std::byte *from, size_t size,
                 void *stream) override {
    return finish(
        context.call(&Driver::copyToHost, to, toPointer(from), size, stream),
        stream, "finish the kernel and copy its results");
  }

  Error synchronize(void *stream) override {
    return finish(cuda::success, stream, "finish the kernels");
  }

private:
  Error finish(cuda::Result started, void *stream, StringRef action) {
    return context.check(started != cuda::success
                             ? started
                             : context.call(&Driver::synchronizeStream, stream),
                         action);
  }

  Context context;
  int capability = 0;
};
} // namespace

Error CudaDevice::open(int index) {
  const Driver &driver = context.driver;
  int count = 0;
  if (Error error = driver.check(driver.deviceGetCount(&count), "count GPUs"))
    return error;
  if (index < 0 || index >= count)
    return deviceError("there is no GPU cuda:{0}; the driver has {1}", index,
                       count);

  int device = 0, major = 0, minor = 0;
  char model[256] = {};
  cuda::Result result = driver.deviceGet(&device, index);
  if (!result)
    result = driver.deviceGetName(model, sizeof model - 1, device);
  if (!result)
    result =
        driver.deviceGetAttribute(&major, cuda::deviceCapabilityMajor, device);
  if (!result)
    result =
        driver.deviceGetAttribute(&minor, cuda::deviceCapabilityMinor, device);
  if (Error error = driver.check(result, "identify the GPU"))
    return error;

  ordinal = index;
  name = "cuda:" + std::to_string(index);
  description = model;
  capability = major * 10 + minor;
  for (StringRef candidate : {"sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"})
    if (canRun(capability, candidate))
      chip = candidate;
  if (chip.empty())
    return deviceError("{0} is an sm_{1}, and QView needs sm_80 or later",
                       description, capability);
  return driver.check(driver.retainPrimaryContext(&context.handle, device),
                      "open " + Twine(name));
}

Expected<std::unique_ptr<DeviceModule>> CudaDevice::load(const std::string &ptx,
                                                         StringRef target) {
  if (!canRun(capability, target))
    return deviceError("code for {0} cannot run on {1}, an sm_{2}; compile it "
                       "for {3}, or use the simulator",
                       target, description, capability, chip);
  char log[4096] = {};
  int options[] = {cuda::jitErrorLog, cuda::jitErrorLogBytes};
  void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
  Handle module = nullptr;
  if (Error error =
          context.check(context.call(&Driver::loadModule, &module, ptx.c_str(),
                                     std::size(options), options, values),
                        "load the PTX"))
    return deviceError("{0}{1}{2}", toString(std::move(error)),
                       *log ? "\n" : "", StringRef(log));
  return std::make_unique<CudaModule>(context, module);
}

Expected<sim::TensorMapBytes> CudaDevice::encode(const TensorMap &map,
                                                 void *base) {
  alignas(128) sim::TensorMapBytes bytes = {};
  int element = static_cast<int>(map.element);
  int swizzle = static_cast<int>(map.swizzle);
  int fill = static_cast<int>(map.fill);
  cuda::Result result =
      map.isIm2col
          ? context.call(&Driver::encodeIm2col, bytes.data(), element, map.rank,
                         base, map.dims.data(), map.strides.data(),
                         map.lower.data(), map.upper.data(), map.channels,
                         map.pixels, map.elementStrides.data(),
                         cuda::tensorMapInterleaveNone, swizzle,
                         map.l2Promotion, fill)
          : context.call(&Driver::encodeTiled, bytes.data(), element, map.rank,
                         base, map.dims.data(), map.strides.data(),
                         map.box.data(), map.elementStrides.data(),
                         cuda::tensorMapInterleaveNone, swizzle,
                         map.l2Promotion, fill);
  if (Error error = context.check(result, "encode a tensor map"))
    return error;
  return bytes;
}

Expected<Device &> qview::runtime::getCudaDevice(int ordinal) {
  static std::mutex mutex;
  // Never destroyed: modules may be released late in the process's exit.
  static auto &devices = *new std::map<int, std::unique_ptr<CudaDevice>>;
  std::lock_guard lock(mutex);
  if (auto known = devices.find(ordinal); known != devices.end())
    return *known->second;

  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  auto device = std::make_unique<CudaDevice>(*driver);
  if (Error error = device->open(ordinal))
    return error;
  return *(devices[ordinal] = std::move(device));
}
