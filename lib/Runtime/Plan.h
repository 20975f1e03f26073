//===- Plan.h - The launches that one call comes to -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_PLAN_H
#define QVIEW_LIB_RUNTIME_PLAN_H

#include "Call.h"
#include "QView/Runtime/Device.h"

namespace qview::runtime {

struct PlannedLaunch {
  const KernelSpec *kernel;
  Dim3 grid;
  Dim3 block;
  llvm::ArrayRef<ParameterSpec> parameters;
  llvm::ArrayRef<TensorMapSpec> tensorMaps;
};

class Plan {
public:
  Plan(const Manifest &manifest, Entry entry)
      : call(entry.signature()), manifest(manifest), entry(entry) {}

  /// Binds the arguments, then picks the device and each step's variant. It
  /// runs nothing. `trace` may be null.
  llvm::Error choose(llvm::ArrayRef<QViewArgument> arguments,
                     const QViewLaunchOptions &options, Trace *trace);
  llvm::Expected<TensorMap> describeMap(const TensorMapSpec &spec) const;

  Call call;
  Device *device = nullptr;
  llvm::SmallVector<PlannedLaunch, 2> launches;

private:
  llvm::Error addKernel(const KernelSpec &kernel,
                        const QViewLaunchOptions &options);
  llvm::Error setDevice(const QViewLaunchOptions &options);
  llvm::Error addFunction(const FunctionSpec &function,
                          const QViewLaunchOptions &options, Trace *trace);
  llvm::Expected<const Variant *> addStep(const Step &step,
                                          llvm::StringRef forced);
  llvm::Error addLaunches(const Variant &variant);

  const Manifest &manifest;
  Entry entry;
};

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_PLAN_H
