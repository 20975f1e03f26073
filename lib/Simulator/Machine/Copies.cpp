//===- Copies.cpp - Asynchronous copies in flight -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>
#include <utility>

namespace qview::sim {

static std::byte *hostAddress(const Piece &piece) {
  return piece.region->host + (piece.global - piece.region->address);
}

/// To nearest even, leaving infinities and NaNs alone.
static void roundToTf32(std::byte *data, uint32_t size) {
  for (uint32_t offset = 0; offset < size; offset += 4) {
    uint32_t bits;
    std::memcpy(&bits, data + offset, 4);
    if ((bits & 0x7F800000) != 0x7F800000)
      bits = (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFu;
    std::memcpy(data + offset, &bits, 4);
  }
}

void Copies::reset() {
  queues.assign(block.warps.size(), {});
  signalling.clear();
  nextId = 0;
  bytesInFlight = 0;
}

void Copies::checkHazards(const Copy &copy) {
  MemoryHazards &hazards = *block.hazards;
  Warp &warp = *copy.origin.warp;
  unsigned lane = copy.origin.lane;
  Stamp stamp = {warp.index, Stamp::pendingTime(copy.id), laneBit(lane)};
  if (copy.kind == Copy::BulkLoad)
    stamp = block.mbarriers.stampOfPhase(copy.barrier);
  for (const Piece &piece : copy.pieces) {
    Location shared = {Space::Shared, piece.shared,
                       block.shared.data() + piece.shared, nullptr};
    AccessKind sharedKind = copy.kind == Copy::Async ? AccessKind::CopyWrite
                            : copy.kind == Copy::BulkLoad
                                ? AccessKind::BulkWrite
                                : AccessKind::BulkRead;
    hazards.access(warp, lane, sharedKind, shared, piece.size, stamp);
    if (!piece.region)
      continue;
    Location global = {Space::Global, piece.global, hostAddress(piece),
                       piece.region};
    if (copy.kind == Copy::Async)
      hazards.access(warp, lane, AccessKind::Read, global, piece.size,
                     hazards.stampOf(warp, lane));
    else if (copy.kind == Copy::BulkLoad)
      hazards.access(warp, lane, AccessKind::BulkRead, global, piece.size,
                     stamp);
    else if (copy.reduction)
      hazards.access(warp, lane, AccessKind::BulkReduce, global, piece.size,
                     stamp);
    else
      hazards.access(warp, lane, AccessKind::BulkWrite, global, piece.size,
                     stamp, shared.host);
  }
}

void Copies::issue(Copy copy) {
  copy.id = nextId++;
  for (const Piece &piece : copy.pieces)
    copy.bytes += piece.size;
  if (copy.kind == Copy::BulkLoad)
    block.mbarriers.noteCopy(copy.origin, copy.barrier);
  if (block.hazards)
    checkHazards(copy);
  if (copy.kind != Copy::BulkStore)
    bytesInFlight += copy.bytes;
  if (block.profile)
    block.profile->countBytesInFlight(bytesInFlight);

  bool isEager = block.grid.options.schedule == Schedule::Eager;
  if (copy.kind == Copy::BulkLoad || copy.kind == Copy::Arrival) {
    signalling.push_back(std::move(copy));
    if (isEager)
      signal(std::prev(signalling.end()));
    return;
  }
  Queue &queue = queueOf(*copy.origin.warp, copy.kind);
  copy.group = queue.committedGroups[copy.origin.lane];
  if (isEager || block.byChance(2))
    transfer(copy);
  queue.copies.push_back(std::move(copy));
}

void Copies::transfer(Copy &copy) {
  if (std::exchange(copy.isFinished, true))
    return;
  if (copy.kind != Copy::BulkStore)
    bytesInFlight -= copy.bytes;
  for (const Piece &piece : copy.pieces) {
    std::byte *shared = block.shared.data() + piece.shared;
    if (copy.reduction) {
      for (uint32_t i = 0, size = bytesOf(copy.reduction->type); i < piece.size;
           i += size) {
        uint64_t value = 0;
        std::memcpy(&value, shared + i, size);
        copy.reduction->apply(Space::Global, hostAddress(piece) + i, value);
      }
    } else if (copy.kind == Copy::BulkStore) {
      std::memcpy(hostAddress(piece), shared, piece.size);
    } else if (piece.region) {
      std::memcpy(shared, hostAddress(piece), piece.size);
      if (copy.roundsToTf32)
        roundToTf32(shared, piece.size);
    } else {
      for (uint32_t i = 0; i < piece.size; ++i)
        shared[i] = std::byte(copy.fill >> i % 2 * 8);
    }
  }
}

void Copies::restamp(const Copy &copy, Space space, const Stamp &stamp) {
  for (const Piece &piece : copy.pieces)
    block.hazards->restamp(space,
                           space == Space::Shared ? piece.shared : piece.global,
                           piece.size, copy.id, stamp);
}

void Copies::signal(std::list<Copy>::iterator position) {
  Copy copy = std::move(*position);
  signalling.erase(position);
  if (copy.kind == Copy::BulkLoad) {
    transfer(copy);
    block.mbarriers.addBytes(copy.origin, copy.barrier, -int64_t(copy.bytes));
    return;
  }
  std::erase_if(
      queueOf(*copy.origin.warp, Copy::Async).copies, [&](Copy &earlier) {
        if (earlier.origin.lane != copy.origin.lane || earlier.id > copy.id)
          return false;
        transfer(earlier);
        if (block.hazards)
          restamp(earlier, Space::Shared,
                  block.mbarriers.stampOfPhase(copy.barrier));
        return true;
      });
  block.mbarriers.arrive(copy.origin, copy.barrier, 1);
}

void Copies::commit(const Warp &warp, LaneMask lanes, Copy::Kind kind) {
  for (unsigned lane : EachLane{lanes})
    ++queueOf(warp, kind).committedGroups[lane];
}

void Copies::wait(const Warp &warp, LaneMask lanes, Copy::Kind kind,
                  unsigned keptGroups, bool onlySources) {
  Queue &queue = queueOf(warp, kind);
  std::erase_if(queue.copies, [&](Copy &copy) {
    unsigned lane = copy.origin.lane;
    if (!(lanes & laneBit(lane)) ||
        queue.committedGroups[lane] - copy.group <= keptGroups)
      return false;
    transfer(copy);
    if (!block.hazards)
      return true;
    Stamp stamp = block.hazards->stampOf(warp, lane);
    if (!std::exchange(copy.isSourceFree, true))
      restamp(copy, Space::Shared, stamp);
    if (kind == Copy::BulkStore && !onlySources)
      restamp(copy, Space::Global, stamp);
    return !onlySources;
  });
}

bool Copies::finishAwaited() {
  if (signalling.empty())
    return false;
  auto found = std::ranges::find_if(signalling, [&](const Copy &copy) {
    return std::ranges::any_of(block.warps, [&](const Warp &warp) {
      return std::ranges::any_of(warp.paths, [&](const Path &path) {
        return path.wait == Wait::Mbarrier && path.barrier == copy.barrier;
      });
    });
  });
  signal(found == signalling.end() ? signalling.begin() : found);
  return true;
}

void Copies::finishSome() {
  // One thread's arrivals keep their order; loads need not.
  bool hasSkippedArrival = false;
  for (auto next = signalling.begin(); next != signalling.end();) {
    auto position = next++;
    bool isArrival = position->kind == Copy::Arrival;
    if (!(isArrival && hasSkippedArrival) && block.byChance(8))
      signal(position);
    else
      hasSkippedArrival |= isArrival;
  }
}

void Copies::finishAtExit() {
  for (std::array<Queue, 2> &ofWarp : queues) {
    for (Copy &copy : ofWarp[Copy::BulkStore].copies) {
      if (block.hazards && !copy.isSourceFree)
        copy.origin.fail(
            ReportKind::BusyOperand,
            "the block exits while this copy may still read its shared memory; "
            "commit it and use cp.async.bulk.wait_group first");
      transfer(copy);
    }
  }
}

const Copy *Copies::findLoad(uint32_t barrier) const {
  for (const Copy &copy : signalling)
    if (copy.kind == Copy::BulkLoad && copy.barrier == barrier)
      return &copy;
  return nullptr;
}

} // namespace qview::sim
