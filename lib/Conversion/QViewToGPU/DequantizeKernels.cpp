//===- DequantizeKernels.cpp - The kernels of dequantize ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DequantizeSchedules.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

/// Where a layout may leave the stored tensor, the read is checked.
static Value readRun(IndexBuilder &b, Value view, ValueRange position,
                     int64_t width) {
  return QuantizedReadOp::create(
      b, VectorType::get(width, getLaneType(view.getType())), view, position,
      /*fallback=*/nullptr, ViewGeometry(view.getType()).mayHaveHoles());
}

//===----------------------------------------------------------------------===//
// The general schedule
//===----------------------------------------------------------------------===//

/// Each thread takes one run of one row, and stores its elements one by one.
static void buildGeneralKernel(IndexBuilder &b,
                               const DequantizeSchedule &schedule, Value view,
                               Value output) {
  forEachRun(b, view, schedule.getRun(), [&](ValueRange first, int64_t width) {
    auto lanes =
        vector::ToElementsOp::create(b, readRun(b, view, first, width));
    SmallVector<Value> position(first);
    for (auto [lane, value] : llvm::enumerate(lanes.getElements())) {
      position.back() = b.add(first.back(), lane);
      memref::StoreOp::create(b, value, output, position);
    }
  });
}

//===----------------------------------------------------------------------===//
// The tiled schedules
//===----------------------------------------------------------------------===//

namespace {
/// Cuts the elements, in row-major order, into tiles. Only the last may be
/// partial.
class TiledKernel {
public:
  TiledKernel(IndexBuilder &b, const DequantizeSchedule &schedule,
              gpu::GPUFuncOp kernel);

  void buildDirect();
  void buildTma();

private:
  /// Makes a tile's staged codes ready to read. The flag says that the tile is
  /// full.
  using Stager = function_ref<void(bool)>;

  void buildTile(Value tile, Value stagedCodes, Stager stage);
  void copyTile(Value tile, Value stagedCodes, bool full);

  SmallVector<Value> getPosition(Value element);
  Value readStaged(Value stagedCodes, Value offset, Value scale);
  void store(Value lanes, Value element);

  IndexBuilder &b;
  const DequantizeSchedule &schedule;
  gpu::GPUFuncOp kernel;
  VectorType runType;
  Value elements, view, output, block, thread;
};
} // namespace

TiledKernel::TiledKernel(IndexBuilder &b, const DequantizeSchedule &schedule,
                         gpu::GPUFuncOp kernel)
    : b(b), schedule(schedule), kernel(kernel),
      runType(
          VectorType::get(schedule.getRun(), schedule.view.getResultType())) {
  elements = b.product(getExtents(b, kernel.getArgument(0)));
  view = refineView(b, kernel.getArgument(0), schedule.columnsMultiple,
                    schedule.flat);
  output = flatten(b, kernel.getArgument(1), elements);
  block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  thread = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
}

SmallVector<Value> TiledKernel::getPosition(Value element) {
  if (!schedule.flat)
    return locateRun(b, view, schedule.getRun(),
                     b.div(element, schedule.getRun()));
  SmallVector<Value> position(schedule.view.getRank(), b.index(int64_t{0}));
  position.back() = element;
  return position;
}

Value TiledKernel::readStaged(Value stagedCodes, Value offset, Value scale) {
  SchemeAttr own = schedule.view.getScheme();
  auto dense = b.getAttr<BufferAttr>();
  auto type = b.getType<QuantizedViewType>(
      ArrayRef<int64_t>(schedule.getTileElements()), runType.getElementType(),
      b.getAttr<SchemeAttr>(own.getElementType(), ArrayRef<int64_t>(),
                            b.getF32Type(), GlobalScale::None,
                            /*innerScheme=*/nullptr, /*storesZeros=*/false,
                            own.getZeroBias(), /*offsetType=*/nullptr,
                            own.getTable(), /*floatZeroType=*/nullptr),
      b.getAttr<KnownScaleAttr>(KnownScale::Whole, nullptr),
      /*multiple_of=*/nullptr, b.getAttr<BufferAttr>(MemorySpace::Workgroup),
      dense, dense, dense, /*writable=*/false, /*layout=*/nullptr);
  Value tile =
      MakeQuantizedViewOp::create(b, type, ValueRange{stagedCodes, scale});
  return readRun(b, tile, offset, schedule.getRun());
}

void TiledKernel::store(Value lanes, Value element) {
  vector::StoreOp::create(b, lanes, output, element).setAlignment(16);
}

void TiledKernel::buildTile(Value tile, Value stagedCodes, Stager stage) {
  int64_t sweep = schedule.threads * schedule.getRun();
  Value start = b.mul(tile, schedule.getTileElements());
  Value remaining = b.sub(elements, start);
  Value firstOffset = b.mul(thread, schedule.getRun());

  // A run is fetched from global memory, then finished. For a staged tile the
  // fetch is of the scale alone.
  auto fetch = [&](Value offset) -> Value {
    SmallVector<Value> position = getPosition(b.add(start, offset));
    if (stagedCodes)
      return EffectiveScaleOp::create(b, b.getF32Type(), view, position);
    return readRun(b, view, position, schedule.getRun());
  };
  auto finish = [&](Value offset, Value fetched) {
    store(stagedCodes ? readStaged(stagedCodes, offset, fetched) : fetched,
          b.add(start, offset));
  };

  auto partialTile = [&] {
    stage(false);
    b.loop(firstOffset, remaining, sweep,
           [&](Value offset) { finish(offset, fetch(offset)); });
  };
  auto fullTile = [&] {
    SmallVector<std::pair<Value, Value>> runs;
    for (int64_t run = 0; run < schedule.runsPerThread; ++run) {
      Value offset = b.add(firstOffset, run * sweep);
      runs.emplace_back(offset, fetch(offset));
    }
    stage(true);
    for (auto [offset, fetched] : runs)
      finish(offset, fetched);
  };
  b.when(b.below(schedule.getTileElements() - 1, remaining), fullTile,
         partialTile);
}

void TiledKernel::copyTile(Value tile, Value stagedCodes, bool full) {
  int64_t chunk = schedule.bytesMultiple, sweep = schedule.threads * chunk;
  Value codes = getBytes(b, view, ViewPart::Values);
  Value start = b.mul(tile, schedule.getTileBytes());
  Value firstOffset = b.mul(thread, chunk);
  auto copyChunk = [&](Value offset) {
    auto load = vector::LoadOp::create(b, VectorType::get(chunk, b.getI8Type()),
                                       codes, b.add(start, offset));
    load.setAlignment(chunk);
    vector::StoreOp::create(b, load, stagedCodes, offset).setAlignment(chunk);
  };

  if (full) {
    for (int64_t offset = 0; offset < schedule.getTileBytes(); offset += sweep)
      copyChunk(b.add(firstOffset, offset));
  } else {
    Value remaining =
        b.sub(memref::DimOp::create(b, codes, 0).getResult(), start);
    b.loop(firstOffset, remaining, sweep, copyChunk);
  }
  gpu::BarrierOp::create(b);
}

void TiledKernel::buildDirect() {
  if (!schedule.staged)
    return buildTile(block, /*stagedCodes=*/nullptr, [](bool) {});
  Value stagedCodes = addWorkgroupBuffer(kernel, schedule.getTileBytes());
  buildTile(block, stagedCodes,
            [&](bool full) { copyTile(block, stagedCodes, full); });
}

void TiledKernel::buildTma() {
  constexpr int64_t stages = DequantizeSchedule::tmaStages;
  int64_t tileBytes = schedule.getTileBytes();
  TensorMapType map = schedule.getTensorMapType();
  Value buffer = addWorkgroupBuffer(kernel, stages * tileBytes);
  Value ring = BarrierCreateOp::create(b, b.getType<BarrierType>(stages));
  Value firstTile = b.mul(block, schedule.tmaTilesPerBlock);
  Value steps =
      b.min(b.sub(b.ceilDiv(elements, schedule.getTileElements()), firstTile),
            schedule.tmaTilesPerBlock);

  auto getStage = [&](Value step, int64_t offset, int64_t size, Type element) {
    Type type = cast<MemRefType>(buffer.getType()).clone(size, element);
    Value start = b.add(b.mul(b.rem(step, stages), tileBytes), offset);
    return memref::ViewOp::create(b, type, buffer, start, ValueRange());
  };
  auto startCopy = [&](Value step) {
    b.when(b.below(step, steps), [&] {
      Value firstWord =
          b.mul(b.add(firstTile, step), tileBytes / schedule.tmaWordBytes);
      for (int64_t offset = 0; offset < tileBytes; offset += map.getCopyBytes())
        TensorMapLoadOp::create(
            b, kernel.getArgument(2),
            b.add(firstWord, offset / schedule.tmaWordBytes),
            /*offsets=*/ValueRange(),
            getStage(step, offset, map.getBox().front(), map.getElementType()),
            ring, step);
      BarrierCommitOp::create(b, ring, step);
    });
  };

  for (int64_t step = 0; step < stages; ++step)
    startCopy(b.index(step));
  b.loop(int64_t{0}, steps, 1, [&](Value step) {
    buildTile(b.add(firstTile, step),
              getStage(step, 0, tileBytes, b.getI8Type()),
              [&](bool) { BarrierWaitOp::create(b, ring, step); });
    startCopy(b.add(step, stages));
  });
}

void qview::buildDequantizeKernel(IndexBuilder &b, gpu::GPUFuncOp kernel,
                                  const DequantizeSchedule &schedule) {
  switch (schedule.kind) {
  case DequantizeKind::Tma:
    TiledKernel(b, schedule, kernel).buildTma();
    break;
  case DequantizeKind::Direct:
    TiledKernel(b, schedule, kernel).buildDirect();
    break;
  case DequantizeKind::General:
    buildGeneralKernel(b, schedule, kernel.getArgument(0),
                       kernel.getArgument(1));
    break;
  }
}
