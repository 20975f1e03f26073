//===- SimulatorDevice.cpp - The simulator as a device --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Devices.h"
#include "QView/Runtime/Error.h"
#include "QView/Simulator/Simulator.h"

#include "llvm/ADT/StringExtras.h"

#include <cstring>
#include <new>

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

static Error errorFrom(std::vector<sim::Report> reports) {
  std::string text =
      join(map_range(reports,
                     [](const sim::Report &report) { return report.str(); }),
           "\n");
  sim::ReportKind first = reports.front().kind;
  QViewErrorKind kind =
      first == sim::ReportKind::Interrupted     ? QViewErrorInterrupted
      : first == sim::ReportKind::InvalidLaunch ? QViewErrorArgument
                                                : QViewErrorSimulation;
  return make_error<RuntimeError>(kind, std::move(text), std::move(reports));
}

static sim::Options optionsFrom(const QViewSimulatorOptions &given) {
  sim::Options options;
  options.hazards = !given.skipHazards;
  options.counters = given.counters;
  options.schedule = given.schedule == QViewScheduleEager ? sim::Schedule::Eager
                     : given.schedule == QViewScheduleRandom
                         ? sim::Schedule::Random
                         : sim::Schedule::Late;
  options.seed = given.seed;
  if (given.stepLimit)
    options.stepLimit = given.stepLimit;
  options.threads = given.threads;
  if (given.interrupted)
    options.interrupted = [&given] { return given.interrupted(given.context); };
  return options;
}

namespace {
class SimulatorKernel final : public DeviceKernel {
public:
  SimulatorKernel(const sim::Program &program, const sim::KernelInfo &info)
      : program(program), info(info) {
    name = info.name;
    parameterSizes.emplace();
    for (const sim::Parameter &parameter : info.parameters)
      parameterSizes->push_back(parameter.size);
  }

  Error launch(const KernelLaunch &given, ArrayRef<Buffer> buffers,
               const QViewLaunchOptions &options,
               LaunchRecord *record) override {
    sim::Launch launch;
    copy(given.grid, launch.grid.begin());
    copy(given.block, launch.block.begin());
    launch.dynamicSharedBytes = given.dynamicSharedBytes;
    launch.parameters.resize(info.parameterBytes);
    const std::byte *value = given.parameters.bytes().data();
    for (const sim::Parameter &parameter : info.parameters) {
      std::copy_n(value, parameter.size, &launch.parameters[parameter.offset]);
      value += parameter.size;
    }
    for (const Buffer &buffer : buffers)
      launch.buffers.push_back({buffer.address - buffer.before,
                                buffer.touchedSize(), buffer.written,
                                buffer.name()});

    sim::Result result =
        program.launch(name, launch, optionsFrom(options.simulator));
    if (!result.succeeded())
      return errorFrom(std::move(result.errors));
    if (!record)
      return Error::success();
    record->warnings = std::move(result.warnings);
    if (options.simulator.counters)
      record->counters = std::move(result.counters);
    for (sim::Buffer &buffer : launch.buffers)
      record->bufferNames.push_back(std::move(buffer.name));
    return Error::success();
  }

private:
  const sim::Program &program;
  const sim::KernelInfo &info;
};

class SimulatorModule final : public DeviceModule {
public:
  explicit SimulatorModule(sim::Program program)
      : program(std::move(program)) {}

  Expected<std::unique_ptr<DeviceKernel>> findKernel(StringRef name) override {
    if (const sim::KernelInfo *info = program.findKernel(name))
      return std::make_unique<SimulatorKernel>(program, *info);
    SmallVector<StringRef> names;
    for (const sim::KernelInfo &info : program.kernels())
      names.push_back(info.name);
    return refuse("the PTX has no kernel called '{0}'; it has {1}", name,
                  names.empty() ? "none" : join(names, ", "));
  }

private:
  sim::Program program;
};

class SimulatorDevice final : public Device {
public:
  SimulatorDevice() {
    name = "sim";
    description = "PTX simulator on the CPU";
    chip = "sm_90a";
  }

  Expected<std::unique_ptr<DeviceModule>> load(const std::string &ptx,
                                               StringRef) override {
    std::variant<sim::Program, sim::Report> parsed = sim::Program::parse(ptx);
    if (auto *report = std::get_if<sim::Report>(&parsed))
      return errorFrom({*report});
    return std::make_unique<SimulatorModule>(std::get<sim::Program>(parsed));
  }

  Expected<sim::TensorMapBytes> encode(const TensorMap &map,
                                       void *base) override {
    auto firstOf = [](const auto &values, size_t count) {
      return std::vector(values.begin(), values.begin() + count);
    };
    sim::TensorDescription tensor{map.element,
                                  base,
                                  firstOf(map.dims, map.rank),
                                  firstOf(map.strides, map.rank - 1),
                                  firstOf(map.elementStrides, map.rank),
                                  map.swizzle,
                                  map.fill};
    std::variant<sim::TensorMapBytes, std::string> encoded =
        map.isIm2col
            ? sim::encodeIm2colMap(tensor, {firstOf(map.lower, map.rank - 2),
                                            firstOf(map.upper, map.rank - 2),
                                            map.channels, map.pixels})
            : sim::encodeTiledMap(tensor, firstOf(map.box, map.rank));
    if (auto *message = std::get_if<std::string>(&encoded))
      return refuse("{0}", *message);
    return std::get<sim::TensorMapBytes>(encoded);
  }

  Expected<std::byte *> allocate(size_t size, void *) override {
    if (void *memory = operator new(size, alignment, std::nothrow))
      return static_cast<std::byte *>(memory);
    return deviceError("there is no memory for a copy of {0} bytes", size);
  }
  void release(std::byte *memory, void *) override {
    operator delete(memory, alignment);
  }
  Error upload(std::byte *to, const std::byte *from, size_t size,
               void *) override {
    std::memcpy(to, from, size);
    return Error::success();
  }
  Error download(std::byte *to, const std::byte *from, size_t size,
                 void *stream) override {
    return upload(to, from, size, stream);
  }
  Error synchronize(void *) override { return Error::success(); }

private:
  static constexpr std::align_val_t alignment{allocationAlignment};
};
} // namespace

Device &qview::runtime::getSimulatorDevice() {
  static Device *device = new SimulatorDevice;
  return *device;
}
