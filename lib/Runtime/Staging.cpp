//===- Staging.cpp - Copies of host arrays, for a device ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Staging.h"

#include "QView/Runtime/Error.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace llvm;
using namespace qview::runtime;

Staging::~Staging() {
  for (std::byte *memory : allocations)
    device.release(memory, stream);
}

/// Arrays that may see each other's writes must share one copy.
static SmallVector<Buffer *> findAliases(Buffer &first,
                                         MutableArrayRef<Buffer> buffers) {
  SmallVector<Buffer *> group = {&first};
  for (size_t member = 0; member < group.size(); ++member)
    for (Buffer &other : buffers)
      if (!is_contained(group, &other) &&
          (other.written || group[member]->written) &&
          mayOverlap(*group[member], other))
        group.push_back(&other);
  return group;
}

Error Staging::uploadGroup(ArrayRef<Buffer *> group) {
  uintptr_t begin = UINTPTR_MAX, end = 0, touchedEnd = 0;
  const Buffer *strictest = group.front();
  for (const Buffer *buffer : group) {
    begin = std::min(begin, buffer->begin());
    end = std::max(end, buffer->end());
    touchedEnd = std::max(touchedEnd, buffer->begin() + buffer->touchedSize());
    if (buffer->alignment > strictest->alignment)
      strictest = buffer;
  }
  auto offsetOf = [&](const Buffer *buffer) {
    return buffer->begin() + buffer->before - begin;
  };

  size_t alignment = strictest->alignment;
  Expected<std::byte *> memory =
      device.allocate(touchedEnd - begin + alignment - 1, stream);
  if (!memory)
    return memory.takeError();
  allocations.push_back(*memory);
  uintptr_t unshifted =
      reinterpret_cast<uintptr_t>(*memory) + offsetOf(strictest);
  std::byte *copy = *memory + (alignTo(unshifted, alignment) - unshifted);

  for (Buffer *buffer : group) {
    buffer->address = copy + offsetOf(buffer);
    if (reinterpret_cast<uintptr_t>(buffer->address) % buffer->alignment != 0)
      return refuse("{0} must be aligned to {1} bytes, but it shares memory "
                    "with {2} at an offset that is not; pass a copy",
                    buffer->name(), buffer->alignment, strictest->name());
  }
  // Outputs go in too: a kernel may read them, or write only a part.
  return device.upload(copy, reinterpret_cast<const std::byte *>(begin),
                       end - begin, stream);
}

Error Staging::upload(MutableArrayRef<Buffer> buffers) {
  for (Buffer &buffer : buffers) {
    bool usable = !device.ordinal && !buffer.misalignment(buffer.alignment) &&
                  buffer.touchedSize() == buffer.size;
    if (!buffer.isOnHost() || buffer.isEmpty() || usable ||
        buffer.address != buffer.source->data)
      continue;
    if (Error error = uploadGroup(findAliases(buffer, buffers)))
      return error;
  }
  return Error::success();
}

/// Copies the elements from `axis` inwards, and none of the gaps between them.
static void copyElements(std::byte *to, const std::byte *from,
                         const Buffer &buffer, size_t axis = 0) {
  size_t rank = buffer.strides.size();
  if (axis == rank || (axis + 1 == rank && buffer.strides[axis] == 1)) {
    size_t count = axis == rank ? 1 : buffer.shape()[axis];
    std::memcpy(to, from, count * buffer.elementBytes);
    return;
  }
  for (int64_t index = 0; index < buffer.shape()[axis]; ++index) {
    int64_t offset = index * buffer.strides[axis] * buffer.elementBytes;
    copyElements(to + offset, from + offset, buffer, axis + 1);
  }
}

Error Staging::download(ArrayRef<Buffer> buffers) {
  for (const Buffer &buffer : buffers) {
    auto *host = static_cast<std::byte *>(buffer.source->data);
    if (!buffer.written || buffer.address == host)
      continue;
    const std::byte *from = buffer.address - buffer.before;
    size_t elementBytes = buffer.elementBytes;
    for (int64_t extent : buffer.shape())
      elementBytes *= extent;
    if (elementBytes == buffer.size) {
      if (Error error =
              device.download(host - buffer.before, from, buffer.size, stream))
        return error;
      continue;
    }
    // The gaps may belong to another output, or to another thread.
    std::vector<std::byte> span(buffer.size);
    if (Error error = device.download(span.data(), from, span.size(), stream))
      return error;
    copyElements(host, span.data() + buffer.before, buffer);
  }
  return Error::success();
}
