//===- Mbarriers.h - Barriers in shared memory ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_MBARRIERS_H
#define QVIEW_LIB_SIMULATOR_MACHINE_MBARRIERS_H

#include "Hazards/MemoryHazards.h"

namespace qview::sim {

/// The state is kept here, by shared address, and not in the barrier's bytes.
class Mbarriers {
public:
  static constexpr int32_t maxCount = (1 << 20) - 1;

  explicit Mbarriers(Block &block) : block(block) {}

  void reset() { barriers.clear(); }

  void init(const Origin &origin, const Location &location, uint32_t count);
  void invalidate(const Origin &origin, uint32_t address);
  /// Checks that the thread may use the barrier. Comes before the calls below.
  void checkUse(const Origin &origin, uint32_t address);
  /// `fence.mbarrier_init` or a proxy fence.
  void fenceInits();

  uint32_t completedPhases(uint32_t address) const {
    return barriers.at(address).phases;
  }
  /// Makes what the lanes have done visible to those who wait for this phase.
  void release(const Warp &warp, LaneMask lanes, uint32_t address);
  void arrive(const Origin &origin, uint32_t address, uint32_t count,
              bool drops = false);
  void addPending(const Origin &origin, uint32_t address);
  /// Positive for `expect_tx`, negative for `complete_tx`.
  void addBytes(const Origin &origin, uint32_t address, int64_t bytes);
  /// The lanes have seen the last completed phase.
  void observe(const Warp &warp, LaneMask lanes, uint32_t address);

  /// The stamp of anything that the current phase waits for.
  Stamp stampOfPhase(uint32_t address) const;
  void noteCopy(const Origin &origin, uint32_t address);
  void checkAtExit() const;

  std::string describe(uint32_t address) const;
  /// What a deadlocked waiter's barrier shows of misuse; empty if nothing.
  std::string diagnose(const Warp &warp, const Path &path) const;

private:
  struct Barrier {
    bool isValid = false;
    int32_t expected = 0;
    int32_t pending = 0;
    int64_t bytes = 0;
    uint32_t phases = 0;
    bool isLastPhaseObserved = true;
    /// How many phases each warp had seen at its last wait.
    std::array<uint32_t, 32> phasesSeen = {};

    Origin init;
    Stamp initStamp;
    bool isInitFenced = false;
    /// The last copy that no wait has covered, and its phase.
    std::optional<Origin> unobservedCopy;
    uint32_t copyPhase = 0;

    unsigned number = 0;
    /// Its time runs on over `inval` and `init`.
    uint32_t firstTime = 0;
    Knowledge arriving;
    Knowledge completed;
  };

  Barrier &find(const Origin &origin, uint32_t address);
  void completeIfReady(uint32_t address, Barrier &barrier);

  Block &block;
  std::map<uint32_t, Barrier> barriers;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_MBARRIERS_H
