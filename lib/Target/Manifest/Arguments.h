//===- Arguments.h - Arguments, as the manifest tells them ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H
#define QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H

#include "Expression.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {

/// A value that the runtime can work out from the arguments of a call.
struct HostValue {
  static HostValue ofArgument(mlir::Type type, unsigned argument);

  /// The argument that holds it, or whose memory it shares.
  unsigned argument = 0;
  /// Of an integer.
  std::optional<Expression> integer;
  /// Of a float constant.
  std::optional<uint64_t> floatBits;
  /// Of a tensor map that the plan encodes.
  std::optional<unsigned> tensorMap;
  /// Of a view or memref.
  std::vector<Expression> shape;
  /// Of a memref.
  std::vector<Expression> strides;
  llvm::StringRef buffer = "data";
  int64_t alignment = 1;
};

std::string toText(mlir::Type type);
llvm::json::Array toJsonArray(llvm::ArrayRef<Expression> expressions);

std::vector<Expression> getDenseStrides(llvm::ArrayRef<Expression> shape);

/// The shape of a view's `values` buffer.
std::vector<Expression> getValuesShape(mlir::Type view, const HostValue &value);

/// An entry of `arguments`. `written` tells whether a memref may be stored to.
llvm::json::Object describeArgument(mlir::Type type, unsigned argument,
                                    bool written);

/// Whether the kernel may store to the memory of one of its arguments.
bool mayWrite(mlir::Value argument);

/// Adds what the type alone promises of `value`.
void assumeType(mlir::Type type, const HostValue &value,
                Assumptions &assumptions);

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

#endif // QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H
