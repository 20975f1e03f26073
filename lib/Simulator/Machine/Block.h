//===- Block.h - One thread block and its scheduler -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_BLOCK_H
#define QVIEW_LIB_SIMULATOR_MACHINE_BLOCK_H

#include "Hazards/MemoryHazards.h"
#include "Hazards/RegisterHazards.h"
#include "Machine/Copies.h"
#include "Machine/Grid.h"
#include "Machine/Mbarriers.h"
#include "Machine/NamedBarriers.h"
#include "Machine/Profile.h"
#include "Machine/Warp.h"

#include <random>

namespace qview::sim {

/// Where an address leads.
struct Location {
  /// Shared, Local, or Global for anything in a `Region`.
  Space space;
  /// Within that space.
  uint64_t address;
  std::byte *host;
  const Region *region;
};

/// A host thread owns one of these and runs block after block in it.
class Block {
public:
  explicit Block(Grid &grid);

  /// Runs the block of that number to its end, or until the grid's cutoff.
  void run(uint64_t number);

  /// Checks bounds and alignment.
  Location locate(Warp &warp, unsigned lane, Space space, uint64_t address,
                  uint64_t size, unsigned alignment, bool isWrite) {
    if (space == Space::Generic && address - window::shared < window::size) {
      space = Space::Shared;
      address -= window::shared;
    } else if (space == Space::Generic &&
               address - window::local < window::size) {
      space = Space::Local;
      address -= window::local;
    } else if (space == Space::Param && address < window::size) {
      space = Space::Local;
    }
    Location location = {space, address, nullptr, nullptr};
    if (space == Space::Shared) {
      // Only the low half of a 64-bit register addresses shared memory.
      if (address >= window::shared && address < window::shared + window::size)
        address = location.address = address - window::shared;
      if (address < sharedBase || size > sharedEnd ||
          address > sharedEnd - size)
        failBounds(warp, lane, location, size, isWrite);
      location.host = shared.data() + address;
    } else if (space == Space::Local) {
      if (size > grid.kernel.localBytes ||
          address > grid.kernel.localBytes - size)
        failBounds(warp, lane, location, size, isWrite);
      location.host = warp.localMemory(lane) + address;
    } else {
      location.space = Space::Global;
      if (!lastRegion->holds(address, size) ||
          (isWrite && !lastRegion->writable)) {
        const Region *region = grid.findRegion(address, size, isWrite);
        if (!region)
          failBounds(warp, lane, location, size, isWrite);
        lastRegion = region;
      }
      location.region = lastRegion;
      location.host = lastRegion->host + (address - lastRegion->address);
    }
    if (address & (alignment - 1))
      failAlignment(warp, lane, location, alignment);
    return location;
  }

  std::string describe(Space space, uint64_t address) const;
  Report report(ReportKind kind, uint32_t pc, const Warp &warp, unsigned lane,
                std::string message) const;
  /// Keeps the first warning of each line.
  void warn(Report report);
  bool hasWarned(uint32_t pc) const {
    return warnings.contains(grid.kernel.code[pc].line);
  }

  /// Anything that could end another warp's wait calls this.
  void noteProgress() { fruitlessTimeouts = 0; }
  /// True about once in `period` calls under the random schedule, else never.
  bool byChance(unsigned period) {
    return grid.options.schedule == Schedule::Random && random() % period == 0;
  }

  Grid &grid;
  std::array<uint32_t, 3> index = {};
  /// Indexed by shared address.
  std::vector<std::byte> shared;
  const uint32_t sharedEnd;
  std::deque<Warp> warps;
  NamedBarriers namedBarriers;
  Mbarriers mbarriers;
  Copies copies;
  /// Each is null unless the options ask for it.
  std::unique_ptr<Ordering> ordering;
  std::unique_ptr<MemoryHazards> hazards;
  std::unique_ptr<RegisterHazards> registerHazards;
  std::unique_ptr<Profile> profile;
  std::map<unsigned, Report> warnings;

private:
  void reset(uint64_t number);
  void schedule(uint64_t number);
  bool timeOutWaiters();
  [[noreturn]] void failDeadlock();
  [[noreturn]] void failBounds(Warp &warp, unsigned lane, Location location,
                               uint64_t size, bool isWrite) const;
  [[noreturn]] void failAlignment(Warp &warp, unsigned lane, Location location,
                                  unsigned alignment) const;

  const Region *lastRegion;
  unsigned fruitlessTimeouts = 0;
  std::minstd_rand random;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_BLOCK_H
