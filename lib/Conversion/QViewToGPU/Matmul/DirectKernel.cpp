//===- DirectKernel.cpp - A matmul that reads through the view ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each thread reads its fragments from global memory, so any packing and any
// layouts work. The general schedule also tests every bound, and so takes any
// shape and any strides.
//
//===----------------------------------------------------------------------===//

#include "Output.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

namespace {
class DirectKernel {
public:
  explicit DirectKernel(Tile &tile);
  void build();

private:
  /// Of `run` lanes from `column` on.
  Values readWeights(Value column, int64_t run, bool checked) const;
  Values loadActivations(Value column, int64_t run) const;
  Values readActivations(Value column, int64_t run) const;
  Value asOperand(Value lanes) const;

  Tile &tile;
  IndexBuilder &b;
  const Schedule &schedule;
  /// For each of a thread's tokens.
  SmallVector<std::pair<Value, Value>> sources;
};
} // namespace

DirectKernel::DirectKernel(Tile &tile)
    : tile(tile), b(tile.b), schedule(tile.schedule) {
  for (int64_t token = 0; token < schedule.tokens; token += 8)
    sources.push_back(tile.findSource(b.add(tile.group, token)));
}

Value DirectKernel::asOperand(Value lanes) const {
  Type type = cast<VectorType>(lanes.getType()).clone(schedule.getLaneType());
  return type == lanes.getType() ? lanes : ConvertOp::create(b, type, lanes);
}

Values DirectKernel::readWeights(Value column, int64_t run,
                                 bool checked) const {
  auto type = VectorType::get(run, schedule.weights.getResultType());
  Values rows;
  for (int64_t row = 0; row < tile.getSumsType().getDimSize(0); ++row)
    rows.push_back(asOperand(QuantizedReadOp::create(
        b, type, tile.w, tile.locate(tile.getThreadRow(row), column),
        /*fallback=*/nullptr, checked)));
  return rows;
}

/// From aligned rows, within K.
Values DirectKernel::loadActivations(Value column, int64_t run) const {
  int64_t bytes = run * schedule.getLaneBytes();
  Values zeros(bytes / 4, b.toInteger(int64_t{0}, 32)), rows;
  for (auto [exists, row] : sources) {
    auto load = [&] {
      Value first = tile.getSourcePointer(row);
      return tile.loadWords(
          b.advance(first, b.mul(column, schedule.getLaneBytes())), bytes);
    };
    rows.push_back(tile.asLanes(b.choose(ValueRange(zeros).getTypes(), exists,
                                         load, [&] { return zeros; })));
  }
  return rows;
}

Values DirectKernel::readActivations(Value column, int64_t run) const {
  auto memref = cast<MemRefType>(tile.x.getType());
  Value view = MakeViewOp::create(
      b,
      b.getType<ViewType>(memref, ArrayRef<LayoutAttrInterface>(),
                          /*writable=*/false, /*swizzle=*/0),
      tile.x);
  Values rows;
  for (auto [exists, row] : sources) {
    Value checkedRow = b.select(exists, row, -1);
    Values lanes;
    for (int64_t lane = 0; lane < run; ++lane)
      lanes.push_back(
          ReadOp::create(b, memref.getElementType(), view,
                         ValueRange{checkedRow, b.add(column, lane)},
                         /*fallback=*/nullptr, /*checked=*/true));
    rows.push_back(asOperand(tile.join(lanes)));
  }
  return rows;
}

void DirectKernel::build() {
  bool isGeneral = schedule.kind == ScheduleKind::General;
  // Short runs keep a warp's reads of activations contiguous.
  int64_t run = isGeneral ? 4 : 8;
  bool checked = isGeneral || ViewGeometry(schedule.weights).mayHaveHoles();
  Value own = b.mul(tile.member, run);
  Values sums = tile.getZeroSums();
  Value column = b.mul(tile.firstStep, schedule.depth);
  Value end = b.min(b.mul(tile.endStep, schedule.depth), tile.columnCount);

  auto addColumns = [&](Value until, int64_t stride) {
    auto body = [&](Value first, ValueRange before) {
      Values after = before;
      for (int64_t part = 0; part < stride; part += 4 * run) {
        Value start = b.add(first, b.add(own, part));
        Values weights = readWeights(start, run, checked);
        after = tile.multiply(weights,
                              isGeneral ? readActivations(start, run)
                                        : loadActivations(start, run),
                              after);
      }
      return after;
    };
    keepRolled(b, [&] { sums = b.loop(column, until, stride, sums, body); });
    column = b.max(column, until);
  };
  // Whole steps have more loads in flight.
  if (!isGeneral && schedule.tokens <= 16)
    addColumns(b.mul(b.div(end, schedule.depth), schedule.depth),
               schedule.depth);
  addColumns(end, 4 * run);
  writeTile(tile, sums);
}

void matmul::buildDirectKernel(Tile &tile) { DirectKernel(tile).build(); }
