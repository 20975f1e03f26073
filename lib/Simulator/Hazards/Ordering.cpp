//===- Ordering.cpp - Happens-before within a block -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Hazards/Ordering.h"

namespace qview::sim {

// Two partial entries merge into one that may claim too much, so the clocks can
// miss a race between lanes but never invent one.
void Seen::join(const Seen &other) {
  all = std::max(all, other.all);
  lanes = (some > all ? lanes : 0) | (other.some > all ? other.lanes : 0);
  some = std::max(some, other.some);
  if (lanes == allLanes)
    all = some;
}

void Clock::join(unsigned agent, const Seen &seen) {
  if (agent >= entries.size())
    entries.resize(agent + 1);
  entries[agent].join(seen);
}

void Clock::join(const Clock &other) {
  if (other.entries.size() > entries.size())
    entries.resize(other.entries.size());
  for (size_t agent = 0; agent < other.entries.size(); ++agent)
    entries[agent].join(other.entries[agent]);
}

void Knowledge::join(const Knowledge &other) {
  seen.join(other.seen);
  fenced.join(other.fenced);
}

void Knowledge::clear() {
  seen.clear();
  fenced.clear();
}

void Ordering::reset() {
  for (State &state : states) {
    state.time = 1;
    state.ahead = 0;
    state.common.clear();
  }
  fences.clear();
}

void Ordering::release(const Warp &warp, LaneMask lanes, Knowledge &channel) {
  State &state = states[warp.index];
  channel.join(state.common);
  for (unsigned lane : EachLane{lanes & state.ahead})
    channel.join(state.ofLane[lane]);
  channel.seen.join(warp.index,
                    {0, state.time++, lanes == warp.alive ? allLanes : lanes});
}

void Ordering::acquire(const Warp &warp, LaneMask lanes,
                       const Knowledge &channel) {
  State &state = states[warp.index];
  if (lanes == warp.alive) {
    state.common.join(channel);
  } else {
    for (unsigned lane : EachLane{lanes & ~state.ahead})
      state.ofLane[lane] = state.common;
    state.ahead |= lanes;
  }
  for (unsigned lane : EachLane{lanes & state.ahead})
    state.ofLane[lane].join(channel);
}

void Ordering::synchronize(const Warp &warp, LaneMask lanes) {
  scratch.clear();
  release(warp, lanes, scratch);
  states[warp.index].ahead &= ~lanes;
  acquire(warp, lanes, scratch);
}

void Ordering::fence(const Warp &warp, LaneMask lanes) {
  release(warp, lanes, fences);
  acquire(warp, lanes, fences);
}

void Ordering::fenceProxy(const Warp &warp, LaneMask lanes) {
  scratch.clear();
  release(warp, lanes, scratch);
  scratch.fenced.join(scratch.seen);
  scratch.seen.clear();
  acquire(warp, lanes, scratch);
}

} // namespace qview::sim
