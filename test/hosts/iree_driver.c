//===- iree_driver.c - A libcuda.so for IREE's runtime --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IREE finds every function through `cuGetProcAddress`. Modules, memory and
// launches go to the stand-in driver, and so to the simulator. All work is done
// at once, so streams and events need do nothing.
//
//===----------------------------------------------------------------------===//

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// IREE calls from several threads.
static void enter(void) {
  CUcontext context;
  cuCtxGetCurrent(&context);
  if (!context) {
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
  }
}

static CUresult doNothing(void) { return CUDA_SUCCESS; }

static CUresult makeHandle(void **handle) {
  *handle = malloc(1);
  return CUDA_SUCCESS;
}

static CUresult getVersion(int *version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

static CUresult getAttribute(int *value, CUdevice_attribute name,
                             CUdevice device) {
  static const int known[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = 1,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 << 10};
  *value = known[name];
  cuDeviceGetAttribute(value, name, device);
  return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *pointer, size_t size) {
  enter();
  // A GPU's allocations end on a whole word too, which atomics rely on.
  return cuMemAllocAsync(pointer, (size + 3) / 4 * 4, NULL);
}

static CUresult getDevicePointer(void **device, void *host) {
  *device = host;
  return CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t size) {
  memmove(to, from, size);
  return CUDA_SUCCESS;
}

#define FILL(name, Type)                                                       \
  static CUresult name(Type *to, Type value, size_t count) {                   \
    while (count--)                                                            \
      *to++ = value;                                                           \
    return CUDA_SUCCESS;                                                       \
  }
FILL(fill8, uint8_t)
FILL(fill16, uint16_t)
FILL(fill32, uint32_t)

static CUresult callHost(CUstream stream, CUhostFn function, void *context) {
  function(context);
  return CUDA_SUCCESS;
}

/// The test reads the PTX and the kernels' names from the file STAND_IN_LOG.
static void record(const char *what, const char *text) {
  FILE *log = fopen(getenv("STAND_IN_LOG"), "a");
  fprintf(log, "%s %s%c", what, text, 0);
  fclose(log);
}

static CUresult load(CUmodule *module, const char *ptx) {
  enter();
  record("load", ptx);
  return cuModuleLoadDataEx(module, ptx, 0, NULL, NULL);
}

typedef struct Kernel {
  CUfunction function;
  char *name;
} Kernel;

static CUresult findKernel(Kernel **kernel, CUmodule module, const char *name) {
  *kernel = malloc(sizeof **kernel);
  (*kernel)->name = strdup(name);
  return cuModuleGetFunction(&(*kernel)->function, module, name);
}

static CUresult setAttribute(Kernel *kernel, CUfunction_attribute name,
                             int value) {
  return cuFuncSetAttribute(kernel->function, name, value);
}

static CUresult launch(Kernel *kernel, unsigned gridX, unsigned gridY,
                       unsigned gridZ, unsigned blockX, unsigned blockY,
                       unsigned blockZ, unsigned shared, CUstream stream,
                       void **values, void **extra) {
  enter();
  record("launch", kernel->name);
  CUresult result =
      cuLaunchKernel(kernel->function, gridX, gridY, gridZ, blockX, blockY,
                     blockZ, shared, NULL, values, extra);
  if (!result && (result = cuStreamSynchronize(NULL)))
    record("fault", kernel->name);
  return result;
}

static const struct {
  const char *name;
  void *function;
} functions[] = {
    {"cuDeviceGet", cuDeviceGet},
    {"cuDeviceGetAttribute", getAttribute},
    {"cuDeviceGetCount", cuDeviceGetCount},
    {"cuDeviceGetName", cuDeviceGetName},
    {"cuDevicePrimaryCtxRetain", cuDevicePrimaryCtxRetain},
    {"cuDriverGetVersion", getVersion},
    {"cuEventCreate", makeHandle},
    {"cuFuncSetAttribute", setAttribute},
    {"cuGetErrorName", cuGetErrorName},
    {"cuGetErrorString", cuGetErrorString},
    {"cuInit", cuInit},
    {"cuLaunchHostFunc", callHost},
    {"cuLaunchKernel", launch},
    {"cuMemAlloc", allocate},
    {"cuMemAllocManaged", allocate},
    {"cuMemHostAlloc", allocate},
    {"cuMemHostGetDevicePointer", getDevicePointer},
    {"cuMemcpyAsync", copy},
    {"cuMemcpyHtoDAsync", copy},
    {"cuMemsetD16Async", fill16},
    {"cuMemsetD32Async", fill32},
    {"cuMemsetD8Async", fill8},
    {"cuModuleGetFunction", findKernel},
    {"cuModuleLoadDataEx", load},
    {"cuStreamCreate", makeHandle},
};

CUresult findFunction(const char *name,
                      void **function) __asm__("cuGetProcAddress");
CUresult findFunction(const char *name, void **function) {
  bool isSelf = !strcmp(name, "cuGetProcAddress");
  *function = isSelf ? (void *)findFunction : (void *)doNothing;
  for (size_t i = 0; i < sizeof functions / sizeof *functions; ++i)
    if (!strcmp(name, functions[i].name))
      *function = functions[i].function;
  return CUDA_SUCCESS;
}
