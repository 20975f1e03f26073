//===- RepackKernel.cpp - The kernel of repack ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

/// Of any width, they fill whole bytes.
static constexpr int64_t denseRun = 8;

/// A word for each of the codes at those distances from `position`. It is zero
/// outside the view.
static SmallVector<Value> readCodes(IndexBuilder &b, Value view,
                                    ValueRange position,
                                    ArrayRef<int64_t> distances) {
  auto type = PackedType::get(
      1, cast<QuantizedViewType>(view.getType()).getScheme().getElementType());
  SmallVector<Value> moved(position), codes;
  for (int64_t distance : distances) {
    moved.back() = b.add(position.back(), distance);
    auto read = [&]() -> SmallVector<Value> {
      Value word = ToBitsOp::create(b, type.getWordsType(),
                                    ReadCodesOp::create(b, type, view, moved));
      return {vector::ExtractOp::create(b, word, int64_t{0})};
    };
    codes.push_back(b.choose(
        b.getI32Type(), IsInBoundsOp::create(b, b.getI1Type(), view, moved),
        read, [&]() -> SmallVector<Value> {
          return {b.toInteger(int64_t{0}, 32)};
        })[0]);
  }
  return codes;
}

/// Stores those bytes that lie below `end`. Bit `i` of the stream of `codes`
/// goes to bit `order[i]`.
static void storeCodes(IndexBuilder &b, Value view, ValueRange codes,
                       ArrayRef<int64_t> order, Value first, Value end) {
  int64_t bits = order.size() / codes.size();
  SmallVector<int64_t> from(order.size());
  for (auto [bit, to] : llvm::enumerate(order))
    from[to] = bit / bits * 32 + bit % bits;
  Value bytes = getBytes(b, view, ViewPart::Values);
  for (size_t byte = 0; 8 * byte < from.size(); ++byte) {
    Value place = b.add(first, byte);
    b.when(b.below(place, end), [&] {
      Value word = b.gatherBits(codes, ArrayRef(from).slice(8 * byte, 8))[0];
      memref::StoreOp::create(
          b, arith::TruncIOp::create(b, b.getI8Type(), word), bytes, place);
    });
  }
}

static void buildDenseKernel(IndexBuilder &b, Value source, Value target) {
  int64_t bits =
      cast<QuantizedViewType>(target.getType()).getScheme().getCodeBits();
  forEachThread(b, countRuns(b, source, denseRun), [&](Value number) {
    SmallVector<Value> position = locateRun(b, source, denseRun, number);
    Value columns = getExtents(b, source).back();
    Value pitch = b.ceilDiv(b.mul(columns, bits), 8);
    Value row = b.mul(b.div(number, b.ceilDiv(columns, denseRun)), pitch);
    Value first = b.add(row, b.div(b.mul(position.back(), bits), 8));
    storeCodes(
        b, target,
        readCodes(b, source, position, llvm::to_vector(llvm::seq(denseRun))),
        llvm::to_vector(llvm::seq(denseRun * bits)), first, b.add(row, pitch));
  });
}

static Value countBytes(IndexBuilder &b, Value view) {
  return memref::DimOp::create(b, getBytes(b, view, ViewPart::Values), 0);
}

/// Each thread makes one unit, those that pad the tiles too.
static void buildFragmentKernel(IndexBuilder &b, Value source, Value target,
                                const FragmentPacking &packing) {
  int64_t codes = packing.getUnitCodes(), bytes = packing.getUnitBits() / 8;
  Value end = countBytes(b, target);
  forEachThread(b, b.div(end, bytes), [&](Value number) {
    SmallVector<Value> extents = getExtents(b, source);
    Value columns = extents.pop_back_val();
    extents.back() = b.ceilDiv(extents.back(), FragmentPacking::tileRows);
    extents.append({b.ceilDiv(columns, packing.getTileColumns()),
                    b.index(FragmentPacking::tileRows),
                    b.index(packing.getTileColumns() / codes)});
    SmallVector<Value> position = b.unravel(number, extents);
    Value unit = position.pop_back_val(), row = position.pop_back_val();
    Value &tileRow = position.end()[-2];
    tileRow = b.add(b.mul(tileRow, FragmentPacking::tileRows), row);
    position.back() = b.mul(position.back(), packing.getTileColumns());
    for (Value part : {b.mul(b.div(unit, 4), packing.getColumn(4 * codes)),
                       b.mul(b.rem(unit, 4), packing.getColumn(codes))})
      position.back() = b.add(position.back(), part);

    auto places = llvm::to_vector(llvm::seq(codes));
    auto distances = llvm::map_to_vector(
        places, [&](int64_t place) { return packing.getColumn(place); });
    storeCodes(b, target, readCodes(b, source, position, distances),
               packing.getOrder(places), b.mul(number, bytes), end);
  });
}

void qview::expandRepack(RepackOp op, KernelLibrary &library) {
  IndexBuilder host(op.getLoc(), op);
  for (auto [from, to] : llvm::zip(getExtents(host, op.getSource()),
                                   getExtents(host, op.getTarget())))
    cf::AssertOp::create(host, host.equal(from, to),
                         "the two views have one shape");
  std::optional<FragmentPacking> packing =
      ViewGeometry(op.getTarget().getType()).getBuffers().front().fragments;
  Value threads = packing ? host.div(countBytes(host, op.getTarget()),
                                     packing->getUnitBits() / 8)
                          : countRuns(host, op.getSource(), denseRun);
  library.launch(host, "repack", host.ceilDiv(threads, generatedThreads),
                 op.getOperands(), [&](IndexBuilder &b, gpu::GPUFuncOp kernel) {
                   Value source = kernel.getArgument(0);
                   if (packing)
                     buildFragmentKernel(b, source, kernel.getArgument(1),
                                         *packing);
                   else
                     buildDenseKernel(b, source, kernel.getArgument(1));
                 });
  op.erase();
}
