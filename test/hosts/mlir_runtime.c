//===- mlir_runtime.c - What upstream's gpu-to-llvm calls -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each goes to the stand-in driver, and so to the simulator, and is done when
// it returns. An error of the driver ends the program.
//
//===----------------------------------------------------------------------===//

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                                                            \
  ((call) ? (fprintf(stderr, "%s failed\n", #call), _Exit(1)) : (void)0)

static void enter(void) {
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxPushCurrent(context));
}

CUmodule mgpuModuleLoadJIT(const char *ptx, int level) {
  CUmodule module;
  enter();
  CHECK(cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL));
  return module;
}

CUfunction mgpuModuleGetFunction(CUmodule module, const char *name) {
  CUfunction function;
  CHECK(cuModuleGetFunction(&function, module, name));
  fprintf(stderr, "launch %s\n", name);
  return function;
}

void mgpuLaunchKernel(CUfunction function, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t shared, CUstream stream,
                      void **values, void **extra, size_t count) {
  // The kernel must have exactly as many parameters.
  size_t offset, size;
  CHECK(count && cuFuncGetParamInfo(function, count - 1, &offset, &size));
  CHECK(!cuFuncGetParamInfo(function, count, &offset, &size));
  CHECK(cuFuncSetAttribute(
      function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared));
  CHECK(cuLaunchKernel(function, gridX, gridY, gridZ, blockX, blockY, blockZ,
                       shared, NULL, values, extra));
  CHECK(cuStreamSynchronize(NULL));
}

CUdeviceptr mgpuMemAlloc(uint64_t size) {
  CUdeviceptr pointer = 0;
  // A GPU's allocations end on a whole word too, which atomics rely on.
  CHECK(size && cuMemAllocAsync(&pointer, (size + 3) / 4 * 4, NULL));
  return pointer;
}

void mgpuMemFree(CUdeviceptr pointer) {
  CHECK(pointer && cuMemFreeAsync(pointer, NULL));
}

void mgpuMemcpy(void *to, const void *from, size_t size) {
  memcpy(to, from, size);
}

void *mgpuStreamCreate(void) { return NULL; }
void *mgpuEventCreate(void) { return NULL; }
void mgpuStreamDestroy(void) {}
void mgpuStreamSynchronize(void) {}
void mgpuStreamWaitEvent(void) {}
void mgpuEventDestroy(void) {}
void mgpuEventRecord(void) {}
void mgpuEventSynchronize(void) {}
void mgpuModuleUnload(void) {}

/// Gives the test a result's bytes.
void writeBytes(const void *data, size_t size) {
  fwrite(data, 1, size, stdout);
  fflush(stdout);
}
