//===- Divisibility.h - Provable divisors and alignment ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only powers of two are tracked, because they alone survive integer
// wrap-around.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_DIVISIBILITY_H
#define QVIEW_DIALECT_TRANSFORMS_DIVISIBILITY_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"

namespace qview {

/// Stands for "every power of two that matters"; zero has it.
inline constexpr int64_t maxDivisor = int64_t{1} << 24;

/// The largest power of two that divides `number`, up to `maxDivisor`.
int64_t powerOfTwoIn(int64_t number);

/// A power of two that provably divides an integer or index.
int64_t knownDivisor(mlir::OpFoldResult value);

/// The provable alignment of a memref's first element, in bytes.
int64_t knownAlignment(mlir::Value memref);

bool isKernelArgument(mlir::Value value);

/// The loop whose induction variable `value` is. Upstream's
/// `getForInductionVarOwner` also answers for the values that a loop carries.
mlir::scf::ForOp getLoopCountedBy(mlir::Value value);

/// The alignment that a kernel may assume of a memref argument.
int64_t getArgumentAlignment(mlir::MemRefType type);

/// The bytes that one element of the memref takes.
int64_t getElementBytes(mlir::MemRefType type);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_DIVISIBILITY_H
