//===- Warp.h - 32 threads that run together --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_WARP_H
#define QVIEW_LIB_SIMULATOR_MACHINE_WARP_H

#include "Failure.h"
#include "Ptx/Module.h"

namespace qview::sim {

class Block;

/// What a register slot holds for each lane of a `T`.
template <typename T>
using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

enum class Wait : uint8_t {
  None,
  /// Runnable, but spinning on memory, so other lanes go first.
  Polling,
  /// For other lanes of the warp.
  Lanes,
  /// For the other warps of the warpgroup.
  Warpgroup,
  NamedBarrier,
  Mbarrier,
};

/// Lanes that are at the same instruction.
struct Path {
  uint32_t pc = 0;
  LaneMask lanes = 0;
  Wait wait = Wait::None;
  /// The number or address of the barrier waited for.
  uint32_t barrier = 0;
};

/// One thread's execution of an instruction, for reports made later.
struct Origin {
  uint32_t pc = 0;
  Warp *warp = nullptr;
  unsigned lane = 0;

  unsigned line() const;
  [[noreturn]] void fail(ReportKind kind, std::string message) const;
};

class Warp {
public:
  Warp(Block &block, unsigned index);

  /// Starts the kernel again, for the block's new index.
  void reset();
  /// Executes until no lane can or `budget` is spent. Returns the steps taken.
  uint64_t run(uint64_t budget);
  bool isRunnable() const;

  // Registers.

  template <typename W>
  W *words(Operand operand) {
    return reinterpret_cast<W *>(registers.get() + operand.slot);
  }
  /// One lane of a register of any width but a predicate's, zero-extended.
  uint64_t read(Operand operand, unsigned lane) {
    if (operand.bits == 64)
      return words<uint64_t>(operand)[lane];
    return words<uint32_t>(operand)[lane] & (~0u >> (32 - operand.bits));
  }
  void write(Operand operand, unsigned lane, uint64_t value) {
    if (operand.bits == 64)
      words<uint64_t>(operand)[lane] = value;
    else
      words<uint32_t>(operand)[lane] = value;
  }
  /// A 32-bit base wraps around, as the hardware's does.
  uint64_t address(Operand base, int64_t offset, unsigned lane) {
    if (base.bits == 64)
      return words<uint64_t>(base)[lane] + offset;
    return uint32_t(words<uint32_t>(base)[lane] + offset);
  }
  LaneMask predicate(Operand operand) {
    return *words<LaneMask>(operand) ^ (operand.negated ? allLanes : 0);
  }
  void setPredicate(Operand operand, LaneMask lanes, LaneMask value) {
    LaneMask &mask = *words<LaneMask>(operand);
    mask = (mask & ~lanes) | (value & lanes);
  }
  std::byte *localMemory(unsigned lane) {
    return local.data() + size_t(lane) * kernel.localBytes;
  }

  // Control flow, for the lanes executing the current instruction.

  void jump(LaneMask lanes, uint32_t target) {
    if (lanes == active)
      nextPc = target;
    else
      divert({target, lanes});
  }
  /// Takes the path's lanes out of the running ones.
  void divert(const Path &path);
  void exit(LaneMask lanes);
  /// Moves paths that wait for `reason` on to the instruction after the wait.
  void resume(Wait reason);

  // Reports about the current instruction.

  Report report(ReportKind kind, unsigned lane, std::string message) const;
  template <typename... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void
  fail(ReportKind kind, unsigned lane, Parts... parts) const {
    throw Failure{report(kind, lane, concat(parts...))};
  }

  Block &block;
  const Kernel &kernel;
  const unsigned index;
  std::array<std::array<uint32_t, 3>, warpSize> threadIndices = {};

  uint32_t pc = 0;
  /// The lanes that have not exited, and those of them that are running now.
  LaneMask alive = 0;
  LaneMask active = 0;
  /// The live lanes that are not running.
  std::vector<Path> paths;
  /// The carry flag of `add.cc` and its kind.
  LaneMask carry = 0;
  /// The lanes whose next `try_wait` gives up instead of blocking.
  LaneMask timedOut = 0;
  /// Whether this turn has read memory that another thread may be about to set.
  bool hasPolled = false;
  /// Ends the turn at the next change of path.
  bool yields = false;

private:
  struct alignas(64) Slot {
    std::byte bytes[warpSize * sizeof(uint32_t)];
  };

  bool choosePath();
  LaneMask converge(const Instruction &instruction, LaneMask lanes);

  std::unique_ptr<Slot[]> registers;
  std::vector<std::byte> local;
  LaneMask existing = 0;
  uint32_t nextPc = 0;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_WARP_H
