//===- Move.cpp - Moves and address conversion ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Lanewise.h"

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Move;

template <typename W>
void runMove(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Lanes<W> source(warp, instruction.operands[1]);
  writeLanes<W>(warp, instruction.operands[0], lanes,
                [&](unsigned lane) { return source[lane]; });
}

template <typename W>
void runPack(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  W packed[warpSize] = {};
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    unsigned bits = instruction.details<unsigned>();
    const uint32_t *part = warp.words<uint32_t>(instruction.operands[i]);
    for (unsigned lane = 0; lane < warpSize; ++lane)
      packed[lane] |= W(part[lane] & ~0u >> (32 - bits)) << (i - 1) * bits;
  }
  storeLanes(warp.words<W>(instruction.operands[0]), packed, lanes);
}

template <typename W>
void runUnpack(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Lanes<W> packed(warp, instruction.operands.back());
  for (size_t i = 0; i + 1 < instruction.operands.size(); ++i) {
    unsigned shift = i * instruction.details<unsigned>();
    writeLanes<uint32_t>(warp, instruction.operands[i], lanes,
                         [&](unsigned lane) { return packed[lane] >> shift; });
  }
}

void decodeMove(Decoder &decoder) {
  Type type = decoder.type();
  if (type == Type::Pred)
    return lanewise(decoder, category, [](bool a) { return a; });
  decoder.instruction.registerUse = RegisterUse::Move;
  bool isWide = bitsOf(type) == 64;
  size_t results = decoder.peek(0).elements.size(),
         sources = decoder.peek(1).elements.size();
  if (results < 2 && sources < 2) {
    decoder.results(1, type);
    decoder.sources(1, type);
    return decoder.emit(category,
                        isWide ? runMove<uint64_t> : runMove<uint32_t>);
  }
  size_t count = std::max(results, sources);
  if (!isUntyped(type) || (count != 2 && count != 4) || count > bytesOf(type))
    decoder.refuse("a .", nameOf(type), " cannot be made of ", count, " parts");
  auto part = Type(unsigned(type) - count / 2);
  if (results > sources) {
    decoder.results(count, part);
    decoder.source(type);
    decoder.emit(category, isWide ? runUnpack<uint64_t> : runUnpack<uint32_t>,
                 bitsOf(part));
  } else {
    decoder.result(type);
    decoder.sources(count, part);
    decoder.emit(category, isWide ? runPack<uint64_t> : runPack<uint32_t>,
                 bitsOf(part));
  }
}

/// Where the space starts in generic addresses. The others' addresses are
/// generic already.
uint64_t windowOf(Space space) {
  return space == Space::Shared  ? window::shared
         : space == Space::Local ? window::local
                                 : 0;
}

Space expectSpace(Decoder &decoder) {
  Space space = decoder.space();
  if (space == Space::Generic)
    decoder.refuse("expected a state space");
  return space;
}

void decodeConvertAddress(Decoder &decoder) {
  uint64_t start = windowOf(expectSpace(decoder));
  decoder.type({Type::U64});
  lanewise(decoder, category, decoder.accept("to") ? -start : start,
           [](uint64_t offset, uint64_t address) { return address + offset; });
}

void decodeIsInSpace(Decoder &decoder) {
  lanewise(decoder, category, expectSpace(decoder),
           [](Space space, uint64_t address) {
             uint64_t start = address & -window::size;
             return space == (start == window::shared       ? Space::Shared
                              : start == window::local      ? Space::Local
                              : start == window::constants  ? Space::Const
                              : start == window::parameters ? Space::Param
                                                            : Space::Global);
           });
}

void decodeMapAddress(Decoder &decoder) {
  decoder.accept("shared::cluster");
  Type type = decoder.type({Type::U32, Type::U64});
  decoder.result(type);
  decoder.source(type);
  decoder.source(Type::U32);
  decoder.emit(
      category, [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        for (unsigned lane : EachLane{lanes}) {
          if (uint64_t rank = warp.read(instruction.operands[2], lane))
            warp.fail(ReportKind::InvalidAccess, lane,
                      "the cluster has one block, so none has rank ", rank);
          warp.write(instruction.operands[0], lane,
                     warp.read(instruction.operands[1], lane));
        }
      });
}

} // namespace

void addMoveOpcodes(OpcodeTable &table) {
  table["mov"] = decodeMove;
  table["cvta"] = decodeConvertAddress;
  table["isspacep"] = decodeIsInSpace;
  table["mapa"] = decodeMapAddress;
}

} // namespace qview::sim
