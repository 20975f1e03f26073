//===- ThreadCopies.cpp - Boxes that the threads move ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/IR/TmaChunk.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "TileCopy.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace qview;

namespace {
/// Some elements that follow each other in a row of the box.
struct Piece {
  /// Whether the first is inside the tensor, and how many follow from it there.
  Value inside, available;
  /// In the tensor, it is the first element's address only if that is inside.
  Value global, shared;
};
} // namespace

static void forEachPiece(const TileCopy &copy, int64_t width,
                         function_ref<void(Piece)> body) {
  IndexBuilder &b = copy.b;
  int64_t bytes = copy.map.getElementBytes();
  SmallVector<int64_t> shape = copy.map.getCopyShape();
  shape.back() /= width;
  auto layout = memref::ExtractStridedMetadataOp::create(b, copy.array);
  b.loopTogether(shape, [&](ValueRange indices) {
    Piece piece = {b.flag(true), {}, {}, {}};
    Value zero = b.index(int64_t{0}), inTensor = zero, inTile = zero;
    for (auto [axis, index, extent] :
         llvm::enumerate(indices, copy.map.getTileShape())) {
      Value step = axis + 1 == shape.size() ? b.mul(index, width) : index;
      Value x = b.add(copy.coordinates[axis],
                      b.mul(step, copy.map.getElementStride(axis)));
      piece.inside = b.both(piece.inside, b.below(x, layout.getSizes()[axis]));
      piece.available = b.sub(layout.getSizes()[axis], x);
      inTensor = b.add(inTensor, b.mul(x, layout.getStrides()[axis]));
      inTile = b.add(b.mul(inTile, extent), step);
    }
    inTensor = arith::SelectOp::create(b, piece.inside, inTensor, zero);
    piece.global =
        b.advance(getGlobalPointer(b, copy.array), b.mul(inTensor, bytes));
    piece.shared =
        b.advance(getFirstElementPointer(b, copy.tile),
                  b.swizzle(b.mul(inTile, bytes), copy.map.getSwizzle()));
    body(piece);
  });
}

/// What TMA does to the bits of a tf32 element.
static Value roundToTf32(IndexBuilder &b, Value bits) {
  Value x = arith::BitcastOp::create(b, b.getF32Type(), bits);
  x = ConvertOp::create(b, b.getF32Type(),
                        ConvertOp::create(b, b.getTF32Type(), x));
  return arith::BitcastOp::create(b, bits.getType(), x);
}

void TileCopy::loadWithThreads() {
  int64_t bytes = map.getElementBytes(), chunk = getChunkElements(map);
  bool fillsNaN = map.getFill() == TensorMapFill::NaN;
  if (!fillsNaN && !map.getElementType().isTF32())
    return forEachPiece(*this, chunk, [&](Piece piece) {
      Value size = arith::SelectOp::create(
          b, piece.inside, b.mul(b.min(piece.available, chunk), bytes),
          b.index(int64_t{0}));
      NVVM::CpAsyncOp::create(b, piece.shared, piece.global, tmaChunkBytes,
                              NVVM::LoadCacheModifierKind::CG,
                              b.toInteger(size, 32));
    });

  // cp.async fills only with zeros, and does not round.
  Type type = b.getIntegerType(8 * bytes);
  Value fill = arith::ConstantOp::create(
      b,
      b.getIntegerAttr(
          type, APInt::getSplat(8 * bytes, APInt(16, fillsNaN ? 0x7FF7 : 0))));
  forEachPiece(*this, 1, [&](Piece piece) {
    auto load = [&] {
      Value bits = LLVM::LoadOp::create(b, type, piece.global);
      return SmallVector<Value>{
          map.getElementType().isTF32() ? roundToTf32(b, bits) : bits};
    };
    Value element = b.choose(type, piece.inside, load,
                             [&] { return SmallVector<Value>{fill}; })[0];
    LLVM::StoreOp::create(b, element, piece.shared);
  });
}

void TileCopy::storeWithThreads() {
  Type type = b.getIntegerType(8 * map.getElementBytes());
  forEachPiece(*this, 1, [&](Piece piece) {
    b.when(piece.inside, [&] {
      LLVM::StoreOp::create(b, LLVM::LoadOp::create(b, type, piece.shared),
                            piece.global);
    });
  });
}
