//===- CudaDevice.cpp - An NVIDIA GPU as a device -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"
#include "Devices.h"
#include "QView/Chip/Chip.h"
#include "QView/Runtime/Error.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Regex.h"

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

/// The newest chip whose code the GPU runs, or null.
static const Chip *chooseChip(int capability) {
  const Chip *best = nullptr;
  for (const Chip &chip : allChips())
    if (canRun(capability, chip.name) && (!best || chip.sm > best->sm))
      best = &chip;
  return best;
}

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

/// Whether the tensor's last element starts within 128 KiB of its first.
static bool isSmall(const TensorMap &map) {
  uint64_t reach = (map.dims[0] - 1) * map.elementBytes;
  for (unsigned dim = 1; dim < map.rank; ++dim)
    reach =
        SaturatingMultiplyAdd(map.dims[dim] - 1, map.strides[dim - 1], reach);
  return reach < (128 << 10) - 1;
}

namespace {
/// A GPU's primary context, which the CUDA runtime and PyTorch use too. It
/// takes memory on the GPU, so it is opened only by the first call.
struct Context {
  const Driver &driver;
  int device = 0;
  mutable std::atomic<Handle> primary = nullptr;

  /// Calls the driver with this context current, then restores the caller's.
  template <typename Function, typename... Ts>
  cuda::Result call(Function Driver::*function, Ts... values) const {
    Handle handle = primary, current = nullptr;
    if (!handle) {
      // Threads that race here get the same handle, and none releases it.
      if (cuda::Result result = driver.retainPrimaryContext(&handle, device))
        return result;
      primary = handle;
    }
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
            hasMemoryPools
                ? context.call(&Driver::allocate, &memory, size, stream)
                : context.call(&Driver::allocateNow, &memory, size),
            "allocate " + Twine(size) + " bytes on " + name))
      return error;
    return reinterpret_cast<std::byte *>(memory);
  }

  void release(std::byte *memory, void *stream) override {
    if (hasMemoryPools) {
      context.call(&Driver::free, toPointer(memory), stream);
      return;
    }
    context.call(&Driver::synchronizeStream, stream);
    context.call(&Driver::freeNow, toPointer(memory));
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
  /// Without them, memory cannot be taken and freed on a stream.
  bool hasMemoryPools = false;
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

  int major = 0, minor = 0, sharedBytes = 0, pools = 0;
  char model[256] = {};
  cuda::Result result = driver.deviceGet(&context.device, index);
  if (!result)
    result = driver.deviceGetName(model, sizeof model - 1, context.device);
  for (auto [value, attribute] :
       {std::pair(&major, cuda::deviceCapabilityMajor),
        std::pair(&minor, cuda::deviceCapabilityMinor),
        std::pair(&sharedBytes, cuda::deviceMaxSharedBytes),
        std::pair(&pools, cuda::deviceHasMemoryPools)})
    if (!result)
      result = driver.deviceGetAttribute(value, attribute, context.device);
  if (Error error = driver.check(result, "identify the GPU"))
    return error;

  ordinal = index;
  name = "cuda:" + std::to_string(index);
  description = model;
  capability = major * 10 + minor;
  maxSharedBytes = sharedBytes;
  hasMemoryPools = pools != 0;
  const Chip *best = chooseChip(capability);
  if (!best)
    return deviceError("{0} is an sm_{1}, and QView needs sm_{2} or later",
                       description, capability,
                       std::ranges::min(allChips(), {}, &Chip::sm).sm);
  chip = best->name;
  return Error::success();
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
  // Drivers up to CUDA 13.1 can set bit 85 for a small tensor, which is wrong
  // from sm_100 on. CUTLASS and Triton clear it too.
  if (capability >= 100 && isSmall(map) && context.driver.version() <= 13010)
    bytes[85 / 8] &= ~std::byte{1 << 85 % 8};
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
