//===- Tile.cpp - One block's share of a matmul ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tile.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

static constexpr Value Arguments::*fields[] = {&Arguments::x,
                                               &Arguments::w,
                                               &Arguments::y,
                                               &Arguments::bias,
                                               &Arguments::experts,
                                               &Arguments::tokens,
                                               &Arguments::expertScales,
                                               &Arguments::partials,
                                               &Arguments::splits,
                                               &Arguments::xMap,
                                               &Arguments::codesMap};

Values Arguments::list() const {
  Values given;
  for (auto field : fields)
    if (this->*field)
      given.push_back(this->*field);
  return given;
}

Arguments Arguments::within(gpu::GPUFuncOp kernel) const {
  Arguments inner;
  unsigned next = 0;
  for (auto field : fields)
    if (this->*field)
      inner.*field = kernel.getArgument(next++);
  return inner;
}

//===----------------------------------------------------------------------===//
// Which tile a block makes
//===----------------------------------------------------------------------===//

// With experts, the host does not know where each one's tokens start. So the
// tiles of expert e take the slots from `offsets[e] / tokens + e` on, which
// cannot run into the next expert's. If there are fewer tokens than slots, each
// tile takes the slot of its first token instead.
static Value countSpacedSlots(IndexBuilder &b, const Schedule &schedule,
                              Value tokens, Value w) {
  return b.add(b.div(tokens, schedule.tokens), getExtents(b, w).front());
}

Value matmul::countTiles(IndexBuilder &b, const Schedule &schedule,
                         const Arguments &arguments) {
  Value tokens = b.createOrFold<memref::DimOp>(arguments.y, 0);
  Value slots =
      arguments.experts
          ? b.min(tokens, countSpacedSlots(b, schedule, tokens, arguments.w))
          : b.ceilDiv(tokens, schedule.tokens);
  return b.mul(slots,
               b.ceilDiv(getExtents(b, arguments.w).end()[-2], schedule.rows));
}

void Tile::findExpert(Value slot) {
  Value all = b.createOrFold<memref::DimOp>(y, 0);
  Value isSparse = b.atMost(all, countSpacedSlots(b, schedule, all, w));
  // Wrong offsets then give wrong rows, but touch no other memory.
  auto getOffset = [&](Value number) {
    Value offset = b.toIndex(memref::LoadOp::create(b, experts, number));
    return b.min(b.max(offset, int64_t{0}), all);
  };
  auto getFirstSlot = [&](Value number) {
    Value offset = getOffset(number);
    return b.select(isSparse, offset,
                    b.add(b.div(offset, schedule.tokens), number));
  };
  expert = b.loopWhile(
      Values{b.index(int64_t{0}), getExtents(b, w).front()},
      [&](ValueRange range) { return b.below(b.add(range[0], 1), range[1]); },
      [&](ValueRange range) -> Values {
        Value middle = b.div(b.add(range[0], range[1]), 2);
        Value isLater = b.atMost(getFirstSlot(middle), slot);
        return {b.select(isLater, middle, range[0]),
                b.select(isLater, range[1], middle)};
      })[0];

  Value skipped = b.sub(slot, getFirstSlot(expert));
  skipped = b.select(isSparse, skipped, b.mul(skipped, schedule.tokens));
  firstToken = b.add(getOffset(expert), skipped);
  Value startsTile = b.equal(b.rem(skipped, schedule.tokens), int64_t{0});
  startsTile = b.both(startsTile, b.atMost(int64_t{0}, skipped));
  tokenCount = b.select(
      startsTile, b.sub(getOffset(b.add(expert, 1)), firstToken), int64_t{0});
}

/// Of numbers below 2^32. The GPU takes much longer to divide wider ones.
static Value divide(IndexBuilder &b, Value dividend, Value divisor) {
  dividend = b.toInteger(dividend, 32);
  return b.toUnsignedIndex(b.div(dividend, b.toInteger(divisor, 32)));
}

Tile::Tile(IndexBuilder &b, gpu::GPUFuncOp kernel, const Schedule &schedule,
           const Arguments &arguments)
    : Arguments(arguments.within(kernel)), b(b), schedule(schedule),
      memory(addWorkgroupBuffer(kernel, schedule.getSharedBytes())) {
  thread = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  warp = b.div(thread, warpThreads);
  group = b.rem(b.div(thread, 4), 8);
  member = b.rem(thread, 4);
  if (schedule.getColumnsMultiple() > 1)
    w = refineView(b, w, schedule.getColumnsMultiple());
  Values extents = getExtents(b, w);
  columnCount = extents.pop_back_val();
  rowCount = extents.back();

  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  Value rowTiles = b.ceilDiv(rowCount, schedule.rows);
  Value slot = divide(b, block, rowTiles);
  firstRow = b.mul(b.sub(block, b.mul(slot, rowTiles)), schedule.rows);
  if (experts) {
    findExpert(slot);
  } else {
    firstToken = b.mul(slot, schedule.tokens);
    tokenCount = b.sub(b.createOrFold<memref::DimOp>(y, 0), firstToken);
  }
  tokenCount = b.min(tokenCount, schedule.tokens);

  firstStep = b.index(int64_t{0});
  endStep = b.ceilDiv(columnCount, schedule.depth);
  if (!partials)
    return;
  // The first shares take one step more than the others.
  Value split = gpu::BlockIdOp::create(b, gpu::Dimension::y);
  Value share = divide(b, endStep, splits);
  Value rest = b.sub(endStep, b.mul(share, splits));
  auto getStart = [&](Value number) {
    Value whole = b.mul(number, share);
    return b.add(whole, b.min(number, rest));
  };
  firstStep = getStart(split);
  endStep = getStart(b.add(split, 1));
}

void Tile::build(IndexBuilder &b, gpu::GPUFuncOp kernel,
                 const Schedule &schedule, const Arguments &arguments,
                 function_ref<void(Tile &)> body) {
  kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                  b.getI32IntegerAttr(schedule.residentBlocks));
  Tile tile(b, kernel, schedule, arguments);
  if (tile.experts)
    b.when(b.atMost(1, tile.tokenCount), [&] { body(tile); });
  else
    body(tile);
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Values Tile::locate(IndexBuilder::Operand row,
                    IndexBuilder::Operand column) const {
  Value wanted = b.add(firstRow, row);
  Values position = {b.min(wanted, b.sub(rowCount, 1)), b.index(column)};
  if (expert)
    position.insert(position.begin(), expert);
  return position;
}

Value Tile::getThreadRow(int64_t index) const {
  return b.add(b.add(b.mul(warp, schedule.getWarpRows()), group), 8 * index);
}

std::pair<Value, Value> Tile::findSource(Value token) const {
  Value exists = b.below(token, tokenCount), row = b.add(firstToken, token);
  if (!tokens)
    return {exists, row};
  row = b.choose(
      b.getIndexType(), exists,
      [&]() -> Values {
        return {b.toIndex(memref::LoadOp::create(b, tokens, row))};
      },
      [&]() -> Values { return {b.index(-1)}; })[0];
  return {b.below(row, b.createOrFold<memref::DimOp>(x, 0)), row};
}

Value Tile::getSourcePointer(Value row) const {
  Value pitch = memref::ExtractStridedMetadataOp::create(b, x).getStrides()[0];
  Value first = getGlobalPointer(b, x);
  return b.advance(first, b.mul(b.mul(row, pitch), schedule.getLaneBytes()));
}

VectorType Tile::getSumsType() const {
  return VectorType::get({schedule.getWarpRows() / 8, schedule.tokens / 4},
                         b.getF32Type());
}

Values Tile::getZeroSums() const {
  return Values(getSumsType().getNumElements(), b.real(0));
}

Values Tile::multiply(ValueRange weights, ValueRange activations,
                      ValueRange sums) const {
  Value left = b.stack(weights), right = b.stack(activations);
  Value product = MmaOp::create(
      b, left, right, vector::FromElementsOp::create(b, getSumsType(), sums));
  return vector::ToElementsOp::create(b, product).getElements();
}

Values Tile::loadWords(Value pointer, int64_t bytes, int64_t alignment) const {
  Values words;
  auto type = VectorType::get(alignment / 4, b.getI32Type());
  for (int64_t offset = 0; offset < bytes; offset += alignment) {
    Value loaded =
        LLVM::LoadOp::create(b, type, b.advance(pointer, offset), alignment);
    llvm::append_range(words,
                       vector::ToElementsOp::create(b, loaded).getElements());
  }
  return words;
}

Value Tile::join(ValueRange elements) const {
  return vector::FromElementsOp::create(
      b,
      VectorType::get(static_cast<int64_t>(elements.size()),
                      elements.front().getType()),
      elements);
}

Value Tile::asLanes(ValueRange words) const {
  int64_t lanes = 4 * words.size() / schedule.getLaneBytes();
  return vector::BitCastOp::create(
      b, VectorType::get(lanes, schedule.getLaneType()), join(words));
}
