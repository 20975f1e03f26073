//===- QViewOps.h - The dialect's ops ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWOPS_H
#define QVIEW_DIALECT_IR_QVIEWOPS_H

#include "QView/Dialect/IR/ViewGeometry.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace qview {
/// The type of `qview.with_scale`.
mlir::Type withWholeScale(mlir::Type view);

/// The operands of an op on tensors that hold its quantized tensor.
struct QuantizedOperands {
  /// Null for a part that the op lacks.
  mlir::Value get(ViewPart part) const;
  /// The type of a dense view of the same tensor. The op must be verified.
  QuantizedViewType getViewType() const;
  /// Whether `part` has one element for each entry, rather than packed bytes.
  bool isUnpacked(ViewPart part) const;

  SchemeAttr scheme;
  /// The shape, and the type of the dequantized elements.
  mlir::RankedTensorType type;
  mlir::Value values, scales, zeros, offsets, known;
};
} // namespace qview

#define GET_OP_CLASSES
#include "QView/Dialect/IR/QViewOps.h.inc"

namespace qview {

/// Fails, at `op`, unless the plain or quantized `view` may be written.
llvm::LogicalResult verifyWritable(mlir::Operation *op, mlir::Type view);
llvm::LogicalResult verifyNotRepacked(mlir::Operation *op,
                                      QuantizedViewType view);

/// Whether every thread of a block, or of a role, must run `op`, with the same
/// operands.
inline bool isCollective(mlir::Operation *op) {
  return llvm::isa<BarrierCreateOp, BarrierCommitOp, BarrierReleaseOp,
                   BarrierWaitOp, QuantizedLoadOp, RolesOp, TensorMapLoadOp,
                   TensorMapStoreOp>(op);
}

/// The threads that run one region of a `qview.roles`.
struct Role {
  /// The one that holds `op`, if any.
  static std::optional<Role> around(mlir::Operation *op);

  unsigned number;
  int64_t firstThread, threads;
};

/// The number of lanes of a vector; 1 for a scalar.
int64_t getLaneCount(mlir::Type type);

} // namespace qview

#endif // QVIEW_DIALECT_IR_QVIEWOPS_H
