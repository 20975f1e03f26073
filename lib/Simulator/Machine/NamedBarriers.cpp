//===- NamedBarriers.cpp - The 16 barriers of bar.sync --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

namespace qview::sim {

void NamedBarriers::reset() {
  barriers = {};
  liveWarps = block.warps.size();
}

unsigned NamedBarriers::expectedWarps(const Barrier &barrier) const {
  // A count that names the whole block does not await exited warps either.
  return barrier.threads && barrier.threads != block.warps.size() * warpSize
             ? barrier.threads / warpSize
             : liveWarps;
}

void NamedBarriers::join(Warp &warp, unsigned lane, unsigned number,
                         unsigned threads) {
  if (number >= count || threads % warpSize)
    warp.fail(
        ReportKind::BarrierMisuse, lane, "barrier ", number, " for ", threads,
        " threads: the number must be below 16 and the count a multiple of 32");
  Barrier &barrier = barriers[number];
  unsigned expected = expectedWarps(barrier);
  barrier.threads = threads;
  if (barrier.arrivedWarps && expected != expectedWarps(barrier))
    warp.fail(ReportKind::BarrierMisuse, lane, "this thread expects ",
              expectedWarps(barrier) * warpSize, " threads at barrier ", number,
              ", but those already there expect ", expected * warpSize);
}

void NamedBarriers::wait(Warp &warp, LaneMask lanes, unsigned number,
                         unsigned threads, Vote vote) {
  join(warp, firstLane(lanes), number, threads);
  Barrier &barrier = barriers[number];
  if (vote != Vote::None) {
    barrier.vote = vote;
    barrier.voters += std::popcount(lanes);
    barrier.votes += std::popcount(
        lanes & warp.predicate(warp.kernel.code[warp.pc].operands.back()));
  }
  warp.divert({warp.pc, lanes, Wait::NamedBarrier, number});
  arriveIfWhole(warp, number);
}

void NamedBarriers::arrive(Warp &warp, unsigned number, unsigned threads) {
  join(warp, firstLane(warp.alive), number, threads);
  countArrival(warp, number);
}

void NamedBarriers::arriveIfWhole(Warp &warp, unsigned number) {
  LaneMask waiting = 0;
  for (const Path &path : warp.paths)
    if (path.wait == Wait::NamedBarrier && path.barrier == number)
      waiting |= path.lanes;
  if (waiting != warp.alive)
    return;
  barriers[number].waitingWarps |= 1u << warp.index;
  countArrival(warp, number);
}

void NamedBarriers::countArrival(Warp &warp, unsigned number) {
  ++barriers[number].arrivedWarps;
  if (block.ordering) {
    block.ordering->synchronize(warp, warp.alive);
    block.ordering->release(warp, warp.alive, barriers[number].knowledge);
  }
  releaseIfComplete(number);
}

void NamedBarriers::releaseIfComplete(unsigned number) {
  Barrier &barrier = barriers[number];
  if (!barrier.arrivedWarps || barrier.arrivedWarps < expectedWarps(barrier))
    return;
  bool verdict = barrier.vote == Vote::All ? barrier.votes == barrier.voters
                                           : barrier.votes != 0;
  for (unsigned index : EachLane{barrier.waitingWarps}) {
    Warp &warp = block.warps[index];
    for (const Path &path : warp.paths) {
      Operand result = warp.kernel.code[path.pc].operands.front();
      if (result.isWritten && result.bits == 1)
        warp.setPredicate(result, path.lanes, verdict ? allLanes : 0);
      else if (result.isWritten)
        for (unsigned lane : EachLane{path.lanes})
          warp.write(result, lane, barrier.votes);
    }
    warp.resume(Wait::NamedBarrier);
    // The last warp to arrive gets no head start.
    warp.yields = true;
    if (block.ordering)
      block.ordering->acquire(warp, warp.alive, barrier.knowledge);
  }
  barrier.arrivedWarps = barrier.waitingWarps = barrier.voters = barrier.votes =
      0;
  barrier.knowledge.clear();
}

void NamedBarriers::noteExit(Warp &warp) {
  block.noteProgress();
  if (warp.alive) {
    if (!warp.paths.empty() && warp.paths.front().wait == Wait::NamedBarrier)
      arriveIfWhole(warp, warp.paths.front().barrier);
    return;
  }
  --liveWarps;
  for (unsigned number = 0; number < count; ++number)
    releaseIfComplete(number);
}

std::string NamedBarriers::describe(unsigned number) const {
  const Barrier &barrier = barriers[number];
  return concat("barrier ", number, ", which ", barrier.arrivedWarps, " of ",
                expectedWarps(barrier), " warps have reached");
}

} // namespace qview::sim
