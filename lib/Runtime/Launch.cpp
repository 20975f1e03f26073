//===- Launch.cpp - Launches what a manifest describes --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution.h"
#include "Plan.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Runtime/Module.h"
#include "Workspace.h"

#include <map>

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

using Source = ParameterSpec::Source;

namespace {
/// Gives a plan's launches their workspaces and parameters.
class Runner {
public:
  explicit Runner(Plan &plan) : plan(plan), call(plan.call) {}

  Error run(const runtime::Module &module, const QViewLaunchOptions &options,
            Trace *trace);

private:
  Error appendParameter(Parameters &parameters, const ParameterSpec &spec,
                        const PlannedLaunch &launch) const;
  Error allocateWorkspaces(void *stream);

  const Plan &plan;
  Call &call;
  /// Only those that the launches take.
  std::map<unsigned, Workspace> workspaces;
  /// Where each of them stands among the call's buffers.
  std::map<unsigned, unsigned> workspaceBuffers;
};
} // namespace

Error Runner::appendParameter(Parameters &parameters, const ParameterSpec &spec,
                              const PlannedLaunch &launch) const {
  int64_t bits = 0;
  switch (spec.source) {
  case Source::Pointer:
    bits = reinterpret_cast<int64_t>(call.buffers[spec.index].address);
    break;
  case Source::Workspace:
    bits = reinterpret_cast<int64_t>(workspaces.at(spec.index).getAddress());
    break;
  case Source::Integer:
    if (Error error = call.evaluate(spec.value).moveInto(bits))
      return error;
    if (!Element{Element::Kind::Signless, spec.bytes * 8}.holds(bits))
      return refuse("the arguments make a parameter of {0} {1}, which does not "
                    "fit {2}",
                    launch.kernel->signature.name, bits, spec.type);
    break;
  case Source::Real:
    bits = *roundToBits(call.realOf(spec.index), spec.type);
    break;
  case Source::RealConstant:
    bits = spec.value.constant;
    break;
  case Source::ArgumentMap: {
    const Buffer &base = call.buffers[spec.index];
    QViewTensorMap given = *call.arguments[*base.argument].tensorMap;
    // The kernel's type decides whether a load rounds to tf32.
    given.buffer.element = call.signature.buffers[spec.index].element.c_str();
    Expected<TensorMap> map = TensorMap::create(given);
    return map ? appendTensorMap(parameters, *plan.device, *map, base)
               : map.takeError();
  }
  case Source::VariantMap: {
    const TensorMapSpec &planned = launch.tensorMaps[spec.index];
    Expected<TensorMap> map = plan.describeMap(planned);
    unsigned base = planned.workspace ? workspaceBuffers.at(*planned.workspace)
                                      : planned.buffer;
    return map ? appendTensorMap(parameters, *plan.device, *map,
                                 call.buffers[base])
               : map.takeError();
  }
  }
  parameters.append(&bits, spec.bytes);
  return Error::success();
}

Error Runner::allocateWorkspaces(void *stream) {
  for (const PlannedLaunch &launch : plan.launches)
    for (const ParameterSpec &spec : launch.parameters) {
      std::optional<unsigned> number;
      if (spec.source == Source::Workspace)
        number = spec.index;
      if (spec.source == Source::VariantMap)
        number = launch.tensorMaps[spec.index].workspace;
      if (!number ||
          !workspaceBuffers.emplace(*number, call.buffers.size()).second)
        continue;
      Expected<int64_t> bytes =
          call.evaluate(call.signature.workspaces[*number]);
      if (!bytes)
        return bytes.takeError();
      if (Error error = workspaces.try_emplace(*number, *plan.device, stream)
                            .first->second.allocate(*bytes)
                            .moveInto(call.buffers.emplace_back()))
        return error;
    }
  return Error::success();
}

Error Runner::run(const runtime::Module &module,
                  const QViewLaunchOptions &options, Trace *trace) {
  if (Error error = allocateWorkspaces(options.stream))
    return error;
  auto prepare = [&](SmallVectorImpl<KernelLaunch> &prepared) -> Error {
    for (const PlannedLaunch &planned : plan.launches) {
      Expected<DeviceKernel &> kernel =
          module.findKernel(*plan.device, planned.kernel->signature.name);
      if (!kernel)
        return kernel.takeError();
      KernelLaunch &launch = prepared.emplace_back();
      launch.kernel = &*kernel;
      launch.grid = planned.grid;
      launch.block = planned.block;
      launch.dynamicSharedBytes = planned.kernel->dynamicSharedBytes;
      for (const ParameterSpec &spec : planned.parameters)
        if (Error error = appendParameter(launch.parameters, spec, planned))
          return error;
    }
    return Error::success();
  };
  return execute(*plan.device, call.buffers, options, trace, prepare);
}

Error runtime::Module::launch(StringRef name, ArrayRef<QViewArgument> arguments,
                              const QViewLaunchOptions &options,
                              Trace *trace) const {
  if (!manifest)
    return refuse(
        "the module has no manifest, so only a raw launch can run it");
  Expected<Entry> entry = manifest->find(name);
  if (!entry)
    return entry.takeError();
  Plan plan(*manifest, *entry);
  Error error = plan.choose(arguments, options, trace);
  if (!error)
    error = Runner(plan).run(*this, options, trace);
  if (error)
    return about("@" + Twine(entry->signature().name), std::move(error));
  return Error::success();
}
