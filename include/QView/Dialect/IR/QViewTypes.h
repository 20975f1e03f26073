//===- QViewTypes.h - The dialect's attributes and types --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWTYPES_H
#define QVIEW_DIALECT_IR_QVIEWTYPES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "QView/Dialect/IR/QViewDialect.h.inc"
#include "QView/Dialect/IR/QViewEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "QView/Dialect/IR/QViewAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "QView/Dialect/IR/QViewTypes.h.inc"

namespace qview {

inline constexpr int64_t maxRank = 5;
/// The most lanes of one read or decode.
inline constexpr int64_t maxLanes = 256;
/// The most elements of a view, and so the largest extent of it or a block.
inline constexpr int64_t maxElements = int64_t{1} << 48;

using ErrorEmitter = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// Each fails, listing the choices, unless `type` can serve in that role.
llvm::LogicalResult verifyCodeType(ErrorEmitter emitError, mlir::Type type);
llvm::LogicalResult verifyScaleType(ErrorEmitter emitError, mlir::Type type);

/// Where `type` lies, if that is a space that views can use.
std::optional<MemorySpace> getMemorySpace(mlir::BaseMemRefType type);

/// Whether the elements lie in row-major order without gaps, at any offset.
bool isContiguous(mlir::MemRefType type);

} // namespace qview

#endif // QVIEW_DIALECT_IR_QVIEWTYPES_H
