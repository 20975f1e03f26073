//===- BitMover.cpp - Words made of scattered bits ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BitMover.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace qview::nvvm;

std::optional<BitMover::Plan> BitMover::planProduct(const BitSources &target,
                                                    Rotation rotation) {
  Plan plan;
  plan.factor = 0;
  uint32_t &taken = plan.pieces[rotation];
  for (auto [to, source] : llvm::enumerate(target)) {
    if (source < 0)
      continue;
    unsigned from = (source + rotation.second) % 32;
    if (source / 32 != rotation.first || from > to)
      return std::nullopt;
    taken |= 1U << from;
    plan.factor |= 1U << (to - from);
    plan.mask |= 1U << to;
  }
  // Only one of the shifted copies may reach a wanted bit, and no carry.
  for (unsigned to = 0; to < 32; ++to) {
    if (target[to] < 0)
      continue;
    uint64_t bit = uint64_t{1} << to, greatest = 0;
    for (unsigned shift = 0; shift <= to; ++shift)
      if (plan.factor >> shift & 1)
        greatest += uint64_t{taken} << shift & (2 * bit - 1);
    if (greatest >= 2 * bit)
      return std::nullopt;
  }
  return plan;
}

// Ones from a bit up to below its place carry it there, if no other bit or
// place lies in between.
std::optional<BitMover::Plan> BitMover::planCarry(const BitSources &target,
                                                  Rotation rotation) {
  Plan plan;
  plan.rotation = rotation.second;
  uint32_t covered = 0;
  for (auto [to, source] : llvm::enumerate(target)) {
    if (source < 0)
      continue;
    unsigned from = (source + rotation.second) % 32;
    uint32_t ones = (1U << to) - (1U << from), span = ones | 1U << to;
    if (source / 32 != rotation.first || from > to || covered & span)
      return std::nullopt;
    covered |= span;
    plan.pieces[{rotation.first, 0}] |= 1U << source % 32;
    plan.addend |= ones;
    plan.mask |= 1U << to;
  }
  return plan;
}

unsigned BitMover::getPrice(const Plan &plan) const {
  // SASS rotates and adds in one instruction.
  unsigned price = plan.mask ? 2 : 0;
  for (Rotation rotation : llvm::make_first_range(plan.pieces))
    price += 1 + (rotation.second != 0 && !rotations.contains(rotation));
  return price;
}

BitMover::BitMover(ArrayRef<BitSources> targets) {
  for (const BitSources &target : targets) {
    Plan best;
    for (auto [to, source] : llvm::enumerate(target))
      if (source >= 0)
        best.pieces[{source / 32, (to - source) % 32}] |= 1U << to;
    if (best.pieces.size() > 1) {
      int64_t word = best.pieces.begin()->first.first;
      for (unsigned count = 0; count < 32; ++count)
        for (auto *propose : {planProduct, planCarry})
          if (std::optional<Plan> plan = propose(target, {word, count});
              plan && getPrice(*plan) < getPrice(best))
            best = *plan;
    }
    instructions += getPrice(best);
    for (Rotation rotation : llvm::make_first_range(best.pieces))
      rotations.insert(rotation);
    plans.push_back(std::move(best));
  }
}

SmallVector<Value> BitMover::build(RegisterBuilder &b, ValueRange words) const {
  std::map<Rotation, Value> rotated;
  for (Rotation rotation : rotations)
    rotated[rotation] = b.rotateLeft(words[rotation.first], rotation.second);
  return llvm::map_to_vector(plans, [&](const Plan &plan) {
    Value sum = b.word(0);
    for (auto [rotation, mask] : plan.pieces)
      sum = b.maskXor(rotated[rotation], mask, sum);
    if (!plan.mask)
      return sum;
    sum = b.createOrFold<arith::MulIOp>(sum, b.word(plan.factor));
    return b.mask(b.add(b.rotateLeft(sum, plan.rotation), plan.addend),
                  plan.mask);
  });
}
