//===- Simulator.h - Runs PTX text on the host ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Parse a PTX text once, then launch its kernels on host memory. A device
// pointer is simply the host address of a byte inside one of the launch's
// buffers. Every failure is a returned value. See docs/simulator.md.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SIMULATOR_SIMULATOR_H
#define QVIEW_SIMULATOR_SIMULATOR_H

#include "QView/Simulator/Counters.h"
#include "QView/Simulator/Report.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace qview::sim {

struct Parameter {
  std::string name;
  uint32_t size = 0;
  uint32_t alignment = 0;
  /// Where the parameter starts in `Launch::parameters`.
  uint32_t offset = 0;
};

struct KernelInfo {
  std::string name;
  std::vector<Parameter> parameters;
  /// The size that `Launch::parameters` must have.
  uint32_t parameterBytes = 0;
};

/// Host memory that the kernel may use, in place, as global memory.
struct Buffer {
  void *data = nullptr;
  size_t size = 0;
  bool writable = true;
  /// What reports call it. If empty, they give its position in the list.
  std::string name;
};

struct Launch {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  uint32_t dynamicSharedBytes = 0;
  std::vector<std::byte> parameters;
  /// They may overlap. Tensor maps must point into them too.
  std::vector<Buffer> buffers;
};

/// When asynchronous copies and matrix products finish.
enum class Schedule {
  /// As late as the program allows.
  Late,
  /// As soon as they are issued.
  Eager,
  /// At times, and with a warp order, drawn from `Options::seed`.
  Random,
};

struct Options {
  /// Look for hazards. Bounds, alignment and deadlock are always checked.
  bool hazards = true;
  /// Fill in `Result::counters`.
  bool counters = false;
  Schedule schedule = Schedule::Late;
  uint64_t seed = 0;
  /// The most warp-wide instructions that one block may execute.
  uint64_t stepLimit = 1'000'000'000;
  /// Host threads to spread the blocks over; 0 takes one for each core.
  unsigned threads = 0;
  /// Called about ten times a second, only on the thread that called `launch`.
  /// Returning true ends the launch with `ReportKind::Interrupted`.
  std::function<bool()> interrupted;
};

struct Result {
  /// The fault or hazard that ended the launch, if any.
  std::vector<Report> errors;
  /// Doubtful patterns that known-good kernels also show; one for each line.
  std::vector<Report> warnings;
  Counters counters;

  bool succeeded() const { return errors.empty(); }
};

struct Module;

/// A parsed PTX text. Immutable, cheap to copy and safe to share over threads.
class Program {
public:
  static std::variant<Program, Report> parse(std::string_view ptx);

  const std::vector<KernelInfo> &kernels() const;
  /// Null if the program has no kernel of that name.
  const KernelInfo *findKernel(std::string_view name) const;

  Result launch(std::string_view kernel, const Launch &launch,
                const Options &options = {}) const;

private:
  explicit Program(std::shared_ptr<const Module> module)
      : module(std::move(module)) {}

  std::shared_ptr<const Module> module;
};

} // namespace qview::sim

#endif // QVIEW_SIMULATOR_SIMULATOR_H
