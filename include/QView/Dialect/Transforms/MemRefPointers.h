//===- MemRefPointers.h - Between memrefs and pointers ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Both directions go through LLVM's memref descriptor and a cast that the
// lowering to LLVM cancels. Unlike a trip through an integer, that keeps the
// address space and the alias facts.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_MEMREFPOINTERS_H
#define QVIEW_DIALECT_TRANSFORMS_MEMREFPOINTERS_H

#include "mlir/IR/Builders.h"

namespace qview {

/// The address of the memref's first element.
mlir::Value getFirstElementPointer(mlir::ImplicitLocOpBuilder &b,
                                   mlir::Value memref);

/// A memref whose first element is at `pointer`. There is one size for each
/// dynamic extent, and one stride for each dynamic stride of an explicit
/// layout, all i64.
mlir::Value makeMemRef(mlir::ImplicitLocOpBuilder &b, mlir::MemRefType type,
                       mlir::Value pointer, mlir::ValueRange sizes,
                       mlir::ValueRange strides = {});

/// Casts `pointer` to the address space of `type` if it is in another.
mlir::Value castPointer(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer,
                        mlir::Type type);

/// The first element of a memref in global memory, in that address space.
mlir::Value getGlobalPointer(mlir::ImplicitLocOpBuilder &b, mlir::Value memref);

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_MEMREFPOINTERS_H
