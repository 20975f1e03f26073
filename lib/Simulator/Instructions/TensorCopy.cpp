//===- TensorCopy.cpp - Tiled and im2col TMA ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Memory.h"
#include "Machine/Descriptor.h"

#include <algorithm>

namespace qview::sim {
namespace {

/// Positions in `Instruction::operands`, and the offsets of the addresses.
struct TensorDetails {
  int32_t sharedOffset = 0, mapOffset = 0, barrierOffset = 0;
  uint8_t shared = 0, map = 0, barrier = 0, pixelOffsets = 0;
  uint8_t rank = 0;
  bool isStore = false;
  bool isIm2col = false;
  std::optional<Reduction> reduction;
};

using Coordinates = std::array<int64_t, maxRank>;

/// Turns one thread's request into the pieces of a copy, a row of the box at a
/// time.
class BoxWalker {
public:
  BoxWalker(Copy &copy, const Descriptor &map, uint64_t sharedAddress)
      : copy(copy), warp(*copy.origin.warp), lane(copy.origin.lane), map(map),
        isStore(copy.kind == Copy::BulkStore),
        rowBytes(map.box[0] * map.elementBytes()),
        nextRow(warp.block
                    .locate(warp, lane, Space::Shared, sharedAddress, rowBytes,
                            128, !isStore)
                    .address) {
    if (warp.block.hazards && nextRow % (8 * map.span()) &&
        !warp.block.hasWarned(warp.pc))
      warp.block.warn(warp.report(
          ReportKind::InvalidAccess, lane,
          concat("the tile is not aligned to the swizzle's period of ",
                 8 * map.span(),
                 " bytes, so the pattern starts partway through")));
  }

  void walkTiled(const Coordinates &start) {
    for (Coordinates position = start;;) {
      addRow(position);
      unsigned axis = 1;
      for (; axis < map.rank && (position[axis] += map.elementStrides[axis]) >=
                                    start[axis] + map.box[axis];
           ++axis)
        position[axis] = start[axis];
      if (axis == map.rank)
        return;
    }
  }

  void walkIm2col(Coordinates base, const Coordinates &offsets) {
    unsigned imageAxis = map.rank - 1;
    auto lowest = [&](unsigned axis) -> int64_t { return map.lower[axis - 1]; };
    auto highest = [&](unsigned axis) {
      return int64_t(map.dims[axis]) - 1 + map.upper[axis - 1];
    };
    for (unsigned axis = 1; axis < imageAxis; ++axis) {
      if (base[axis] < lowest(axis) || base[axis] > highest(axis))
        fail("coordinate ", axis, " is ", base[axis],
             ", outside the corners' range of ", lowest(axis), " to ",
             highest(axis));
      if (offsets[axis] >> 16 / (map.rank - 2))
        fail("im2col offset ", offsets[axis], " does not fit in ",
             16 / (map.rank - 2), " bits");
      if (isStore && (map.lower[axis - 1] < 0 || map.upper[axis - 1] > 0))
        fail("an im2col store needs corners that lie inside the tensor");
    }
    for (unsigned pixel = 0; pixel < map.box[1]; ++pixel) {
      Coordinates position;
      std::ranges::transform(base, offsets, position.begin(), std::plus());
      addRow(position);
      unsigned axis = 1;
      for (; axis < imageAxis &&
             (base[axis] += map.elementStrides[axis]) > highest(axis);
           ++axis)
        base[axis] = lowest(axis);
      if (axis == imageAxis)
        ++base[imageAxis];
    }
  }

  template <typename... Parts>
  [[noreturn]] void fail(Parts... parts) const {
    warp.fail(ReportKind::InvalidAccess, lane, parts...);
  }

private:
  void addRow(const Coordinates &position) {
    // The bytes of the row from `begin` to `end` lie inside the tensor.
    int64_t first = position[0] * map.elementBytes();
    int64_t begin = std::clamp<int64_t>(-first, 0, rowBytes);
    int64_t end = std::clamp<int64_t>(
        int64_t(map.dims[0] * map.elementBytes()) - first, begin, rowBytes);
    uint64_t global = map.base + first;
    for (unsigned axis = 1; axis < map.rank; ++axis) {
      if (uint64_t(position[axis]) >= map.dims[axis])
        begin = end = 0;
      global += position[axis] * map.strides[axis - 1];
    }
    if (isStore && end % 16) {
      if (warp.block.hazards)
        fail("the store would overwrite ", 16 - end % 16,
             " bytes past the end of a row: it writes 16 bytes at a time, and "
             "the tensor's rows have ",
             map.dims[0] * map.elementBytes());
      end += 16 - end % 16;
    }
    const Region *region = nullptr;
    if (begin < end)
      region = warp.block
                   .locate(warp, lane, Space::Global, global + begin,
                           end - begin, 1, isStore)
                   .region;
    addBytes(0, begin, 0, nullptr);
    addBytes(begin, end, global, region);
    addBytes(end, rowBytes, 0, nullptr);
    nextRow += map.swizzle == TensorSwizzle::None ? rowBytes : map.span();
  }

  void addBytes(uint32_t begin, uint32_t end, uint64_t global,
                const Region *region) {
    while (begin < end) {
      uint32_t size = map.swizzle == TensorSwizzle::None
                          ? end - begin
                          : std::min(end - begin, 16 - begin % 16);
      uint32_t shared = swizzled(nextRow + begin, map.span());
      warp.block.locate(warp, lane, Space::Shared, shared, size, 1, !isStore);
      if (region || !isStore)
        copy.pieces.push_back({shared, size, global + begin, region});
      begin += size;
    }
  }

  Copy &copy;
  Warp &warp;
  unsigned lane;
  const Descriptor &map;
  bool isStore;
  uint32_t rowBytes;
  uint32_t nextRow;
};

Descriptor loadDescriptor(Warp &warp, unsigned lane, uint64_t address,
                          const TensorDetails &how) {
  Location location =
      warp.block.locate(warp, lane, Space::Generic, address,
                        sizeof(TensorMapBytes), 64, /*isWrite=*/false);
  if (location.space != Space::Global)
    warp.fail(ReportKind::InvalidAccess, lane,
              "a tensor map must be a grid-constant parameter or lie in global "
              "or constant memory");
  std::optional<Descriptor> map = Descriptor::decode(location.host);
  if (!map)
    warp.fail(ReportKind::InvalidAccess, lane, "there is no tensor map at ",
              warp.block.describe(location.space, location.address));
  if (map->rank != how.rank || bool(map->isIm2col) != how.isIm2col)
    warp.fail(ReportKind::InvalidAccess, lane, "the instruction needs ",
              how.isIm2col ? "an im2col" : "a tiled", " map of rank ",
              unsigned(how.rank), ", but got ",
              map->isIm2col ? "an im2col" : "a tiled", " map of rank ",
              unsigned(map->rank));
  return *map;
}

Type typeOf(TensorElement element) {
  constexpr Type types[] = {Type::U8,  Type::U16,  Type::U32, Type::S32,
                            Type::U64, Type::S64,  Type::F16, Type::F32,
                            Type::F64, Type::BF16, Type::F32, Type::F32,
                            Type::F32};
  return types[unsigned(element)];
}

void runTensorCopy(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<TensorDetails>();
  const std::vector<Operand> &operands = instruction.operands;
  for (unsigned lane : EachLane{lanes}) {
    Descriptor map = loadDescriptor(
        warp, lane, warp.address(operands[how.map], how.mapOffset, lane), how);
    Copy copy;
    copy.kind = how.isStore ? Copy::BulkStore : Copy::BulkLoad;
    copy.origin = {warp.pc, &warp, lane};
    copy.fill = map.fill == TensorFill::NaN ? 0x7FF7 : 0;
    copy.roundsToTf32 = map.element >= TensorElement::TFloat32;
    BoxWalker walker(
        copy, map, warp.address(operands[how.shared], how.sharedOffset, lane));
    if ((copy.reduction = how.reduction)) {
      copy.reduction->type = typeOf(map.element);
      if (!copy.reduction->isValid())
        walker.fail("this reduction does not take elements of type .",
                    nameOf(copy.reduction->type));
    }
    if (!how.isStore)
      copy.barrier = locateMbarrier(
          warp, lane, Space::Shared,
          warp.address(operands[how.barrier], how.barrierOffset, lane));

    Coordinates start = {}, offsets = {};
    for (unsigned axis = 0; axis < how.rank; ++axis) {
      start[axis] = int32_t(warp.read(operands[how.map + 1 + axis], lane));
      if (how.isStore && start[axis] < 0)
        walker.fail(
            "a tensor store needs coordinates of at least 0, but coordinate ",
            axis, " is ", start[axis]);
      if (how.pixelOffsets && axis > 0 && axis + 1 < how.rank)
        offsets[axis] = warp.read(operands[how.pixelOffsets + axis - 1], lane);
    }
    if (start[0] * map.elementBytes() % 16)
      walker.fail("the innermost coordinate is ", start[0],
                  ", but a box must start at a multiple of 16 bytes");
    how.isIm2col ? walker.walkIm2col(start, offsets) : walker.walkTiled(start);
    issueBulkCopy(std::move(copy), instruction);
  }
}

void takeMapAndCoordinates(Decoder &decoder, TensorDetails &how) {
  const syntax::Operand &operand = decoder.take();
  if (operand.kind != syntax::Operand::Address || operand.elements.size() != 2)
    decoder.refuse("expected a tensor map and its coordinates");
  how.map = decoder.instruction.operands.size();
  how.mapOffset = decoder.addBase(operand.elements[0], Space::Generic);
  for (const syntax::Operand &coordinate :
       decoder.elementsOf(operand.elements[1], how.rank))
    decoder.addSource(coordinate, Type::S32);
}

} // namespace

void decodeTensorCopy(Decoder &decoder, bool reduces) {
  TensorDetails how;
  how.rank = 1 + decoder.expectOneOf({"1d", "2d", "3d", "4d", "5d"});
  bool hasPolicy = decoder.accept("L2::cache_hint");
  bool prefetches = decoder.accept("prefetch");
  if (prefetches) {
    decoder.expect("L2");
    decoder.expect("global");
  } else {
    how.isStore = decodeBulkDirection(decoder, reduces);
    decoder.accept("cta_group::1");
  }
  how.isIm2col =
      decoder.acceptOneOf({"tile", how.isStore ? "im2col_no_offs" : "im2col"})
          .value_or(0);
  if (how.isIm2col && how.rank < 3)
    decoder.refuse("im2col needs a rank of 3 to 5");
  if (reduces)
    how.reduction = decodeReduction(decoder, /*hasType=*/false);

  auto next = [&] { return decoder.instruction.operands.size(); };
  bool isLoad = !how.isStore && !prefetches;
  if (isLoad)
    how.sharedOffset = decoder.address(Space::Shared);
  takeMapAndCoordinates(decoder, how);
  if (how.isStore) {
    how.shared = next();
    how.sharedOffset = decoder.address(Space::Shared);
  }
  if (isLoad) {
    how.barrier = next();
    how.barrierOffset = decoder.address(Space::Shared);
  }
  if (how.isIm2col && !how.isStore) {
    how.pixelOffsets = next();
    decoder.sources(how.rank - 2, Type::U16);
  }
  takeCachePolicy(decoder, hasPolicy);
  decoder.emit(InstructionClass::Copy,
               prefetches ? +[](Warp &, const Instruction &, LaneMask) {}
                          : runTensorCopy,
               how);
}

} // namespace qview::sim
