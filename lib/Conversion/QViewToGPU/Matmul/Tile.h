//===- Tile.h - One block's share of a matmul -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_TILE_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_TILE_H

#include "Schedule.h"

namespace qview::matmul {

using Values = llvm::SmallVector<mlir::Value>;

/// Of a kernel. Those that it does not take are null.
struct Arguments {
  /// Those that are not null, in order.
  Values list() const;
  /// The same arguments, as `kernel` sees them.
  Arguments within(mlir::gpu::GPUFuncOp kernel) const;

  mlir::Value x, w, y, bias, experts, tokens, expertScales;
  /// If K is split, a matrix of f32 for each share, and their number.
  mlir::Value partials, splits;
  mlir::Value xMap, codesMap;
};

/// The blocks along x. They make each tile of rows for one tile of tokens, and
/// then for the next. Along y they split K.
mlir::Value countTiles(IndexBuilder &b, const Schedule &schedule,
                       const Arguments &arguments);

class Tile : public Arguments {
public:
  /// Fills in `kernel`. `body` runs if the block has work.
  static void build(IndexBuilder &b, mlir::gpu::GPUFuncOp kernel,
                    const Schedule &schedule, const Arguments &arguments,
                    llvm::function_ref<void(Tile &)> body);

  /// In the weights. Rows past the last repeat it.
  Values locate(IndexBuilder::Operand row, IndexBuilder::Operand column) const;
  /// The row of the tile whose sums are row `index` of this thread's.
  mlir::Value getThreadRow(int64_t index) const;
  /// For a token of the tile: whether it has a row of activations, and which.
  std::pair<mlir::Value, mlir::Value> findSource(mlir::Value token) const;
  /// Of that row, in global memory.
  mlir::Value getSourcePointer(mlir::Value row) const;

  /// A thread's sums are carried as the elements of this.
  mlir::VectorType getSumsType() const;
  Values getZeroSums() const;
  /// `qview.mma` on rows and elements.
  Values multiply(mlir::ValueRange weights, mlir::ValueRange activations,
                  mlir::ValueRange sums) const;

  /// Of i32, from memory that is aligned to `alignment` bytes.
  Values loadWords(mlir::Value pointer, int64_t bytes,
                   int64_t alignment = 16) const;
  mlir::Value join(mlir::ValueRange elements) const;
  /// A row of a fragment.
  mlir::Value asLanes(mlir::ValueRange words) const;

  IndexBuilder &b;
  const Schedule &schedule;
  /// Bytes of workgroup memory.
  mlir::Value memory;
  /// A thread is lane `4 * group + member` of its warp.
  mlir::Value thread, warp, group, member;
  /// The weights' extents.
  mlir::Value rowCount, columnCount;
  /// Null without experts.
  mlir::Value expert;
  mlir::Value firstRow, firstToken, tokenCount;
  /// The block's share of K.
  mlir::Value firstStep, endStep;

private:
  Tile(IndexBuilder &b, mlir::gpu::GPUFuncOp kernel, const Schedule &schedule,
       const Arguments &arguments);
  void findExpert(mlir::Value slot);
};

/// Each fills in the kernel of one kind of schedule.
void buildMmaKernel(Tile &tile);
void buildWgmmaKernel(Tile &tile);
/// Also that of the general schedule.
void buildDirectKernel(Tile &tile);

/// For the host: adds the tensor maps that the kernel of `wgmma` takes.
void addTensorMaps(IndexBuilder &b, const Schedule &schedule,
                   Arguments &arguments);

} // namespace qview::matmul

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_TILE_H
