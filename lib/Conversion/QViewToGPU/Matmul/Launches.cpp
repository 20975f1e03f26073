//===- Launches.cpp - The launch plan of a matmul -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Output.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;
using enum ScheduleKind;

/// A shorter share of K would spend more on its partial sums than it saves.
static constexpr int64_t leastSplitColumns = 512;

namespace {
class Launches {
public:
  Launches(MatmulOp op, const Chip &chip, KernelLibrary &library);

  void requireShapes();
  /// Fails if the static shapes rule it out.
  LogicalResult checkFit(const Schedule &schedule);
  /// Leaves out those that the static shapes rule out.
  SmallVector<Schedule> prune(ArrayRef<Schedule> schedules);
  void build(ArrayRef<Schedule> schedules);

private:
  Value dim(Value array, int64_t axis) {
    return b.createOrFold<memref::DimOp>(array, axis);
  }
  void require(Value holds, const Twine &message) {
    cf::AssertOp::create(b, holds, message.str());
  }
  void requireFit(const Schedule &schedule);
  void requireBest(const Schedule &schedule, ArrayRef<Schedule> later);
  Value countTokens();
  Value estimateTime(const Schedule &schedule, bool countsRows);
  Value countSplits(const Schedule &schedule);
  void launch(const Schedule &schedule);

  MatmulOp op;
  const Chip &chip;
  KernelLibrary &library;
  IndexBuilder b;
  Arguments arguments;
  Values extents;
  gpu::GPUFuncOp sumKernel;
};
} // namespace

Launches::Launches(MatmulOp op, const Chip &chip, KernelLibrary &library)
    : op(op), chip(chip), library(library), b(op.getLoc(), op),
      extents(getExtents(b, op.getWeights())) {
  arguments.x = op.getActivations();
  arguments.w = op.getWeights();
  arguments.y = op.getOutput();
  arguments.bias = op.getBias();
  arguments.experts = op.getExperts();
  arguments.tokens = op.getTokens();
  arguments.expertScales = op.getExpertScales();
}

//===----------------------------------------------------------------------===//
// Which schedule runs
//===----------------------------------------------------------------------===//

void Launches::requireShapes() {
  auto same = [&](Value array, int64_t axis, Value extent, StringRef message) {
    if (array)
      require(b.equal(dim(array, axis), extent), message);
  };
  Value rows = extents.end()[-2], tokens = dim(arguments.y, 0);
  same(arguments.x, 1, extents.back(),
       "the activations have as many columns as the weights");
  same(arguments.y, 1, rows,
       "the output has a column for each row of the weights");
  if (arguments.tokens)
    same(arguments.tokens, 0, tokens, "the output has a row for each token");
  else
    same(arguments.x, 0, tokens,
         "the output has as many rows as the activations");
  same(arguments.bias, extents.size() - 2, rows,
       "the bias has an entry for each row of the weights");
  require(b.atMost(extents.back(), INT32_MAX), "K is less than 2^31");
  if (!arguments.experts)
    return;
  Value experts = extents.front();
  require(b.atMost(1, experts), "there is an expert");
  same(arguments.experts, 0, b.add(experts, 1),
       "there is an offset for each expert, and one more");
  same(arguments.bias, 0, experts, "the bias has a row for each expert");
  same(arguments.expertScales, 0, experts, "there is a scale for each expert");
}

void Launches::requireFit(const Schedule &schedule) {
  if (schedule.kind == General)
    return;
  Value columns = extents.back();
  requireMultiple(b, columns, schedule.getColumnsMultiple(), "K");
  // The scales of a whole step are read ahead.
  if (schedule.kind != Direct)
    require(b.atMost(schedule.depth, columns),
            "K is at least " + Twine(schedule.depth));
  int64_t stride = op.getActivations().getType().getStridesAndOffset().first[0];
  Value pitch = ShapedType::isStatic(stride)
                    ? b.index(stride)
                    : memref::ExtractStridedMetadataOp::create(b, arguments.x)
                          .getStrides()[0];
  require(b.atMost(columns, pitch), "the activations' rows follow each other");
  requireMultiple(b, pitch, 16 / schedule.getLaneBytes(),
                  "the activations' stride");
}

LogicalResult Launches::checkFit(const Schedule &schedule) {
  Block scratch;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&scratch);
  requireFit(schedule);
  for (auto check : scratch.getOps<cf::AssertOp>())
    if (matchPattern(check.getArg(), m_Zero()))
      return op.emitOpError() << "cannot run " << op.getScheduleAttr()
                              << ": it requires that " << check.getMsg();
  return success();
}

/// That share the same weights, on average.
Value Launches::countTokens() {
  Value tokens = dim(arguments.y, 0);
  return arguments.experts ? b.createOrFold<arith::CeilDivUIOp>(
                                 tokens, b.max(extents.front(), 1))
                           : tokens;
}

Value Launches::estimateTime(const Schedule &schedule, bool countsRows) {
  Value tiles = b.ceilDiv(countTokens(), schedule.tokens);
  if (countsRows)
    tiles = b.mul(tiles, b.ceilDiv(extents.end()[-2], schedule.rows));
  // A multiprocessor runs one such block at a time, so the last wave takes as
  // long as a full one. Under half a wave, K is split, for a quarter more work.
  if (schedule.kind == Wgmma && !arguments.experts) {
    int64_t wave = chip.multiprocessors;
    Value waves = b.mul(b.ceilDiv(tiles, wave), wave);
    Value split = b.div(b.mul(tiles, 5), 4);
    tiles = b.min(waves, b.add(split, b.mul(b.div(tiles, wave / 2 + 1), wave)));
  }
  return b.mul(tiles, schedule.cycles);
}

void Launches::requireBest(const Schedule &schedule, ArrayRef<Schedule> later) {
  for (const Schedule &other : later) {
    if (other.kind == General)
      return;
    // This one is quick to test, and spares small calls the rest.
    if (&other == later.begin())
      require(b.below(schedule.tokens / 2, countTokens()),
              "there are more than " + Twine(schedule.tokens / 2) + " tokens");
    bool countsRows = schedule.kind == Wgmma;
    Value own = estimateTime(schedule, countsRows);
    require(b.atMost(own, estimateTime(other, countsRows)),
            "the cost model prefers it to " + other.getName());
  }
}

SmallVector<Schedule> Launches::prune(ArrayRef<Schedule> schedules) {
  if (schedules.size() == 1)
    return llvm::to_vector(schedules);
  SmallVector<Schedule> kept;
  bool isDecided = false;
  for (auto [index, schedule] : llvm::enumerate(schedules)) {
    Block scratch;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&scratch);
    auto checks = [&] { return scratch.getOps<cf::AssertOp>(); };
    requireBest(schedule, schedules.drop_front(index + 1));
    bool isBest = llvm::all_of(checks(), [](cf::AssertOp check) {
      return matchPattern(check.getArg(), m_One());
    });
    requireFit(schedule);
    bool isRuledOut = llvm::any_of(checks(), [](cf::AssertOp check) {
      return matchPattern(check.getArg(), m_Zero());
    });
    if (schedule.kind != General && (isDecided || isRuledOut))
      continue;
    kept.push_back(schedule);
    isDecided = isBest && schedule.kind != Wgmma;
  }
  return kept;
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

/// As many as keep every multiprocessor busy in one wave.
Value Launches::countSplits(const Schedule &schedule) {
  Value splits;
  if (schedule.splits) {
    splits = b.min(b.ceilDiv(extents.back(), schedule.depth), schedule.splits);
  } else {
    Value tiles = b.max(countTiles(b, schedule, arguments), 1);
    splits = b.div(chip.multiprocessors * schedule.residentBlocks, tiles);
    splits = b.min(splits, b.div(extents.back(), leastSplitColumns));
  }
  if (Value workspace = op.getWorkspace()) {
    Value bytes = b.max(b.mul(countPartials(b, arguments.y), 4), 1);
    splits = b.min(splits, b.div(dim(workspace, 0), bytes));
  }
  return b.max(splits, 1);
}

void Launches::launch(const Schedule &schedule) {
  Arguments own = arguments;
  if (schedule.kind == Wgmma)
    addTensorMaps(b, schedule, own);
  Value summed;
  if (!arguments.experts && schedule.splits != 1) {
    own.splits = countSplits(schedule);
    Value isSplit = b.min(b.div(own.splits, 2), 1);
    summed = b.mul(countPartials(b, arguments.y), isSplit);
    Value count = b.mul(summed, own.splits);
    auto type = MemRefType::get(ShapedType::kDynamic, b.getF32Type());
    if (Value workspace = op.getWorkspace())
      own.partials = memref::ViewOp::create(b, type, workspace,
                                            b.index(int64_t{0}), count);
    else
      own.partials = memref::AllocOp::create(b, type, count);
  }

  auto body = [&](IndexBuilder &device, gpu::GPUFuncOp kernel) {
    Tile::build(device, kernel, schedule, own,
                schedule.kind == Wgmma ? buildWgmmaKernel
                : schedule.kind == Mma ? buildMmaKernel
                                       : buildDirectKernel);
  };
  Values operands = own.list();
  launchKernel(b,
               library.define(b, schedule.getName(),
                              ValueRange(operands).getTypes(), body,
                              schedule.getBlockThreads()),
               operands, countTiles(b, schedule, own),
               own.splits ? own.splits : b.index(1));
  if (!summed)
    return;

  own.x = own.w = own.tokens = own.xMap = own.codesMap = nullptr;
  operands = own.list();
  if (!sumKernel)
    sumKernel =
        library.define(b, "sum", ValueRange(operands).getTypes(),
                       [&](IndexBuilder &device, gpu::GPUFuncOp kernel) {
                         buildSumKernel(device, own.within(kernel));
                       });
  launchKernel(b, sumKernel, operands,
               b.ceilDiv(summed, outputRun * generatedThreads));
}

void Launches::build(ArrayRef<Schedule> schedules) {
  auto names = llvm::map_to_vector(schedules,
                                   [&](const Schedule &schedule) -> Attribute {
                                     return b.getStringAttr(schedule.getName());
                                   });
  auto variants =
      VariantsOp::create(b, b.getArrayAttr(names), schedules.size());
  for (auto [index, region] : llvm::enumerate(variants.getVariants())) {
    b.createBlock(&region);
    requireBest(schedules[index], schedules.drop_front(index + 1));
    requireFit(schedules[index]);
    launch(schedules[index]);
  }
}

LogicalResult qview::expandMatmul(MatmulOp op, const Chip &chip, bool usesTma,
                                  KernelLibrary &library) {
  FailureOr<SmallVector<Schedule>> schedules = getSchedules(op, chip, usesTma);
  if (failed(schedules))
    return failure();
  Launches launches(op, chip, library);
  if (op.getScheduleAttr() && failed(launches.checkFit(schedules->front())))
    return failure();
  launches.requireShapes();
  launches.build(launches.prune(*schedules));
  op.erase();
  return success();
}
