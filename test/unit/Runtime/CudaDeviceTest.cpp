//===- CudaDeviceTest.cpp - Calls to the stand-in driver ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "StandInDriver.h"

#include "llvm/Support/JSON.h"

#include <cuda.h>

using namespace qview::runtime;
using namespace qview::runtime::test;

static thread_local size_t heapAllocations = 0;

void *operator new(size_t size) {
  ++heapAllocations;
  return std::malloc(size);
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }

namespace {
class Cuda : public Fixture {
protected:
  Cuda() {
    options.device = nullptr;
    options.stream = &trace;
    unsetenv("QVIEW_DEVICE");
  }
  ~Cuda() override {
    for (std::byte *memory : allocations)
      gpu.release(memory, options.stream);
    synchronize();
    standInSetVersions(13000, 90);
    unsetenv("QVIEW_DEVICE");
  }

  void moveToGpu(Words &array, size_t bytes) {
    std::byte *memory = cantFail(gpu.allocate(bytes, options.stream));
    cantFail(gpu.upload(memory, static_cast<std::byte *>(array.buffer.data),
                        bytes, options.stream));
    allocations.push_back(memory);
    array.buffer.data = memory;
    array.buffer.memory = QViewMemoryCuda;
  }

  void synchronize() {
    CUcontext context = nullptr;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    EXPECT_EQ(cuStreamSynchronize(static_cast<CUstream>(options.stream)),
              CUDA_SUCCESS);
    cuCtxPopCurrent(&context);
  }

  /// Loads the kernels as if compiled for sm_80, with `fetch` taking `bytes`.
  void loadForAmpere(int bytes) {
    llvm::json::Value json =
        cantFail(llvm::json::parse(readInput("manifest.json")));
    llvm::json::Object &manifest = *json.getAsObject();
    manifest["chip"] = "sm_80";
    for (llvm::json::Value &kernel : *manifest.getArray("kernels"))
      if (kernel.getAsObject()->getString("name") == "fetch")
        (*kernel.getAsObject())["dynamic_shared_bytes"] = bytes;
    module = cantFail(Module::create(readInput("kernels.ptx"),
                                     llvm::formatv("{0}", json).str()));
  }

  static int32_t wordAt(const Words &array, size_t index) {
    return static_cast<int32_t *>(array.buffer.data)[index];
  }

  Device &gpu = cantFail(Device::get("cuda"));
  std::vector<std::byte *> allocations;
  Words x{&in, {4}}, y{&out, {4}};
};
} // namespace

TEST_F(Cuda, DescribesEachGpu) {
  EXPECT_EQ(gpu.name, "cuda:0");
  EXPECT_EQ(gpu.description, "Stand-in GPU 0");
  EXPECT_EQ(gpu.chip, "sm_90a");
  EXPECT_EQ(cantFail(Device::get("cuda:1")).chip, "sm_80");
  EXPECT_EQ(toString(Device::get("cuda:2").takeError()),
            "Stand-in GPU 2 is an sm_75, and QView needs sm_80 or later");
  EXPECT_EQ(cantFail(Device::get("cuda:3")).chip, "sm_80");
  EXPECT_EQ(cantFail(Device::get("cuda:4")).chip, "sm_120a");
  EXPECT_EQ(toString(Device::get("cuda:6").takeError()),
            "there is no GPU cuda:6; the driver has 6");
}

TEST_F(Cuda, OpensNoContextToDescribeAGpu) {
  int opened = standInCountCalls("cuDevicePrimaryCtxRetain");
  EXPECT_EQ(cantFail(Device::get("cuda:5")).chip, "sm_89");
  EXPECT_EQ(standInCountCalls("cuDevicePrimaryCtxRetain"), opened);
}

TEST_F(Cuda, IsTheDefaultUnlessTheEnvironmentSaysOtherwise) {
  EXPECT_EQ(cantFail(Device::getDefault()).name, "cuda:0");
  EXPECT_EQ(cantFail(Device::getDefault(1)).name, "cuda:1");
  setenv("QVIEW_DEVICE", "sim", /*overwrite=*/true);
  EXPECT_EQ(cantFail(Device::getDefault()).name, "sim");
  setenv("QVIEW_DEVICE", "gpu", /*overwrite=*/true);
  EXPECT_EQ(toString(Device::getDefault().takeError()),
            "QVIEW_DEVICE: expected the device 'sim', 'cuda' or 'cuda:N', got "
            "'gpu'");
}

TEST_F(Cuda, NeitherCopiesNorWaitsForCudaMemory) {
  Nvfp4 w;
  moveToGpu(w.values, 40);
  moveToGpu(w.scales, 6);
  moveToGpu(y, 16);
  int waits = standInCountCalls("cuStreamSynchronize");
  ASSERT_EQ(launch("inspect", {pass(w.tensor), y}), ok);
  EXPECT_EQ(standInCountCalls("cuStreamSynchronize"), waits);
  EXPECT_EQ(wordAt(y, 2), -1);

  // The global scale came from the host, and is the one of the call's time.
  w.globalScale = 0;
  synchronize();
  EXPECT_EQ(wordAt(y, 0), 0x04030201);
  EXPECT_EQ(wordAt(y, 2), 0x3FC00000);
}

TEST_F(Cuda, LoadsOnceAndThenLaunchesWithoutTheHeap) {
  Words matrix(&in, {3, 8}), tile(&out, {8});
  moveToGpu(matrix, 96);
  moveToGpu(tile, 32);
  ASSERT_EQ(call("tile", {matrix, tile}), ok);

  standInDiscardLaunches(true);
  setSizes(4);
  moveToGpu(x, 16);
  moveToGpu(y, 16);
  std::array<QViewArgument, 3> arguments = {x, integer(1), y};
  cantFail(module->launch("add", arguments, options, nullptr));
  int loads = standInCountCalls("cuModuleLoadDataEx");
  size_t before = heapAllocations;
  cantFail(module->launch("add", arguments, options, nullptr));
  EXPECT_EQ(heapAllocations, before);
  EXPECT_EQ(standInCountCalls("cuModuleLoadDataEx"), loads);
  standInDiscardLaunches(false);
}

TEST_F(Cuda, RestoresTheCallersContextAndFreesWhatItTook) {
  CUcontext other = nullptr, current = nullptr;
  cuDevicePrimaryCtxRetain(&other, 1);
  cuCtxPushCurrent(other);
  size_t before = standInCountAllocations();
  int unloads = standInCountCalls("cuModuleUnload");
  EXPECT_EQ(launch("add", {x, integer(1), y}), ok);
  module.reset();
  cuCtxPopCurrent(&current);
  EXPECT_EQ(current, other);
  synchronize();
  EXPECT_EQ(standInCountAllocations(), before);
  EXPECT_EQ(standInCountCalls("cuModuleUnload"), unloads + 1);
}

TEST_F(Cuda, RefusesMisalignedOrUnreachableMemory) {
  moveToGpu(x, 32);
  x.buffer.data = allocations[0] + 4;
  EXPECT_EQ(launch("add", {x, integer(1), y}),
            "@add: argument 0: expected an address aligned to 16 bytes, got "
            "one that is 4 past; pass a fresh copy");
  x.buffer.data = allocations[0];
  moveToGpu(y, 16);
  y.buffer.ordinal = 1;
  EXPECT_EQ(launch("add", {x, integer(1), y}),
            "@add: argument 2: expected memory that the device 'cuda:0' can "
            "reach, got memory on cuda:1");
  use("sim");
  EXPECT_THAT(launch("add", {x, integer(1), y}), HasSubstr("device 'sim'"));
}

TEST_F(Cuda, RefusesCodeForAnotherChip) {
  use("cuda:1");
  EXPECT_EQ(launch("add", {x, integer(1), y}),
            "@add: code for sm_90a cannot run on Stand-in GPU 1, an sm_80; "
            "compile it for sm_80, or use the simulator");
}

TEST_F(Cuda, PassesOnTheDriversErrors) {
  EXPECT_THAT(
      launchRaw("add", {integer(16), integer(0), y, integer(1), integer(1)}),
      HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  module = cantFail(Module::create(".version 8.0\nnonsense", std::nullopt));
  EXPECT_THAT(launchRaw("add", {}),
              HasSubstr("(CUDA_ERROR_INVALID_PTX)\nptxas line 2"));
}

TEST_F(Cuda, NamesTheDriverThatNewerPtxNeeds) {
  auto load = [&](const std::string &version) {
    std::string ptx = "// Not .version 1.0\n.version " + version +
                      "\n.target sm_80\n.address_size 64\n";
    return toString(gpu.load(ptx, "").takeError());
  };
  standInSetVersions(12000, 80);
  EXPECT_EQ(load("8.0"), ok);
  EXPECT_EQ(load("8.1"),
            "the CUDA driver is too old: it supports CUDA 12.0, and PTX 8.1 "
            "needs CUDA 12.1 or later; upgrade the NVIDIA driver");
  EXPECT_THAT(load("8.5"), HasSubstr("needs CUDA 12.5 "));
  standInSetVersions(12060, 85);
  EXPECT_THAT(load("8.6"),
              HasSubstr("CUDA 12.6, and PTX 8.6 needs CUDA 12.7 "));
  EXPECT_THAT(load("8.7"), HasSubstr("needs CUDA 12.8 "));
  EXPECT_THAT(load("9.0"), HasSubstr("needs CUDA 13.0 "));
}

TEST_F(Cuda, PassesOverAVariantThatNeedsMoreSharedMemoryThanTheGpuHas) {
  Words matrix(&in, {3, 8}), tile(&out, {8});
  use("cuda:3");
  loadForAmpere(99 << 10);
  ASSERT_EQ(call("tile", {matrix, tile}), ok);
  EXPECT_THAT(trace.variants, ElementsAre("tma"));

  loadForAmpere((99 << 10) + 1);
  ASSERT_EQ(call("tile", {matrix, tile}), ok);
  EXPECT_THAT(trace.variants, ElementsAre("direct"));
  EXPECT_EQ(out[0], 100);

  int64_t box[] = {2, 4};
  QViewTensorMap map = {};
  map.buffer = matrix.buffer;
  map.box = box;
  std::string refusal = "the kernel needs 101377 bytes of shared memory, and "
                        "Stand-in GPU 3 gives a block 101376";
  EXPECT_EQ(launch("fetch", {pass(map), tile}), "@fetch: " + refusal);
  options.dynamicSharedBytes = 101377;
  EXPECT_EQ(launchRaw("fetch", {pass(map), tile}), refusal);
}

TEST_F(Cuda, WaitsBeforeItFreesOnAGpuWithNoMemoryPools) {
  loadForAmpere(0);
  moveToGpu(y, 16);
  y.buffer.ordinal = 3;
  size_t before = standInCountAllocations();
  // Nothing comes back to the host, so only the copy of `x` makes this wait.
  ASSERT_EQ(launch("add", {x, integer(7), y}, /*threads=*/4), ok);
  EXPECT_EQ(wordAt(y, 3), 10);
  EXPECT_EQ(standInCountAllocations(), before);
}

TEST_F(Cuda, FollowsEvenEmptyArraysToTheirGpu) {
  loadForAmpere(0);
  Words none(nullptr, {0});
  none.buffer.memory = QViewMemoryCuda;
  none.buffer.ordinal = 1;
  ASSERT_EQ(call("twice", {none, none}), ok);
  EXPECT_EQ(trace.device, "cuda:1");
}

TEST_F(Cuda, CorrectsTheDescriptorOfASmallTensorFromAnOldDriver) {
  auto hasBit85 = [&](int64_t rows) {
    Words matrix(&in, {rows, 256});
    int64_t box[] = {1, 4};
    QViewTensorMap map = {};
    map.buffer = matrix.buffer;
    map.box = box;
    Device &blackwell = cantFail(Device::get("cuda:4"));
    auto bytes =
        cantFail(blackwell.encode(cantFail(TensorMap::create(map)), &in));
    return std::bit_cast<std::array<uint64_t, 16>>(bytes)[1] >> 21 & 1;
  };
  standInSetVersions(13010, 91);
  EXPECT_FALSE(hasBit85(128));
  EXPECT_TRUE(hasBit85(129));
  standInSetVersions(13020, 92);
  EXPECT_TRUE(hasBit85(128));
}

TEST_F(Cuda, SaysThatAForkedProcessCannotUseIt) {
  auto launchInChild = [&] {
    std::fputs(launch("add", {x, integer(1), y}).c_str(), stderr);
    _exit(0);
  };
  EXPECT_EXIT(launchInChild(), testing::ExitedWithCode(0),
              "was forked after CUDA had started; spawn it instead");
}
