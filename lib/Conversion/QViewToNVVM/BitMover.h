//===- BitMover.h - Words made of scattered bits ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVVM_BITMOVER_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVVM_BITMOVER_H

#include "RegisterBuilder.h"

#include <map>
#include <set>

namespace qview::nvvm {

/// For each bit of a word, its place in other words. Negative for a zero.
using BitSources = std::array<int64_t, 32>;

/// Builds words from the bits of others in few instructions. Bits that move by
/// the same distance share a rotation and a mask. One multiplication can stand
/// for several rotations, and a carry can lift single bits further.
class BitMover {
public:
  /// Plans, and builds nothing yet.
  explicit BitMover(llvm::ArrayRef<BitSources> targets);

  unsigned countInstructions() const { return instructions; }
  llvm::SmallVector<mlir::Value> build(RegisterBuilder &b,
                                       mlir::ValueRange words) const;

private:
  /// A word's number, and by how much it is rotated to the left.
  using Rotation = std::pair<int64_t, unsigned>;
  /// The sum of masked rotations. With a `mask`, that is then multiplied, or
  /// rotated and added to, and masked again.
  struct Plan {
    std::map<Rotation, uint32_t> pieces;
    uint32_t mask = 0, factor = 1, addend = 0;
    unsigned rotation = 0;
  };

  static std::optional<Plan> planProduct(const BitSources &target,
                                         Rotation rotation);
  static std::optional<Plan> planCarry(const BitSources &target,
                                       Rotation rotation);
  unsigned getPrice(const Plan &plan) const;

  llvm::SmallVector<Plan, 0> plans;
  std::set<Rotation> rotations;
  unsigned instructions = 0;
};

} // namespace qview::nvvm

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVVM_BITMOVER_H
