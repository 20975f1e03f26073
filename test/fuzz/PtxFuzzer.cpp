//===- PtxFuzzer.cpp - libFuzzer's entry to the simulator -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Parses the input and runs whatever parses, so that the sanitizers see the
// handlers too.
//
//===----------------------------------------------------------------------===//

#include "QView/Simulator/Simulator.h"
#include "QView/Simulator/TensorMap.h"

#include <cstdlib>
#include <cstring>

using namespace qview::sim;

static void run(const Program &program, const KernelInfo &kernel, size_t seed) {
  alignas(256) std::byte data[4096] = {};
  TensorDescription tensor;
  tensor.base = data;
  tensor.dims = {64, 64};
  tensor.strides = {64};
  auto map = std::get<TensorMapBytes>(encodeTiledMap(tensor, {64, 8}));

  Launch launch;
  launch.block = {128, 1, 1};
  launch.dynamicSharedBytes = 4096;
  launch.buffers = {{data, sizeof(data), true, "data"}};
  launch.parameters.resize(kernel.parameterBytes);
  for (const Parameter &parameter : kernel.parameters) {
    if (parameter.size == sizeof(tensor.base))
      std::memcpy(&launch.parameters[parameter.offset], &tensor.base,
                  parameter.size);
    else if (parameter.size == map.size())
      std::memcpy(&launch.parameters[parameter.offset], map.data(),
                  parameter.size);
  }
  Options options;
  options.hazards = seed % 2;
  options.counters = true;
  options.schedule = Schedule(seed % 3);
  options.stepLimit = 1000;
  program.launch(kernel.name, launch, options);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  auto parsed = Program::parse({reinterpret_cast<const char *>(data), size});
  if (const auto *report = std::get_if<Report>(&parsed)) {
    if (!report->ptxLine || report->message.empty())
      std::abort();
  } else if (const auto &program = std::get<Program>(parsed);
             !program.kernels().empty()) {
    run(program, program.kernels().front(), size);
  }
  return 0;
}
