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
  enum Kind { Scalar, Pointer, Size, Stride, TensorMap };

  Kind kind;
  /// The parameter's LLVM type.
  mlir::Type type;
  /// For `Size` and `Stride`.
  unsigned axis = 0;
  /// Which field it is part of, if the argument is a view.
  std::optional<unsigned> field = std::nullopt;
};

/// What a kernel takes for each tensor map.
struct MapParameters {
  explicit MapParameters(mlir::gpu::GPUFuncOp kernel);
  /// As with the option `cp-async`.
  static MapParameters withoutDescriptor() { return {}; }

  bool descriptor = false, array = true;

private:
  MapParameters() = default;
};

/// The parameters for one argument, in order. The type must be verified.
llvm::SmallVector<KernelParameter> getKernelParameters(mlir::Type argument,
                                                       MapParameters maps);

/// Whether the runtime can be given a value of this type.
llvm::LogicalResult verifyArgumentType(mlir::Type type, mlir::Location loc);

llvm::LogicalResult verifyKernelSignature(mlir::gpu::GPUFuncOp kernel);

} // namespace qview

#endif // QVIEW_LIB_TARGET_KERNELABI_H
