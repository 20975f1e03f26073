//===- Ordering.h - Happens-before within a block ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Vector clocks over agents. A warp's time advances whenever it publishes what
// it has done, a warpgroup's with each wgmma, and an mbarrier's with each
// phase. Hazards are judged by these clocks, never by when the simulator ran a
// step.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_HAZARDS_ORDERING_H
#define QVIEW_LIB_SIMULATOR_HAZARDS_ORDERING_H

#include "Machine/Warp.h"

namespace qview::sim {

/// How much of one agent's past is known: everything up to time `all`, and for
/// `lanes` everything up to time `some`.
struct Seen {
  uint32_t all = 0;
  uint32_t some = 0;
  LaneMask lanes = 0;

  void join(const Seen &other);
};

class Clock {
public:
  /// The agent's lanes whose accesses at `time` are known.
  LaneMask lanesAt(unsigned agent, uint32_t time) const {
    if (agent >= entries.size())
      return 0;
    const Seen &seen = entries[agent];
    return time <= seen.all ? allLanes : time <= seen.some ? seen.lanes : 0;
  }
  void join(unsigned agent, const Seen &seen);
  void join(const Clock &other);
  void clear() { entries.clear(); }

private:
  std::vector<Seen> entries;
};

struct Knowledge {
  /// What happened before.
  Clock seen;
  /// The part of that which a proxy fence has made visible to the async proxy.
  Clock fenced;

  void join(const Knowledge &other);
  void clear();
};

class Ordering {
public:
  explicit Ordering(unsigned warpCount) : states(warpCount) {}

  void reset();

  unsigned warpgroupAgent(const Warp &warp) const {
    return states.size() + warp.index / 4;
  }
  unsigned barrierAgent(unsigned number) const {
    return states.size() + (states.size() + 3) / 4 + number;
  }
  bool isWarp(unsigned agent) const { return agent < states.size(); }

  uint32_t now(const Warp &warp) const { return states[warp.index].time; }
  const Knowledge &knowledgeOf(const Warp &warp, unsigned lane) const {
    const State &state = states[warp.index];
    return state.ahead & laneBit(lane) ? state.ofLane[lane] : state.common;
  }

  /// Adds what the lanes know and have done to `channel`.
  void release(const Warp &warp, LaneMask lanes, Knowledge &channel);
  void acquire(const Warp &warp, LaneMask lanes, const Knowledge &channel);
  /// The lanes learn what each other know and have done.
  void synchronize(const Warp &warp, LaneMask lanes);
  /// Fences, and accesses that acquire or release, are ordered as they ran,
  /// whatever address they used.
  void fence(const Warp &warp, LaneMask lanes);
  void fenceProxy(const Warp &warp, LaneMask lanes);

private:
  struct State {
    uint32_t time = 1;
    Knowledge common;
    /// The lanes that know more than `common`, and so have their own entry.
    LaneMask ahead = 0;
    std::array<Knowledge, warpSize> ofLane;
  };

  std::vector<State> states;
  Knowledge fences;
  Knowledge scratch;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_HAZARDS_ORDERING_H
