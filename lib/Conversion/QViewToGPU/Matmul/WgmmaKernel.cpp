//===- WgmmaKernel.cpp - A matmul with TMA and wgmma ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One warp copies codes and activations into a ring. Each other group of four
// warps multiplies 64 rows of the weights, and decodes the next step while the
// tensor cores work on this one. As in the `mma` schedule, the steps run from
// the end of K to its start.
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "WeightDecoder.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

static constexpr int64_t tileRows = FragmentPacking::tileRows;

static std::optional<FragmentPacking> getPacking(const Schedule &schedule) {
  return ViewGeometry(schedule.weights).getBuffers().front().fragments;
}

/// Of a step.
static int64_t getRowBytes(const Schedule &schedule) {
  return schedule.depth * schedule.getBits() / 8;
}

/// Without it, a warp's reads of one word from eight rows would share banks.
static int64_t getCodesSwizzle(const Schedule &schedule) {
  std::optional<FragmentPacking> packing = getPacking(schedule);
  return packing && packing->isShuffled() && getRowBytes(schedule) == 32 ? 32
                                                                         : 0;
}

static Value createMap(IndexBuilder &b, Value array, ArrayRef<int64_t> box,
                       int64_t swizzle) {
  auto type = b.getType<TensorMapType>(
      TensorMapMode::Tiled, box,
      cast<MemRefType>(array.getType()).getElementType(),
      /*lower=*/nullptr, /*upper=*/nullptr, swizzle,
      /*element_strides=*/nullptr, TensorMapFill::Zero, /*interleave=*/0,
      /*l2_promotion=*/128);
  return TensorMapCreateOp::create(b, type, array);
}

void matmul::addTensorMaps(IndexBuilder &b, const Schedule &schedule,
                           Arguments &arguments) {
  arguments.xMap = createMap(b, arguments.x, {schedule.tokens, schedule.depth},
                             /*swizzle=*/128);

  // The experts' rows follow each other.
  Values extents = getExtents(b, arguments.w);
  Value columns = extents.pop_back_val();
  Values sizes;
  SmallVector<int64_t> box;
  if (std::optional<FragmentPacking> packing = getPacking(schedule)) {
    extents.back() = b.ceilDiv(extents.back(), tileRows);
    sizes = {b.product(extents), b.ceilDiv(columns, packing->getTileColumns()),
             b.index(tileRows), b.index(packing->getTileRowBytes())};
    box = {schedule.rows / tileRows, 1, tileRows, getRowBytes(schedule)};
  } else {
    sizes = {b.product(extents), b.div(b.mul(columns, schedule.getBits()), 8)};
    box = {schedule.rows, getRowBytes(schedule)};
  }
  auto type = MemRefType::get(SmallVector(sizes.size(), ShapedType::kDynamic),
                              b.getI8Type());
  Value bytes = getBytes(b, arguments.w, ViewPart::Values);
  Value codes =
      memref::ViewOp::create(b, type, bytes, b.index(int64_t{0}), sizes);
  arguments.codesMap = createMap(b, codes, box, getCodesSwizzle(schedule));
}

namespace {
class WgmmaKernel {
public:
  explicit WgmmaKernel(Tile &tile);
  void build();

private:
  /// Iteration `i` takes slot `i` of the ring, and step `i` from the end.
  Value getColumn(Value iteration) const;
  Value getSlot(Value iteration, Value map) const;

  void copy();
  Values readTerms(Value column, bool checked) const;
  Value decodeRow(Value codes, int64_t index, ValueRange terms) const;
  Value decode(Value iteration, ValueRange terms) const;
  void multiply();

  Tile &tile;
  IndexBuilder &b;
  const Schedule &schedule;
  WeightDecoder decoder;
  std::optional<FragmentPacking> packing;
  Value iterations, full, free;
};
} // namespace

WgmmaKernel::WgmmaKernel(Tile &tile)
    : tile(tile), b(tile.b), schedule(tile.schedule), decoder(tile),
      packing(getPacking(schedule)),
      iterations(b.sub(tile.endStep, tile.firstStep)) {}

Value WgmmaKernel::getColumn(Value iteration) const {
  Value step = b.sub(b.toInteger(b.sub(tile.endStep, 1), 32),
                     b.toInteger(iteration, 32));
  return b.mul(b.toUnsignedIndex(b.max(step, b.toInteger(int64_t{0}, 32))),
               schedule.depth);
}

Value WgmmaKernel::getSlot(Value iteration, Value map) const {
  auto getBytes = [](Value of) {
    return cast<TensorMapType>(of.getType()).getCopyBytes();
  };
  auto type = cast<TensorMapType>(map.getType());
  Value start = b.mul(b.rem(iteration, schedule.stages), getBytes(map));
  if (map == tile.codesMap)
    start = b.add(start, schedule.stages * getBytes(tile.xMap));
  return memref::ViewOp::create(
      b,
      cast<MemRefType>(tile.memory.getType())
          .clone(type.getBox(), type.getElementType()),
      tile.memory, start, ValueRange());
}

void WgmmaKernel::copy() {
  int64_t height = packing ? tileRows : 1;
  Value band = b.div(tile.firstRow, height);
  if (tile.expert)
    band = b.add(band, b.mul(tile.expert, b.ceilDiv(tile.rowCount, height)));
  auto toBytes = [&](Value column) {
    return b.mul(b.div(column, schedule.depth), getRowBytes(schedule));
  };
  b.loop(int64_t{0}, iterations, 1, [&](Value iteration) {
    b.when(b.atMost(schedule.stages, iteration),
           [&] { BarrierWaitOp::create(b, free, iteration); });
    Value column = getColumn(iteration);
    Values corner = {band, toBytes(column)};
    if (packing)
      corner = {band, b.div(column, packing->getTileColumns()),
                b.index(int64_t{0}),
                toBytes(b.rem(column, packing->getTileColumns()))};
    TensorMapLoadOp::create(b, tile.codesMap, corner, /*offsets=*/ValueRange(),
                            getSlot(iteration, tile.codesMap), full, iteration);
    TensorMapLoadOp::create(b, tile.xMap, ValueRange{tile.firstToken, column},
                            /*offsets=*/ValueRange(),
                            getSlot(iteration, tile.xMap), full, iteration);
    BarrierCommitOp::create(b, full, iteration);
  });
}

Values WgmmaKernel::readTerms(Value column, bool checked) const {
  Values terms;
  for (int64_t row : {0, 1})
    terms.append(decoder.readTerms(tile.getThreadRow(row), column, checked));
  return terms;
}

/// Of each eight columns, a thread needs one pair.
Value WgmmaKernel::decodeRow(Value codes, int64_t index,
                             ValueRange terms) const {
  int64_t bits = schedule.getBits(), count = schedule.depth / 4;
  Value row = b.mul(tile.getThreadRow(index), getRowBytes(schedule));
  Values own;
  SmallVector<int64_t> order;

  // Repacking has already put them into units.
  if (packing && packing->isShuffled()) {
    int64_t unitBytes = packing->getUnitBits() / 8;
    Value first = b.add(row, b.mul(tile.member, unitBytes));
    for (int64_t unit = 0; unit < getRowBytes(schedule); unit += 4 * unitBytes)
      own.append(
          tile.loadWords(b.advance(codes, b.swizzle(b.add(first, unit),
                                                    getCodesSwizzle(schedule))),
                         unitBytes, /*alignment=*/4));
    order = packing->getOrder(llvm::to_vector(llvm::seq(count)));
    return decoder.decode(own, order, count, terms);
  }

  Values words = tile.loadWords(b.advance(codes, row), getRowBytes(schedule));
  if (bits == 4) {
    auto permute = [&](Value low, Value high, Value selector) -> Value {
      return NVVM::PermuteOp::create(b, b.getI32Type(), low, high, selector,
                                     NVVM::PermuteMode::DEFAULT);
    };
    Value ownBytes = b.toInteger(b.add(b.mul(tile.member, 0x11), 0x40), 32);
    for (size_t i = 0; i < words.size(); i += 4) {
      Value low = permute(words[i], words[i + 1], ownBytes);
      Value high = permute(words[i + 2], words[i + 3], ownBytes);
      own.push_back(permute(low, high, b.toInteger(0x5410, 32)));
    }
    return decoder.decode(own, order, count, terms);
  }
  words.push_back(words.back());
  for (int64_t first = 0; first < schedule.depth * bits; first += 8 * bits) {
    Value window = LLVM::BitcastOp::create(
        b, b.getI64Type(), tile.join(ArrayRef(words).slice(first / 32, 2)));
    Value shift =
        b.toInteger(b.add(b.mul(tile.member, 2 * bits), first % 32), 64);
    int64_t place = 32 * own.size();
    llvm::append_range(order, llvm::seq(place, place + 2 * bits));
    own.push_back(arith::TruncIOp::create(
        b, b.getI32Type(), arith::ShRUIOp::create(b, window, shift)));
  }
  return decoder.decode(own, order, count, terms);
}

Value WgmmaKernel::decode(Value iteration, ValueRange terms) const {
  BarrierWaitOp::create(b, full, iteration);
  Value codes = getFirstElementPointer(b, getSlot(iteration, tile.codesMap));
  size_t half = terms.size() / 2;
  Value upper = decodeRow(codes, 0, terms.take_front(half));
  return b.stack({upper, decodeRow(codes, 1, terms.drop_front(half))});
}

void WgmmaKernel::multiply() {
  Value zero = b.index(int64_t{0});
  Values firstTerms = readTerms(getColumn(zero), /*checked=*/true);
  Values carried = readTerms(getColumn(b.index(1)), /*checked=*/false);
  size_t termCount = carried.size();
  carried.push_back(decode(zero, firstTerms));
  carried.append(tile.getZeroSums());

  // Counting in 32 bits halves the instructions that it takes.
  auto word = [&](IndexBuilder::Operand number) {
    return b.toInteger(number, 32);
  };
  auto body = [&](Value counter, ValueRange values) {
    Value iteration = b.toUnsignedIndex(counter);
    auto hasLater = [&](int64_t distance) {
      return b.below(b.add(counter, word(distance)), word(iterations));
    };
    ValueRange terms = values.take_front(termCount);
    Value weights = values[termCount];
    Value sums = vector::FromElementsOp::create(
        b, tile.getSumsType(), values.drop_front(termCount + 1));
    sums = MmaStartOp::create(b, weights, getSlot(iteration, tile.xMap), sums);
    Value following = b.add(iteration, 1);
    Values next = readTerms(getColumn(b.add(iteration, 2)), /*checked=*/false);
    next.push_back(b.choose(
        weights.getType(), hasLater(1),
        [&]() -> Values { return {decode(following, terms)}; },
        [&]() -> Values {
          return {ub::PoisonOp::create(b, weights.getType())};
        })[0]);
    sums = MmaWaitOp::create(b, sums);
    b.when(hasLater(schedule.stages),
           [&] { BarrierReleaseOp::create(b, free, iteration); });
    llvm::append_range(next,
                       vector::ToElementsOp::create(b, sums).getElements());
    return next;
  };
  keepRolled(b, [&] {
    carried = b.loop(word(zero), word(iterations), word(1), carried, body);
  });
  decoder.write(ArrayRef(carried).drop_front(termCount + 1));
}

void WgmmaKernel::build() {
  auto ring = b.getType<BarrierType>(schedule.stages);
  full = BarrierCreateOp::create(b, ring);
  free = BarrierCreateOp::create(b, ring);
  auto roles = RolesOp::create(
      b, ArrayRef<int64_t>{schedule.getThreads() / warpThreads, 1},
      b.getDenseI64ArrayAttr(schedule.getRegisters()), /*rolesCount=*/2);
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&roles.getRoles()[0]);
  multiply();
  b.createBlock(&roles.getRoles()[1]);
  copy();
}

void matmul::buildWgmmaKernel(Tile &tile) { WgmmaKernel(tile).build(); }
