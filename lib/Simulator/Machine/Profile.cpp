//===- Profile.cpp - Gathers one host thread's counters -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Block.h"

#include <algorithm>

namespace qview::sim {

constexpr unsigned bankCount = 32;
constexpr unsigned bankBytes = 4;

static auto keyOf(const GlobalTraffic &traffic) {
  return std::tuple(traffic.ptxLine, traffic.buffer, traffic.isStore);
}

static void merge(GlobalTraffic &total, const GlobalTraffic &part) {
  if (!total.requests) {
    total = part;
    return;
  }
  total.requests += part.requests;
  total.sectors += part.sectors;
  total.usedBytes += part.usedBytes;
  // Ties go to the larger request, so that the order of merging does not
  // matter.
  if (std::pair(part.worstUsedBytes * total.worstSectors, total.worstSectors) <
      std::pair(total.worstUsedBytes * part.worstSectors, part.worstSectors)) {
    total.worstSectors = part.worstSectors;
    total.worstUsedBytes = part.worstUsedBytes;
  }
}

void Profile::addAccess(const Location &location, unsigned lane,
                        uint32_t size) {
  if (location.space == Space::Shared)
    sharedRanges.push_back({lane, location.address, location.address + size});
  if (location.space != Space::Global)
    return;
  unsigned buffer = location.region - grid.regions.data();
  if (buffer < grid.launch.buffers.size())
    globalRanges.push_back({buffer, location.address, location.address + size});
}

void Profile::finishRequest(const Instruction &instruction, bool isStore) {
  countSectors(instruction, isStore);
  if (!sharedRanges.empty())
    countBankConflicts();
  globalRanges.clear();
  sharedRanges.clear();
}

void Profile::countSectors(const Instruction &instruction, bool isStore) {
  std::ranges::sort(globalRanges);
  for (auto range = globalRanges.begin(); range != globalRanges.end();) {
    GlobalTraffic request = {instruction.line, range->owner, isStore,
                             /*requests=*/1};
    for (uint64_t end = 0;
         range != globalRanges.end() && range->owner == request.buffer;
         ++range) {
      if (range->end <= end)
        continue;
      auto sectorAfter = [](uint64_t address) {
        return (address + sectorBytes - 1) / sectorBytes;
      };
      request.usedBytes += range->end - std::max(range->begin, end);
      request.sectors += sectorAfter(range->end) -
                         std::max(range->begin / sectorBytes, sectorAfter(end));
      end = range->end;
    }
    request.worstSectors = request.sectors;
    request.worstUsedBytes = request.usedBytes;
    merge(traffic[keyOf(request)], request);
  }
}

/// One pass serves 128 bytes, so 8- and 16-byte accesses go half and a quarter
/// of a warp at a time. Lanes that want the same word share it.
void Profile::countBankConflicts() {
  ++sharedRequests;
  unsigned size = sharedRanges[0].end - sharedRanges[0].begin;
  unsigned lanesPerPass = bankCount * bankBytes / std::max(size, bankBytes);
  std::vector<uint64_t> words;
  for (auto range = sharedRanges.begin(); range != sharedRanges.end();) {
    words.clear();
    for (unsigned pass = range->owner / lanesPerPass;
         range != sharedRanges.end() && range->owner / lanesPerPass == pass;
         ++range)
      for (uint64_t word = range->begin / bankBytes;
           word * bankBytes < range->end; ++word)
        words.push_back(word);
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    std::array<unsigned, bankCount> demand = {};
    for (uint64_t word : words)
      ++demand[word % bankCount];
    bankConflicts += std::ranges::max(demand) - 1;
  }
}

void Profile::addTo(Counters &counters) const {
  constexpr std::array<const char *, std::tuple_size_v<decltype(instructions)>>
      names = {"integer", "float",  "half",   "convert", "move",
               "global",  "shared", "memory", "atomic",  "copy",
               "matrix",  "warp",   "sync",   "control"};
  for (size_t i = 0; i < names.size(); ++i)
    counters.instructions[names[i]] += instructions[i];
  auto merged = traffic;
  for (const GlobalTraffic &part : counters.globalTraffic)
    merge(merged[keyOf(part)], part);
  counters.globalTraffic.clear();
  for (const auto &[key, total] : merged)
    counters.globalTraffic.push_back(total);
  counters.sharedRequests += sharedRequests;
  counters.bankConflicts += bankConflicts;
  counters.peakBytesInFlight =
      std::max(counters.peakBytesInFlight, peakBytesInFlight);
  counters.matrixOperations += matrixOperations;
}

} // namespace qview::sim
