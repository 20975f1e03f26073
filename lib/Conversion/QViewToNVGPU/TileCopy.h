//===- TileCopy.h - The instructions that move one box ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVGPU_TILECOPY_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVGPU_TILECOPY_H

#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"

namespace qview {

/// One mbarrier of an nvgpu group.
struct Mbarrier {
  mlir::Value group, index;

  /// In shared memory, as an i32 and as a pointer.
  mlir::Value getAddress(IndexBuilder &b) const;
  mlir::Value getPointer(IndexBuilder &b) const;
};

struct TileCopy {
  /// One thread runs each of these.
  void loadWithTma(const Chip &chip, Mbarrier barrier);
  void storeWithTma();
  void prefetch();

  /// Whether `storeWithTma` would write the box, and nothing else.
  mlir::Value suitsTmaStore();

  /// Every thread of the block runs these.
  void loadWithThreads();
  void storeWithThreads();

  IndexBuilder &b;
  TensorMapType map;
  /// The map as nvgpu has it, and the tensor that it describes.
  mlir::Value descriptor, array;
  /// Outermost axis first.
  llvm::SmallVector<mlir::Value> coordinates, offsets;
  mlir::Value tile;
};

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVGPU_TILECOPY_H
