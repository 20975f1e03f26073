//===- Schedule.h - How a matmul's work is split ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_SCHEDULE_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_SCHEDULE_H

#include "../Kernels.h"

namespace qview::matmul {

/// A block makes one tile of the output: `tokens` rows of the activations by
/// `rows` of the weights. It walks along K in steps of `depth` columns.
struct Schedule {
  /// Such as "mma16".
  std::string getName() const;
  /// Of those that multiply, and of the block.
  int64_t getThreads() const { return rows / getWarpRows() * warpThreads; }
  int64_t getBlockThreads() const;
  int64_t getWarpRows() const;
  /// For the threads of `wgmma` that multiply, and that copy.
  std::array<int64_t, 2> getRegisters() const;

  int64_t getBits() const { return weights.getScheme().getCodeBits(); }
  int64_t getLaneBytes() const {
    return getStorageBytes(weights.getResultType());
  }
  /// What fragments hold: f32 stands for tf32 too.
  mlir::Type getLaneType() const;
  /// The columns that a thread of `mma` decodes at once.
  int64_t getRun() const { return getFragmentRun(getBits()); }
  /// Those that the codes of one decode come from.
  int64_t getDecodedColumns() const {
    return kind == ScheduleKind::Wgmma ? depth : getRun();
  }
  /// The most of them that always share a block.
  int64_t getSharedColumns() const;
  /// What must divide K.
  int64_t getColumnsMultiple() const;

  int64_t getStageBytes() const;
  /// The sums pass through the same memory as the stages, with this many for
  /// each token.
  int64_t getSumsPitch() const { return rows + 4; }
  int64_t getSharedBytes() const;

  QuantizedViewType weights;
  ScheduleKind kind = ScheduleKind::General;
  int64_t tokens = 0, rows = 0, depth = 0, stages = 0;
  /// 0 leaves it to the launch plan.
  int64_t splits = 0;
  /// Whether the chip has a conversion from FP4 and FP6.
  bool convertsCodes = false;
  /// That run together on one multiprocessor.
  int64_t residentBlocks = 1;
  /// An estimate of a multiprocessor's cycles for 4096 weights of a tile.
  int64_t cycles = 0;
};

/// The schedules that the launch plan chooses from, the largest tile first.
/// Fails if the op names one that does not fit.
llvm::FailureOr<llvm::SmallVector<Schedule>>
getSchedules(MatmulOp op, const Chip &chip, bool usesTma);

} // namespace qview::matmul

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_SCHEDULE_H
