//===- TmaCopies.cpp - Boxes that the TMA unit moves ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/TmaChunk.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "TileCopy.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace qview;

/// The runtime keeps extents below this, so a box at a clamped coordinate is
/// still wholly outside the tensor.
static constexpr int64_t coordinateBound = (int64_t{1} << 31) - 256;

Value Mbarrier::getAddress(IndexBuilder &b) const {
  return nvgpu::MBarrierGetOp::create(b, b.getI32Type(), group, index);
}

Value Mbarrier::getPointer(IndexBuilder &b) const {
  auto type = b.getType<LLVM::LLVMPointerType>(
      llvm::to_underlying(NVVM::NVVMMemorySpace::Shared));
  return LLVM::IntToPtrOp::create(b, type, getAddress(b));
}

/// The hardware takes 32-bit coordinates, innermost first.
static SmallVector<Value> getClamped(const TileCopy &copy) {
  return llvm::map_to_vector(llvm::reverse(copy.coordinates), [&](Value x) {
    return copy.b.max(copy.b.min(x, coordinateBound), -coordinateBound);
  });
}

static SmallVector<Value> getCoordinates(const TileCopy &copy) {
  return llvm::map_to_vector(getClamped(copy),
                             [&](Value x) { return copy.b.toInteger(x, 32); });
}

static SmallVector<Value> getOffsets(const TileCopy &copy) {
  auto offsets = llvm::map_to_vector(llvm::reverse(copy.offsets), [&](Value x) {
    return copy.b.toInteger(x, 16);
  });
  if (copy.map.isIm2col() && offsets.empty())
    offsets.assign(copy.map.getRank() - 2, copy.b.toInteger(int64_t{0}, 16));
  return offsets;
}

static NVVM::TMALoadMode getMode(const TileCopy &copy) {
  return copy.map.isIm2col() ? NVVM::TMALoadMode::IM2COL
                             : NVVM::TMALoadMode::TILE;
}

static Value getDescriptorPointer(const TileCopy &copy) {
  return UnrealizedConversionCastOp::create(
             copy.b, copy.b.getType<LLVM::LLVMPointerType>(), copy.descriptor)
      .getResult(0);
}

/// nvgpu knows plain boxes only, and fewer element types.
static bool suitsNvgpu(TensorMapType map) {
  return !map.isIm2col() && !map.getSwizzle() && !map.getElementStrides() &&
         LLVM::isCompatibleType(map.getElementType());
}

void TileCopy::loadWithTma(const Chip &chip, Mbarrier barrier) {
  Value pointer = barrier.getPointer(b);
  NVVM::MBarrierExpectTxOp::create(b, pointer,
                                   b.toInteger(map.getCopyBytes(), 32));
  // Nor can nvgpu ask for the copy that stays within the block.
  bool staysInBlock = chip.emulatesClusterCopies;
  if (suitsNvgpu(map) && !staysInBlock) {
    nvgpu::TmaAsyncLoadOp::create(
        b, tile, barrier.group, descriptor, getClamped(*this), barrier.index,
        /*multicastMask=*/nullptr, /*predicate=*/nullptr);
    return;
  }
  Value target = getFirstElementPointer(b, tile);
  if (!staysInBlock)
    target = castPointer(b, target,
                         b.getType<LLVM::LLVMPointerType>(llvm::to_underlying(
                             NVVM::NVVMMemorySpace::SharedCluster)));
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      b, target, getDescriptorPointer(*this), getCoordinates(*this), pointer,
      getOffsets(*this), /*multicastMask=*/nullptr, /*l2CacheHint=*/nullptr,
      getMode(*this), staysInBlock, /*group=*/nullptr, /*predicate=*/nullptr);
}

Value TileCopy::suitsTmaStore() {
  int64_t chunk = getChunkElements(map);
  Value column = coordinates.back();
  Value columns = memref::DimOp::create(b, array, map.getRank() - 1);
  Value ragged = b.rem(columns, chunk);
  Value suits = arith::OrIOp::create(
      b, b.equal(ragged, int64_t{0}),
      b.below(b.add(column, map.getBox().back() - 1), b.sub(columns, ragged)));
  suits = b.both(suits, b.equal(b.rem(column, chunk), int64_t{0}));
  for (Value coordinate : coordinates)
    suits = b.both(suits, b.below(coordinate, coordinateBound));
  return suits;
}

void TileCopy::storeWithTma() {
  NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
      b, getDescriptorPointer(*this), getFirstElementPointer(b, tile),
      getCoordinates(*this), /*l2CacheHint=*/nullptr, NVVM::TMAStoreMode::TILE,
      /*predicate=*/nullptr);
  NVVM::CpAsyncBulkCommitGroupOp::create(b);
  NVVM::CpAsyncBulkWaitGroupOp::create(b, b.getI32IntegerAttr(0),
                                       /*read=*/nullptr);
}

void TileCopy::prefetch() {
  if (coordinates.empty()) {
    nvgpu::TmaPrefetchOp::create(b, descriptor, /*predicate=*/nullptr);
    return;
  }
  NVVM::CpAsyncBulkTensorPrefetchOp::create(
      b, getDescriptorPointer(*this), getCoordinates(*this), getOffsets(*this),
      getMode(*this), /*l2CacheHint=*/nullptr);
}
