//===- Memory.cpp - Loads and stores --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Memory.h"
#include "Instructions/Lanewise.h"

namespace qview::sim {

bool acceptCacheHints(Decoder &decoder) {
  decoder.acceptOneOf({"L1::evict_normal", "L1::evict_unchanged",
                       "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  decoder.acceptOneOf(
      {"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  decoder.acceptOneOf({"L2::64B", "L2::128B", "L2::256B"});
  return decoder.accept("L2::cache_hint");
}

void takeCachePolicy(Decoder &decoder, bool hasPolicy) {
  if (hasPolicy && decoder.operandsLeft())
    decoder.source(Type::B64);
}

namespace {

constexpr unsigned widestAccess = 32;

struct Transfer {
  int64_t offset;
  Space space;
  uint8_t count;
  bool isStrong;
  /// Whether it acquires or releases.
  bool orders;
};

void order(Warp &warp, LaneMask lanes) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (warp.block.ordering)
    warp.block.ordering->fence(warp, lanes);
}

/// The operands are the results and then the base.
template <typename T>
void runLoad(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<Transfer>();
  Block &block = warp.block;
  unsigned size = how.count * sizeof(T);
  Operand base = instruction.operands[how.count];
  const std::byte *sources[warpSize];
  // Most loads with a constant address fetch a kernel parameter.
  bool isUniform = base.isConstant && how.space == Space::Param &&
                   warp.read(base, 0) >= window::size;
  for (unsigned lane : EachLane{isUniform ? lanes & -lanes : lanes}) {
    Location location = block.locate(warp, lane, how.space,
                                     warp.address(base, how.offset, lane), size,
                                     size, /*isWrite=*/false);
    sources[lane] = location.host;
    if (block.hazards)
      block.hazards->access(
          warp, lane, how.isStrong ? AccessKind::StrongRead : AccessKind::Read,
          location, size, block.hazards->stampOf(warp, lane));
    if (block.profile)
      block.profile->addAccess(location, lane, size);
  }
  for (unsigned i = 0; i < how.count; ++i) {
    auto valueOf = [&](unsigned lane) {
      T value;
      std::memcpy(&value, sources[lane] + i * sizeof(T), sizeof(T));
      return value;
    };
    auto fill = [&]<typename W>(W *target) {
      if (isUniform)
        writeLanes<W>(
            warp, instruction.operands[i], lanes,
            [value = valueOf(firstLane(lanes))](unsigned) { return value; });
      else
        for (unsigned lane : EachLane{lanes})
          target[lane] = valueOf(lane);
    };
    Operand result = instruction.operands[i];
    result.bits == 64 ? fill(warp.words<uint64_t>(result))
                      : fill(warp.words<uint32_t>(result));
  }
  if (block.profile)
    block.profile->finishRequest(instruction, /*isStore=*/false);
  warp.hasPolled |= how.isStrong;
  if (how.orders)
    order(warp, lanes);
}

/// The operands are the base and then the values.
template <typename T>
void runStore(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<Transfer>();
  Block &block = warp.block;
  if (how.orders)
    order(warp, lanes);
  unsigned size = how.count * sizeof(T);
  T values[warpSize][8];
  for (unsigned i = 0; i < how.count; ++i) {
    auto gather = [&](const auto *source) {
      for (unsigned lane = 0; lane < warpSize; ++lane)
        values[lane][i] = source[lane];
    };
    Operand source = instruction.operands[1 + i];
    source.bits == 64 ? gather(warp.words<uint64_t>(source))
                      : gather(warp.words<uint32_t>(source));
  }
  for (unsigned lane : EachLane{lanes}) {
    Location location =
        block.locate(warp, lane, how.space,
                     warp.address(instruction.operands[0], how.offset, lane),
                     size, size, /*isWrite=*/true);
    bool isStored =
        block.hazards &&
        block.hazards->access(
            warp, lane,
            how.isStrong ? AccessKind::StrongWrite : AccessKind::Write,
            location, size, block.hazards->stampOf(warp, lane),
            reinterpret_cast<const std::byte *>(values[lane]));
    if (block.profile)
      block.profile->addAccess(location, lane, size);
    if (isStored)
      continue;
    if (how.count == 1)
      std::memcpy(location.host, values[lane], sizeof(T));
    else
      std::memcpy(location.host, values[lane], size);
  }
  if (block.profile)
    block.profile->finishRequest(instruction, /*isStore=*/true);
  block.noteProgress();
}

Transfer decodeTransfer(Decoder &decoder, Type type,
                        std::string_view ordering) {
  Transfer how = {};
  how.space = decoder.space();
  how.count = decoder.vectorLength();
  if (type == Type::Pred || how.count * bytesOf(type) > widestAccess)
    decoder.refuse("an access must have from 1 to ", widestAccess, " bytes");
  how.orders = decoder.accept(ordering);
  bool isScoped = how.orders || decoder.accept("relaxed");
  if (isScoped)
    decoder.acceptScope();
  how.isStrong = isScoped || decoder.accept("volatile");
  if (!how.isStrong)
    decoder.accept("weak");
  return how;
}

InstructionClass classOf(Space space) {
  return space == Space::Global   ? InstructionClass::Global
         : space == Space::Shared ? InstructionClass::Shared
                                  : InstructionClass::Memory;
}

void decodeLoad(Decoder &decoder) {
  Type type = decoder.type();
  Transfer how = decodeTransfer(decoder, type, "acquire");
  if (how.space == Space::Global)
    decoder.accept("nc");
  decoder.acceptOneOf({"ca", "cg", "cs", "lu", "cv"});
  bool hasPolicy = acceptCacheHints(decoder);
  decoder.results(how.count, type, Decoder::AtLeast);
  how.offset = decoder.address(how.space);
  takeCachePolicy(decoder, hasPolicy);
  auto emitAs = [&]<typename T>(T) {
    decoder.emit(classOf(how.space), runLoad<T>, how);
  };
  if (bitsOf(type) == 8)
    isSigned(type) ? emitAs(int8_t()) : emitAs(uint8_t());
  else
    withInteger(decoder, type, emitAs);
}

void decodeStore(Decoder &decoder) {
  Type type = decoder.type();
  Transfer how = decodeTransfer(decoder, type, "release");
  decoder.acceptOneOf({"wb", "cg", "cs", "wt"});
  bool hasPolicy = acceptCacheHints(decoder);
  how.offset = decoder.address(how.space);
  decoder.sources(how.count, type, Decoder::AtLeast);
  takeCachePolicy(decoder, hasPolicy);
  auto emitAs = [&]<typename T>(T) {
    decoder.emit(classOf(how.space), runStore<T>, how);
  };
  bitsOf(type) == 8 ? emitAs(uint8_t()) : withUnsigned(decoder, type, emitAs);
}

void decodePrefetch(Decoder &decoder) {
  Space space = decoder.space();
  decoder.expectOneOf(
      {"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  decoder.address(space);
  decoder.emit(InstructionClass::Memory,
               [](Warp &, const Instruction &, LaneMask) {});
}

void decodeCreatePolicy(Decoder &decoder) {
  decoder.expect("fractional");
  decoder.expectOneOf({"L2::evict_last", "L2::evict_normal", "L2::evict_first",
                       "L2::evict_unchanged"});
  decoder.acceptOneOf({"L2::evict_first", "L2::evict_unchanged"});
  decoder.type({Type::B64});
  lanewise(decoder, InstructionClass::Move, []() -> uint64_t { return 0; });
  if (decoder.operandsLeft())
    decoder.source(Type::F32);
}

} // namespace

void addMemoryOpcodes(OpcodeTable &table) {
  table["ld"] = table["ldu"] = decodeLoad;
  table["st"] = decodeStore;
  table["prefetch"] = decodePrefetch;
  table["createpolicy"] = decodeCreatePolicy;
}

} // namespace qview::sim
