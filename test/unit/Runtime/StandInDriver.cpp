//===- StandInDriver.cpp - A libcuda.so.1 with no GPU ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Defines the driver's functions as the real cuda.h declares them, on top of
// the simulator. It is strict where a GPU is: a call needs the right context, a
// kernel reaches only device memory, and nothing runs until its stream is
// synchronized. Its GPUs are an sm_90, an sm_80, an sm_75, an sm_86 with no
// memory pools, an sm_120 and an sm_121.
//
//===----------------------------------------------------------------------===//

#include "StandInDriver.h"

#include "QView/Simulator/Simulator.h"
#include "QView/Simulator/TensorMap.h"

#include <cuda.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include <pthread.h>

using namespace qview;

struct CUctx_st {
  int capability;
  int sharedBytes;
  bool hasMemoryPools = true;
};

struct CUfunc_st {
  sim::Program program;
  sim::KernelInfo info;
  CUcontext context;
  unsigned sharedLimit = 48 << 10;
};

struct CUmod_st {
  sim::Program program;
  CUcontext context;
  std::list<CUfunc_st> functions = {};
};

namespace {
struct State {
  std::mutex mutex;
  bool initialized = false;
  bool discardLaunches = false;
  int cudaVersion = 13000;
  int ptxVersion = 90;
  std::array<CUctx_st, 6> contexts = {{{90, 227 << 10},
                                       {80, 163 << 10},
                                       {75, 64 << 10},
                                       {86, 99 << 10, false},
                                       {120, 99 << 10},
                                       {121, 99 << 10}}};
  std::map<CUdeviceptr, size_t> allocations;
  std::map<CUstream, std::vector<std::function<CUresult()>>> queues;
  std::map<std::string_view, int> calls;
};
} // namespace

static State &state = *new State;
static thread_local std::vector<CUcontext> contextStack;

#define ENTER()                                                                \
  std::lock_guard lock(state.mutex);                                           \
  ++state.calls[__func__];                                                     \
  if (!state.initialized)                                                      \
  return CUDA_ERROR_NOT_INITIALIZED
#define ENTER_CONTEXT()                                                        \
  ENTER();                                                                     \
  if (contextStack.empty())                                                    \
  return CUDA_ERROR_INVALID_CONTEXT

static void *toHost(CUdeviceptr pointer) {
  return reinterpret_cast<void *>(pointer);
}

static bool isDeviceMemory(CUdeviceptr pointer, size_t size) {
  auto after = state.allocations.upper_bound(pointer);
  if (after == state.allocations.begin())
    return false;
  auto [begin, length] = *std::prev(after);
  return pointer + size <= begin + length;
}

static CUresult enqueue(CUstream stream, std::function<void()> work) {
  state.queues[stream].push_back([work = std::move(work)] {
    work();
    return CUDA_SUCCESS;
  });
  return CUDA_SUCCESS;
}

int standInCountCalls(const char *function) {
  std::lock_guard lock(state.mutex);
  auto found = state.calls.find(function);
  return found == state.calls.end() ? 0 : found->second;
}

size_t standInCountAllocations() {
  std::lock_guard lock(state.mutex);
  return state.allocations.size();
}

void standInDiscardLaunches(bool discard) { state.discardLaunches = discard; }

void standInSetVersions(int cuda, int ptx) {
  state.cudaVersion = cuda;
  state.ptxVersion = ptx;
}

CUresult cuDriverGetVersion(int *version) {
  *version = state.cudaVersion;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  pthread_atfork(nullptr, nullptr, [] { state.initialized = false; });
  state.initialized = true;
  return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  switch (error) {
#define NAME(code)                                                             \
  case code:                                                                   \
    *name = #code;                                                             \
    return CUDA_SUCCESS
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_INVALID_CONTEXT);
    NAME(CUDA_ERROR_INVALID_PTX);
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    NAME(CUDA_ERROR_ILLEGAL_INSTRUCTION);
#undef NAME
  default:
    return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = "the stand-in driver failed";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  ENTER();
  *count = state.contexts.size();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER();
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  ENTER();
  std::snprintf(name, length, "Stand-in GPU %d", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  ENTER();
  auto [capability, sharedBytes, hasMemoryPools] = state.contexts.at(device);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = capability / 10;
  else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = capability % 10;
  else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
    *value = sharedBytes;
  else if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
    *value = hasMemoryPools;
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER();
  *context = &state.contexts.at(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = contextStack.empty() ? nullptr : contextStack.back();
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  contextStack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  if (contextStack.empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  *context = contextStack.back();
  contextStack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image,
                            unsigned numOptions, CUjit_option *options,
                            void **values) {
  ENTER_CONTEXT();
  const char *ptx = static_cast<const char *>(image);
  // The last one, since a comment may come first.
  if (size_t at = std::string_view(ptx).rfind(".version ");
      at != std::string_view::npos &&
      std::lround(10 * std::strtod(ptx + at + 9, nullptr)) > state.ptxVersion)
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  auto parsed = sim::Program::parse(ptx);
  if (auto *program = std::get_if<sim::Program>(&parsed)) {
    *module = new CUmod_st{*program, contextStack.back()};
    return CUDA_SUCCESS;
  }
  std::map<CUjit_option, void *> given;
  for (unsigned index = 0; index < numOptions; ++index)
    given[options[index]] = values[index];
  std::snprintf(
      static_cast<char *>(given[CU_JIT_ERROR_LOG_BUFFER]),
      reinterpret_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]),
      "ptxas line %u", std::get<sim::Report>(parsed).ptxLine);
  return CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER_CONTEXT();
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  ENTER_CONTEXT();
  const sim::KernelInfo *info = module->program.findKernel(name);
  if (!info)
    return CUDA_ERROR_NOT_FOUND;
  *function =
      &module->functions.emplace_back(module->program, *info, module->context);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset,
                            size_t *size) {
  ENTER();
  if (index >= function->info.parameters.size())
    return CUDA_ERROR_INVALID_VALUE;
  *offset = function->info.parameters[index].offset;
  *size = function->info.parameters[index].size;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  ENTER();
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > function->context->sharedBytes)
    return CUDA_ERROR_INVALID_VALUE;
  function->sharedLimit = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **values, void **extra) {
  ENTER_CONTEXT();
  if (function->context != contextStack.back())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (extra || sharedBytes > function->sharedLimit || !gridX || !gridY ||
      !gridZ)
    return CUDA_ERROR_INVALID_VALUE;
  if (state.discardLaunches)
    return CUDA_SUCCESS;

  sim::Launch launch;
  launch.grid = {gridX, gridY, gridZ};
  launch.block = {blockX, blockY, blockZ};
  launch.dynamicSharedBytes = sharedBytes;
  launch.parameters.resize(function->info.parameterBytes);
  for (const sim::Parameter &parameter : function->info.parameters)
    std::memcpy(&launch.parameters[parameter.offset], *values++,
                parameter.size);
  state.queues[stream].push_back([launch, kernel = *function]() mutable {
    for (auto [pointer, size] : state.allocations)
      launch.buffers.push_back({toHost(pointer), size, true, ""});
    sim::Options options;
    options.hazards = false;
    return kernel.program.launch(kernel.info.name, launch, options).succeeded()
               ? CUDA_SUCCESS
               : CUDA_ERROR_ILLEGAL_ADDRESS;
  });
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_CONTEXT();
  CUresult first = CUDA_SUCCESS;
  for (auto &work : std::exchange(state.queues[stream], {}))
    if (CUresult result = work(); first == CUDA_SUCCESS)
      first = result;
  return first;
}

static CUresult allocate(CUdeviceptr *pointer, size_t size) {
  if (size == 0)
    return CUDA_ERROR_INVALID_VALUE;
  void *memory = operator new(size, std::align_val_t(256));
  std::memset(memory, 0xCD, size);
  *pointer = reinterpret_cast<CUdeviceptr>(memory);
  state.allocations[*pointer] = size;
  return CUDA_SUCCESS;
}

static void release(CUdeviceptr pointer) {
  state.allocations.erase(pointer);
  operator delete(toHost(pointer), std::align_val_t(256));
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
  ENTER_CONTEXT();
  return allocate(pointer, size);
}

CUresult cuMemFree(CUdeviceptr pointer) {
  ENTER_CONTEXT();
  if (!state.allocations.contains(pointer))
    return CUDA_ERROR_INVALID_VALUE;
  release(pointer);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream) {
  ENTER_CONTEXT();
  return contextStack.back()->hasMemoryPools ? allocate(pointer, size)
                                             : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  ENTER_CONTEXT();
  if (!state.allocations.contains(pointer))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { release(pointer); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count,
                          CUstream stream) {
  ENTER_CONTEXT();
  if (to % sizeof word != 0 || !isDeviceMemory(to, count * sizeof word))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] {
    std::fill_n(static_cast<unsigned *>(toHost(to)), count, word);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
                           CUstream stream) {
  ENTER_CONTEXT();
  if (!isDeviceMemory(to, size))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { std::memcpy(toHost(to), from, size); });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ENTER_CONTEXT();
  if (!isDeviceMemory(from, size))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { std::memcpy(to, toHost(from), size); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ENTER_CONTEXT();
  if (!isDeviceMemory(to, size) || !isDeviceMemory(from, size))
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { std::memcpy(toHost(to), toHost(from), size); });
}

static sim::TensorDescription
describe(CUtensorMapDataType element, cuuint32_t rank, void *base,
         const cuuint64_t *dims, const cuuint64_t *strides,
         const cuuint32_t *elementStrides, CUtensorMapSwizzle swizzle,
         CUtensorMapFloatOOBfill fill) {
  return {static_cast<sim::TensorElement>(element),
          base,
          {dims, dims + rank},
          {strides, strides + rank - 1},
          {elementStrides, elementStrides + rank},
          static_cast<sim::TensorSwizzle>(swizzle),
          static_cast<sim::TensorFill>(fill)};
}

static CUresult
store(CUtensorMap *map, CUtensorMapInterleave interleave,
      const std::variant<sim::TensorMapBytes, std::string> &encoded) {
  const auto *bytes = std::get_if<sim::TensorMapBytes>(&encoded);
  if (!bytes || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      reinterpret_cast<uintptr_t>(map) % 64 != 0)
    return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(map, bytes, sizeof *map);
  // The mistake of some drivers. The simulator reads it as part of a stride.
  if (contextStack.back()->capability >= 100)
    map->opaque[1] |= 1 << 21;
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType element, cuuint32_t rank, void *base,
    const cuuint64_t *dims, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *elementStrides, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
    CUtensorMapFloatOOBfill fill) {
  ENTER_CONTEXT();
  return store(map, interleave,
               sim::encodeTiledMap(describe(element, rank, base, dims, strides,
                                            elementStrides, swizzle, fill),
                                   {box, box + rank}));
}

CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *map, CUtensorMapDataType element, cuuint32_t rank, void *base,
    const cuuint64_t *dims, const cuuint64_t *strides, const int *lower,
    const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *elementStrides, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
    CUtensorMapFloatOOBfill fill) {
  ENTER_CONTEXT();
  return store(map, interleave,
               sim::encodeIm2colMap(describe(element, rank, base, dims, strides,
                                             elementStrides, swizzle, fill),
                                    {{lower, lower + rank - 2},
                                     {upper, upper + rank - 2},
                                     channels,
                                     pixels}));
}
