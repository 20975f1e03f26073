//===- Staging.h - Copies of host arrays, for a device ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_STAGING_H
#define QVIEW_LIB_RUNTIME_STAGING_H

#include "QView/Runtime/Device.h"

namespace qview::runtime {

/// Gives a device its own copy of each host array that it cannot use in place:
/// all of them for a GPU, and the misaligned ones for the simulator.
class Staging {
public:
  Staging(Device &device, void *stream) : device(device), stream(stream) {}
  Staging(const Staging &) = delete;
  ~Staging();

  /// Points each staged buffer's `address` at its copy.
  llvm::Error upload(llvm::MutableArrayRef<Buffer> buffers);
  /// Brings back the elements of the staged buffers that are written.
  llvm::Error download(llvm::ArrayRef<Buffer> buffers);

private:
  llvm::Error uploadGroup(llvm::ArrayRef<Buffer *> group);

  Device &device;
  void *stream;
  llvm::SmallVector<std::byte *, 8> allocations;
};

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_STAGING_H
