//===- Stage.h - The ring that cp.async fills -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_STAGE_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_STAGE_H

#include "Tile.h"

namespace qview::matmul {

/// The codes and activations of one step of the `mma` schedule, in workgroup
/// memory. A slot is named by its distance from the first, in bytes.
class Stage {
public:
  static int64_t getBytes(const Schedule &schedule);

  /// Also zeroes the tokens that the tile lacks, in all slots.
  explicit Stage(Tile &tile);

  /// Starts this thread's copies. With `checked`, what lies past K is zeros.
  void fill(mlir::Value slot, mlir::Value step, bool checked) const;

  /// The words of this thread's run in one row of a fragment. A step has a
  /// `part` for every four runs.
  Values readCodes(mlir::Value slot, int64_t part, int64_t row) const;
  Values readActivations(mlir::Value slot, int64_t part, int64_t row) const;

private:
  /// Rows of chunks of 16 bytes.
  struct Operand {
    Operand(const Schedule &schedule, int64_t rows, int64_t bits,
            int64_t start);

    int64_t getPlaneBytes() const;
    int64_t getEnd() const;
    mlir::Value locate(IndexBuilder &b, IndexBuilder::Operand row,
                       IndexBuilder::Operand chunk) const;

    int64_t rows, bits, start, runChunks, rowChunks, pieceChunks;
  };
  /// The chunks of one row that a thread copies, and whether it does.
  struct Share {
    mlir::Value source, target, exists;
  };

  static Operand getCodes(const Schedule &schedule);
  static Operand getActivations(const Schedule &schedule);
  void shareCodes();
  void shareActivations();
  void copy(const Operand &operand, llvm::ArrayRef<Share> shares,
            int64_t threads, mlir::Value slot, mlir::Value step,
            bool checked) const;
  Values read(const Operand &operand, mlir::Value slot, mlir::Value firstRow,
              int64_t part, int64_t row) const;

  Tile &tile;
  IndexBuilder &b;
  Operand codes, activations;
  std::optional<FragmentPacking> packing;
  mlir::Value memory;
  llvm::SmallVector<Share> codeShares, activationShares;
  /// How many threads copy each row.
  int64_t codeThreads = 0, activationThreads = 0;
};

} // namespace qview::matmul

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_STAGE_H
