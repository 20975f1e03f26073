//===- Execution.cpp - What every kind of launch shares -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution.h"

#include "QView/Runtime/Error.h"
#include "QView/Runtime/Module.h"
#include "Staging.h"

#include <functional>

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

static bool isOnGpu(const Buffer &buffer) {
  return !buffer.isOnHost() && !buffer.isEmpty();
}

Expected<Device &> runtime::chooseDevice(const QViewLaunchOptions &options,
                                         ArrayRef<Buffer> buffers) {
  std::optional<int> ordinal;
  const Buffer *first = find_if(buffers, isOnGpu);
  // Even an empty array says on which GPU the caller's stream is.
  if (first == buffers.end())
    first = find_if_not(buffers, std::mem_fn(&Buffer::isOnHost));
  if (first != buffers.end())
    ordinal = first->source->ordinal;
  Expected<Device &> device = options.device
                                  ? Expected<Device &>(*unwrap(options.device))
                                  : Device::getDefault(ordinal);
  if (!device)
    return device;
  for (const Buffer &buffer : make_filter_range(buffers, isOnGpu))
    if (buffer.source->ordinal != device->ordinal)
      return refuse("{0}: expected memory that the device '{1}' can reach, got "
                    "memory on cuda:{2}",
                    buffer.name(), device->name, buffer.source->ordinal);
  return device;
}

Error runtime::checkSizes(const Dim3 &grid, const Dim3 &block) {
  constexpr Dim3 maxGrid = {INT32_MAX, 65535, 65535};
  constexpr Dim3 maxBlock = {1024, 1024, 64};
  constexpr int64_t maxThreads = 1024;
  for (auto [size, limit] : zip(grid, maxGrid))
    if (size < 0 || size > limit)
      return refuse("expected a grid from [0, 0, 0] to {0}, got {1}",
                    formatList(maxGrid), formatList(grid));
  for (auto [size, limit] : zip(block, maxBlock))
    if (size < 1 || size > limit)
      return refuse("expected a block from [1, 1, 1] to {0}, got {1}",
                    formatList(maxBlock), formatList(block));
  if (block[0] * block[1] * block[2] > maxThreads)
    return refuse("expected a block of at most {0} threads, got {1}",
                  maxThreads, formatList(block));
  return Error::success();
}

Error runtime::checkSharedBytes(const Device &device, int64_t bytes) {
  if (bytes <= device.maxSharedBytes)
    return Error::success();
  return refuse("the kernel needs {0} bytes of shared memory, and {1} gives a "
                "block {2}",
                bytes, device.description, device.maxSharedBytes);
}

Error runtime::appendTensorMap(Parameters &parameters, Device &device,
                               const TensorMap &map, const Buffer &base) {
  Expected<sim::TensorMapBytes> bytes = device.encode(map, base.address);
  if (!bytes)
    return about(base.name(), bytes.takeError());
  parameters.append(bytes->data(), bytes->size());
  return Error::success();
}

/// The driver would read past the values, were they too few or too small.
static Error checkParameters(const KernelLaunch &launch) {
  const DeviceKernel &kernel = *launch.kernel;
  ArrayRef<uint32_t> sizes = launch.parameters.sizes();
  if (!kernel.parameterSizes || sizes == ArrayRef(*kernel.parameterSizes))
    return Error::success();
  return refuse("the PTX of {0} has parameters of {1} bytes, but its manifest "
                "gives {2}",
                kernel.name,
                formatList(to_vector_of<int64_t>(*kernel.parameterSizes)),
                formatList(to_vector_of<int64_t>(sizes)));
}

Error runtime::execute(
    Device &device, MutableArrayRef<Buffer> buffers,
    const QViewLaunchOptions &options, Trace *trace,
    function_ref<Error(SmallVectorImpl<KernelLaunch> &)> prepare) {
  Staging staging(device, options.stream);
  if (Error error = staging.upload(buffers))
    return error;
  SmallVector<KernelLaunch, 2> launches;
  if (Error error = prepare(launches))
    return error;
  for (const KernelLaunch &launch : launches)
    if (Error error = checkParameters(launch))
      return error;

  if (trace)
    trace->device = device.name;
  for (const KernelLaunch &launch : launches) {
    LaunchRecord *record = trace ? &trace->launches.emplace_back() : nullptr;
    if (record) {
      record->kernel = launch.kernel->name;
      record->grid = launch.grid;
      record->block = launch.block;
    }
    if (Error error = launch.kernel->launch(launch, buffers, options, record))
      return error;
  }
  return staging.download(buffers);
}
