//===- Chip.h - What each GPU supports --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CHIP_CHIP_H
#define QVIEW_CHIP_CHIP_H

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace qview {

struct Chip {
  std::string_view name;
  /// The compute capability times ten.
  unsigned sm = 0;
  /// The PTX version that QView emits, times ten: the lowest with all it needs.
  unsigned ptxVersion = 0;
  /// Shared memory that one block can have.
  int64_t maxSharedBytes = 0;

  /// What later chips do not inherit.
  bool hasWgmma = false;
  bool hasTcgen05 = false;
  /// Whether a copy to `shared::cluster` is a slow system call.
  bool emulatesClusterCopies = false;

  /// For cost models: round figures of the best-known GPU with this chip. The
  /// rates are for one multiprocessor and one cycle.
  int64_t multiprocessors = 0;
  int64_t memoryBytesPerCycle = 0;
  /// Multiply-adds of halves, through `mma.sync`.
  int64_t productsPerCycle = 0;

  /// `cvt` from pairs of e4m3 and e5m2 to f16x2.
  bool convertsFp8() const { return sm >= 89; }
  /// `cvt` from pairs of e2m1, e2m3, e3m2 and ue8m0.
  bool convertsMicroscaling() const { return sm >= 100; }
  /// `cvt` to tf32 with ties to even; earlier chips round them away.
  bool roundsToTf32() const { return sm >= 90; }
  /// `add`, `sub` and `mul` on bf16; earlier chips have only `fma`.
  bool hasBf16Arithmetic() const { return sm >= 90; }
  bool hasTma() const { return sm >= 90; }
};

/// The limits that all chips share.
inline constexpr int64_t maxStaticSharedBytes = 48 * 1024;
inline constexpr int64_t maxParameterBytes = 4096;
inline constexpr int64_t maxBlockThreads = 1024;
inline constexpr int64_t tmaTileAlignment = 128;

std::span<const Chip> allChips();

/// Null if no chip has that name.
const Chip *findChip(std::string_view name);

/// The message for a name that `findChip` does not know.
std::string describeUnknownChip(std::string_view name);

} // namespace qview

#endif // QVIEW_CHIP_CHIP_H
