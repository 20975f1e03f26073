//===- Output.h - From sums to the output -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_OUTPUT_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_OUTPUT_H

#include "Tile.h"

namespace qview::matmul {

/// Applies what a sum still lacks.
using Finisher = std::function<mlir::Value(mlir::Value)>;
/// Gives that for one row of the tile.
using RowFinisher = llvm::function_ref<Finisher(mlir::Value)>;

/// Writes the tile to the output or, if K is split, to the partial sums. All
/// threads that multiply run it. It overwrites the tile's memory, so no copy
/// may be in flight.
void writeTile(Tile &tile, mlir::ValueRange sums,
               RowFinisher finishRow = nullptr);

/// The f32 values that one share of K takes in the partial sums.
mlir::Value countPartials(IndexBuilder &b, mlir::Value y);
/// A thread writes this many outputs that lie side by side.
inline constexpr int64_t outputRun = 4;

/// Adds up the shares of K, always in the same order. It takes a thread for
/// each run.
void buildSumKernel(IndexBuilder &b, const Arguments &arguments);

} // namespace qview::matmul

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_OUTPUT_H
