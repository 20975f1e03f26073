//===- CopyOps.cpp - TMA copies and their barriers ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

template <typename OpType>
static LogicalResult verifySlot(OpType op) {
  int64_t slots = op.getBarrier().getType().getSlots();
  if (slots > 1 && !op.getSlot())
    return op.emitOpError()
           << "must name one slot of the ring; write '%ring[%i of " << slots
           << "]'";
  return success();
}

static LogicalResult verifyCoordinates(Operation *op, Type mapOrView,
                                       size_t coordinates, size_t offsets) {
  TensorMapType map = findTensorMap(mapOrView);
  if (!map)
    return op->emitOpError()
           << "needs a tensor map, or a view over one, got " << mapOrView;
  if (size_t rank = getViewShape(mapOrView).size(); coordinates != rank)
    return op->emitOpError() << "needs one coordinate for each of the tensor's "
                             << rank << " axes, got " << coordinates;
  if (offsets && !map.isIm2col())
    return op->emitOpError("takes 'offsets' only with an im2col map");
  if (offsets && static_cast<int64_t>(offsets) != map.getRank() - 2)
    return op->emitOpError()
           << "needs one offset for each of the " << map.getRank() - 2
           << " spatial axes, got " << offsets;
  return success();
}

static LogicalResult verifyTile(Operation *op, Type mapOrView,
                                MemRefType tile) {
  TensorMapType map = findTensorMap(mapOrView);
  if (tile.getShape() != ArrayRef<int64_t>(map.getTileShape()) ||
      tile.getElementType() != map.getElementType())
    return op->emitOpError()
           << "the tile must have the shape and element type of "
           << MemRefType::get(map.getTileShape(), map.getElementType())
           << " for the box in " << map << ", got " << tile;
  if (getMemorySpace(tile) != MemorySpace::Workgroup)
    return op->emitOpError() << "the tile must lie in workgroup memory, got "
                             << tile << "; add #gpu.address_space<workgroup>";
  if (!isContiguous(tile))
    return op->emitOpError() << "the tile must be contiguous, got " << tile
                             << "; slice a buffer along its first axis only";
  return success();
}

LogicalResult TensorMapLoadOp::verify() {
  Type map = getMap().getType();
  return failure(failed(verifyCoordinates(*this, map, getCoordinates().size(),
                                          getOffsets().size())) ||
                 failed(verifyTile(*this, map, getTile().getType())) ||
                 failed(verifySlot(*this)));
}

LogicalResult TensorMapStoreOp::verify() {
  Type map = getMap().getType();
  if (failed(verifyCoordinates(*this, map, getCoordinates().size(), 0)))
    return failure();
  if (findTensorMap(map).isIm2col())
    return emitOpError("needs a tiled map; an im2col map can only be loaded");
  return failure((isa<ViewType>(map) && failed(verifyWritable(*this, map))) ||
                 failed(verifyTile(*this, map, getTile().getType())));
}

LogicalResult TensorMapPrefetchOp::verify() {
  Type map = getMap().getType();
  if (getCoordinates().empty() && getOffsets().empty() && findTensorMap(map))
    return success();
  return verifyCoordinates(*this, map, getCoordinates().size(),
                           getOffsets().size());
}

static LogicalResult verifyMapOfCodes(QuantizedLoadOp op,
                                      const ViewBuffer &codes) {
  TensorMapType map = op.getMap().getType();
  SmallVector<int64_t> bytes = getStaticShape(codes.getArrayShape());
  if (map.isIm2col() || map.getElementBytes() != 1 ||
      map.getBox() != ArrayRef(bytes) || map.getTileShape() != bytes ||
      map.getSwizzle() != codes.attr.getSwizzle())
    return op.emitOpError()
           << "needs a tiled map whose box and tile are "
           << MemRefType::get(bytes, IntegerType::get(op.getContext(), 8))
           << ", with the swizzle of the tile's values, got " << map;
  if (codes.attr.getAlign() < 128)
    return op.emitOpError("needs 'align = 128' on the tile's values");
  if (!isa<DenseLayoutAttr>(op.getSource().getType().getValues().getLayout()))
    return op.emitOpError("can take only dense codes through a map; leave out "
                          "'through'");
  return success();
}

LogicalResult QuantizedLoadOp::verify() {
  QuantizedViewType source = getSource().getType(), tile = getTile().getType();
  if (source.getScheme() != tile.getScheme() ||
      source.getRank() != tile.getRank() ||
      source.getScheme().getScaleScheme() || source.getLayout() ||
      tile.getLayout())
    return emitOpError()
           << "needs two views of one rank and scheme, with plain "
              "scales and no layouts, got "
           << source << " and " << tile;
  if (failed(verifyNotRepacked(*this, source)) ||
      failed(verifyNotRepacked(*this, tile)))
    return failure();
  if (tile.loadsScales() && !source.loadsScales())
    return emitOpError(
        "has no scales to copy; give the tile a whole scale too");
  if (static_cast<int64_t>(getCoordinates().size()) != source.getRank())
    return emitOpError() << "needs one coordinate for each of the view's "
                         << source.getRank() << " axes, got "
                         << getCoordinates().size();
  ViewGeometry geometry(tile);
  for (const ViewBuffer &buffer : geometry.getBuffers())
    if (buffer.part != ViewPart::Global &&
        (ShapedType::isDynamicShape(tile.getShape()) || buffer.getDigits() ||
         buffer.attr.getSpace() != MemorySpace::Workgroup))
      return emitOpError() << "needs a tile of static shape whose '"
                           << stringifyViewPart(buffer.part)
                           << "' are dense and lie in workgroup memory, got "
                           << tile;
  return failure(
      (getMap() && failed(verifyMapOfCodes(*this, geometry.getBuffers()[0]))) ||
      failed(verifySlot(*this)));
}

LogicalResult BarrierCommitOp::verify() { return verifySlot(*this); }

LogicalResult BarrierWaitOp::verify() { return verifySlot(*this); }

LogicalResult BarrierReleaseOp::verify() { return verifySlot(*this); }

int64_t RolesOp::getFirstThread(unsigned role) {
  int64_t first = 0;
  for (int64_t warps : getWarps().take_front(role))
    first += llvm::alignTo(warps * warpThreads, warpgroupThreads);
  return first;
}

int64_t RolesOp::getInitialRegisters() {
  constexpr int64_t perBlock = 65536, perThread = 255;
  return std::min(perBlock / getFirstThread(getWarps().size()), perThread) / 8 *
         8;
}

LogicalResult RolesOp::verify() {
  size_t count = getRoles().size();
  if (count == 0 || getWarps().size() != count ||
      getRegisters().value_or(getWarps()).size() != count)
    return emitOpError() << "needs a region, and for each of the " << count
                         << " a number of warps and any limit of registers";
  if (llvm::any_of(getWarps(), [](int64_t n) { return n < 1 || n > 32; }) ||
      getFirstThread(count) > 32 * warpThreads)
    return emitOpError() << "needs at least one warp in each role, and 32 at "
                            "most in all, got "
                         << getWarps();
  if (!getRegisters())
    return success();
  int64_t excess = 0;
  for (auto [role, limit] : llvm::enumerate(*getRegisters())) {
    if (limit < 24 || limit > 256 || limit % 8 != 0)
      return emitOpError() << "a limit of registers is a multiple of 8 from 24 "
                              "to 256, got "
                           << limit;
    excess += (limit - getInitialRegisters()) *
              (getFirstThread(role + 1) - getFirstThread(role));
  }
  if (excess > 0)
    return emitOpError() << "asks for " << excess
                         << " more registers than the block has; each thread "
                            "starts with "
                         << getInitialRegisters();
  return success();
}

std::optional<Role> Role::around(Operation *op) {
  for (; op->getParentOp(); op = op->getParentOp())
    if (auto roles = dyn_cast<RolesOp>(op->getParentOp())) {
      unsigned number = op->getParentRegion()->getRegionNumber();
      return Role{number, roles.getFirstThread(number),
                  roles.getWarps()[number] * warpThreads};
    }
  return std::nullopt;
}
