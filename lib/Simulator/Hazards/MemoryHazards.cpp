//===- MemoryHazards.cpp - Checks accesses against their past -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>
#include <thread>

namespace qview::sim {

static bool isRead(AccessKind kind) {
  return kind == AccessKind::Read || kind == AccessKind::StrongRead ||
         kind == AccessKind::BulkRead || kind == AccessKind::MatrixRead;
}
static bool isStrong(AccessKind kind) {
  return kind == AccessKind::StrongRead || kind == AccessKind::StrongWrite ||
         kind == AccessKind::BulkReduce;
}
static bool usesAsyncProxy(AccessKind kind) {
  return kind >= AccessKind::BulkRead;
}

static std::string_view nameOf(AccessKind kind) {
  switch (kind) {
  case AccessKind::Read:
    return "read";
  case AccessKind::Write:
    return "write";
  case AccessKind::StrongRead:
    return "atomic read";
  case AccessKind::StrongWrite:
    return "atomic write";
  case AccessKind::CopyWrite:
    return "cp.async write";
  case AccessKind::Barrier:
    return "mbarrier.init";
  case AccessKind::BulkRead:
    return "bulk copy's read";
  case AccessKind::BulkWrite:
    return "bulk copy's write";
  case AccessKind::BulkReduce:
    return "bulk reduction";
  case AccessKind::MatrixRead:
    return "wgmma's read";
  }
  return "access";
}

/// Calls `visit` with each cell's address and its bytes that lie in the range.
template <typename Function>
static void forEachCell(uint64_t address, uint32_t size, Function visit) {
  for (uint64_t end = address + size; address < end;) {
    unsigned first = address % cellBytes;
    unsigned count = std::min<uint64_t>(cellBytes - first, end - address);
    visit(address, count, ByteMask(((1u << count) - 1) << first));
    address += count;
  }
}

MemoryHazards::MemoryHazards(Block &block)
    : block(block), ordering(*block.ordering),
      sharedCells(block.sharedEnd / cellBytes + 1) {}

void MemoryHazards::reset() {
  for (Cell &cell : sharedCells) {
    cell.accesses.clear();
    cell.initialized = 0;
  }
  forgetGlobal();
  comparesWithGrid = true;
}

void MemoryHazards::forgetGlobal() {
  globalChunks.clear();
  lastChunk = {UINT64_MAX, nullptr};
}

MemoryHazards::Cell &MemoryHazards::cellAt(Space space, uint64_t address) {
  uint64_t number = address / cellBytes;
  if (space == Space::Shared)
    return sharedCells[number];
  if (lastChunk.first != number / cellsPerChunk) {
    // About 64 MiB over all the host's threads.
    static const size_t maxChunks = std::max(
        32768 / std::max(std::thread::hardware_concurrency(), 1u), 256u);
    if (globalChunks.size() == maxChunks) {
      forgetGlobal();
      comparesWithGrid = false;
    }
    auto [found, isNew] = globalChunks.try_emplace(number / cellsPerChunk);
    if (isNew) {
      if (chunkPool.size() < globalChunks.size())
        chunkPool.emplace_back();
      found->second = &chunkPool[globalChunks.size() - 1];
      for (Cell &cell : *found->second)
        cell.accesses.clear();
    }
    lastChunk = *found;
  }
  return (*lastChunk.second)[number % cellsPerChunk];
}

bool MemoryHazards::access(Warp &warp, unsigned lane, AccessKind kind,
                           const Location &location, uint32_t size,
                           const Stamp &stamp, const std::byte *value) {
  bool isGlobal = location.space == Space::Global;
  if (location.space == Space::Local ||
      (isGlobal && !location.region->writable))
    return false;
  if (isGlobal && isStrong(kind))
    comparesWithGrid = false;
  Visit visit = {
      warp,
      lane,
      ordering.knowledgeOf(warp, lane),
      location.space,
      0,
      {stamp.time, stamp.lanes, warp.pc, kind, uint16_t(stamp.agent), 0},
      0};
  bool hasStored = value != nullptr;
  forEachCell(location.address, size,
              [&](uint64_t address, unsigned count, ByteMask bytes) {
                Cell &cell = cellAt(location.space, address);
                visit.cellAddress = address - address % cellBytes;
                visit.access.bytes = visit.changed = bytes;

                GridHistory::Page *page = nullptr;
                if (isGlobal && !isStrong(kind)) {
                  if (lastPage.first != address / GridHistory::pageBytes)
                    lastPage = {address / GridHistory::pageBytes,
                                block.grid.history.pageOf(address)};
                  page = lastPage.second;
                }
                // Comparing and storing the value must be one step for other
                // host threads.
                std::unique_lock<std::mutex> lock;
                if (page)
                  lock = std::unique_lock(page->mutex);
                size_t offset = address - location.address;
                unsigned cellInPage =
                    address / cellBytes % GridHistory::cellsPerPage;
                if (value && (!cell.accesses.empty() ||
                              (page && page->written[cellInPage])))
                  for (unsigned i = 0; i < count; ++i)
                    if (value[offset + i] == location.host[offset + i])
                      visit.changed &= ~(1u << (address % cellBytes + i));
                if (page)
                  checkGrid(visit, cell, *page);
                checkBlock(visit, cell);
                if (page && value)
                  std::memcpy(location.host + offset, value + offset, count);
                else
                  hasStored = false;
              });
  return hasStored;
}

void MemoryHazards::checkGrid(const Visit &visit, const Cell &cell,
                              GridHistory::Page &page) {
  unsigned index = visit.cellAddress / cellBytes % GridHistory::cellsPerPage;
  bool reads = isRead(visit.access.kind);
  ByteMask written = page.written[index] & visit.changed;
  ByteMask conflict =
      written | (reads ? 0 : page.read[index] & visit.access.bytes);
  ByteMask own = 0;
  for (const Access &earlier : cell.accesses)
    own |= earlier.bytes;
  ByteMask used = page.read[index] | page.written[index];
  page.common[index] |= used & visit.access.bytes & ~own;
  // That this block has used a byte does not excuse a write, if another has
  // too.
  conflict &= ~(reads ? own : own & ~page.common[index]);
  if (conflict && comparesWithGrid)
    visit.warp.fail(ReportKind::Race, visit.lane, describe(visit, conflict),
                    " races with another block's ",
                    written & conflict ? "write" : "read");
  (reads ? page.read : page.written)[index] |= visit.access.bytes;
}

/// A read by several lanes is past once all of them are. Their writes were of
/// one value, so any one will do.
bool MemoryHazards::isOrdered(const Visit &visit, const Access &earlier) {
  LaneMask known = visit.knowledge.seen.lanesAt(earlier.agent, earlier.time);
  if (earlier.agent == visit.warp.index && earlier.time < Stamp::pendingTime(0))
    known |= laneBit(visit.lane);
  return earlier.kind == AccessKind::Write ? known & earlier.lanes
                                           : !(earlier.lanes & ~known);
}

void MemoryHazards::checkBlock(const Visit &visit, Cell &cell) {
  const Access &access = visit.access;
  bool reads = isRead(access.kind);
  Access *twin = nullptr;
  bool hasEmptied = false;
  for (Access &earlier : cell.accesses) {
    bool isTwin = earlier.agent == access.agent &&
                  earlier.time == access.time && earlier.kind == access.kind &&
                  earlier.pc == access.pc;
    ByteMask overlap = earlier.bytes & access.bytes;
    if (!overlap)
      continue;
    if (earlier.kind == AccessKind::Barrier &&
        access.kind != AccessKind::Barrier)
      visit.warp.fail(ReportKind::BarrierMisuse, visit.lane,
                      describe(visit, overlap),
                      " touches the mbarrier made by ", describe(earlier),
                      "; use mbarrier.inval first");
    bool conflicts = !(reads && isRead(earlier.kind)) &&
                     !(isStrong(access.kind) && isStrong(earlier.kind));
    bool ordered = isOrdered(visit, earlier);
    if (conflicts && !ordered) {
      // Unordered writes stay in a cell together only if their values agree.
      auto isKnownWrite = [&](const Access &other) {
        return other.kind == AccessKind::Write && !(overlap & ~other.bytes) &&
               isOrdered(visit, other);
      };
      bool isHarmless =
          earlier.kind == access.kind && access.kind == AccessKind::Barrier;
      if (earlier.kind == AccessKind::Write)
        isHarmless = reads ? std::ranges::any_of(cell.accesses, isKnownWrite)
                           : !(overlap & visit.changed);
      if (!isHarmless)
        failUnordered(visit, earlier);
    }
    if (conflicts && usesAsyncProxy(access.kind) &&
        !usesAsyncProxy(earlier.kind))
      checkFence(visit, earlier);
    if (isTwin && earlier.bytes == access.bytes && (reads || !ordered)) {
      twin = &earlier;
    } else if ((ordered && (!reads || earlier.kind == access.kind)) ||
               (earlier.kind == AccessKind::MatrixRead &&
                earlier.agent == access.agent)) {
      // Whatever would race with the earlier access now races with this one.
      earlier.bytes &= ~overlap;
      hasEmptied |= !earlier.bytes;
    }
  }
  if (visit.space == Space::Shared) {
    ByteMask unset = access.bytes & ~cell.initialized;
    if (!reads)
      cell.initialized |= access.bytes;
    else if (unset && !findUninitializedRead(access))
      uninitializedReads.push_back(visit.warp.report(
          ReportKind::InvalidAccess, visit.lane,
          describe(visit, unset) + " finds it uninitialized"));
  }
  if (twin)
    twin->lanes |= access.lanes;
  else
    cell.accesses.push_back(access);
  if (hasEmptied)
    std::erase_if(cell.accesses,
                  [](const Access &earlier) { return !earlier.bytes; });
}

void MemoryHazards::checkFence(const Visit &visit, const Access &earlier) {
  if (visit.knowledge.fenced.lanesAt(earlier.agent, earlier.time) &
      earlier.lanes)
    return;
  // Kernels that are known to work omit the fence after reads and cp.async.
  bool isTolerated =
      isRead(earlier.kind) || earlier.kind == AccessKind::CopyWrite;
  if (isTolerated && block.hasWarned(visit.warp.pc))
    return;
  Report report = visit.warp.report(
      ReportKind::MissingFence, visit.lane,
      concat(describe(visit, earlier.bytes & visit.access.bytes), " follows ",
             describe(earlier), " with no fence.proxy.async between them"));
  if (!isTolerated)
    throw Failure{report};
  block.warn(report);
}

const Report *MemoryHazards::findUninitializedRead(const Access &access) const {
  auto found = std::ranges::find(uninitializedReads,
                                 block.grid.kernel.code[access.pc].line,
                                 &Report::ptxLine);
  return found == uninitializedReads.end() ? nullptr : &*found;
}

void MemoryHazards::failUnordered(const Visit &visit, const Access &earlier) {
  std::string subject = describe(visit, earlier.bytes & visit.access.bytes);
  if (const Report *overtaking = findUninitializedRead(earlier)) {
    Report &held = uninitializedReads.front() = *overtaking;
    bool isCopy = visit.access.kind == AccessKind::CopyWrite ||
                  visit.access.kind == AccessKind::BulkWrite;
    held.kind = isCopy ? ReportKind::UnfinishedCopy : ReportKind::Race;
    held.message +=
        (isCopy ? ": it comes before this thread has seen the end of "
                : ": it races with ") +
        describe(visit.access);
  }
  if (earlier.kind == AccessKind::BulkRead ||
      earlier.kind == AccessKind::MatrixRead)
    visit.warp.fail(ReportKind::BusyOperand, visit.lane, subject,
                    " comes before this thread has seen the end of ",
                    describe(earlier));
  if (earlier.kind == AccessKind::CopyWrite || usesAsyncProxy(earlier.kind))
    visit.warp.fail(ReportKind::UnfinishedCopy, visit.lane, subject,
                    " comes before this thread has seen the end of ",
                    describe(earlier));
  Access culprit = earlier;
  LaneMask others = earlier.lanes &
                    ~visit.knowledge.seen.lanesAt(earlier.agent, earlier.time);
  culprit.lanes = earlier.agent == visit.warp.index
                      ? others & ~laneBit(visit.lane)
                      : others;
  visit.warp.fail(ReportKind::Race, visit.lane, subject, " races with ",
                  describe(culprit));
}

std::string MemoryHazards::describe(const Visit &visit, ByteMask bytes) const {
  return concat(
      "the ", nameOf(visit.access.kind), " of ",
      block.describe(visit.space, visit.cellAddress + std::countr_zero(bytes)));
}

std::string MemoryHazards::describe(const Access &earlier) const {
  std::string text = concat("the ", nameOf(earlier.kind), " at PTX line ",
                            block.grid.kernel.code[earlier.pc].line);
  if (!ordering.isWarp(earlier.agent))
    return text;
  auto [x, y, z] =
      block.warps[earlier.agent].threadIndices[firstLane(earlier.lanes)];
  return concat(text, " by thread (", x, ", ", y, ", ", z, ")");
}

void MemoryHazards::restamp(Space space, uint64_t address, uint32_t size,
                            uint32_t copyId, const Stamp &stamp) {
  forEachCell(address, size, [&](uint64_t start, unsigned, ByteMask) {
    for (Access &access : cellAt(space, start).accesses) {
      if (access.time == Stamp::pendingTime(copyId)) {
        access.agent = stamp.agent;
        access.time = stamp.time;
        access.lanes = stamp.lanes;
      }
    }
  });
}

void MemoryHazards::forgetBarrier(uint32_t address) {
  std::erase_if(cellAt(Space::Shared, address).accesses,
                [&](const Access &access) {
                  return access.kind == AccessKind::Barrier &&
                         access.bytes >> address % cellBytes & 1;
                });
}

} // namespace qview::sim
