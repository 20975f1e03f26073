//===- MemoryHazards.h - Checks accesses against their past -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_HAZARDS_MEMORYHAZARDS_H
#define QVIEW_LIB_SIMULATOR_HAZARDS_MEMORYHAZARDS_H

#include "Hazards/GridHistory.h"
#include "Hazards/Ordering.h"

namespace qview::sim {

struct Location;

enum class AccessKind : uint8_t {
  Read,
  Write,
  /// Atomic, volatile, relaxed, acquiring or releasing.
  StrongRead,
  StrongWrite,
  /// The destination of `cp.async`.
  CopyWrite,
  /// The bytes are an mbarrier until `mbarrier.inval`.
  Barrier,
  // The rest use the async proxy.
  BulkRead,
  BulkWrite,
  BulkReduce,
  MatrixRead,
};

/// Whose clock must have reached what time for an access to be in the past.
struct Stamp {
  unsigned agent = 0;
  uint32_t time = 0;
  LaneMask lanes = allLanes;

  /// A time that no clock reaches, for a copy that awaits its `wait_group`.
  static uint32_t pendingTime(uint32_t copyId) { return copyId | 1u << 31; }
};

class MemoryHazards {
public:
  explicit MemoryHazards(Block &block);

  void reset();

  Stamp stampOf(const Warp &warp, unsigned lane) const {
    return {warp.index, ordering.now(warp), laneBit(lane)};
  }

  /// Checks and records an access that is about to happen. A write that gives
  /// its `value` may race with writes of the same value. Returns true
  /// if it has stored that value itself, under the lock that other blocks take.
  bool access(Warp &warp, unsigned lane, AccessKind kind,
              const Location &location, uint32_t size, const Stamp &stamp,
              const std::byte *value = nullptr);
  /// Gives a pending copy's accesses the stamp of their completion.
  void restamp(Space space, uint64_t address, uint32_t size, uint32_t copyId,
               const Stamp &stamp);
  void forgetBarrier(uint32_t address);

  /// A read of uninitialized memory is often only the first sign of a missing
  /// wait or barrier. So it is held back, in case the write that it overtook
  /// turns up and explains it.
  const Report *heldReport() const {
    return uninitializedReads.empty() ? nullptr : &uninitializedReads.front();
  }

private:
  struct Access {
    uint32_t time;
    LaneMask lanes;
    uint32_t pc : 24;
    AccessKind kind : 8;
    uint16_t agent;
    ByteMask bytes;
  };
  struct Cell {
    std::vector<Access> accesses;
    ByteMask initialized = 0;
  };
  /// The part of an access that lies in one cell.
  struct Visit {
    Warp &warp;
    unsigned lane;
    const Knowledge &knowledge;
    Space space;
    uint64_t cellAddress;
    Access access;
    /// The bytes that the access may change.
    ByteMask changed;
  };
  static constexpr unsigned cellsPerChunk = 32;
  using Chunk = std::array<Cell, cellsPerChunk>;

  Cell &cellAt(Space space, uint64_t address);
  void forgetGlobal();
  void checkBlock(const Visit &visit, Cell &cell);
  void checkGrid(const Visit &visit, const Cell &cell, GridHistory::Page &page);
  void checkFence(const Visit &visit, const Access &earlier);
  static bool isOrdered(const Visit &visit, const Access &earlier);
  std::string describe(const Visit &visit, ByteMask bytes) const;
  std::string describe(const Access &earlier) const;
  const Report *findUninitializedRead(const Access &access) const;
  [[noreturn]] void failUnordered(const Visit &visit, const Access &earlier);

  Block &block;
  const Ordering &ordering;
  std::vector<Cell> sharedCells;
  /// The first on each PTX line, since the write may meet any of them first.
  std::vector<Report> uninitializedReads;

  /// The chunks outlive the block, to keep their allocations.
  std::deque<Chunk> chunkPool;
  std::unordered_map<uint64_t, Chunk *> globalChunks;
  std::pair<uint64_t, Chunk *> lastChunk;
  std::pair<uint64_t, GridHistory::Page *> lastPage = {UINT64_MAX, nullptr};
  /// False once the block may have synchronized with others, or has forgotten
  /// which bytes were its own.
  bool comparesWithGrid = true;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_HAZARDS_MEMORYHAZARDS_H
