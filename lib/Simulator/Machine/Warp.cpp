//===- Warp.cpp - 32 threads that run together ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>

namespace qview::sim {

unsigned Origin::line() const { return warp->kernel.code[pc].line; }

void Origin::fail(ReportKind kind, std::string message) const {
  throw Failure{warp->block.report(kind, pc, *warp, lane, std::move(message))};
}

Warp::Warp(Block &block, unsigned index)
    : block(block), kernel(block.grid.kernel), index(index),
      registers(std::make_unique<Slot[]>(kernel.slotCount)),
      local(size_t(kernel.localBytes) * warpSize) {
  auto [width, height, depth] = block.grid.launch.block;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    unsigned thread = index * warpSize + lane;
    threadIndices[lane] = {thread % width, thread / width % height,
                           thread / width / height};
    if (thread < width * height * depth)
      existing |= laneBit(lane);
  }
  for (auto [operand, value] : kernel.constants) {
    if (operand.bits == 1)
      setPredicate(operand, allLanes, value ? allLanes : 0);
    else
      for (unsigned lane = 0; lane < warpSize; ++lane)
        write(operand, lane, value);
  }
}

void Warp::reset() {
  alive = existing;
  active = carry = timedOut = 0;
  paths = {{0, alive}};
  for (const SpecialSlot &special : kernel.specials) {
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      uint32_t value = special.value(*this, lane, special.axis);
      if (special.operand.bits == 64)
        words<uint64_t>(special.operand)[lane] = value;
      else
        words<uint32_t>(special.operand)[lane] = value;
    }
  }
}

bool Warp::isRunnable() const {
  return std::ranges::any_of(
      paths, [](const Path &path) { return path.wait <= Wait::Polling; });
}

void Warp::divert(const Path &path) {
  active &= ~path.lanes;
  for (Path &other : paths) {
    if (other.pc == path.pc && other.wait == path.wait &&
        other.barrier == path.barrier) {
      other.lanes |= path.lanes;
      return;
    }
  }
  paths.push_back(path);
}

void Warp::exit(LaneMask lanes) {
  alive &= ~lanes;
  active &= ~lanes;
  // Nothing waits for a thread that has exited.
  for (Path &path : paths)
    if (path.wait == Wait::Lanes)
      path.wait = Wait::None;
  block.namedBarriers.noteExit(*this);
}

void Warp::resume(Wait reason) {
  for (Path &path : paths)
    if (path.wait == reason)
      path = {path.pc + 1, path.lanes};
}

bool Warp::choosePath() {
  if (active)
    divert({pc, active});
  auto best = std::ranges::min_element(paths, {}, [&](const Path &path) {
    return std::pair(path.wait, kernel.code[path.pc].rank);
  });
  if (best == paths.end() || best->wait > Wait::Polling)
    return false;
  pc = best->pc;
  std::erase_if(paths, [&](const Path &path) {
    bool joins = path.pc == pc && path.wait <= Wait::Polling;
    if (joins)
      active |= path.lanes;
    return joins;
  });
  return true;
}

/// Returns the lanes that execute the instruction now: none if some are
/// missing.
LaneMask Warp::converge(const Instruction &instruction, LaneMask lanes) {
  auto takesPart = [&](const Path &path) {
    return path.wait == Wait::Lanes &&
           (path.pc == pc ||
            (instruction.convergence == Convergence::MembersAnywhere &&
             kernel.code[path.pc].convergence == Convergence::MembersAnywhere));
  };
  LaneMask needed = allLanes;
  if (instruction.convergence != Convergence::Aligned) {
    needed = 0;
    const uint32_t *members = words<uint32_t>(instruction.operands.back());
    for (unsigned lane : EachLane{lanes}) {
      if (!(members[lane] & laneBit(lane)))
        fail(ReportKind::Race, lane, "lane ", lane,
             " is not in its own member mask ", hex(members[lane]));
      needed |= members[lane];
    }
  }
  LaneMask present = lanes;
  for (const Path &path : paths)
    if (takesPart(path))
      present |= path.lanes & needed;
  if (needed & alive & ~present) {
    divert({pc, lanes, Wait::Lanes});
    return 0;
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    LaneMask released = takesPart(paths[i]) ? paths[i].lanes & needed : 0;
    paths[i].lanes &= ~released;
    if (paths[i].pc == pc)
      active |= released;
    else if (released)
      paths.push_back({paths[i].pc + 1, released});
  }
  std::erase_if(paths, [](const Path &path) { return !path.lanes; });
  return present;
}

uint64_t Warp::run(uint64_t budget) {
  const Instruction *code = kernel.code.data();
  Profile *profile = block.profile.get();
  RegisterHazards *watcher = block.registerHazards.get();
  hasPolled = yields = false;
  uint64_t steps = 0;
  for (; steps < budget; ++steps) {
    if (!active || (code[pc].isJoin && !paths.empty()))
      if (yields || !choosePath())
        break;
    const Instruction &instruction = code[pc];
    nextPc = pc + 1;
    LaneMask lanes = active;
    if (instruction.guard.bits)
      lanes &= predicate(instruction.guard);
    if (profile)
      profile->countInstruction(instruction);
    if (lanes && instruction.convergence != Convergence::None)
      lanes = converge(instruction, lanes);
    if (lanes) {
      if (watcher)
        watcher->observe(*this, instruction, lanes);
      instruction.handler(*this, instruction, lanes);
    }
    pc = nextPc;
  }
  // Lanes that yielded on the last turn have now let the others run.
  for (Path &path : paths)
    if (path.wait == Wait::Polling)
      path.wait = Wait::None;
  if (active)
    divert({pc, active, hasPolled ? Wait::Polling : Wait::None});
  return steps;
}

Report Warp::report(ReportKind kind, unsigned lane, std::string message) const {
  return block.report(kind, pc, *this, lane, std::move(message));
}

} // namespace qview::sim
