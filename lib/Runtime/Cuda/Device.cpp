//===- Device.cpp - An NVIDIA GPU as a device -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"
#include "Devices.h"
#include "QView/Chip/Chip.h"
#include "QView/Runtime/Error.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <map>
#include <mutex>

using namespace llvm;
using namespace qview;
using namespace qview::runtime;
using cuda::Context;
using cuda::Driver;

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

/// Whether the tensor's last element starts within 128 KiB of its first.
static bool isSmall(const TensorMap &map) {
  uint64_t reach = (map.dims[0] - 1) * map.elementBytes;
  for (unsigned dim = 1; dim < map.rank; ++dim)
    reach =
        SaturatingMultiplyAdd(map.dims[dim] - 1, map.strides[dim - 1], reach);
  return reach < (128 << 10) - 1;
}

namespace {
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
  return cuda::loadModule(context, ptx);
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
