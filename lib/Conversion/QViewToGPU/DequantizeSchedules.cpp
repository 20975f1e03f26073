//===- DequantizeSchedules.cpp - Ways to dequantize -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DequantizeSchedules.h"
#include "QView/Dialect/IR/QViewOps.h"

#include <numeric>

using namespace mlir;
using namespace qview;

StringRef DequantizeSchedule::getName() const {
  switch (kind) {
  case ScheduleKind::Tma:
    return "tma";
  case ScheduleKind::Direct:
    return "direct";
  case ScheduleKind::General:
    return "general";
  }
  llvm_unreachable("unknown schedule");
}

int64_t DequantizeSchedule::getRun() const {
  return 128 / view.getResultType().getIntOrFloatBitWidth();
}

int64_t DequantizeSchedule::getTileBytes() const {
  return getTileElements() * view.getScheme().getCodeBits() / 8;
}

TensorMapType DequantizeSchedule::getTensorMapType() const {
  // A box has at most 256 words, so a larger tile takes two copies.
  int64_t words = getTileBytes() / tmaWordBytes;
  MLIRContext *context = view.getContext();
  return TensorMapType::get(context, TensorMapMode::Tiled,
                            {words / llvm::divideCeilSigned(words, 256)},
                            IntegerType::get(context, 8 * tmaWordBytes));
}

/// The direct schedule, before any staging: no run crosses a row.
static DequantizeSchedule getTiledSchedule(QuantizedViewType view) {
  DequantizeSchedule schedule = {ScheduleKind::Direct, view};
  schedule.columnsMultiple = schedule.getRun();

  // Rows can be joined if their scales then follow each other too.
  unsigned last = view.getRank() - 1;
  int64_t block = view.getBlockExtent(last);
  bool blocksLieInRows = ShapedType::isStatic(block) &&
                         block <= maxElements / schedule.getRun() &&
                         llvm::all_of(llvm::seq(last), [&](unsigned axis) {
                           return view.getBlockExtent(axis) == 1;
                         });
  if (last == 0 || view.getScheme().getBlock().empty() || !view.loadsScales()) {
    schedule.flat = true;
  } else if (int64_t columns = view.getShape().back();
             blocksLieInRows &&
             (ShapedType::isDynamic(columns) || columns % block == 0)) {
    schedule.flat = true;
    schedule.columnsMultiple = std::lcm(schedule.getRun(), block);
  }
  return schedule;
}

SmallVector<DequantizeSchedule>
qview::getDequantizeSchedules(QuantizedViewType view, MemRefType output,
                              const Chip &chip) {
  DequantizeSchedule general = {ScheduleKind::General, view};
  DequantizeSchedule direct = getTiledSchedule(view);
  int64_t columns = view.getShape().back();
  if (!output.getLayout().isIdentity() ||
      (ShapedType::isStatic(columns) && columns % direct.columnsMultiple != 0))
    return {general};

  // A staged tile is read with one known scale for each run.
  int64_t block = view.getBlockExtent(view.getRank() - 1);
  bool canStage =
      view.getValues().getAlign() >= 16 &&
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
  tma.kind = ScheduleKind::Tma;
  tma.staged = true;
  tma.bytesMultiple = DequantizeSchedule::tmaWordBytes;
  return {tma, direct, general};
}

SmallVector<Value> qview::getExtents(IndexBuilder &b, Value view) {
  return llvm::map_to_vector(
      llvm::seq(cast<QuantizedViewType>(view.getType()).getRank()),
      [&](int64_t axis) -> Value {
        return b.createOrFold<ShapeOp>(b.getIndexType(), view, axis);
      });
}

Value qview::getProduct(IndexBuilder &b, ValueRange factors) {
  Value product = factors.front();
  for (Value factor : factors.drop_front())
    product = b.mul(product, factor);
  return product;
}

Value qview::countBlocks(IndexBuilder &b, const DequantizeSchedule &schedule,
                         Value view) {
  SmallVector<Value> extents = getExtents(b, view);
  if (schedule.kind == ScheduleKind::General) {
    extents.back() = b.ceilDiv(extents.back(), schedule.getRun());
    return b.ceilDiv(getProduct(b, extents), schedule.threads);
  }
  int64_t tiles =
      schedule.kind == ScheduleKind::Tma ? schedule.tmaTilesPerBlock : 1;
  return b.ceilDiv(getProduct(b, extents), tiles * schedule.getTileElements());
}
