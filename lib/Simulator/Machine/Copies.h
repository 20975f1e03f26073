//===- Copies.h - Asynchronous copies in flight -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_COPIES_H
#define QVIEW_LIB_SIMULATOR_MACHINE_COPIES_H

#include "Hazards/MemoryHazards.h"
#include "Machine/Reduction.h"

#include <list>

namespace qview::sim {

struct Region;

/// Bytes that are contiguous in both shared and global memory.
struct Piece {
  uint32_t shared = 0;
  uint32_t size = 0;
  uint64_t global = 0;
  /// Null for bytes that a load fills in.
  const Region *region = nullptr;
};

struct Copy {
  enum Kind : uint8_t {
    /// `cp.async`, which joins a group.
    Async,
    /// A bulk store, which joins a bulk group.
    BulkStore,
    /// A bulk load, which signals `barrier`.
    BulkLoad,
    /// `cp.async.mbarrier.arrive`, which waits for the thread's `cp.async`s.
    Arrival,
  };

  Kind kind = Async;
  Origin origin;
  std::vector<Piece> pieces;
  uint32_t barrier = 0;
  /// Repeated over each piece that has no region.
  uint16_t fill = 0;
  bool roundsToTf32 = false;
  std::optional<Reduction> reduction;

  // Set by `Copies`.
  uint32_t id = 0;
  uint32_t bytes = 0;
  uint32_t group = 0;
  bool isFinished = false;
  bool isSourceFree = false;
};

class Copies {
public:
  explicit Copies(Block &block) : block(block) {}

  void reset();
  /// The pieces' bounds must have been checked.
  void issue(Copy copy);
  /// `kind` is `Async` or `BulkStore`.
  void commit(const Warp &warp, LaneMask lanes, Copy::Kind kind);
  void wait(const Warp &warp, LaneMask lanes, Copy::Kind kind,
            unsigned keptGroups, bool onlySources);

  /// Finishes the oldest copy that signals a barrier, preferring a barrier that
  /// has a waiter. False if there is none.
  bool finishAwaited();
  /// For the random schedule.
  void finishSome();
  void finishAtExit();
  const Copy *findLoad(uint32_t barrier) const;

private:
  struct Queue {
    std::vector<Copy> copies;
    std::array<uint32_t, warpSize> committedGroups = {};
  };

  Queue &queueOf(const Warp &warp, Copy::Kind kind) {
    return queues[warp.index][kind];
  }
  void checkHazards(const Copy &copy);
  void transfer(Copy &copy);
  void signal(std::list<Copy>::iterator position);
  void restamp(const Copy &copy, Space space, const Stamp &stamp);

  Block &block;
  /// For each warp and kind of group.
  std::vector<std::array<Queue, 2>> queues;
  std::list<Copy> signalling;
  uint32_t nextId = 0;
  uint64_t bytesInFlight = 0;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_COPIES_H
