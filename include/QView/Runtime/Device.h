//===- Device.h - Something that runs PTX -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_DEVICE_H
#define QVIEW_RUNTIME_DEVICE_H

#include "QView/Runtime/Buffer.h"
#include "QView/Runtime/TensorMap.h"
#include "QView/Runtime/Trace.h"

#include <memory>

namespace qview::runtime {

/// The values of a kernel's parameters, one after the other.
class Parameters {
public:
  void append(const void *value, size_t size) {
    const auto *first = static_cast<const std::byte *>(value);
    storage.append(first, first + size);
    valueSizes.push_back(size);
  }
  llvm::ArrayRef<std::byte> bytes() const { return storage; }
  llvm::ArrayRef<uint32_t> sizes() const { return valueSizes; }

private:
  llvm::SmallVector<std::byte, 384> storage;
  llvm::SmallVector<uint32_t, 24> valueSizes;
};

class DeviceKernel;

struct KernelLaunch {
  DeviceKernel *kernel = nullptr;
  Dim3 grid = {};
  Dim3 block = {};
  uint32_t dynamicSharedBytes = 0;
  Parameters parameters;
};

/// A PTX entry, ready to run on one device.
class DeviceKernel {
public:
  virtual ~DeviceKernel() = default;

  /// `buffers` are all the memory that the kernel may touch. `record` may be
  /// null.
  virtual llvm::Error launch(const KernelLaunch &launch,
                             llvm::ArrayRef<Buffer> buffers,
                             const QViewLaunchOptions &options,
                             LaunchRecord *record) = 0;

  std::string name;
  /// Unknown with a driver older than CUDA 12.4.
  std::optional<std::vector<uint32_t>> parameterSizes;
};

/// A PTX text, loaded on one device. It must outlive its kernels.
class DeviceModule {
public:
  virtual ~DeviceModule() = default;
  virtual llvm::Expected<std::unique_ptr<DeviceKernel>>
  findKernel(llvm::StringRef name) = 0;
};

/// Thread safe. Memory operations are ordered on `stream`, as launches are.
class Device {
public:
  /// What `allocate` promises.
  static constexpr size_t allocationAlignment = 256;

  /// `name` is "sim", "cuda" or "cuda:N". Devices are never destroyed.
  static llvm::Expected<Device &> get(llvm::StringRef name);
  /// The one that `QVIEW_DEVICE` names; else the GPU `ordinal` if there is one;
  /// else the first GPU; else the simulator, which is announced once.
  static llvm::Expected<Device &> getDefault(std::optional<int> ordinal = {});

  virtual ~Device() = default;

  /// `chip` is what the PTX was compiled for, or empty if that is not known.
  virtual llvm::Expected<std::unique_ptr<DeviceModule>>
  load(const std::string &ptx, llvm::StringRef chip) = 0;
  virtual llvm::Expected<sim::TensorMapBytes> encode(const TensorMap &map,
                                                     void *base) = 0;

  virtual llvm::Expected<std::byte *> allocate(size_t size, void *stream) = 0;
  virtual void release(std::byte *memory, void *stream) = 0;
  /// Each is done with the host memory when it returns.
  virtual llvm::Error upload(std::byte *to, const std::byte *from, size_t size,
                             void *stream) = 0;
  virtual llvm::Error download(std::byte *to, const std::byte *from,
                               size_t size, void *stream) = 0;
  /// Waits for all that is on `stream`.
  virtual llvm::Error synchronize(void *stream) = 0;

  std::string name;
  std::string description;
  /// What to compile for.
  std::string chip;
  /// What one block can have. An sm_86 has less than its chip, sm_80.
  int64_t maxSharedBytes = INT64_MAX;
  /// Which GPU it is. The simulator has none, and works in host memory.
  std::optional<int> ordinal;
};

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_DEVICE_H
