//===- Simulator.cpp - Parses programs and launches kernels ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>
#include <cfenv>
#include <future>
#include <thread>

namespace qview::sim {

constexpr size_t maxTextBytes = 64 << 20;
constexpr auto interruptPeriod = std::chrono::milliseconds(100);

std::variant<Program, Report> Program::parse(std::string_view ptx) {
  try {
    if (ptx.size() > maxTextBytes)
      refuse(0, "the text has ", ptx.size(), " bytes, and the limit is ",
             maxTextBytes);
    return Program(std::make_shared<Module>(link(syntax::parse(ptx))));
  } catch (Failure &failure) {
    return std::move(failure.report);
  }
}

const std::vector<KernelInfo> &Program::kernels() const {
  return module->infos;
}

const KernelInfo *Program::findKernel(std::string_view name) const {
  auto found = std::ranges::find(module->infos, name, &KernelInfo::name);
  return found == module->infos.end() ? nullptr : &*found;
}

namespace {

template <typename... Parts>
[[noreturn]] void refuseLaunch(const Parts &...parts) {
  fail(ReportKind::InvalidLaunch, 0, concat(parts...));
}

uint64_t volume(const std::array<uint32_t, 3> &extent) {
  return uint64_t(extent[0]) * extent[1] * extent[2];
}

std::string describe(const std::array<uint32_t, 3> &extent) {
  return concat(extent[0], " x ", extent[1], " x ", extent[2]);
}

void checkExtent(std::string_view name, const std::array<uint32_t, 3> &extent,
                 const std::array<uint32_t, 3> &limit) {
  for (int axis = 0; axis < 3; ++axis)
    if (extent[axis] == 0 || extent[axis] > limit[axis])
      refuseLaunch("the ", name, " is ", describe(extent),
                   ", but must be from 1 x 1 x 1 to ", describe(limit));
}

uint32_t sharedLimit(unsigned architecture) {
  if (architecture == 80 || architecture == 87)
    return 163 << 10;
  return (architecture >= 90 && architecture < 120 ? 227 : 99) << 10;
}

void checkLaunch(const Module &module, const Kernel &kernel,
                 const Launch &launch) {
  checkExtent("grid", launch.grid, {INT32_MAX, 65535, 65535});
  checkExtent("block", launch.block, {1024, 1024, 64});
  uint64_t mostThreads =
      kernel.largestBlock
          ? std::min<uint64_t>(volume(*kernel.largestBlock), 1024)
          : 1024;
  if (volume(launch.block) > mostThreads)
    refuseLaunch("the block has ", volume(launch.block),
                 " threads, but the kernel allows ", mostThreads);
  if (kernel.requiredBlock && launch.block != *kernel.requiredBlock)
    refuseLaunch("the block is ", describe(launch.block),
                 ", but the kernel requires ", describe(*kernel.requiredBlock));
  uint64_t sharedBytes = uint64_t(kernel.dynamicSharedStart) - sharedBase +
                         launch.dynamicSharedBytes;
  if (sharedBytes > sharedLimit(module.architecture))
    refuseLaunch("the block needs ", sharedBytes,
                 " bytes of shared memory, but sm_", module.architecture,
                 " has ", sharedLimit(module.architecture));
  if (launch.parameters.size() != kernel.info.parameterBytes)
    refuseLaunch("the kernel takes ", kernel.info.parameterBytes,
                 " bytes of parameters, but got ", launch.parameters.size());
}

/// What one host thread did.
struct Outcome {
  std::optional<Report> error;
  uint64_t failedBlock = UINT64_MAX;
  std::map<unsigned, Report> warnings;
  std::unique_ptr<Profile> profile;
};

/// Blocks start in order, and those before a failed one run on, so the error
/// reported is the first block's however many threads there are.
Outcome runBlocks(Grid &grid, std::atomic<uint64_t> &nextBlock) {
  // The host program may have turned on flushing to zero.
  std::fesetenv(FE_DFL_ENV);
  Outcome outcome;
  uint64_t number = 0;
  try {
    Block block(grid);
    try {
      while ((number = nextBlock++) <
             std::min(volume(grid.launch.grid), grid.cutoff.load()))
        block.run(number);
    } catch (Failure &failure) {
      outcome.error = std::move(failure.report);
    }
    outcome.warnings = std::move(block.warnings);
    outcome.profile = std::move(block.profile);
  } catch (const std::bad_alloc &) {
    outcome.error.emplace().kind = ReportKind::InvalidLaunch;
    outcome.error->message =
        "the host has too little memory for a block of this kernel";
  }
  if (outcome.error) {
    outcome.failedBlock = number;
    uint64_t cutoff = grid.cutoff;
    while (number < cutoff &&
           !grid.cutoff.compare_exchange_weak(cutoff, number))
      ;
  }
  return outcome;
}

Result runGrid(Grid &grid) {
  const Options &options = grid.options;
  uint64_t threadCount =
      options.threads ? options.threads
                      : std::max(std::thread::hardware_concurrency(), 1u);
  std::atomic<uint64_t> nextBlock = 0;
  std::vector<std::future<Outcome>> workers;
  while (workers.size() < std::min(threadCount, volume(grid.launch.grid)))
    workers.push_back(std::async(std::launch::async, runBlocks, std::ref(grid),
                                 std::ref(nextBlock)));

  bool interrupted = false;
  std::vector<Outcome> outcomes;
  for (std::future<Outcome> &worker : workers) {
    while (worker.wait_for(interruptPeriod) == std::future_status::timeout) {
      if (!interrupted && options.interrupted && options.interrupted()) {
        interrupted = true;
        grid.cutoff = 0;
      }
    }
    outcomes.push_back(worker.get());
  }
  if (interrupted)
    fail(ReportKind::Interrupted, 0, "the launch was interrupted");

  Result result;
  if (const Outcome &first =
          *std::ranges::min_element(outcomes, {}, &Outcome::failedBlock);
      first.error)
    result.errors.push_back(*first.error);
  std::map<unsigned, Report> warnings;
  for (Outcome &outcome : outcomes) {
    warnings.merge(outcome.warnings);
    if (outcome.profile)
      outcome.profile->addTo(result.counters);
  }
  for (auto &[line, warning] : warnings)
    result.warnings.push_back(std::move(warning));
  return result;
}

} // namespace

Result Program::launch(std::string_view name, const Launch &launch,
                       const Options &options) const {
  try {
    const KernelInfo *info = findKernel(name);
    if (!info) {
      std::string names;
      for (const KernelInfo &other : kernels())
        names += concat(names.empty() ? "'" : ", '", other.name, "'");
      refuseLaunch("there is no kernel named '", name, "'; the program has ",
                   names.empty() ? "none" : names);
    }
    const Kernel &kernel = module->kernels[info - module->infos.data()];
    checkLaunch(*module, kernel, launch);
    Grid grid(*module, kernel, launch, options);
    return runGrid(grid);
  } catch (Failure &failure) {
    Result result;
    result.errors.push_back(std::move(failure.report));
    return result;
  }
}

} // namespace qview::sim
