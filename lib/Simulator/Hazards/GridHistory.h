//===- GridHistory.h - Which global bytes any block has used ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_HAZARDS_GRIDHISTORY_H
#define QVIEW_LIB_SIMULATOR_HAZARDS_GRIDHISTORY_H

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace qview::sim {

/// Histories are kept for cells of this many bytes, with a bit for each byte.
inline constexpr unsigned cellBytes = 16;
using ByteMask = uint16_t;

/// Three bits for each byte of writable global memory: enough to see that two
/// blocks used it, though not which.
class GridHistory {
public:
  static constexpr unsigned cellsPerPage = 1024;
  static constexpr uint64_t pageBytes = cellsPerPage * cellBytes;

  struct Page {
    std::mutex mutex;
    std::array<ByteMask, cellsPerPage> read = {};
    std::array<ByteMask, cellsPerPage> written = {};
    /// Used by more than one block.
    std::array<ByteMask, cellsPerPage> common = {};
  };

  /// Null for a page first touched after the history filled up.
  Page *pageOf(uint64_t address) {
    std::lock_guard lock(mutex);
    if (auto found = pages.find(address / pageBytes); found != pages.end())
      return &found->second;
    return pages.size() < maxPages ? &pages[address / pageBytes] : nullptr;
  }

private:
  /// 256 MiB of memory, in 96 MiB of history.
  static constexpr size_t maxPages = 16384;

  std::mutex mutex;
  std::unordered_map<uint64_t, Page> pages;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_HAZARDS_GRIDHISTORY_H
