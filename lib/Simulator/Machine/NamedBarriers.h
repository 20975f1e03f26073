//===- NamedBarriers.h - The 16 barriers of bar.sync ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_NAMEDBARRIERS_H
#define QVIEW_LIB_SIMULATOR_MACHINE_NAMEDBARRIERS_H

#include "Hazards/Ordering.h"

namespace qview::sim {

class NamedBarriers {
public:
  static constexpr unsigned count = 16;

  enum class Vote : uint8_t { None, Count, All, Any };

  explicit NamedBarriers(Block &block) : block(block) {}

  void reset();
  /// `threads` is 0 for the whole block. With a vote, the instruction's
  /// last operand is the ballot and its first the result.
  void wait(Warp &warp, LaneMask lanes, unsigned number, unsigned threads,
            Vote vote);
  void arrive(Warp &warp, unsigned number, unsigned threads);
  void noteExit(Warp &warp);
  std::string describe(unsigned number) const;

private:
  struct Barrier {
    unsigned threads = 0;
    unsigned arrivedWarps = 0;
    /// A bit for each warp that is blocked here.
    uint32_t waitingWarps = 0;
    Vote vote = Vote::None;
    unsigned voters = 0;
    unsigned votes = 0;
    Knowledge knowledge;
  };

  void join(Warp &warp, unsigned lane, unsigned number, unsigned threads);
  void arriveIfWhole(Warp &warp, unsigned number);
  void countArrival(Warp &warp, unsigned number);
  unsigned expectedWarps(const Barrier &barrier) const;
  void releaseIfComplete(unsigned number);

  Block &block;
  std::array<Barrier, count> barriers;
  unsigned liveWarps = 0;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_NAMEDBARRIERS_H
