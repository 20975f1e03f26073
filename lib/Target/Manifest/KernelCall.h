//===- KernelCall.h - One launch in the manifest ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_KERNELCALL_H
#define QVIEW_LIB_TARGET_MANIFEST_KERNELCALL_H

#include "Arguments.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {

/// What a kernel may store to, of one of its arguments.
Written findWritten(mlir::BlockArgument argument);

/// One launch, in terms of some call's arguments.
struct KernelCall {
  mlir::gpu::GPUFuncOp kernel;
  std::vector<HostValue> arguments;
  std::vector<Expression> grid, block;

  llvm::json::Array describeParameters();
  /// Adds all that the kernel relies on, beyond its buffers' descriptions.
  void addAssumptions(Assumptions &assumptions);
};

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_KERNELCALL_H
