//===- Workspace.h - Memory that lasts for one call -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_WORKSPACE_H
#define QVIEW_LIB_RUNTIME_WORKSPACE_H

#include "QView/Runtime/Device.h"

namespace qview::runtime {

/// Allocated and released on the stream, so kernels may outlive it. Its bytes
/// start undefined.
class Workspace {
public:
  Workspace(Device &device, void *stream) : device(device), stream(stream) {}
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  /// The result refers to this object.
  llvm::Expected<Buffer> allocate(int64_t size);
  void *getAddress() const { return array.data; }

private:
  Device &device;
  void *stream;
  int64_t bytes = 0;
  QViewBuffer array = {};
};

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_WORKSPACE_H
