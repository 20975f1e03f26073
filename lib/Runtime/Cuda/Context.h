//===- Context.h - Calls to the driver for one GPU --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_CUDA_CONTEXT_H
#define QVIEW_LIB_RUNTIME_CUDA_CONTEXT_H

#include "Driver.h"
#include "QView/Runtime/Device.h"

#include <atomic>

namespace qview::runtime::cuda {

/// A GPU's primary context, which the CUDA runtime and PyTorch use too. It
/// takes memory on the GPU, so it is opened only by the first call.
struct Context {
  const Driver &driver;
  int device = 0;
  mutable std::atomic<Handle> primary = nullptr;

  /// Calls the driver with this context current, then restores the caller's.
  template <typename Function, typename... Ts>
  Result call(Function Driver::*function, Ts... values) const {
    Handle handle = primary, current = nullptr;
    if (!handle) {
      // Threads that race here get the same handle, and none releases it.
      if (Result result = driver.retainPrimaryContext(&handle, device))
        return result;
      primary = handle;
    }
    if (Result result = driver.getCurrentContext(&current))
      return result;
    if (current == handle)
      return (driver.*function)(values...);
    if (Result result = driver.pushContext(handle))
      return result;
    Result result = (driver.*function)(values...);
    driver.popContext(&current);
    return result;
  }

  llvm::Error check(Result result, const llvm::Twine &action) const {
    return driver.check(result, action);
  }
};

/// The context must outlive the module.
llvm::Expected<std::unique_ptr<DeviceModule>>
loadModule(const Context &context, const std::string &ptx);

} // namespace qview::runtime::cuda

#endif // QVIEW_LIB_RUNTIME_CUDA_CONTEXT_H
