//===- RegisterHazards.cpp - Registers that a wgmma is using --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>

namespace qview::sim {

RegisterHazards::RegisterHazards(Block &block)
    : block(block), states(block.warps.size()) {}

void RegisterHazards::reset() {
  for (State &state : states) {
    state = {};
    state.registers.resize(block.grid.kernel.slotCount);
  }
}

void RegisterHazards::observe(Warp &warp, const Instruction &instruction,
                              LaneMask lanes) {
  State &state = states[warp.index];
  if (instruction.registerUse == RegisterUse::Wgmma)
    return;
  if (instruction.registerUse == RegisterUse::Move) {
    // ptxas coalesces a move, so its result is the source under another name.
    Register source;
    for (Operand operand : instruction.operands)
      if (!operand.isWritten &&
          state.registers[operand.slot].wgmma >= source.wgmma)
        source = state.registers[operand.slot];
    for (Operand operand : instruction.operands)
      if (operand.isWritten)
        state.registers[operand.slot] = source;
    return;
  }
  for (Operand operand : instruction.operands) {
    if (operand.isConstant)
      continue;
    Register &entry = state.registers[operand.slot];
    bool isBusy = entry.wgmma > state.finished;
    bool isRedefined =
        isBusy && operand.isWritten &&
        std::ranges::none_of(instruction.operands, [&](Operand other) {
          return !other.isWritten && other.slot == operand.slot;
        });
    // Triton does this, and counts on ptxas to give the new value a register.
    if (isRedefined && !entry.isAccumulator && !block.hasWarned(warp.pc))
      block.warn(warp.report(
          ReportKind::BusyOperand, firstLane(lanes),
          concat(
              "this instruction overwrites an input of the wgmma at PTX line ",
              entry.wgmmaLine, ", which may still be reading it")));
    if (isBusy && (entry.isAccumulator || (operand.isWritten && !isRedefined)))
      warp.fail(
          ReportKind::BusyOperand, firstLane(lanes), "this instruction ",
          operand.isWritten ? "writes" : "reads",
          " a register that the wgmma at PTX line ", entry.wgmmaLine,
          " may still be using; commit it and use wgmma.wait_group first");
    entry.accessLine = instruction.line;
    entry.fencesBeforeAccess = state.fences;
  }
}

uint32_t RegisterHazards::issue(Warp &warp,
                                std::span<const Operand> accumulators,
                                std::span<const Operand> inputs) {
  State &state = states[warp.index];
  if (!state.fences)
    warp.fail(ReportKind::MissingFence, 0,
              "the first wgmma needs a wgmma.fence before it");
  ++state.issued;
  auto claim = [&](Operand operand, bool isAccumulator) {
    Register &entry = state.registers[operand.slot];
    if (entry.fencesBeforeAccess == state.fences)
      warp.fail(
          ReportKind::MissingFence, 0, "PTX line ", entry.accessLine,
          " used a register of this wgmma, with no wgmma.fence between them");
    if (!isAccumulator && entry.isAccumulator && entry.wgmma > state.finished)
      warp.fail(ReportKind::BusyOperand, 0,
                "this wgmma reads a register that the one at PTX line ",
                entry.wgmmaLine, " may still be writing");
    entry.wgmma = state.issued;
    entry.wgmmaLine = warp.kernel.code[warp.pc].line;
    entry.isAccumulator = isAccumulator;
  };
  for (Operand operand : inputs)
    claim(operand, /*isAccumulator=*/false);
  for (Operand operand : accumulators)
    claim(operand, /*isAccumulator=*/true);
  return state.issued;
}

void RegisterHazards::commit(const Warp &warp) {
  State &state = states[warp.index];
  state.groups.push_back(state.issued);
}

uint32_t RegisterHazards::wait(const Warp &warp, unsigned keptGroups) {
  State &state = states[warp.index];
  for (; state.groups.size() > keptGroups; state.groups.pop_front())
    state.finished = state.groups.front();
  return state.finished;
}

} // namespace qview::sim
