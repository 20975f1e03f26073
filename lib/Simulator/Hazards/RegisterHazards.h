//===- RegisterHazards.h - Registers that a wgmma is using ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_HAZARDS_REGISTERHAZARDS_H
#define QVIEW_LIB_SIMULATOR_HAZARDS_REGISTERHAZARDS_H

#include "Machine/Warp.h"

#include <span>

namespace qview::sim {

/// A wgmma's result is computed when it is issued. This class knows when a
/// program may look at it.
class RegisterHazards {
public:
  explicit RegisterHazards(Block &block);

  void reset();
  /// Called before every instruction.
  void observe(Warp &warp, const Instruction &instruction, LaneMask lanes);

  void fence(const Warp &warp) { ++states[warp.index].fences; }
  /// Returns the wgmma's number, counted from 1.
  uint32_t issue(Warp &warp, std::span<const Operand> accumulators,
                 std::span<const Operand> inputs);
  void commit(const Warp &warp);
  /// Returns the number of the last wgmma that is now finished.
  uint32_t wait(const Warp &warp, unsigned keptGroups);

private:
  struct Register {
    /// The last wgmma that uses it.
    uint32_t wgmma = 0;
    uint32_t wgmmaLine = 0;
    bool isAccumulator = false;
    /// The last other access, and how many fences came before it.
    uint32_t accessLine = 0;
    uint32_t fencesBeforeAccess = 0;
  };
  struct State {
    std::vector<Register> registers;
    uint32_t fences = 0;
    uint32_t issued = 0;
    uint32_t finished = 0;
    /// The last wgmma of each unfinished group.
    std::deque<uint32_t> groups;
  };

  Block &block;
  std::vector<State> states;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_HAZARDS_REGISTERHAZARDS_H
