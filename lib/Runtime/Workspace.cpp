//===- Workspace.cpp - Memory that lasts for one call ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workspace.h"

using namespace llvm;
using namespace qview::runtime;

Workspace::~Workspace() {
  if (array.data)
    device.release(static_cast<std::byte *>(array.data), stream);
}

Expected<Buffer> Workspace::allocate(int64_t size) {
  bytes = size;
  array.element = "i8";
  array.rank = 1;
  array.shape = &bytes;
  array.memory = device.ordinal ? QViewMemoryCuda : QViewMemoryHost;
  array.ordinal = device.ordinal.value_or(0);
  if (bytes > 0)
    if (Error error = device.allocate(bytes, stream).moveInto(array.data))
      return error;
  Buffer buffer;
  buffer.written = true;
  if (Error error = buffer.describe(array))
    return error;
  return buffer;
}
