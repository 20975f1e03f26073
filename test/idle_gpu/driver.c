//===- driver.c - A CUDA driver that does nothing -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It poses as an sm_90 GPU and only takes notes, so what is left of a launch is
// the host's own work.
//
//===----------------------------------------------------------------------===//

#include <string.h>

struct {
  long launches;
  /// Allocations, copies and waits.
  long transfers;
  void *stream;
  void *firstParameter;
} notes;

enum { CapabilityMajor = 75, MaxSharedBytes = 97, HasMemoryPools = 115 };

int cuDeviceGetCount(int *count) {
  *count = 1;
  return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
  strncpy(name, "idle driver", size);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  *value = attribute == CapabilityMajor  ? 9
           : attribute == MaxSharedBytes ? 227 << 10
                                         : attribute == HasMemoryPools;
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &notes;
  return 0;
}

int cuCtxGetCurrent(void **context) {
  *context = &notes;
  return 0;
}

int cuLaunchKernel(void *function, unsigned gridX, unsigned gridY,
                   unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *stream,
                   void **parameters, void **extra) {
  ++notes.launches;
  notes.stream = stream;
  memcpy(&notes.firstParameter, parameters[0], sizeof notes.firstParameter);
  return 0;
}

#define SUCCEED(name)                                                          \
  int name(void) { return 0; }
#define TRANSFER(name)                                                         \
  int name(void) {                                                             \
    ++notes.transfers;                                                         \
    return 0;                                                                  \
  }

SUCCEED(cuInit)
SUCCEED(cuDriverGetVersion)
SUCCEED(cuGetErrorName)
SUCCEED(cuGetErrorString)
SUCCEED(cuDeviceGet)
SUCCEED(cuCtxPushCurrent_v2)
SUCCEED(cuCtxPopCurrent_v2)
SUCCEED(cuModuleLoadDataEx)
SUCCEED(cuModuleUnload)
SUCCEED(cuModuleGetFunction)
SUCCEED(cuFuncSetAttribute)
SUCCEED(cuTensorMapEncodeTiled)
SUCCEED(cuTensorMapEncodeIm2col)
TRANSFER(cuMemAlloc_v2)
TRANSFER(cuMemFree_v2)
TRANSFER(cuMemAllocAsync)
TRANSFER(cuMemFreeAsync)
TRANSFER(cuMemsetD32Async)
TRANSFER(cuMemcpyHtoDAsync_v2)
TRANSFER(cuMemcpyDtoHAsync_v2)
TRANSFER(cuStreamSynchronize)
