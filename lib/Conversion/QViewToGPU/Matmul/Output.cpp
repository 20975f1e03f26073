//===- Output.cpp - From sums to the output -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Output.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

static VectorType getRunType(IndexBuilder &b) {
  return VectorType::get(outputRun, b.getF32Type());
}

static Value getPartialsPitch(IndexBuilder &b, Value y) {
  return b.mul(b.ceilDiv(b.createOrFold<memref::DimOp>(y, 1), outputRun),
               outputRun);
}

Value matmul::countPartials(IndexBuilder &b, Value y) {
  Value pitch = getPartialsPitch(b, y);
  return b.mul(b.createOrFold<memref::DimOp>(y, 0), pitch);
}

/// For the run that starts at `first`. Null without a bias.
static Value loadBias(IndexBuilder &b, const Arguments &arguments, Value expert,
                      Value first) {
  if (!arguments.bias)
    return nullptr;
  Value last = b.sub(b.createOrFold<memref::DimOp>(arguments.y, 1), 1);
  Values lanes;
  for (int64_t lane = 0; lane < outputRun; ++lane) {
    Values position = {expert, b.min(b.add(first, lane), last)};
    Value bias = memref::LoadOp::create(b, arguments.bias,
                                        ArrayRef(position).drop_front(!expert));
    lanes.push_back(bias.getType().isF32()
                        ? bias
                        : arith::ExtFOp::create(b, b.getF32Type(), bias));
  }
  return vector::FromElementsOp::create(b, getRunType(b), lanes);
}

static void writeRun(IndexBuilder &b, Value y, Value token, Value first,
                     Value sums, Value bias) {
  auto type = cast<MemRefType>(y.getType());
  if (bias)
    sums = arith::AddFOp::create(b, sums, bias);
  if (!type.getElementType().isF32())
    sums = arith::TruncFOp::create(
        b, getRunType(b).clone(type.getElementType()), sums);
  auto layout = memref::ExtractStridedMetadataOp::create(b, y);
  Value columns = layout.getSizes()[1];
  auto writeLanes = [&] {
    for (int64_t lane = 0; lane < outputRun; ++lane) {
      Value column = b.add(first, lane);
      b.when(b.below(column, columns), [&] {
        memref::StoreOp::create(b, vector::ExtractOp::create(b, sums, lane), y,
                                ValueRange{token, column});
      });
    }
  };
  if (getArgumentAlignment(type) < 16 || !type.isLastDimUnitStride())
    return writeLanes();
  Value spare = b.rem(
      arith::OrIOp::create(b, columns, layout.getStrides()[0]).getResult(),
      outputRun);
  b.when(
      b.equal(spare, int64_t{0}),
      [&] {
        vector::StoreOp::create(b, sums, y, ValueRange{token, first})
            .setAlignment(outputRun * getElementBytes(type));
      },
      writeLanes);
}

/// Lays the sums out by token, so that a warp's stores are contiguous.
static Value transposeSums(Tile &tile, ValueRange sums) {
  IndexBuilder &b = tile.b;
  int64_t pitch = tile.schedule.getSumsPitch();
  Value staged = memref::ViewOp::create(
      b,
      cast<MemRefType>(tile.memory.getType())
          .clone(tile.schedule.tokens * pitch, b.getF32Type()),
      tile.memory, b.index(int64_t{0}), ValueRange());
  Value row = tile.getThreadRow(0);
  Value first = b.add(b.mul(tile.member, 2 * pitch), row);
  int64_t columns = tile.getSumsType().getDimSize(1);
  gpu::BarrierOp::create(b);
  for (auto [index, sum] : llvm::enumerate(sums)) {
    int64_t column = index % columns, token = column / 2 * 8 + column % 2;
    memref::StoreOp::create(b, sum, staged,
                            b.add(first, token * pitch + index / columns * 8));
  }
  gpu::BarrierOp::create(b);
  return staged;
}

static Finisher getExpertFinisher(Tile &tile) {
  if (!tile.expertScales)
    return nullptr;
  Value scale = memref::LoadOp::create(tile.b, tile.expertScales, tile.expert);
  return [&tile, scale](Value sum) -> Value {
    if (tile.schedule.weights.getScheme().getGlobal() == GlobalScale::Div)
      return arith::DivFOp::create(tile.b, sum, scale);
    return arith::MulFOp::create(tile.b, sum, scale);
  };
}

void matmul::writeTile(Tile &tile, ValueRange sums, RowFinisher finishRow) {
  IndexBuilder &b = tile.b;
  int64_t runs = tile.schedule.rows / outputRun;
  Value row = b.mul(b.rem(tile.thread, runs), outputRun);
  Value first = b.add(tile.firstRow, row);
  SmallVector<Finisher> finishers(outputRun);
  for (int64_t lane = 0; finishRow && lane < outputRun; ++lane)
    finishers[lane] = finishRow(b.add(row, lane));
  Finisher finishExpert = getExpertFinisher(tile);
  Value bias = loadBias(b, tile, tile.expert, first);
  Value staged = transposeSums(tile, sums);

  auto writeToken = [&](Value token) {
    auto load = vector::LoadOp::create(
        b, getRunType(b), staged,
        b.add(b.mul(token, tile.schedule.getSumsPitch()), row));
    load.setAlignment(16);
    Values lanes = vector::ToElementsOp::create(b, load).getElements();
    for (auto [lane, finishLane] : llvm::zip(lanes, finishers))
      for (const Finisher &finish : {finishLane, finishExpert})
        lane = finish ? finish(lane) : lane;
    Value run = tile.join(lanes);
    token = b.add(tile.firstToken, token);
    auto writeOutput = [&] { writeRun(b, tile.y, token, first, run, bias); };
    if (!tile.partials)
      return writeOutput();
    b.when(b.equal(tile.splits, 1), writeOutput, [&] {
      Value split = gpu::BlockIdOp::create(b, gpu::Dimension::y);
      Value start = b.add(b.mul(token, getPartialsPitch(b, tile.y)), first);
      vector::StoreOp::create(
          b, run, tile.partials,
          b.add(b.mul(split, countPartials(b, tile.y)), start))
          .setAlignment(16);
    });
  };
  b.when(b.below(first, tile.rowCount), [&] {
    keepRolled(b, [&] {
      b.loop(b.div(tile.thread, runs), tile.tokenCount,
             tile.schedule.getThreads() / runs, writeToken);
    });
  });
}

void matmul::buildSumKernel(IndexBuilder &b, const Arguments &arguments) {
  Value count = countPartials(b, arguments.y);
  forEachThread(b, b.div(count, outputRun), [&](Value number) {
    Value start = b.mul(number, outputRun);
    Value sums = arith::ConstantOp::create(b, b.getZeroAttr(getRunType(b)));
    auto addShare = [&](Value split, ValueRange sum) -> Values {
      auto load = vector::LoadOp::create(b, getRunType(b), arguments.partials,
                                         b.add(b.mul(split, count), start));
      load.setAlignment(16);
      return {arith::AddFOp::create(b, sum[0], load)};
    };
    unroll(b, 4, [&] {
      sums = b.loop(int64_t{0}, arguments.splits, 1, sums, addShare)[0];
    });
    Value pitch = getPartialsPitch(b, arguments.y);
    Value token = b.div(start, pitch), first = b.rem(start, pitch);
    writeRun(b, arguments.y, token, first, sums,
             loadBias(b, arguments, /*expert=*/nullptr, first));
  });
}
