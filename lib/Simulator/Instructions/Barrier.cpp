//===- Barrier.cpp - Barriers and fences ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Memory.h"

namespace qview::sim {

static uint32_t locateWord(Warp &warp, unsigned lane, Space space,
                           uint64_t address, Location *whole = nullptr) {
  Location location =
      warp.block.locate(warp, lane, space, address, 8, 8, /*isWrite=*/true);
  if (location.space != Space::Shared)
    warp.fail(ReportKind::InvalidAccess, lane,
              "an mbarrier must be in shared memory");
  if (whole)
    *whole = location;
  return location.address;
}

uint32_t locateMbarrier(Warp &warp, unsigned lane, Space space,
                        uint64_t address) {
  uint32_t barrier = locateWord(warp, lane, space, address);
  warp.block.mbarriers.checkUse({warp.pc, &warp, lane}, barrier);
  return barrier;
}

namespace {

constexpr auto category = InstructionClass::Sync;

void decodeWarpBarrier(Decoder &decoder) {
  decoder.expect("sync");
  decoder.source(Type::B32);
  decoder.instruction.convergence = Convergence::MembersAnywhere;
  decoder.emit(category, [](Warp &warp, const Instruction &, LaneMask lanes) {
    if (warp.block.ordering)
      warp.block.ordering->synchronize(warp, lanes);
  });
}

/// In a cluster of one block, the wait is a block-wide barrier. That asks more
/// than PTX does only of a thread that arrives and never waits.
void decodeClusterBarrier(Decoder &decoder) {
  bool waits = decoder.expectOneOf({"arrive", "wait"});
  waits ? (void)decoder.accept("acquire")
        : (void)decoder.acceptOneOf({"release", "relaxed"});
  if (decoder.accept("aligned"))
    decoder.instruction.convergence = Convergence::Aligned;
  decoder.implied(0, Type::B32);
  decoder.emit(
      category,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        if (instruction.details<bool>())
          warp.block.namedBarriers.wait(warp, lanes, 0, 0,
                                        NamedBarriers::Vote::None);
      },
      waits);
}

void decodeNamedBarrier(Decoder &decoder) {
  if (decoder.accept("warp"))
    return decodeWarpBarrier(decoder);
  if (decoder.accept("cluster"))
    return decodeClusterBarrier(decoder);
  using Vote = NamedBarriers::Vote;
  struct Details {
    bool waits;
    Vote vote;
  } details = {true, Vote::None};
  enum { Sync, Arrive, Reduce };
  decoder.accept("cta");
  unsigned action = decoder.expectOneOf({"sync", "arrive", "red"});
  details.waits = action != Arrive;
  if (decoder.opcode() == "bar" || decoder.accept("aligned") ||
      action == Arrive)
    decoder.instruction.convergence = Convergence::Aligned;
  if (action == Reduce) {
    details.vote = Vote(1 + decoder.expectOneOf({"popc", "and", "or"}));
    decoder.result(
        decoder.type({details.vote == Vote::Count ? Type::U32 : Type::Pred}));
  }
  decoder.source(Type::B32);
  if (action == Arrive || decoder.operandsLeft() > (action == Reduce))
    decoder.source(Type::B32);
  else
    decoder.implied(0, Type::B32);
  if (action == Reduce)
    decoder.source(Type::Pred);
  decoder.emit(
      category,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        auto how = instruction.details<Details>();
        const Operand *operands =
            instruction.operands.data() + (how.vote != Vote::None);
        unsigned number = warp.read(operands[0], firstLane(lanes)),
                 threads = warp.read(operands[1], firstLane(lanes));
        if (how.waits)
          warp.block.namedBarriers.wait(warp, lanes, number, threads, how.vote);
        else
          warp.block.namedBarriers.arrive(warp, number, threads);
      },
      details);
}

void runMemoryFence(Warp &warp, const Instruction &, LaneMask lanes) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (warp.block.ordering)
    warp.block.ordering->fence(warp, lanes);
}

void decodeFence(Decoder &decoder) {
  if (decoder.accept("mbarrier_init")) {
    decoder.expect("release");
    decoder.expect("cluster");
    return decoder.emit(category,
                        [](Warp &warp, const Instruction &, LaneMask) {
                          warp.block.mbarriers.fenceInits();
                        });
  }
  if (!decoder.accept("proxy")) {
    decoder.acceptOneOf({"sc", "acq_rel", "acquire", "release"});
    decoder.expectOneOf({"cta", "cluster", "gpu", "gl", "sys"});
    return decoder.emit(category, runMemoryFence);
  }
  if (decoder.accept("tensormap::generic")) {
    // Maps are read afresh by every copy.
    decoder.acceptScope();
    if (decoder.expectOneOf({"release", "acquire"})) {
      decoder.address(Space::Generic);
      decoder.immediate(128, 128);
    }
    return decoder.emit(category, [](Warp &, const Instruction &, LaneMask) {});
  }
  decoder.expect("async");
  decoder.acceptOneOf({"global", "shared::cta", "shared::cluster"});
  decoder.emit(category, [](Warp &warp, const Instruction &, LaneMask lanes) {
    warp.block.mbarriers.fenceInits();
    if (warp.block.ordering)
      warp.block.ordering->fenceProxy(warp, lanes);
  });
}

struct MbarrierDetails {
  int64_t offset = 0;
  Space space = Space::Generic;
  bool expectsBytes = false;
  bool drops = false;
  bool usesParity = false;
  /// The sign of the byte count, for `expect_tx` and `complete_tx`.
  int sign = 0;
};

void runInit(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MbarrierDetails>();
  for (unsigned lane : EachLane{lanes}) {
    Location location;
    locateWord(warp, lane, how.space,
               warp.address(instruction.operands[0], how.offset, lane),
               &location);
    warp.block.mbarriers.init({warp.pc, &warp, lane}, location,
                              warp.read(instruction.operands[1], lane));
  }
}

void runInvalidate(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MbarrierDetails>();
  for (unsigned lane : EachLane{lanes})
    warp.block.mbarriers.invalidate(
        {warp.pc, &warp, lane},
        locateWord(warp, lane, how.space,
                   warp.address(instruction.operands[0], how.offset, lane)));
}

void runAddBytes(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MbarrierDetails>();
  for (unsigned lane : EachLane{lanes})
    warp.block.mbarriers.addBytes(
        {warp.pc, &warp, lane},
        locateMbarrier(warp, lane, how.space,
                       warp.address(instruction.operands[0], how.offset, lane)),
        how.sign * int64_t(warp.read(instruction.operands[1], lane)));
}

/// Calls `use` once for each set of lanes that give the same barrier and value.
/// The operands are a result, the base and the value.
template <typename Use>
void forEachBarrier(Warp &warp, const Instruction &instruction, LaneMask lanes,
                    Use use) {
  auto how = instruction.details<MbarrierDetails>();
  auto requestOf = [&](unsigned lane) {
    return std::pair(warp.address(instruction.operands[1], how.offset, lane),
                     warp.read(instruction.operands[2], lane));
  };
  while (lanes) {
    auto request = requestOf(firstLane(lanes));
    LaneMask alike = 0;
    for (unsigned lane : EachLane{lanes})
      alike |= requestOf(lane) == request ? laneBit(lane) : 0;
    // Lanes differ in what they know, and the first is often the one that ran
    // init.
    locateMbarrier(warp, firstLane(alike), how.space, request.first);
    use(alike,
        locateMbarrier(warp, std::bit_width(alike) - 1, how.space,
                       request.first),
        request.second);
    lanes &= ~alike;
  }
}

void runArrive(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MbarrierDetails>();
  Mbarriers &barriers = warp.block.mbarriers;
  forEachBarrier(warp, instruction, lanes,
                 [&](LaneMask alike, uint32_t barrier, uint64_t value) {
                   barriers.release(warp, alike, barrier);
                   for (unsigned lane : EachLane{alike}) {
                     Origin origin = {warp.pc, &warp, lane};
                     warp.write(instruction.operands[0], lane,
                                barriers.completedPhases(barrier));
                     if (how.expectsBytes)
                       barriers.addBytes(origin, barrier, value);
                     barriers.arrive(origin, barrier,
                                     how.expectsBytes ? 1 : value, how.drops);
                   }
                 });
}

/// A failed wait blocks, which spares the loop around it, until the scheduler
/// has nothing else to run.
void runWait(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MbarrierDetails>();
  Block &block = warp.block;
  forEachBarrier(
      warp, instruction, lanes,
      [&](LaneMask alike, uint32_t barrier, uint64_t value) {
        if (how.usesParity && value > 1)
          warp.fail(ReportKind::BarrierMisuse, firstLane(alike),
                    "the phase parity is ", value, ", but must be 0 or 1");
        uint32_t phases = block.mbarriers.completedPhases(barrier);
        if (how.usesParity ? phases % 2 != value : phases > value) {
          block.mbarriers.observe(warp, alike, barrier);
          warp.setPredicate(instruction.operands[0], alike, allLanes);
          return;
        }
        LaneMask givingUp = block.byChance(4) ? alike : alike & warp.timedOut;
        warp.setPredicate(instruction.operands[0], givingUp, 0);
        if (alike != givingUp)
          warp.divert({warp.pc, alike & ~givingUp, Wait::Mbarrier, barrier});
      });
  warp.timedOut &= ~lanes;
}

void decodeMbarrier(Decoder &decoder) {
  enum {
    Init,
    Invalidate,
    Arrive,
    ArriveAndDrop,
    TestWait,
    TryWait,
    Expect,
    Complete
  };
  unsigned action = decoder.expectOneOf({"init", "inval", "arrive",
                                         "arrive_drop", "test_wait", "try_wait",
                                         "expect_tx", "complete_tx"});
  MbarrierDetails how;
  how.space = decoder.space();
  decoder.type({Type::B64});
  if (action > Invalidate) {
    decoder.acceptOneOf({"relaxed", action == TestWait || action == TryWait
                                        ? "acquire"
                                        : "release"});
    decoder.acceptOneOf({"cta", "cluster"});
  }
  Handler handler = nullptr;
  if (action == Arrive || action == ArriveAndDrop) {
    how.drops = action == ArriveAndDrop;
    how.expectsBytes = decoder.accept("expect_tx");
    decoder.accept("noComplete");
    decoder.result(Type::B64);
    how.offset = decoder.address(how.space);
    how.expectsBytes || decoder.operandsLeft() ? decoder.source(Type::B32)
                                               : decoder.implied(1, Type::B32);
    handler = runArrive;
  } else if (action == TestWait || action == TryWait) {
    how.usesParity = decoder.accept("parity");
    decoder.result(Type::Pred);
    how.offset = decoder.address(how.space);
    decoder.source(how.usesParity ? Type::B32 : Type::B64);
    if (action == TryWait && decoder.operandsLeft())
      decoder.source(Type::B32);
    handler = runWait;
  } else {
    how.offset = decoder.address(how.space);
    how.sign = action == Complete ? -1 : 1;
    if (action != Invalidate)
      decoder.source(Type::B32);
    handler = action == Init         ? runInit
              : action == Invalidate ? runInvalidate
                                     : runAddBytes;
  }
  decoder.emit(category, handler, how);
}

} // namespace

void addBarrierOpcodes(OpcodeTable &table) {
  table["bar"] = table["barrier"] = decodeNamedBarrier;
  table["fence"] = table["membar"] = decodeFence;
  table["mbarrier"] = decodeMbarrier;
}

} // namespace qview::sim
