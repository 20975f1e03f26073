//===- Atomic.cpp - Atomics and reductions --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Memory.h"

namespace qview::sim {
namespace {

struct AtomicDetails {
  int64_t offset;
  Reduction reduction;
  Space space;
  uint8_t count;
  bool orders;
};

/// The operands are the results, the base and the values.
void runAtomic(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<AtomicDetails>();
  Block &block = warp.block;
  const std::vector<Operand> &operands = instruction.operands;
  unsigned elementBytes = bytesOf(how.reduction.type),
           size = how.count * elementBytes;
  if (how.orders && block.ordering)
    block.ordering->fence(warp, lanes);
  for (unsigned lane : EachLane{lanes}) {
    Location location =
        block.locate(warp, lane, how.space,
                     warp.address(operands[how.count], how.offset, lane), size,
                     size, /*isWrite=*/true);
    if (block.hazards) {
      // As a read too, so that a counter that nothing has set is reported.
      for (AccessKind kind : {AccessKind::StrongRead, AccessKind::StrongWrite})
        block.hazards->access(warp, lane, kind, location, size,
                              block.hazards->stampOf(warp, lane));
    }
    if (block.profile)
      block.profile->addAccess(location, lane, size);
    uint64_t old[8];
    for (unsigned i = 0; i < how.count; ++i)
      old[i] =
          how.reduction.apply(location.space, location.host + i * elementBytes,
                              warp.read(operands[how.count + 1 + i], lane),
                              warp.read(operands.back(), lane));
    for (unsigned i = 0; i < how.count; ++i)
      warp.write(operands[i], lane, old[i]);
  }
  if (block.profile)
    block.profile->finishRequest(instruction, /*isStore=*/true);
  warp.hasPolled = true;
}

void decodeAtomic(Decoder &decoder) {
  AtomicDetails how = {};
  how.space = decoder.space();
  how.orders = decoder.acceptOneOf({"relaxed", "acquire", "release", "acq_rel"})
                   .value_or(0);
  decoder.acceptScope();
  how.count = decoder.vectorLength();
  bool hasPolicy = acceptCacheHints(decoder);
  how.reduction = decodeReduction(decoder, /*hasType=*/true);
  Type type = how.reduction.type;
  if (decoder.opcode() == "atom")
    decoder.results(how.count, type);
  else
    decoder.instruction.operands.assign(how.count,
                                        decoder.linker.sink(bitsOf(type)));
  how.offset = decoder.address(how.space);
  decoder.sources(how.count, type);
  if (how.reduction.operation == Reduction::CompareAndSwap)
    decoder.source(type);
  else
    takeCachePolicy(decoder, hasPolicy);
  decoder.emit(InstructionClass::Atomic, runAtomic, how);
}

} // namespace

Reduction decodeReduction(Decoder &decoder, bool hasType) {
  Reduction reduction;
  reduction.operation = Reduction::Operation(decoder.expectOneOf(
      {"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"}));
  if (!hasType)
    return reduction;
  reduction.type = decoder.type();
  if (isHalf(reduction.type))
    decoder.expect("noftz");
  if (!reduction.isValid())
    decoder.refuse("this operation does not take '.", nameOf(reduction.type),
                   "'");
  return reduction;
}

void addAtomicOpcodes(OpcodeTable &table) {
  table["atom"] = table["red"] = decodeAtomic;
}

} // namespace qview::sim
