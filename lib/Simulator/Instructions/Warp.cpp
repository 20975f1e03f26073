//===- Warp.cpp - Shuffles, votes and elections ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"
#include "Instructions/Memory.h"

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Warp;

void takeMembers(Decoder &decoder) {
  decoder.expect("sync");
  decoder.source(Type::B32);
  decoder.instruction.convergence = Convergence::Members;
}

/// The lanes that take part together with `lane`.
LaneMask peersOf(Warp &warp, const Instruction &instruction, LaneMask lanes,
                 unsigned lane) {
  return warp.read(instruction.operands.back(), lane) & lanes;
}

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

void runShuffle(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto mode = instruction.details<Shuffle>();
  const std::vector<Operand> &operands = instruction.operands;
  uint32_t values[warpSize];
  LaneMask inRange = 0;
  for (int lane : EachLane{lanes}) {
    int distance = warp.read(operands[3], lane) & 31;
    uint32_t control = warp.read(operands[4], lane);
    int segment = control >> 8 & 31;
    int limit = (lane & segment) | (control & 31 & ~segment);
    int source = mode == Shuffle::Up     ? lane - distance
                 : mode == Shuffle::Down ? lane + distance
                 : mode == Shuffle::Butterfly
                     ? lane ^ distance
                     : (lane & segment) | (distance & ~segment);
    if (mode == Shuffle::Up ? source >= limit : source <= limit)
      inRange |= laneBit(lane);
    else
      source = lane;
    if (warp.block.hazards &&
        !(peersOf(warp, instruction, lanes, lane) & laneBit(source)))
      warp.fail(ReportKind::Race, lane, "the shuffle reads lane ", source,
                ", which is not taking part");
    values[lane] = warp.read(operands[2], source);
  }
  storeLanes(warp.words<uint32_t>(operands[0]), values, lanes);
  warp.setPredicate(operands[1], lanes, inRange);
}

void decodeShuffle(Decoder &decoder) {
  auto mode = Shuffle(decoder.expectOneOf({"up", "down", "bfly", "idx"}));
  decoder.resultAndPredicate(decoder.type({Type::B32}));
  for (int i = 0; i < 3; ++i)
    decoder.source(Type::B32);
  takeMembers(decoder);
  decoder.emit(category, runShuffle, mode);
}

void decodeVote(Decoder &decoder) {
  enum Mode : uint8_t { All, Any, Uniform, Ballot };
  auto mode = Mode(decoder.expectOneOf({"all", "any", "uni", "ballot"}));
  decoder.result(decoder.type({mode == Ballot ? Type::B32 : Type::Pred}));
  decoder.source(Type::Pred);
  takeMembers(decoder);
  decoder.emit(
      category,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto mode = instruction.details<Mode>();
        LaneMask votes = warp.predicate(instruction.operands[1]);
        auto peers = [&](unsigned lane) {
          return peersOf(warp, instruction, lanes, lane);
        };
        if (mode == Ballot)
          return writeLanes<uint32_t>(
              warp, instruction.operands[0], lanes,
              [&](unsigned lane) { return votes & peers(lane); });
        writeLanes<bool>(
            warp, instruction.operands[0], lanes, [&](unsigned lane) {
              bool all = !(~votes & peers(lane)), any = votes & peers(lane);
              return mode == All ? all : mode == Any ? any : all || !any;
            });
      },
      mode);
}

void decodeMatch(Decoder &decoder) {
  bool wantsAll = decoder.expectOneOf({"any", "all"});
  decoder.resultAndPredicate(Type::B32);
  decoder.source(decoder.type({Type::B32, Type::B64}));
  takeMembers(decoder);
  decoder.emit(
      category,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        uint32_t matches[warpSize] = {};
        LaneMask unanimous = 0;
        for (unsigned lane : EachLane{lanes}) {
          LaneMask peers = peersOf(warp, instruction, lanes, lane);
          for (unsigned peer : EachLane{peers})
            if (warp.read(instruction.operands[2], peer) ==
                warp.read(instruction.operands[2], lane))
              matches[lane] |= laneBit(peer);
          if (matches[lane] == peers)
            unanimous |= laneBit(lane);
          else if (instruction.details<bool>())
            matches[lane] = 0;
        }
        storeLanes(warp.words<uint32_t>(instruction.operands[0]), matches,
                   lanes);
        warp.setPredicate(instruction.operands[1], lanes, unanimous);
      },
      wantsAll);
}

void decodeReduce(Decoder &decoder) {
  Reduction reduction = decodeReduction(decoder, /*hasType=*/false);
  reduction.type = decoder.type({Type::B32, Type::U32, Type::S32});
  decoder.result(reduction.type);
  decoder.source(reduction.type);
  takeMembers(decoder);
  decoder.emit(
      category,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        uint32_t totals[warpSize];
        for (LaneMask rest = lanes; rest;) {
          LaneMask peers = peersOf(warp, instruction, lanes, firstLane(rest)) |
                           (rest & -rest);
          uint32_t total = warp.read(instruction.operands[1], firstLane(peers));
          for (unsigned peer : EachLane{peers & (peers - 1)})
            instruction.details<Reduction>().apply(
                Space::Register, reinterpret_cast<std::byte *>(&total),
                warp.read(instruction.operands[1], peer));
          for (unsigned peer : EachLane{peers})
            totals[peer] = total;
          rest &= ~peers;
        }
        storeLanes(warp.words<uint32_t>(instruction.operands[0]), totals,
                   lanes);
      },
      reduction);
}

void decodeElect(Decoder &decoder) {
  decoder.resultAndPredicate(Type::B32);
  takeMembers(decoder);
  decoder.emit(
      category, [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto leaderOf = [&](unsigned lane) {
          return firstLane(peersOf(warp, instruction, lanes, lane));
        };
        writeLanes<bool>(warp, instruction.operands[1], lanes,
                         [&](unsigned lane) { return leaderOf(lane) == lane; });
        writeLanes<uint32_t>(warp, instruction.operands[0], lanes, leaderOf);
      });
}

void decodeActiveMask(Decoder &decoder) {
  decoder.result(decoder.type({Type::B32}));
  decoder.emit(category,
               [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
                 writeLanes<uint32_t>(warp, instruction.operands[0], lanes,
                                      [&](unsigned) { return lanes; });
               });
}

} // namespace

void addWarpOpcodes(OpcodeTable &table) {
  table["shfl"] = decodeShuffle;
  table["vote"] = decodeVote;
  table["match"] = decodeMatch;
  table["redux"] = decodeReduce;
  table["elect"] = decodeElect;
  table["activemask"] = decodeActiveMask;
}

} // namespace qview::sim
