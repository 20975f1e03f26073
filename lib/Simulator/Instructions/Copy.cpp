//===- Copy.cpp - cp.async and linear bulk copies -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Memory.h"

namespace qview::sim {

static void countPieces(Profile &profile, const Copy &copy) {
  for (const Piece &piece : copy.pieces)
    if (piece.region)
      profile.addAccess({Space::Global, piece.global, nullptr, piece.region},
                        copy.origin.lane, piece.size);
}

void issueBulkCopy(Copy copy, const Instruction &instruction) {
  Block &block = copy.origin.warp->block;
  if (block.profile) {
    countPieces(*block.profile, copy);
    block.profile->finishRequest(instruction, copy.kind == Copy::BulkStore);
  }
  block.copies.issue(std::move(copy));
}

namespace {

constexpr auto category = InstructionClass::Copy;

struct CopyDetails {
  int64_t sharedOffset = 0;
  int64_t globalOffset = 0;
  int64_t barrierOffset = 0;
  uint8_t size = 0;
  bool isStore = false;
  std::optional<Reduction> reduction;
};

/// The operands are the destination, the source, and the source's size or a
/// predicate that ignores it.
void runAsyncCopy(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<CopyDetails>();
  Block &block = warp.block;
  const std::vector<Operand> &operands = instruction.operands;
  for (unsigned lane : EachLane{lanes}) {
    uint32_t read = operands[2].bits != 1 ? warp.read(operands[2], lane)
                    : warp.predicate(operands[2]) & laneBit(lane) ? 0
                                                                  : how.size;
    if (read > how.size)
      warp.fail(ReportKind::InvalidAccess, lane, "the source size of ", read,
                " bytes exceeds the copy's ", unsigned(how.size));
    Location target =
        block.locate(warp, lane, Space::Shared,
                     warp.address(operands[0], how.sharedOffset, lane),
                     how.size, how.size, /*isWrite=*/true);
    Copy copy;
    copy.origin = {warp.pc, &warp, lane};
    if (read) {
      Location source =
          block.locate(warp, lane, Space::Global,
                       warp.address(operands[1], how.globalOffset, lane), read,
                       how.size, /*isWrite=*/false);
      copy.pieces.push_back(
          {uint32_t(target.address), read, source.address, source.region});
    }
    if (read < how.size)
      copy.pieces.push_back({uint32_t(target.address + read), how.size - read});
    if (block.profile) {
      countPieces(*block.profile, copy);
      block.profile->addAccess(target, lane, how.size);
    }
    block.copies.issue(std::move(copy));
  }
  if (block.profile)
    block.profile->finishRequest(instruction, /*isStore=*/false);
}

void decodeAsyncCopy(Decoder &decoder) {
  bool bypassesL1 = decoder.expectOneOf({"ca", "cg"});
  decoder.expectOneOf({"shared", "shared::cta"});
  decoder.expect("global");
  bool hasPolicy = acceptCacheHints(decoder);
  CopyDetails how;
  how.sharedOffset = decoder.address(Space::Shared);
  how.globalOffset = decoder.address(Space::Global);
  how.size = decoder.immediate(bypassesL1 ? 16 : 4, 16);
  if (!std::has_single_bit(how.size))
    decoder.refuse("the size must be 4, 8 or 16");
  if (decoder.operandsLeft() > hasPolicy) {
    std::optional<Operand> limit = decoder.linker.findRegister(decoder.peek());
    decoder.source(limit && limit->bits == 1 ? Type::Pred : Type::B32);
  } else {
    decoder.implied(how.size, Type::B32);
  }
  takeCachePolicy(decoder, hasPolicy);
  decoder.emit(category, runAsyncCopy, how);
}

void decodeArrival(Decoder &decoder) {
  struct Details {
    int64_t offset;
    Space space;
    bool addsPending;
  } details = {0, decoder.space(), !decoder.accept("noinc")};
  decoder.expect("arrive");
  decoder.type({Type::B64});
  details.offset = decoder.address(details.space);
  decoder.emit(
      InstructionClass::Sync,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto how = instruction.details<Details>();
        for (unsigned lane : EachLane{lanes}) {
          Copy arrival;
          arrival.kind = Copy::Arrival;
          arrival.origin = {warp.pc, &warp, lane};
          arrival.barrier = locateMbarrier(
              warp, lane, how.space,
              warp.address(instruction.operands[0], how.offset, lane));
          if (how.addsPending)
            warp.block.mbarriers.addPending(arrival.origin, arrival.barrier);
          warp.block.copies.issue(std::move(arrival));
        }
      },
      details);
}

void decodeGroup(Decoder &decoder, Copy::Kind kind, unsigned action) {
  enum { Commit, WaitGroup, WaitAll };
  struct Details {
    Copy::Kind kind;
    bool commits, waits, onlySources;
    unsigned keptGroups;
  } details = {kind, action != WaitGroup, action != Commit, false, 0};
  if (action == WaitGroup) {
    details.onlySources = kind == Copy::BulkStore && decoder.accept("read");
    details.keptGroups = decoder.immediate(0, INT32_MAX);
  }
  decoder.emit(
      InstructionClass::Sync,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto how = instruction.details<Details>();
        if (how.commits)
          warp.block.copies.commit(warp, lanes, how.kind);
        if (how.waits)
          warp.block.copies.wait(warp, lanes, how.kind, how.keptGroups,
                                 how.onlySources);
      },
      details);
}

/// The operands are the destination, the source, the size and a load's barrier.
void runBulkCopy(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<CopyDetails>();
  Block &block = warp.block;
  const std::vector<Operand> &operands = instruction.operands;
  for (unsigned lane : EachLane{lanes}) {
    uint32_t size = warp.read(operands[2], lane);
    if (size % 16)
      warp.fail(ReportKind::InvalidAccess, lane,
                "a bulk copy's size must be a multiple of 16 bytes, but is ",
                size);
    Location shared = block.locate(
        warp, lane, Space::Shared,
        warp.address(operands[how.isStore], how.sharedOffset, lane), size, 16,
        !how.isStore);
    Location global = block.locate(
        warp, lane, Space::Global,
        warp.address(operands[!how.isStore], how.globalOffset, lane), size, 16,
        how.isStore);
    Copy copy;
    copy.kind = how.isStore ? Copy::BulkStore : Copy::BulkLoad;
    copy.origin = {warp.pc, &warp, lane};
    copy.pieces = {
        {uint32_t(shared.address), size, global.address, global.region}};
    copy.reduction = how.reduction;
    if (!how.isStore)
      copy.barrier =
          locateMbarrier(warp, lane, Space::Shared,
                         warp.address(operands[3], how.barrierOffset, lane));
    issueBulkCopy(std::move(copy), instruction);
  }
}

void decodeBulkCopy(Decoder &decoder, bool reduces) {
  bool hasPolicy = decoder.accept("L2::cache_hint");
  CopyDetails how;
  if (decoder.accept("prefetch")) {
    decoder.expect("L2");
    decoder.expect("global");
    decoder.address(Space::Global);
    decoder.source(Type::B32);
    takeCachePolicy(decoder, hasPolicy);
    return decoder.emit(category, [](Warp &, const Instruction &, LaneMask) {});
  }
  how.isStore = decodeBulkDirection(decoder, reduces);
  if (reduces)
    how.reduction = decodeReduction(decoder, /*hasType=*/true);
  if (how.isStore)
    how.globalOffset = decoder.address(Space::Global);
  how.sharedOffset = decoder.address(Space::Shared);
  if (!how.isStore)
    how.globalOffset = decoder.address(Space::Global);
  decoder.source(Type::B32);
  if (!how.isStore)
    how.barrierOffset = decoder.address(Space::Shared);
  takeCachePolicy(decoder, hasPolicy);
  decoder.emit(category, runBulkCopy, how);
}

void decodeCopy(Decoder &decoder) {
  bool reduces = decoder.accept("reduce");
  decoder.expect("async");
  bool isBulk = decoder.accept("bulk");
  if (reduces && !isBulk)
    decoder.refuse("only bulk copies reduce");
  if (std::optional<unsigned> action =
          decoder.acceptOneOf({"commit_group", "wait_group", "wait_all"}))
    decodeGroup(decoder, isBulk ? Copy::BulkStore : Copy::Async, *action);
  else if (isBulk)
    decoder.accept("tensor") ? decodeTensorCopy(decoder, reduces)
                             : decodeBulkCopy(decoder, reduces);
  else
    decoder.accept("mbarrier") ? decodeArrival(decoder)
                               : decodeAsyncCopy(decoder);
}

} // namespace

bool decodeBulkDirection(Decoder &decoder, bool reduces) {
  Space target = decoder.space(), source = decoder.space();
  bool isStore = target == Space::Global && source == Space::Shared;
  if (!isStore &&
      (reduces || target != Space::Shared || source != Space::Global))
    decoder.refuse("the simulator copies only between shared and global "
                   "memory, and reduces only into global");
  decoder.expect(isStore ? "bulk_group" : "mbarrier::complete_tx::bytes");
  return isStore;
}

void addCopyOpcodes(OpcodeTable &table) { table["cp"] = decodeCopy; }

} // namespace qview::sim
