//===- DequantizeSchedules.cpp - Ways to dequantize -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DequantizeSchedules.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace qview;

StringRef DequantizeSchedule::getName() const {
  switch (kind) {
  case DequantizeKind::Tma:
    return "tma";
  case DequantizeKind::Direct:
    return "direct";
  case DequantizeKind::General:
    return "general";
  }
  llvm_unreachable("unknown schedule");
}

int64_t DequantizeSchedule::getRun() const {
  return 16 / getStorageBytes(view.getResultType());
}

int64_t DequantizeSchedule::getTileBytes() const {
  return getTileElements() * view.getScheme().getCodeBits() / 8;
}

TensorMapType DequantizeSchedule::getTensorMapType() const {
  // A box has at most 256 words, so a larger tile takes several copies.
  int64_t words = getTileBytes() / tmaWordBytes;
  return TensorMapType::get(
      {words / llvm::divideCeilSigned(words, 256)},
      IntegerType::get(view.getContext(), 8 * tmaWordBytes));
}

/// The direct schedule, before any staging: no run crosses a row.
static DequantizeSchedule getTiledSchedule(QuantizedViewType view) {
  DequantizeSchedule schedule = {DequantizeKind::Direct, view};
  // Four codes of any width fill whole bytes.
  schedule.columnsMultiple = std::max<int64_t>(schedule.getRun(), 4);
  SchemeAttr scheme = view.getScheme();
  if (!view.isDense() || scheme.getZeroType() || scheme.getScaleScheme())
    return schedule;

  // Rows can be joined if their scales then follow each other too.
  unsigned last = view.getRank() - 1;
  int64_t block = view.getBlockExtent(last);
  bool canJoin = ShapedType::isStatic(block) &&
                 block <= maxElements / schedule.columnsMultiple &&
                 blocksLieInRows(view);
  if (last == 0 || scheme.getBlock().empty() ||
      (!view.loadsScales() && !scheme.getOffsetType())) {
    schedule.flat = true;
  } else if (int64_t columns = view.getShape().back();
             canJoin &&
             (ShapedType::isDynamic(columns) || columns % block == 0)) {
    schedule.flat = true;
    schedule.columnsMultiple = std::lcm(schedule.columnsMultiple, block);
  }
  return schedule;
}

/// The schedules that may fit at run time, the preferred one first.
static SmallVector<DequantizeSchedule>
getSchedules(QuantizedViewType view, MemRefType output, const Chip &chip) {
  DequantizeSchedule general = {DequantizeKind::General, view};
  DequantizeSchedule direct = getTiledSchedule(view);
  int64_t columns = view.getShape().back();
  if (!output.getLayout().isIdentity() ||
      (ShapedType::isStatic(columns) && columns % direct.columnsMultiple != 0))
    return {general};

  // A staged tile is read with one known scale for each run.
  int64_t block = view.getBlockExtent(view.getStoredShape().size() - 1);
  bool canStage =
      view.isDense() && view.getValues().getAlign() >= 16 &&
      !view.getScheme().getZeroType() && !view.getScheme().getOffsetType() &&
      (ShapedType::isDynamic(block) || block % direct.getRun() == 0);
  // A run of FP6 is 3 or 6 bytes, so a warp's own loads would skip through
  // sectors.
  if (canStage && !llvm::isPowerOf2_32(view.getScheme().getCodeBits())) {
    direct.staged = true;
    direct.bytesMultiple = direct.getRun();
  }
  if (!canStage || !chip.hasTma())
    return {direct, general};

  DequantizeSchedule tma = direct;
  tma.kind = DequantizeKind::Tma;
  tma.staged = true;
  tma.bytesMultiple = DequantizeSchedule::tmaWordBytes;
  return {tma, direct, general};
}

static Value countBlocks(IndexBuilder &b, const DequantizeSchedule &schedule,
                         Value view) {
  if (schedule.kind == DequantizeKind::General)
    return b.ceilDiv(countRuns(b, view, schedule.getRun()), schedule.threads);
  int64_t tiles =
      schedule.kind == DequantizeKind::Tma ? schedule.tmaTilesPerBlock : 1;
  return b.ceilDiv(b.product(getExtents(b, view)),
                   tiles * schedule.getTileElements());
}

static Value createTensorMap(IndexBuilder &b,
                             const DequantizeSchedule &schedule, Value codes,
                             Value bytes) {
  TensorMapType type = schedule.getTensorMapType();
  Value count = b.div(bytes, schedule.tmaWordBytes);
  // Coordinates are 32 bits wide.
  cf::AssertOp::create(b, b.below(count, int64_t{1} << 30),
                       "the codes take less than 8 GiB");
  Value words = memref::ViewOp::create(
      b, MemRefType::get(ShapedType::kDynamic, type.getElementType()), codes,
      b.index(int64_t{0}), count);
  return TensorMapCreateOp::create(b, type, words);
}

static void buildLaunch(IndexBuilder &b, DequantizeOp op,
                        const DequantizeSchedule &schedule,
                        KernelLibrary &library) {
  SmallVector<Value> arguments = {op.getView(), op.getOutput()};
  requireMultiple(b, getExtents(b, op.getView()).back(),
                  schedule.columnsMultiple, "the last extent");
  if (schedule.staged) {
    Value codes = getBytes(b, op.getView(), ViewPart::Values);
    Value bytes = memref::DimOp::create(b, codes, 0);
    requireMultiple(b, bytes, schedule.bytesMultiple,
                    "the number of bytes of codes");
    if (schedule.kind == DequantizeKind::Tma)
      arguments.push_back(createTensorMap(b, schedule, codes, bytes));
  }
  library.launch(b, schedule.getName(), countBlocks(b, schedule, op.getView()),
                 arguments, [&](IndexBuilder &device, gpu::GPUFuncOp kernel) {
                   buildDequantizeKernel(device, kernel, schedule);
                 });
}

void qview::expandDequantize(DequantizeOp op, const Chip &chip,
                             KernelLibrary &library) {
  IndexBuilder b(op.getLoc(), op);
  requireShape(b, op.getView(), op.getOutput(), "output");
  SmallVector<DequantizeSchedule> schedules =
      getSchedules(op.getView().getType(), op.getOutput().getType(), chip);
  auto names =
      llvm::map_to_vector(schedules, [](const DequantizeSchedule &schedule) {
        return schedule.getName();
      });
  auto variants =
      VariantsOp::create(b, b.getStrArrayAttr(names), schedules.size());
  for (auto [schedule, region] : llvm::zip(schedules, variants.getVariants())) {
    b.createBlock(&region);
    buildLaunch(b, op, schedule, library);
  }
  op.erase();
}
