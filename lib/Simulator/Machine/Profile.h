//===- Profile.h - Gathers one host thread's counters -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_PROFILE_H
#define QVIEW_LIB_SIMULATOR_MACHINE_PROFILE_H

#include "Machine/Grid.h"

namespace qview::sim {

struct Location;

class Profile {
public:
  explicit Profile(const Grid &grid) : grid(grid) {}

  void countInstruction(const Instruction &instruction) {
    ++instructions[unsigned(instruction.category)];
  }
  /// Adds a lane's access, or a piece of a copy, to the current request.
  void addAccess(const Location &location, unsigned lane, uint32_t size);
  void finishRequest(const Instruction &instruction, bool isStore);
  void countBytesInFlight(uint64_t bytes) {
    peakBytesInFlight = std::max(peakBytesInFlight, bytes);
  }
  void countMatrixProduct(unsigned m, unsigned n, unsigned k) {
    matrixOperations += 2 * m * n * k;
  }

  void addTo(Counters &counters) const;

private:
  struct Range {
    /// The buffer, or for shared memory the lane.
    unsigned owner;
    uint64_t begin;
    uint64_t end;

    auto operator<=>(const Range &) const = default;
  };

  void countSectors(const Instruction &instruction, bool isStore);
  void countBankConflicts();

  const Grid &grid;
  std::vector<Range> globalRanges;
  std::vector<Range> sharedRanges;

  std::array<uint64_t, unsigned(InstructionClass::Control) + 1> instructions =
      {};
  std::map<std::tuple<unsigned, unsigned, bool>, GlobalTraffic> traffic;
  uint64_t sharedRequests = 0;
  uint64_t bankConflicts = 0;
  uint64_t peakBytesInFlight = 0;
  uint64_t matrixOperations = 0;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_PROFILE_H
