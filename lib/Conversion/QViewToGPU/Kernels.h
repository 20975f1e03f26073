//===- Kernels.h - What generated kernels share -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_KERNELS_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_KERNELS_H

#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringSet.h"

namespace qview {

/// Of each block.
inline constexpr int64_t generatedThreads = 128;

/// The `gpu.module` that receives the generated kernels.
class KernelLibrary {
public:
  using Body = llvm::function_ref<void(IndexBuilder &, mlir::gpu::GPUFuncOp)>;

  explicit KernelLibrary(mlir::ModuleOp module);

  /// Adds a kernel, named after the function that `host` builds in and after
  /// `suffix`.
  mlir::gpu::GPUFuncOp define(IndexBuilder &host, llvm::StringRef suffix,
                              mlir::TypeRange arguments, Body body,
                              int64_t threads = generatedThreads);
  /// Also launches it there.
  void launch(IndexBuilder &host, llvm::StringRef suffix, mlir::Value blocks,
              mlir::ValueRange arguments, Body body,
              int64_t threads = generatedThreads);

  /// `stem`, or that with a number, whichever no symbol has yet.
  std::string takeName(const llvm::Twine &stem);

private:
  mlir::gpu::GPUModuleOp module;
  /// All kernels end up in one PTX module, so these are of every `gpu.module`.
  llvm::StringSet<> takenNames;
};

/// With `x` by `y` blocks.
void launchKernel(IndexBuilder &host, mlir::gpu::GPUFuncOp kernel,
                  mlir::ValueRange arguments, mlir::Value x,
                  IndexBuilder::Operand y = 1);

/// Has the loop that `build` ends with unrolled that many times, and no more.
/// Left alone, LLVM and ptxas each unroll it.
void unroll(IndexBuilder &b, int32_t count, IndexBuilder::Body build);
inline void keepRolled(IndexBuilder &b, IndexBuilder::Body build) {
  unroll(b, 1, build);
}

mlir::Value addWorkgroupBuffer(mlir::gpu::GPUFuncOp kernel, int64_t bytes);

llvm::SmallVector<mlir::Value> getExtents(IndexBuilder &b, mlir::Value view);

/// One buffer, without digits, of a view in global memory.
mlir::Value getBytes(IndexBuilder &b, mlir::Value view, ViewPart part);

/// Whether each block has the extent 1 on every axis but the last.
bool blocksLieInRows(QuantizedViewType view);

/// Each adds an assumption to a host function.
void requireMultiple(IndexBuilder &b, mlir::Value value, int64_t multiple,
                     llvm::StringRef what);
void requireShape(IndexBuilder &b, mlir::Value view, mlir::Value array,
                  llvm::StringRef role);

/// Puts into the type of a dense or repacked view that its last extent is a
/// multiple, and with `flat` joins its rows. Other views stay as they are.
mlir::Value refineView(IndexBuilder &b, mlir::Value view, int64_t multiple,
                       bool flat = false);
/// The `elements` of a memref without a layout, as one row.
mlir::Value flatten(IndexBuilder &b, mlir::Value array, mlir::Value elements);

/// The number of runs when each row is cut into runs of `run` elements.
mlir::Value countRuns(IndexBuilder &b, mlir::Value view, int64_t run);
/// The first position of one of those.
llvm::SmallVector<mlir::Value> locateRun(IndexBuilder &b, mlir::Value view,
                                         int64_t run, mlir::Value number);
/// Gives each of `count` threads its number.
void forEachThread(IndexBuilder &b, mlir::Value count,
                   llvm::function_ref<void(mlir::Value)> body);
/// Gives each thread a run: whole, or at a ragged end one element at a time.
/// `body` takes a position and a width.
void forEachRun(IndexBuilder &b, mlir::Value view, int64_t run,
                llvm::function_ref<void(mlir::ValueRange, int64_t)> body);

/// Each replaces its op with launches.
void expandDequantize(DequantizeOp op, const Chip &chip,
                      KernelLibrary &library);
void expandQuantize(QuantizeOp op, KernelLibrary &library);
void expandRepack(RepackOp op, KernelLibrary &library);
llvm::LogicalResult expandConstant(mlir::memref::GetGlobalOp op,
                                   KernelLibrary &library);
/// Fails if the op names a schedule that does not fit.
llvm::LogicalResult expandMatmul(MatmulOp op, const Chip &chip, bool usesTma,
                                 KernelLibrary &library);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_KERNELS_H
