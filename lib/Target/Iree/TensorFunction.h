//===- TensorFunction.h - A launch plan as IREE's host code -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_IREE_TENSORFUNCTION_H
#define QVIEW_LIB_TARGET_IREE_TENSORFUNCTION_H

#include "QView/Runtime/Manifest.h"
#include "mlir/IR/Location.h"

#include <map>

namespace qview::iree {

/// What the functions so far need of the `hal.executable.source`.
struct Executable {
  const runtime::Manifest &manifest;
  /// As the text spells it, with its `@`.
  std::string symbol;
  /// The block size of each kernel that is dispatched, by its place in the
  /// manifest.
  std::map<unsigned, runtime::Dim3> exports = {};
};

/// A `util.func` that checks the plan's assumptions, picks its variants and
/// dispatches their kernels. It returns the tensors that they write.
llvm::FailureOr<std::string>
writeTensorFunction(const runtime::FunctionSpec &function,
                    Executable &executable, mlir::Location loc);
/// The same for one kernel of the manifest. Its caller gives the grid.
llvm::FailureOr<std::string> writeTensorFunction(unsigned kernel,
                                                 Executable &executable,
                                                 mlir::Location loc);

} // namespace qview::iree

#endif // QVIEW_LIB_TARGET_IREE_TENSORFUNCTION_H
