//===- Grid.h - What all the blocks of a launch share -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_GRID_H
#define QVIEW_LIB_SIMULATOR_MACHINE_GRID_H

#include "Hazards/GridHistory.h"
#include "Ptx/Module.h"

#include <atomic>

namespace qview::sim {

/// A range of global, constant or parameter memory.
struct Region {
  uint64_t address = 0;
  uint64_t size = 0;
  std::byte *host = nullptr;
  bool writable = false;
  std::string name;

  bool holds(uint64_t start, uint64_t length) const {
    return start - address <= size && length <= size - (start - address);
  }
};

struct Grid {
  Grid(const Module &module, const Kernel &kernel, const Launch &launch,
       const Options &options);

  /// Null if no region allows the access.
  const Region *findRegion(uint64_t address, uint64_t size, bool isWrite) const;
  /// Says why `findRegion` found nothing.
  std::string explainFault(uint64_t address, uint64_t size, bool isWrite) const;
  /// Such as "byte 64 of buffer 'out'".
  std::string describe(uint64_t address) const;

  const Module &module;
  const Kernel &kernel;
  const Launch &launch;
  const Options &options;
  /// The launch's buffers come first, in order.
  std::vector<Region> regions;
  std::vector<std::byte> parameters;
  GridHistory history;
  /// Blocks from this number on give up: an earlier one has failed.
  std::atomic<uint64_t> cutoff = UINT64_MAX;

private:
  const Region *nearestRegion(uint64_t address) const;

  std::vector<std::byte> globalData;
  std::vector<std::byte> constantData;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_GRID_H
