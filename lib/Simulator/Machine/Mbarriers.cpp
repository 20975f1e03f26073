//===- Mbarriers.cpp - Barriers in shared memory --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

namespace qview::sim {

static std::string nameOf(uint32_t address) {
  return concat("the mbarrier at byte ", address - sharedBase,
                " of shared memory");
}

Mbarriers::Barrier &Mbarriers::find(const Origin &origin, uint32_t address) {
  auto found = barriers.find(address);
  if (found == barriers.end() || !found->second.isValid)
    origin.fail(ReportKind::BarrierMisuse,
                nameOf(address) + " is not initialized");
  return found->second;
}

void Mbarriers::init(const Origin &origin, const Location &location,
                     uint32_t count) {
  if (count < 1 || count > maxCount)
    origin.fail(ReportKind::BarrierMisuse,
                concat("the arrival count is ", count,
                       ", but must be from 1 to ", maxCount));
  auto [found, isNew] = barriers.try_emplace(location.address);
  Barrier &old = found->second;
  if (block.hazards && old.isValid && old.unobservedCopy)
    origin.fail(
        ReportKind::BarrierMisuse,
        concat(
            nameOf(location.address),
            " is initialized again before any wait for the copy at PTX line ",
            old.unobservedCopy->line()));
  Barrier fresh;
  fresh.isValid = true;
  fresh.expected = fresh.pending = count;
  fresh.init = origin;
  fresh.number = isNew ? barriers.size() - 1 : old.number;
  fresh.firstTime = old.firstTime + old.phases;
  if (block.hazards) {
    fresh.initStamp = block.hazards->stampOf(*origin.warp, origin.lane);
    block.hazards->access(*origin.warp, origin.lane, AccessKind::Barrier,
                          location, 8, fresh.initStamp);
  }
  old = std::move(fresh);
  block.noteProgress();
}

void Mbarriers::invalidate(const Origin &origin, uint32_t address) {
  auto found = barriers.find(address);
  if (found == barriers.end())
    origin.fail(ReportKind::BarrierMisuse,
                nameOf(address) + " is not initialized");
  found->second.isValid = false;
  if (block.hazards)
    block.hazards->forgetBarrier(address);
}

void Mbarriers::checkUse(const Origin &origin, uint32_t address) {
  const Barrier &barrier = find(origin, address);
  if (!block.hazards ||
      (barrier.init.warp == origin.warp && barrier.init.lane == origin.lane))
    return;
  const Stamp &init = barrier.initStamp;
  if (!(block.ordering->knowledgeOf(*origin.warp, origin.lane)
            .seen.lanesAt(init.agent, init.time) &
        init.lanes))
    origin.fail(ReportKind::BarrierMisuse,
                concat(nameOf(address),
                       " may not be initialized yet: no barrier orders this "
                       "thread after the mbarrier.init at PTX line ",
                       barrier.init.line()));
}

void Mbarriers::fenceInits() {
  for (auto &[address, barrier] : barriers)
    barrier.isInitFenced = true;
}

void Mbarriers::release(const Warp &warp, LaneMask lanes, uint32_t address) {
  if (block.ordering)
    block.ordering->release(warp, lanes, barriers.at(address).arriving);
}

void Mbarriers::arrive(const Origin &origin, uint32_t address, uint32_t count,
                       bool drops) {
  Barrier &barrier = find(origin, address);
  if (count > uint32_t(barrier.pending))
    origin.fail(
        ReportKind::BarrierMisuse,
        concat("too many arrivals: ", count, " more on ", describe(address)));
  if (block.hazards && !barrier.isLastPhaseObserved)
    origin.fail(ReportKind::BarrierMisuse,
                concat("too many arrivals, or a missing wait: no thread waited "
                       "for the last phase before this arrival on ",
                       describe(address)));
  barrier.pending -= count;
  if (drops)
    barrier.expected -= count;
  completeIfReady(address, barrier);
}

void Mbarriers::addPending(const Origin &origin, uint32_t address) {
  ++find(origin, address).pending;
}

void Mbarriers::addBytes(const Origin &origin, uint32_t address,
                         int64_t bytes) {
  Barrier &barrier = find(origin, address);
  barrier.bytes += bytes;
  if (std::abs(barrier.bytes) > maxCount)
    origin.fail(ReportKind::BarrierMisuse,
                concat("the byte count passes the limit of ", maxCount, " on ",
                       describe(address)));
  completeIfReady(address, barrier);
}

void Mbarriers::completeIfReady(uint32_t address, Barrier &barrier) {
  block.noteProgress();
  if (barrier.pending || barrier.bytes)
    return;
  if (const Copy *copy =
          block.hazards ? block.copies.findLoad(address) : nullptr)
    copy->origin.fail(
        ReportKind::BarrierMisuse,
        concat("phase ", barrier.phases, " of ", nameOf(address),
               " completed while this copy of ", copy->bytes,
               " bytes was in flight: expect_tx counts too few bytes"));
  ++barrier.phases;
  barrier.pending = barrier.expected;
  barrier.isLastPhaseObserved = false;
  if (block.ordering) {
    barrier.arriving.seen.join(block.ordering->barrierAgent(barrier.number),
                               {barrier.firstTime + barrier.phases});
    barrier.completed = barrier.arriving;
  }
  for (Warp &warp : block.warps)
    for (Path &path : warp.paths)
      if (path.wait == Wait::Mbarrier && path.barrier == address)
        path = {path.pc, path.lanes};
}

void Mbarriers::observe(const Warp &warp, LaneMask lanes, uint32_t address) {
  Barrier &barrier = barriers.at(address);
  barrier.isLastPhaseObserved = true;
  barrier.phasesSeen[warp.index] = barrier.phases;
  if (barrier.copyPhase < barrier.phases)
    barrier.unobservedCopy.reset();
  if (block.ordering)
    block.ordering->acquire(warp, lanes, barrier.completed);
}

Stamp Mbarriers::stampOfPhase(uint32_t address) const {
  const Barrier &barrier = barriers.at(address);
  return {block.ordering->barrierAgent(barrier.number),
          barrier.firstTime + barrier.phases + 1};
}

void Mbarriers::noteCopy(const Origin &origin, uint32_t address) {
  Barrier &barrier = barriers.at(address);
  barrier.unobservedCopy = origin;
  barrier.copyPhase = barrier.phases;
  if (block.hazards && !barrier.isInitFenced && !block.hasWarned(origin.pc))
    block.warn(origin.warp->report(
        ReportKind::MissingFence, origin.lane,
        concat("no fence.mbarrier_init or fence.proxy.async follows the "
               "mbarrier.init at PTX line ",
               barrier.init.line(), " before this copy signals that barrier")));
}

void Mbarriers::checkAtExit() const {
  for (const auto &[address, barrier] : barriers)
    if (block.hazards && barrier.unobservedCopy)
      barrier.unobservedCopy->fail(
          ReportKind::UnfinishedCopy,
          "the block exits, and gives up its shared memory, before any thread "
          "has waited for this copy");
}

std::string Mbarriers::describe(uint32_t address) const {
  const Barrier &barrier = barriers.at(address);
  return concat(nameOf(address), " (phase ", barrier.phases, ", ",
                barrier.pending, " of ", barrier.expected, " arrivals and ",
                barrier.bytes, " bytes pending)");
}

std::string Mbarriers::diagnose(const Warp &warp, const Path &path) const {
  const Barrier &barrier = barriers.at(path.barrier);
  if (!barrier.pending && barrier.bytes)
    return concat("; expect_tx counts ", std::abs(barrier.bytes), " bytes too ",
                  barrier.bytes > 0 ? "many" : "few");
  if (barrier.phases >= barrier.phasesSeen[warp.index] + 2)
    return "; the waiter is two phases behind";
  return "";
}

} // namespace qview::sim
