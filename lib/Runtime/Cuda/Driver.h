//===- Driver.h - The CUDA driver, loaded at run time -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Declares the little of the driver's ABI that QView uses, so that building
// needs no CUDA Toolkit. The unit tests hold it against the real `cuda.h`.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_CUDA_DRIVER_H
#define QVIEW_LIB_RUNTIME_CUDA_DRIVER_H

#include "llvm/Support/Error.h"

#include <cstdint>

namespace qview::runtime::cuda {

using Result = int;
/// A context, module, function or stream.
using Handle = void *;
using Pointer = unsigned long long;

inline constexpr Result success = 0;
inline constexpr Result errorInvalidValue = 1;
inline constexpr Result errorNotInitialized = 3;
inline constexpr Result errorNotFound = 500;

inline constexpr int deviceCapabilityMajor = 75;
inline constexpr int deviceCapabilityMinor = 76;
inline constexpr int deviceMaxSharedBytes = 97;
inline constexpr int deviceHasMemoryPools = 115;
inline constexpr int functionMaxDynamicSharedBytes = 8;
inline constexpr int jitErrorLog = 5;
inline constexpr int jitErrorLogBytes = 6;
inline constexpr int tensorMapInterleaveNone = 0;

// X(member, exported symbol, parameter types)
#define QVIEW_CUDA_FUNCTIONS(X)                                                \
  X(init, cuInit, unsigned)                                                    \
  X(getVersion, cuDriverGetVersion, int *)                                     \
  X(getErrorName, cuGetErrorName, Result, const char **)                       \
  X(getErrorString, cuGetErrorString, Result, const char **)                   \
  X(deviceGetCount, cuDeviceGetCount, int *)                                   \
  X(deviceGet, cuDeviceGet, int *, int)                                        \
  X(deviceGetName, cuDeviceGetName, char *, int, int)                          \
  X(deviceGetAttribute, cuDeviceGetAttribute, int *, int, int)                 \
  X(retainPrimaryContext, cuDevicePrimaryCtxRetain, Handle *, int)             \
  X(getCurrentContext, cuCtxGetCurrent, Handle *)                              \
  X(pushContext, cuCtxPushCurrent_v2, Handle)                                  \
  X(popContext, cuCtxPopCurrent_v2, Handle *)                                  \
  X(loadModule, cuModuleLoadDataEx, Handle *, const void *, unsigned, int *,   \
    void **)                                                                   \
  X(unloadModule, cuModuleUnload, Handle)                                      \
  X(getFunction, cuModuleGetFunction, Handle *, Handle, const char *)          \
  X(setFunctionAttribute, cuFuncSetAttribute, Handle, int, int)                \
  X(launchKernel, cuLaunchKernel, Handle, unsigned, unsigned, unsigned,        \
    unsigned, unsigned, unsigned, unsigned, Handle, void **, void **)          \
  X(allocate, cuMemAllocAsync, Pointer *, size_t, Handle)                      \
  X(free, cuMemFreeAsync, Pointer, Handle)                                     \
  X(allocateNow, cuMemAlloc_v2, Pointer *, size_t)                             \
  X(freeNow, cuMemFree_v2, Pointer)                                            \
  X(setWords, cuMemsetD32Async, Pointer, unsigned, size_t, Handle)             \
  X(copyToDevice, cuMemcpyHtoDAsync_v2, Pointer, const void *, size_t, Handle) \
  X(copyToHost, cuMemcpyDtoHAsync_v2, void *, Pointer, size_t, Handle)         \
  X(synchronizeStream, cuStreamSynchronize, Handle)                            \
  X(encodeTiled, cuTensorMapEncodeTiled, void *, int, uint32_t, void *,        \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    int, int, int, int)                                                        \
  X(encodeIm2col, cuTensorMapEncodeIm2col, void *, int, uint32_t, void *,      \
    const uint64_t *, const uint64_t *, const int *, const int *, uint32_t,    \
    uint32_t, const uint32_t *, int, int, int, int)

// Null with a driver older than CUDA 12.4.
#define QVIEW_CUDA_OPTIONAL_FUNCTIONS(X)                                       \
  X(getParameterInfo, cuFuncGetParamInfo, Handle, size_t, size_t *, size_t *)

struct Driver {
#define QVIEW_DECLARE(member, symbol, ...)                                     \
  Result (*member)(__VA_ARGS__) = nullptr;
  QVIEW_CUDA_FUNCTIONS(QVIEW_DECLARE)
  QVIEW_CUDA_OPTIONAL_FUNCTIONS(QVIEW_DECLARE)
#undef QVIEW_DECLARE

  /// Loads and initializes the driver, the first time.
  static llvm::Expected<const Driver &> get();

  /// The CUDA release that it supports: 12080 for 12.8.
  int version() const;

  /// Turns a failure into the error "cannot `action`: the driver's reason".
  llvm::Error check(Result result, const llvm::Twine &action) const;

  /// The process that initialized it.
  int process = 0;
};

} // namespace qview::runtime::cuda

#endif // QVIEW_LIB_RUNTIME_CUDA_DRIVER_H
