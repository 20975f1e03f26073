//===- RawLaunch.cpp - Launches PTX that has no manifest ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"
#include "Execution.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Runtime/Module.h"

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

/// Compilers take this for granted of any pointer from an allocator.
static constexpr uint32_t pointerAlignment = 16;

static Error collectBuffers(ArrayRef<QViewArgument> arguments,
                            SmallVectorImpl<Buffer> &buffers) {
  for (auto [index, argument] : enumerate(arguments)) {
    if (argument.kind != QViewArgumentBuffer &&
        argument.kind != QViewArgumentTensorMap)
      continue;
    const QViewBuffer &array = argument.kind == QViewArgumentBuffer
                                   ? *argument.buffer
                                   : argument.tensorMap->buffer;
    Buffer &buffer = buffers.emplace_back();
    buffer.argument = index;
    buffer.written = !array.readOnly;
    buffer.alignment = pointerAlignment;
    if (Error error = buffer.describe(array))
      return about(buffer.name(), std::move(error));
  }
  // A pointer into another argument keeps its offset, aligned or not.
  for (Buffer &inner : buffers)
    for (const Buffer &outer : buffers)
      if (outer.begin() < inner.begin() && mayOverlap(outer, inner) &&
          arguments[*inner.argument].kind == QViewArgumentBuffer)
        inner.alignment = inner.elementBytes;
  return Error::success();
}

static Error appendNumber(Parameters &parameters, const QViewArgument &number,
                          uint32_t size) {
  std::optional<uint64_t> bits;
  if (number.kind == QViewArgumentReal) {
    bits = roundToBits(number.real, "f" + std::to_string(size * 8));
  } else if (size <= sizeof number.integer) {
    if (!Element{Element::Kind::Signless, size * 8}.holds(number.integer))
      return refuse("expected a number that fits {0} bytes, got {1}", size,
                    number.integer);
    bits = number.integer;
  }
  if (!bits)
    return refuse("expected {0} bytes, got {1}", size,
                  describeKind(number.kind));
  parameters.append(&*bits, size);
  return Error::success();
}

/// `buffer` is the argument's own, if it has one.
static Error appendArgument(Parameters &parameters, Device &device,
                            const QViewArgument &argument, const Buffer *buffer,
                            uint32_t size) {
  switch (argument.kind) {
  case QViewArgumentInteger:
  case QViewArgumentReal:
    return appendNumber(parameters, argument, size);
  case QViewArgumentBuffer:
    parameters.append(&buffer->address, sizeof(void *));
    break;
  case QViewArgumentTensorMap: {
    Expected<TensorMap> map = TensorMap::create(*argument.tensorMap);
    if (Error error = map ? appendTensorMap(parameters, device, *map, *buffer)
                          : map.takeError())
      return error;
    break;
  }
  case QViewArgumentBytes:
    parameters.append(argument.bytes.data, argument.bytes.size);
    break;
  default:
    return refuse("expected the value of one PTX parameter, got {0}",
                  describeKind(argument.kind));
  }
  if (parameters.sizes().back() != size)
    return refuse("expected {0} bytes, got {1} ({2})", size,
                  parameters.sizes().back(), describeKind(argument.kind));
  return Error::success();
}

Error runtime::Module::launchRaw(StringRef name,
                                 ArrayRef<QViewArgument> arguments,
                                 const QViewLaunchOptions &options,
                                 Trace *trace) const {
  KernelLaunch launch;
  launch.grid = std::to_array(options.grid);
  launch.block = std::to_array(options.block);
  if (Error error = checkSizes(launch.grid, launch.block))
    return error;
  if (options.dynamicSharedBytes < 0 || options.dynamicSharedBytes > INT32_MAX)
    return refuse("expected a size of shared memory in bytes, got {0}",
                  options.dynamicSharedBytes);
  launch.dynamicSharedBytes = options.dynamicSharedBytes;

  SmallVector<Buffer, 8> buffers;
  if (Error error = collectBuffers(arguments, buffers))
    return error;
  Expected<Device &> device = chooseDevice(options, buffers);
  if (!device)
    return device.takeError();
  if (Error error = checkSharedBytes(*device, launch.dynamicSharedBytes))
    return error;
  Expected<DeviceKernel &> kernel = findKernel(*device, name);
  if (!kernel)
    return kernel.takeError();
  launch.kernel = &*kernel;
  if (!kernel->parameterSizes)
    return deviceError("a raw launch needs a driver of CUDA 12.4 or later");
  ArrayRef<uint32_t> sizes = *kernel->parameterSizes;
  if (arguments.size() != sizes.size())
    return refuse("{0} has {1} parameter{2}, got {3} argument{4}", name,
                  sizes.size(), sizes.size() == 1 ? "" : "s", arguments.size(),
                  arguments.size() == 1 ? "" : "s");

  auto prepare = [&](SmallVectorImpl<KernelLaunch> &prepared) -> Error {
    for (auto [index, argument, size] : enumerate(arguments, sizes)) {
      const Buffer *buffer = find_if(buffers, [&](const Buffer &candidate) {
        return candidate.argument == index;
      });
      if (Error error = appendArgument(launch.parameters, *device, argument,
                                       buffer, size))
        return about("argument " + Twine(index), std::move(error));
    }
    if (!isEmpty(launch.grid))
      prepared.push_back(std::move(launch));
    return Error::success();
  };
  return execute(*device, buffers, options, trace, prepare);
}
