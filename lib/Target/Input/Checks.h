//===- Checks.h - The parts of qview-check-input ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_INPUT_CHECKS_H
#define QVIEW_LIB_TARGET_INPUT_CHECKS_H

#include "QView/Chip/Chip.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace qview {

/// Each of these checks one op, and not those inside it.
llvm::LogicalResult checkChip(mlir::Operation *op, const Chip &chip,
                              bool cpAsync);
llvm::LogicalResult checkMemRefSizes(mlir::Operation *op);
llvm::LogicalResult checkDeviceTypes(mlir::Operation *op);

llvm::LogicalResult checkDeviceModule(mlir::gpu::GPUModuleOp module,
                                      const Chip &chip, bool cpAsync);

/// A top-level op of a host that is kept, which may hold any op of another
/// dialect.
llvm::LogicalResult checkKeptCode(mlir::Operation *root, const Chip &chip,
                                  bool cpAsync);

} // namespace qview

#endif // QVIEW_LIB_TARGET_INPUT_CHECKS_H
