//===- Counters.h - What a simulated launch did -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SIMULATOR_COUNTERS_H
#define QVIEW_SIMULATOR_COUNTERS_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace qview::sim {

inline constexpr unsigned sectorBytes = 32;

/// The global-memory traffic of one PTX line, one way, on one buffer.
struct GlobalTraffic {
  unsigned ptxLine = 0;
  /// The position in `Launch::buffers`.
  unsigned buffer = 0;
  bool isStore = false;
  /// Warp-wide accesses, or bulk copies.
  uint64_t requests = 0;
  /// Sectors touched and distinct bytes used, each summed over the requests.
  uint64_t sectors = 0;
  uint64_t usedBytes = 0;
  /// The request that used the smallest share of its sectors.
  uint64_t worstSectors = 0;
  uint64_t worstUsedBytes = 0;
};

struct Counters {
  /// Warp-wide PTX instructions executed, by class: "integer", "float", "half",
  /// "convert", "move", "global", "shared", "memory" (parameter, local,
  /// constant and generic), "atomic", "copy", "matrix", "warp", "sync" and
  /// "control".
  std::map<std::string, uint64_t> instructions;
  /// Ordered by line.
  std::vector<GlobalTraffic> globalTraffic;
  /// Warp-wide shared-memory accesses, and the extra passes that they needed.
  uint64_t sharedRequests = 0;
  uint64_t bankConflicts = 0;
  /// The most bytes that one block had in unfinished asynchronous loads.
  uint64_t peakBytesInFlight = 0;
  /// Two for each multiply-add of `mma` and `wgmma`.
  uint64_t matrixOperations = 0;
};

} // namespace qview::sim

#endif // QVIEW_SIMULATOR_COUNTERS_H
