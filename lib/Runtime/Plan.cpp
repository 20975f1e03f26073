//===- Plan.cpp - The launches that one call comes to ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "Execution.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

static Error checkFixedSize(StringRef what, const std::optional<Dim3> &fixed,
                            const Dim3 &size) {
  if (!fixed || *fixed == size)
    return Error::success();
  return refuse("expected the {0} {1}, which the kernel is compiled for, got "
                "{2}",
                what, formatList(*fixed), formatList(size));
}

static Error checkLaunch(const PlannedLaunch &launch) {
  if (Error error = checkFixedSize("grid", launch.kernel->grid, launch.grid))
    return error;
  if (Error error = checkFixedSize("block", launch.kernel->block, launch.block))
    return error;
  return checkSizes(launch.grid, launch.block);
}

static Expected<Dim3> chooseSize(StringRef what, const int64_t (&given)[3],
                                 const std::optional<Dim3> &fixed, bool exact) {
  Dim3 size = std::to_array(given);
  if (exact || size != Dim3{})
    return size;
  if (!fixed)
    return refuse(
        "the kernel does not fix its {0}, so the launch must give one", what);
  return *fixed;
}

Error Plan::addKernel(const KernelSpec &kernel,
                      const QViewLaunchOptions &options) {
  if (options.variant)
    return refuse("only a function has variants, and this is a kernel");
  PlannedLaunch launch{&kernel, {}, {}, kernel.parameters, {}};
  bool exact = options.exactSizes;
  if (Error error = chooseSize("grid", options.grid, kernel.grid, exact)
                        .moveInto(launch.grid))
    return error;
  if (Error error = chooseSize("block", options.block, kernel.block, exact)
                        .moveInto(launch.block))
    return error;
  if (Error error = checkLaunch(launch))
    return error;
  call.grid = launch.grid;
  call.block = launch.block;
  if (!isEmpty(launch.grid))
    launches.push_back(launch);
  return Error::success();
}

Error Plan::setDevice(const QViewLaunchOptions &options) {
  Expected<Device &> chosen = chooseDevice(options, call.buffers);
  if (!chosen)
    return chosen.takeError();
  device = &*chosen;
  for (const PlannedLaunch &launch : launches)
    if (Error error =
            checkSharedBytes(*device, launch.kernel->dynamicSharedBytes))
      return error;
  return Error::success();
}

Expected<TensorMap> Plan::describeMap(const TensorMapSpec &spec) const {
  SmallVector<int64_t, 5> shape(spec.type.rank()), strides(spec.type.rank());
  if (Error error = call.evaluate(spec.shape, shape))
    return error;
  if (Error error = call.evaluate(spec.strides, strides))
    return error;
  // A workspace has no memory yet, and only a null address would be refused.
  QViewBuffer workspace = {};
  workspace.data = &workspace;
  QViewIm2col window = {};
  QViewTensorMap map = spec.type.describe(
      spec.workspace ? workspace : *call.buffers[spec.buffer].source, window);
  map.buffer.rank = shape.size();
  map.buffer.shape = shape.data();
  map.buffer.strides = strides.data();
  return TensorMap::create(map);
}

/// Fails if the hardware cannot do what the variant asks.
Error Plan::addLaunches(const Variant &variant) {
  size_t earlierLaunches = launches.size();
  for (const LaunchSpec &spec : variant.launches) {
    PlannedLaunch launch{&manifest.kernels[spec.kernel],
                         {},
                         {},
                         spec.parameters,
                         variant.tensorMaps};
    if (Error error = call.evaluate(spec.grid, launch.grid))
      return error;
    if (isEmpty(launch.grid))
      continue;
    if (Error error = call.evaluate(spec.block, launch.block))
      return error;
    if (Error error = checkLaunch(launch))
      return error;
    if (Error error =
            checkSharedBytes(*device, launch.kernel->dynamicSharedBytes))
      return error;
    launches.push_back(launch);
  }
  if (launches.size() == earlierLaunches)
    return Error::success();
  // Copies without TMA take no descriptor, but have the same limits.
  for (const TensorMapSpec &map : variant.tensorMaps) {
    if (Error error = describeMap(map).takeError())
      return about(map.workspace ? "a workspace"
                                 : call.buffers[map.buffer].name(),
                   std::move(error));
    if (map.workspace)
      continue;
    uint32_t &alignment = call.buffers[map.buffer].alignment;
    alignment = std::max(alignment, tensorMapAlignment);
  }
  return Error::success();
}

Expected<const Variant *> Plan::addStep(const Step &step, StringRef forced) {
  // Words are found only on failure: a later variant is an ordinary outcome.
  struct Rejection {
    const Variant *variant;
    const Assumption *broken;
    std::string reason;
  };
  SmallVector<Rejection, 4> rejections;
  size_t earlierLaunches = launches.size();
  for (const Variant &variant : step) {
    if (!forced.empty() && variant.name != forced)
      continue;
    Expected<const Assumption *> broken = call.findBroken(variant.assumptions);
    if (!broken)
      return broken.takeError();
    Error error = *broken ? Error::success() : addLaunches(variant);
    if (!error && !*broken)
      return &variant;
    launches.truncate(earlierLaunches);
    rejections.push_back(
        {&variant, *broken, error ? toString(std::move(error)) : ""});
  }

  SmallVector<std::string> reasons;
  for (auto &[variant, broken, reason] : rejections) {
    std::string prefix = variant->name.empty()
                             ? ""
                             : "variant '" + variant->name + "' does not fit: ";
    reasons.push_back(prefix + (broken ? call.explain(*broken) : reason));
  }
  return refuse("{0}", reasons.empty() ? "a step has no variant"
                                       : join(reasons, "; "));
}

static bool hasVariant(const Step &step, StringRef name) {
  return any_of(step,
                [&](const Variant &variant) { return variant.name == name; });
}

static Error checkVariantExists(const FunctionSpec &function, StringRef name) {
  SmallVector<StringRef> names;
  for (const Step &step : function.steps)
    for (const Variant &variant : step)
      if (!variant.name.empty() && !is_contained(names, variant.name))
        names.push_back(variant.name);
  if (is_contained(names, name))
    return Error::success();
  return refuse("there is no variant '{0}'; the function has {1}", name,
                names.empty() ? "none" : join(names, ", "));
}

Error Plan::addFunction(const FunctionSpec &function,
                        const QViewLaunchOptions &options, Trace *trace) {
  if (std::to_array(options.grid) != Dim3{} ||
      std::to_array(options.block) != Dim3{})
    return refuse("a function chooses its own grid and block; give neither");
  StringRef forced = options.variant;
  if (options.variant)
    if (Error error = checkVariantExists(function, forced))
      return error;
  for (const Step &step : function.steps) {
    Expected<const Variant *> variant =
        addStep(step, hasVariant(step, forced) ? forced : "");
    if (!variant)
      return variant.takeError();
    if (trace)
      trace->variants.push_back((*variant)->name);
  }
  return Error::success();
}

Error Plan::choose(ArrayRef<QViewArgument> arguments,
                   const QViewLaunchOptions &options, Trace *trace) {
  if (options.dynamicSharedBytes)
    return refuse("the manifest sets the shared memory; give no size");
  // A kernel's assumptions may use its sizes, and a function's variants depend
  // on the device.
  if (entry.kernel)
    if (Error error = addKernel(*entry.kernel, options))
      return error;
  if (Error error = call.bind(arguments))
    return error;
  if (Error error = setDevice(options))
    return error;
  return entry.function ? addFunction(*entry.function, options, trace)
                        : Error::success();
}
