//===- TensorInterfaces.h - For hosts that use tensors ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_TENSORINTERFACES_H
#define QVIEW_DIALECT_TRANSFORMS_TENSORINTERFACES_H

#include "mlir/IR/DialectRegistry.h"

namespace qview {

/// Each serves `tensor_dequantize`, `tensor_quantize` and `tensor_matmul`.
void registerBufferizableOpInterfaceExternalModels(
    mlir::DialectRegistry &registry);
void registerTilingInterfaceExternalModels(mlir::DialectRegistry &registry);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_TENSORINTERFACES_H
