//===- Execution.h - What every kind of launch shares -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_EXECUTION_H
#define QVIEW_LIB_RUNTIME_EXECUTION_H

#include "QView/Runtime/Device.h"

namespace qview::runtime {

/// The device that `options` names, or else the one that suits `buffers`.
/// Refuses CUDA memory that the device cannot reach.
llvm::Expected<Device &> chooseDevice(const QViewLaunchOptions &options,
                                      llvm::ArrayRef<Buffer> buffers);

/// Refuses sizes that no supported GPU launches.
llvm::Error checkSizes(const Dim3 &grid, const Dim3 &block);

llvm::Error checkSharedBytes(const Device &device, int64_t bytes);

inline bool isEmpty(const Dim3 &grid) { return llvm::is_contained(grid, 0); }

llvm::Error appendTensorMap(Parameters &parameters, Device &device,
                            const TensorMap &map, const Buffer &base);

/// Stages `buffers`, has `prepare` list the launches, runs them in order and
/// brings the results back. If `prepare` fails, nothing runs.
llvm::Error
execute(Device &device, llvm::MutableArrayRef<Buffer> buffers,
        const QViewLaunchOptions &options, Trace *trace,
        llvm::function_ref<llvm::Error(llvm::SmallVectorImpl<KernelLaunch> &)>
            prepare);

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_EXECUTION_H
