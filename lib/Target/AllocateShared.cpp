//===- AllocateShared.cpp - Places workgroup buffers ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

/// Stops at a size that no chip has, so that sums cannot overflow.
static int64_t getSizeInBytes(MemRefType type) {
  uint64_t bytes = getElementBytes(type);
  for (uint64_t extent : type.getShape())
    bytes = llvm::SaturatingMultiply(bytes, extent);
  return std::min(bytes, uint64_t{1} << 40);
}

/// What TMA and the kernel's widest swizzle need.
static int64_t findTileAlignment(gpu::GPUFuncOp kernel) {
  int64_t swizzle = 0;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getOperandTypes())
      if (TensorMapType map = findTensorMap(type))
        swizzle = std::max(swizzle, map.getSwizzle());
    if (isa<MmaStartOp>(op))
      swizzle = 128;
    if (auto make = dyn_cast<MakeViewOp>(op))
      swizzle = std::max(swizzle, make.getType().getSwizzle());
    if (auto make = dyn_cast<MakeQuantizedViewOp>(op)) {
      ViewGeometry geometry(make.getType());
      for (const ViewBuffer &buffer : geometry.getBuffers())
        swizzle = std::max(swizzle, buffer.attr.getSwizzle());
    }
  });
  return std::max(tmaTileAlignment, getSwizzlePeriod(swizzle));
}

/// The static shared memory that the kernel takes beside its buffers, with the
/// most padding that the assembler may add.
static int64_t countOtherBytes(gpu::GPUFuncOp kernel, SymbolTable &symbols,
                               int64_t tileAlignment) {
  constexpr int64_t mbarrierBytes = 8;
  int64_t bytes = 0;
  SmallPtrSet<Operation *, 4> globals;
  kernel.walk([&](Operation *op) {
    if (auto create = dyn_cast<BarrierCreateOp>(op))
      bytes += create.getType().getSlots() * mbarrierBytes;
    if (auto create = dyn_cast<nvgpu::MBarrierCreateOp>(op))
      bytes += create.getType().getNumBarriers() * mbarrierBytes;
    auto get = dyn_cast<memref::GetGlobalOp>(op);
    if (!get || getMemorySpace(get.getType()) != MemorySpace::Workgroup)
      return;
    auto global = symbols.lookup<memref::GlobalOp>(get.getName());
    if (!globals.insert(global).second)
      return;
    uint64_t alignment =
        std::max<uint64_t>(global.getAlignment().value_or(0), tileAlignment);
    global.setAlignment(alignment);
    // An external one would alias the dynamic shared memory.
    if (global.isExternal())
      global.setInitialValueAttr(UnitAttr::get(global.getContext()));
    bytes += llvm::alignTo(getSizeInBytes(global.getType()), alignment);
  });
  return bytes;
}

/// Workgroup memory has two spellings, and one kernel must keep to one.
static Attribute getFirstSpace(gpu::GPUFuncOp kernel) {
  return cast<MemRefType>(kernel.getWorkgroupAttributions().front().getType())
      .getMemorySpace();
}

/// Declares `bytes` of shared memory; dynamic shared memory is an empty
/// external.
static Value declareArena(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel,
                          SymbolTable &symbols, int64_t bytes, bool dynamic,
                          int64_t alignment) {
  auto type = MemRefType::get(dynamic ? 0 : bytes, b.getI8Type(), AffineMap(),
                              getFirstSpace(kernel));
  b.clearInsertionPoint();
  auto global = memref::GlobalOp::create(
      b, (kernel.getName() + "_shared").str(),
      dynamic ? nullptr : b.getStringAttr("private"), type,
      /*initial_value=*/dynamic ? nullptr : b.getUnitAttr(), /*constant=*/false,
      b.getI64IntegerAttr(alignment));
  symbols.insert(global, kernel->getIterator());
  b.setInsertionPointToStart(&kernel.front());
  return memref::GetGlobalOp::create(b, type, global.getName());
}

static LogicalResult allocate(gpu::GPUFuncOp kernel, SymbolTable &symbols,
                              const Chip &chip) {
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getContext());
  SmallVector<BlockArgument> buffers(kernel.getWorkgroupAttributions());
  SmallVector<int64_t> offsets;
  int64_t tileAlignment = findTileAlignment(kernel);
  int64_t arenaBytes = 0, arenaAlignment = tileAlignment;
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    auto type = cast<MemRefType>(buffer.getType());
    if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
        getMemorySpace(type) != MemorySpace::Workgroup ||
        type.getMemorySpace() != getFirstSpace(kernel))
      return emitError(buffer.getLoc())
             << "a workgroup buffer needs a static shape, no layout and "
                "#gpu.address_space<workgroup>, got "
             << type;
    int64_t alignment = tileAlignment;
    if (auto asked =
            dyn_cast_if_present<IntegerAttr>(kernel.getWorkgroupAttributionAttr(
                index, b.getStringAttr("llvm.align"))))
      alignment =
          std::max(alignment, powerOfTwoIn(asked.getValue().getLimitedValue()));
    arenaAlignment = std::max(arenaAlignment, alignment);
    offsets.push_back(llvm::alignTo(arenaBytes, alignment));
    arenaBytes = offsets.back() + std::max<int64_t>(getSizeInBytes(type), 1);
  }

  int64_t otherBytes = countOtherBytes(kernel, symbols, tileAlignment);
  if (otherBytes > maxStaticSharedBytes)
    return kernel.emitOpError()
           << "uses " << otherBytes
           << " bytes of workgroup globals, but these are limited to "
           << maxStaticSharedBytes
           << "; declare them as 'workgroup' buffers on the kernel";
  int64_t totalBytes =
      buffers.empty() ? otherBytes
                      : llvm::alignTo(otherBytes, arenaAlignment) + arenaBytes;
  if (totalBytes > chip.maxSharedBytes)
    return kernel.emitOpError()
           << "needs " << totalBytes << " bytes of workgroup memory, but "
           << chip.name << " gives a block " << chip.maxSharedBytes
           << "; use smaller tiles or fewer stages";
  bool dynamic = totalBytes > maxStaticSharedBytes;

  auto *dialect = b.getContext()->getLoadedDialect<QViewDialect>();
  dialect->getSharedBytesAttrHelper().setAttr(kernel,
                                              b.getI64IntegerAttr(totalBytes));
  dialect->getDynamicSharedBytesAttrHelper().setAttr(
      kernel, b.getI64IntegerAttr(dynamic ? arenaBytes : 0));
  if (buffers.empty())
    return success();

  Value arena =
      declareArena(b, kernel, symbols, arenaBytes, dynamic, arenaAlignment);
  for (auto [buffer, offset] : llvm::zip(buffers, offsets))
    buffer.replaceAllUsesWith(memref::ViewOp::create(
        b, buffer.getType(), arena, arith::ConstantIndexOp::create(b, offset),
        ValueRange()));
  kernel.front().eraseArguments(kernel.getFirstWorkgroupAttributionIndex(),
                                buffers.size());
  kernel->removeAttr(kernel.getNumWorkgroupAttributionsAttrName());
  kernel.removeWorkgroupAttribAttrsAttr();
  return success();
}

namespace {
struct AllocateSharedPass
    : qview::impl::AllocateSharedPassBase<AllocateSharedPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    // This lowering adds a workgroup buffer of its own.
    RewritePatternSet patterns(&getContext());
    populateGpuAllReducePatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));

    SymbolTable symbols(getOperation());
    for (auto kernel : getOperation().getOps<gpu::GPUFuncOp>())
      if (failed(allocate(kernel, symbols, *target)))
        signalPassFailure();
  }
};
} // namespace
