//===- DequantizeSchedules.h - Ways to dequantize ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_DEQUANTIZESCHEDULES_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_DEQUANTIZESCHEDULES_H

#include "Kernels.h"

namespace qview {

enum class DequantizeKind {
  /// Codes reach workgroup memory through a ring of TMA copies.
  Tma,
  /// Each thread loads its codes, or the block copies them as one tile.
  Direct,
  /// Any shape and any strides.
  General,
};

/// How one kernel splits the work. A thread handles runs of elements that each
/// make 16 bytes of output, so a warp's stores are contiguous.
struct DequantizeSchedule {
  static constexpr int64_t threads = generatedThreads;
  /// A tile is this many runs for each thread, whose loads are in flight
  /// together.
  static constexpr int64_t runsPerThread = 4;
  static constexpr int64_t tmaStages = 4;
  static constexpr int64_t tmaTilesPerBlock = 8;
  /// The tensor map sees the codes as one row of words this wide.
  static constexpr int64_t tmaWordBytes = 8;

  DequantizeKind kind;
  QuantizedViewType view;
  /// What must divide the last extent, and the number of bytes of codes.
  int64_t columnsMultiple = 1;
  int64_t bytesMultiple = 1;
  /// Whether the tensor can be read as one long row.
  bool flat = false;
  /// Whether the codes pass through workgroup memory.
  bool staged = false;

  llvm::StringRef getName() const;
  int64_t getRun() const;
  int64_t getTileElements() const { return getRun() * threads * runsPerThread; }
  int64_t getTileBytes() const;
  TensorMapType getTensorMapType() const;
};

/// Fills in a kernel that takes the view, the output and, for TMA, the tensor
/// map.
void buildDequantizeKernel(IndexBuilder &b, mlir::gpu::GPUFuncOp kernel,
                           const DequantizeSchedule &schedule);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_DEQUANTIZESCHEDULES_H
