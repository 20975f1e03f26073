//===- KernelAbi.h - How arguments become PTX parameters --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_KERNELABI_H
#define QVIEW_LIB_TARGET_KERNELABI_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {

inline constexpr int64_t tensorMapBytes = 128;
inline constexpr int64_t tensorMapAlignment = 64;

struct KernelParameter {
  enum Kind { Scalar, Pointer, KnownScale, Size, Stride, TensorMap };

  Kind kind;
  /// The parameter's LLVM type.
  mlir::Type type;
  /// For `Pointer` and `Stride`: the buffer's name in the manifest.
  llvm::StringRef buffer = {};
  /// For `Size` and `Stride`.
  unsigned axis = 0;
};

/// The parameters for one argument, in order. The type must be verified.
llvm::SmallVector<KernelParameter> getKernelParameters(mlir::Type argument);

/// Whether the runtime can be given a value of this type.
llvm::LogicalResult verifyArgumentType(mlir::Type type, mlir::Location loc);

llvm::LogicalResult verifyKernelSignature(mlir::gpu::GPUFuncOp kernel);

} // namespace qview

#endif // QVIEW_LIB_TARGET_KERNELABI_H
