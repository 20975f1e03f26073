//===- Block.cpp - One thread block and its scheduler ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>

namespace qview::sim {

/// The steps that a warp takes before the next one gets a turn.
constexpr uint64_t turnLength = 4096;
constexpr uint64_t longestRandomTurn = 48;
/// How often waiters may give up and come back, with nothing else happening,
/// before that counts as a deadlock.
constexpr unsigned maxFruitlessTimeouts = 1000;
/// Fresh shared memory is not zero on hardware either.
constexpr std::byte sharedFiller{0xCD};

Block::Block(Grid &grid)
    : grid(grid), sharedEnd(grid.kernel.dynamicSharedStart +
                            grid.launch.dynamicSharedBytes),
      namedBarriers(*this), mbarriers(*this), copies(*this),
      lastRegion(&grid.regions.front()) {
  shared.resize(sharedEnd);
  auto [width, height, depth] = grid.launch.block;
  for (unsigned i = 0; i * warpSize < width * height * depth; ++i)
    warps.emplace_back(*this, i);
  if (grid.options.hazards) {
    ordering = std::make_unique<Ordering>(warps.size());
    hazards = std::make_unique<MemoryHazards>(*this);
    if (grid.kernel.usesWgmma)
      registerHazards = std::make_unique<RegisterHazards>(*this);
  }
  if (grid.options.counters)
    profile = std::make_unique<Profile>(grid);
}

void Block::reset(uint64_t number) {
  const std::array<uint32_t, 3> &extent = grid.launch.grid;
  index = {uint32_t(number % extent[0]),
           uint32_t(number / extent[0] % extent[1]),
           uint32_t(number / extent[0] / extent[1])};
  if (grid.options.schedule == Schedule::Random) {
    std::seed_seq seeds = {grid.options.seed, grid.options.seed >> 32, number};
    random.seed(seeds);
  }
  fruitlessTimeouts = 0;
  std::fill(shared.begin() + sharedBase, shared.end(), sharedFiller);
  for (Warp &warp : warps)
    warp.reset();
  namedBarriers.reset();
  mbarriers.reset();
  copies.reset();
  if (hazards) {
    ordering->reset();
    hazards->reset();
  }
  if (registerHazards)
    registerHazards->reset();
}

void Block::run(uint64_t number) {
  reset(number);
  try {
    schedule(number);
  } catch (const Failure &) {
    if (!hazards || !hazards->heldReport())
      throw;
  }
  if (hazards && hazards->heldReport())
    throw Failure{*hazards->heldReport()};
}

void Block::schedule(uint64_t number) {
  bool isRandom = grid.options.schedule == Schedule::Random;
  uint64_t stepsLeft = grid.options.stepLimit;
  while (std::ranges::any_of(warps, &Warp::alive)) {
    if (number >= grid.cutoff.load(std::memory_order_relaxed))
      return;
    bool isStalled = true;
    size_t first = isRandom ? random() % warps.size() : 0;
    for (size_t i = 0; i < warps.size(); ++i) {
      Warp &warp = warps[(first + i) % warps.size()];
      if (!warp.isRunnable())
        continue;
      if (!stepsLeft) {
        const Path &path =
            *std::ranges::min_element(warp.paths, {}, &Path::wait);
        throw Failure{
            report(ReportKind::StepLimit, path.pc, warp, firstLane(path.lanes),
                   concat("the block is still running at the step limit of ",
                          grid.options.stepLimit, " warp-wide instructions"))};
      }
      uint64_t turn = isRandom ? 1 + random() % longestRandomTurn : turnLength;
      stepsLeft -= warp.run(std::min(turn, stepsLeft));
      isStalled &= warp.hasPolled;
      if (isRandom)
        copies.finishSome();
    }
    // A warp that only polls may be waiting for one that waits for a copy.
    bool isStuck = std::ranges::none_of(warps, &Warp::isRunnable);
    if ((isStuck || isStalled) && !copies.finishAwaited() &&
        !timeOutWaiters() && isStuck &&
        std::ranges::any_of(warps, &Warp::alive))
      failDeadlock();
  }
  copies.finishAtExit();
  mbarriers.checkAtExit();
}

/// Lets every blocked `try_wait` return false, in case its thread has other
/// work.
bool Block::timeOutWaiters() {
  if (fruitlessTimeouts >= maxFruitlessTimeouts &&
      std::ranges::none_of(warps, &Warp::isRunnable))
    return false;
  bool found = false;
  for (Warp &warp : warps) {
    for (Path &path : warp.paths) {
      if (path.wait == Wait::Mbarrier) {
        warp.timedOut |= path.lanes;
        path = {path.pc, path.lanes};
        found = true;
      }
    }
  }
  fruitlessTimeouts += found;
  return found;
}

void Block::failDeadlock() {
  // The report goes to the wait that most likely caused the others.
  enum Blame { Bystander, Waiter, Divergence, Misuse };
  std::optional<Blame> worst;
  Report result;
  std::string listing;
  for (Warp &warp : warps) {
    for (const Path &path : warp.paths) {
      Blame blame = Bystander;
      std::string state;
      if (path.wait == Wait::Mbarrier) {
        std::string misuse = mbarriers.diagnose(warp, path);
        blame = misuse.empty() ? Waiter : Misuse;
        state = mbarriers.describe(path.barrier) + misuse;
      } else if (path.wait == Wait::NamedBarrier) {
        state = namedBarriers.describe(path.barrier);
      } else if (path.wait == Wait::Warpgroup) {
        state = "the rest of its warpgroup";
      } else {
        state =
            "lanes of its warp that diverged from this warp-wide instruction";
        if (std::ranges::none_of(warp.paths, [](const Path &other) {
              return other.wait == Wait::Mbarrier;
            }))
          blame = Divergence;
      }
      listing += concat("\n  warp ", warp.index, ", lanes ", hex(path.lanes),
                        ", PTX line ", grid.kernel.code[path.pc].line,
                        ": waits for ", state);
      if (worst >= blame)
        continue;
      worst = blame;
      ReportKind kind = blame == Misuse       ? ReportKind::BarrierMisuse
                        : blame == Divergence ? ReportKind::Race
                                              : ReportKind::Deadlock;
      result = report(kind, path.pc, warp, firstLane(path.lanes), "");
    }
  }
  result.message = (result.kind == ReportKind::Deadlock ? "" : "deadlock: ") +
                   ("no warp can run and no copy is in flight" + listing);
  throw Failure{result};
}

std::string Block::describe(Space space, uint64_t address) const {
  if (space == Space::Shared)
    return concat("byte ", int64_t(address - sharedBase), " of shared memory");
  if (space == Space::Local)
    return concat("byte ", int64_t(address), " of local memory");
  return grid.describe(address);
}

void Block::failBounds(Warp &warp, unsigned lane, Location location,
                       uint64_t size, bool isWrite) const {
  if (location.space == Space::Global)
    warp.fail(ReportKind::InvalidAccess, lane,
              grid.explainFault(location.address, size, isWrite));
  warp.fail(ReportKind::InvalidAccess, lane, "out-of-bounds ",
            isWrite ? "write" : "read", " of ", size, " bytes at ",
            describe(location.space, location.address), ", which has ",
            location.space == Space::Shared ? sharedEnd - sharedBase
                                            : grid.kernel.localBytes,
            " bytes");
}

void Block::failAlignment(Warp &warp, unsigned lane, Location location,
                          unsigned alignment) const {
  warp.fail(ReportKind::InvalidAccess, lane, "misaligned access at ",
            describe(location.space, location.address),
            ": the address must be a multiple of ", alignment, ", but leaves ",
            location.address % alignment);
}

Report Block::report(ReportKind kind, uint32_t pc, const Warp &warp,
                     unsigned lane, std::string message) const {
  const Instruction &instruction = grid.kernel.code[pc];
  Report result;
  result.kind = kind;
  result.message = std::move(message);
  result.ptxLine = instruction.line;
  auto file = grid.module.files.find(instruction.source.file);
  if (file != grid.module.files.end() && instruction.source.line) {
    result.sourceFile = file->second;
    result.sourceLine = instruction.source.line;
  }
  result.position = ThreadPosition{index, warp.threadIndices[lane]};
  return result;
}

void Block::warn(Report report) {
  warnings.try_emplace(report.ptxLine, std::move(report));
}

} // namespace qview::sim
