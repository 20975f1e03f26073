//===- Schedule.cpp - How a matmul's work is split ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "Stage.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;
using enum ScheduleKind;

/// What the driver and the barriers take of each block's shared memory.
static constexpr int64_t reservedBytes = 1024;

std::string Schedule::getName() const {
  return stringifyScheduleKind(kind).str() +
         (kind == General ? "" : std::to_string(tokens));
}

int64_t Schedule::getWarpRows() const {
  return kind == Mma || kind == Direct ? 32 : 16;
}

int64_t Schedule::getBlockThreads() const {
  return getThreads() + (kind == Wgmma ? warpgroupThreads : 0);
}

std::array<int64_t, 2> Schedule::getRegisters() const {
  constexpr int64_t copying = 40;
  int64_t all = std::min<int64_t>(65536 / getBlockThreads() / 8 * 8, 248) *
                getBlockThreads();
  int64_t each = (all - copying * warpgroupThreads) / getThreads();
  return {std::min<int64_t>(each / 8 * 8, 248), copying};
}

Type Schedule::getLaneType() const {
  Type type = weights.getResultType();
  return type.isTF32() ? Float32Type::get(type.getContext()) : type;
}

int64_t Schedule::getSharedColumns() const {
  int64_t block = weights.getBlockExtent(weights.getRank() - 1);
  int64_t columns = getDecodedColumns();
  return ShapedType::isDynamic(block) ? columns : std::gcd(block, columns);
}

int64_t Schedule::getColumnsMultiple() const {
  if (kind == Wgmma)
    return std::max(getRun(), getSharedColumns());
  return kind == Mma ? getRun() : kind == Direct ? 32 : 1;
}

int64_t Schedule::getStageBytes() const {
  if (kind == Mma)
    return Stage::getBytes(*this);
  return depth * (tokens * getLaneBytes() + rows * getBits() / 8);
}

int64_t Schedule::getSharedBytes() const {
  return std::max(stages * getStageBytes(), tokens * getSumsPitch() * 4);
}

//===----------------------------------------------------------------------===//
// What fits
//===----------------------------------------------------------------------===//

static bool isInWorkspace(Value array) {
  Operation *source = array.getDefiningOp();
  return source && isa<MemRefType, QuantizedViewType>(array.getType()) &&
         (isa<memref::AllocOp>(source) ||
          llvm::any_of(source->getOperands(), isInWorkspace));
}

/// Why the operands rule a kind out. Empty if they do not.
static std::string findObstacle(MatmulOp op, const Schedule &schedule,
                                const Chip &chip, bool usesTma) {
  if (schedule.kind == General)
    return "";
  MemRefType x = op.getActivations().getType();
  if (getArgumentAlignment(x) < 16 || x.getStridesAndOffset().first[1] != 1)
    return "it needs activations with no offset and a last stride of 1";
  if (schedule.kind == Direct)
    return "";
  QuantizedViewType w = schedule.weights;
  if (w.getLayout() || isa<DigitsAttr>(w.getValues().getLayout()) ||
      w.getValues().getAlign() < 16 || schedule.getSharedColumns() % 8 != 0)
    return "it needs dense or repacked weights, aligned to 16 bytes, with no "
           "layouts and with blocks of a multiple of 8 columns";
  if (schedule.kind == Mma)
    return "";
  if (!chip.hasWgmma || !usesTma)
    return "it needs sm_90a, and no option 'cp-async'";
  if (schedule.getLaneBytes() != 2 || schedule.getBits() > 8 || op.getTokens())
    return "it needs f16 or bf16, codes of at most 8 bits, and no 'tokens'";
  if (isInWorkspace(op.getActivations()) || isInWorkspace(op.getWeights()))
    return "its tensor maps describe arguments, not a 'memref.alloc'";
  return "";
}

/// Why the chip cannot hold a block. Empty if it can.
static std::string findExcess(const Schedule &schedule, const Chip &chip) {
  if (int64_t bytes = schedule.getSharedBytes() + reservedBytes;
      bytes > chip.maxSharedBytes)
    return llvm::formatv("it needs {0} bytes of workgroup memory, and a block "
                         "can have {1}",
                         bytes, chip.maxSharedBytes);
  constexpr int64_t otherRegisters = 48;
  int64_t sums = schedule.tokens * schedule.rows / schedule.getThreads();
  int64_t limit = schedule.kind == Wgmma
                      ? schedule.getRegisters().front()
                      : std::min<int64_t>(65536 / schedule.getThreads(), 255);
  if (sums + otherRegisters > limit)
    return llvm::formatv("a thread would hold {0} sums, and has {1} registers "
                         "in all",
                         sums, limit);
  if (int64_t chunks =
          schedule.tokens * schedule.depth * schedule.getLaneBytes() / 16;
      schedule.kind == Mma && chunks < schedule.getThreads())
    return llvm::formatv("{0} threads cannot share {1} copies of activations",
                         schedule.getThreads(), chunks);
  return "";
}

//===----------------------------------------------------------------------===//
// The cost model
//===----------------------------------------------------------------------===//

/// Memory, the tensor cores and the issue of instructions work side by side, so
/// the slowest decides, and the others add a little.
static int64_t estimateCycles(const Schedule &schedule, const Chip &chip) {
  constexpr double issuedPerCycle = 90, wgmmaProductsPerCycle = 2048;
  bool isWgmma = schedule.kind == Wgmma;
  auto tokens = static_cast<double>(schedule.tokens);
  double memory = static_cast<double>(schedule.getBits()) / 8 /
                  static_cast<double>(chip.memoryBytesPerCycle);
  double products =
      tokens / (isWgmma ? wgmmaProductsPerCycle
                        : static_cast<double>(chip.productsPerCycle));
  double issue = (isWgmma ? 5 : 2.4 + tokens / 45) / issuedPerCycle;
  return std::lround(4096 * (std::max({memory, products, issue}) +
                             (memory + products + issue) / 8));
}

/// Prefers blocks that take turns on a multiprocessor to a deeper ring.
static void chooseStages(Schedule &schedule, const Chip &chip) {
  auto countFitting = [&](int64_t blocks) {
    return ((chip.maxSharedBytes + reservedBytes) / blocks -
            reservedBytes * (schedule.kind == Wgmma ? 2 : 1)) /
           schedule.getStageBytes();
  };
  int64_t &blocks = schedule.residentBlocks;
  while (blocks > 1 &&
         countFitting(blocks) < (schedule.stages ? schedule.stages : 3))
    --blocks;
  if (schedule.stages)
    return;
  uint64_t fitting = std::clamp<int64_t>(countFitting(blocks), 2, 8);
  // A ring of barriers finds its slot by a division.
  schedule.stages = schedule.kind == Wgmma ? llvm::bit_floor(fitting)
                                           : std::min<uint64_t>(fitting, 4);
}

static Schedule complete(Schedule schedule, const Chip &chip) {
  ScheduleKind kind = schedule.kind;
  if (!schedule.tokens)
    schedule.tokens = kind == Wgmma ? 128 : kind == General ? 32 : 16;
  if (!schedule.rows)
    schedule.rows = 128;
  schedule.depth = kind == Wgmma ? 64
                   : kind == Mma ? 4 * schedule.getRun()
                                 : 128;
  // A step then takes whole lines of 128 bytes from each row of codes.
  if (kind == Mma && schedule.tokens <= 16 && schedule.getBits() == 4)
    schedule.depth *= 2;
  // As many as leave a thread the registers that it needs.
  if (kind != Wgmma)
    schedule.residentBlocks =
        std::max<int64_t>((schedule.tokens <= 32 ? 3 : 2) * generatedThreads /
                              schedule.getThreads(),
                          1);
  if (kind == Wgmma || kind == Mma)
    chooseStages(schedule, chip);
  schedule.convertsCodes = chip.convertsMicroscaling();
  schedule.cycles = estimateCycles(schedule, chip);
  return schedule;
}

FailureOr<SmallVector<Schedule>>
matmul::getSchedules(MatmulOp op, const Chip &chip, bool usesTma) {
  QuantizedViewType weights = op.getWeights().getType();
  auto findProblem = [&](const Schedule &schedule) {
    std::string obstacle = findObstacle(op, schedule, chip, usesTma);
    return obstacle.empty() ? findExcess(schedule, chip) : obstacle;
  };
  if (ScheduleAttr named = op.getScheduleAttr()) {
    Schedule schedule =
        complete({weights, named.getKind(), named.getTokens(), named.getRows(),
                  /*depth=*/0, named.getStages(), named.getSplits()},
                 chip);
    if (std::string problem = findProblem(schedule); !problem.empty())
      return op.emitOpError() << "cannot run " << named << " on " << chip.name
                              << ": " << problem;
    return SmallVector<Schedule>{schedule};
  }

  SmallVector<Schedule> schedules;
  auto offer = [&](ScheduleKind kind, ArrayRef<int64_t> tiles) {
    size_t earlier = schedules.size();
    for (int64_t tokens : tiles)
      if (Schedule schedule = complete({weights, kind, tokens}, chip);
          findProblem(schedule).empty())
        schedules.push_back(schedule);
    return schedules.size() > earlier;
  };
  // The smallest tile saves little, so it is not worth a kernel of its own.
  int64_t tokens = op.getOutput().getType().getDimSize(0);
  int64_t smallest = ShapedType::isStatic(tokens) && tokens <= 8 ? 8 : 16;
  if (!offer(Wgmma, {256, 128}))
    offer(Mma, 128);
  if (!offer(Mma, {64, 32, smallest}))
    offer(Direct, {64, smallest});
  offer(General, 32);
  return schedules;
}
