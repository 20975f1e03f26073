//===- Stage.cpp - The ring that cp.async fills ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A thread reads runs of neighbouring columns, 16 bytes at a time. What the 32
// threads of a warp read at once lies side by side, in one *plane*, so no read
// has a bank conflict. Each plane is skewed against the last, so no copy has
// one either. A run of an odd number of chunks stays in one piece.
//
//===----------------------------------------------------------------------===//

#include "Stage.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

static constexpr int64_t chunkBytes = 16;

Stage::Operand::Operand(const Schedule &schedule, int64_t rows, int64_t bits,
                        int64_t start)
    : rows(rows), bits(bits), start(start),
      runChunks(schedule.getRun() * bits / 8 / chunkBytes),
      rowChunks(schedule.depth * bits / 8 / chunkBytes),
      pieceChunks(runChunks % 2 ? runChunks : 1) {}

int64_t Stage::Operand::getPlaneBytes() const {
  int64_t skew = 8 / std::clamp<int64_t>(runChunks / pieceChunks, 2, 8);
  return (rows * 4 * pieceChunks + skew) * chunkBytes;
}

int64_t Stage::Operand::getEnd() const {
  return llvm::alignTo(start + rowChunks / pieceChunks / 4 * getPlaneBytes(),
                       128);
}

Value Stage::Operand::locate(IndexBuilder &b, IndexBuilder::Operand row,
                             IndexBuilder::Operand chunk) const {
  Value run = b.div(chunk, runChunks), inRun = b.rem(chunk, runChunks);
  Value plane = b.mul(b.div(run, 4), runChunks / pieceChunks);
  plane = b.add(plane, b.div(inRun, pieceChunks));
  Value piece = b.mul(row, 4);
  piece = b.mul(b.add(piece, b.rem(run, 4)), pieceChunks);
  Value inPlane = b.mul(b.add(piece, b.rem(inRun, pieceChunks)), chunkBytes);
  return b.add(b.mul(plane, getPlaneBytes()), inPlane);
}

Stage::Operand Stage::getCodes(const Schedule &schedule) {
  return {schedule, schedule.rows, schedule.getBits(), 0};
}

Stage::Operand Stage::getActivations(const Schedule &schedule) {
  return {schedule, schedule.tokens, 8 * schedule.getLaneBytes(),
          getCodes(schedule).getEnd()};
}

int64_t Stage::getBytes(const Schedule &schedule) {
  return getActivations(schedule).getEnd();
}

Stage::Stage(Tile &tile)
    : tile(tile), b(tile.b), codes(getCodes(tile.schedule)),
      activations(getActivations(tile.schedule)),
      packing(ViewGeometry(tile.w.getType()).getBuffers().front().fragments),
      memory(getFirstElementPointer(b, tile.memory)) {
  shareCodes();
  shareActivations();
}

//===----------------------------------------------------------------------===//
// Copying
//===----------------------------------------------------------------------===//

// Each warp copies the rows that it will multiply.
void Stage::shareCodes() {
  constexpr int64_t tileRows = FragmentPacking::tileRows;
  codeThreads = std::gcd<int64_t>(
      packing || codes.pieceChunks > 1 ? 4 * codes.runChunks : codes.rowChunks,
      8);
  Value first =
      getGlobalPointer(b, qview::getBytes(b, tile.w, ViewPart::Values));
  Value chunk = b.rem(tile.thread, codeThreads);
  first = b.advance(first, b.mul(chunk, chunkBytes));
  Value warpRow = b.mul(tile.warp, tile.schedule.getWarpRows());
  Value ownRow = b.div(b.rem(tile.thread, warpThreads), codeThreads);
  Value target = codes.locate(b, b.add(warpRow, ownRow), chunk);

  // A band is a row of the weights, or of their tiles.
  auto findBand = [&](Value row, int64_t height, Value bytes) {
    Values position = tile.locate(row, int64_t{0});
    Value band = b.div(position.end()[-2], height);
    if (tile.expert)
      band = b.add(band, b.mul(tile.expert, b.ceilDiv(tile.rowCount, height)));
    return b.advance(first, b.mul(band, bytes));
  };
  for (int64_t row = 0; row < tile.schedule.getWarpRows();
       row += warpThreads / codeThreads) {
    Value source;
    if (packing) {
      int64_t rowBytes = packing->getTileRowBytes();
      Value tiles = b.ceilDiv(tile.columnCount, packing->getTileColumns());
      source = findBand(b.add(warpRow, row - row % tileRows), tileRows,
                        b.mul(tiles, tileRows * rowBytes));
      source = b.advance(source, b.mul(ownRow, rowBytes));
      source = b.advance(source, row % tileRows * rowBytes);
    } else {
      source = findBand(b.add(b.add(warpRow, ownRow), row), 1,
                        b.div(b.mul(tile.columnCount, codes.bits), 8));
    }
    codeShares.push_back(
        {source, b.add(target, codes.locate(b, row, int64_t{0})), nullptr});
  }
}

void Stage::shareActivations() {
  const Schedule &schedule = tile.schedule;
  activationThreads =
      std::max<int64_t>(schedule.getThreads() / schedule.tokens, 8);
  Value chunk = b.rem(tile.thread, activationThreads);
  Value ownToken = b.div(tile.thread, activationThreads);
  Value target = activations.locate(b, ownToken, chunk);
  Value zeros = arith::ConstantOp::create(
      b, b.getZeroAttr(VectorType::get(chunkBytes / 4, b.getI32Type())));
  for (int64_t token = 0; token < schedule.tokens;
       token += schedule.getThreads() / activationThreads) {
    auto [exists, row] = tile.findSource(b.add(ownToken, token));
    Value source = tile.getSourcePointer(row);
    source = b.advance(source, b.mul(chunk, chunkBytes));
    Value own = b.add(target, activations.locate(b, token, int64_t{0}));
    activationShares.push_back({source, own, exists});

    auto zeroSlot = [&](Value slot) {
      Value first = b.advance(memory, b.add(slot, own));
      for (int64_t next = 0; next < activations.rowChunks;
           next += activationThreads)
        LLVM::StoreOp::create(
            b, zeros, b.advance(first, activations.locate(b, int64_t{0}, next)),
            chunkBytes);
    };
    int64_t bytes = activations.getEnd(), end = schedule.stages * bytes;
    keepRolled(b, [&] {
      b.loop(b.select(exists, end, activations.start), end, bytes, zeroSlot);
    });
  }
}

void Stage::copy(const Operand &operand, ArrayRef<Share> shares,
                 int64_t threads, Value slot, Value step, bool checked) const {
  // A step of repacked codes is whole tiles, each with rows of four runs.
  int64_t height =
      &operand == &codes && packing ? FragmentPacking::tileRows : 1;
  int64_t width = 4 * operand.runChunks;
  Value skipped = b.mul(step, operand.rowChunks * chunkBytes * height);
  Value remaining;
  if (checked) {
    remaining = b.div(b.mul(tile.columnCount, operand.bits), 8 * chunkBytes);
    remaining = b.sub(remaining, b.mul(step, operand.rowChunks));
    remaining = b.sub(remaining, b.rem(tile.thread, threads));
  }
  for (const Share &share : shares) {
    auto copyChunks = [&] {
      Value source = b.advance(share.source, skipped);
      Value target = b.advance(b.advance(memory, b.add(slot, share.target)),
                               operand.start);
      for (int64_t chunk = 0; chunk < operand.rowChunks; chunk += threads) {
        Value size;
        if (checked)
          size = b.toInteger(
              b.select(b.atMost(remaining, chunk), int64_t{0}, chunkBytes), 32);
        Value to = b.advance(target, operand.locate(b, int64_t{0}, chunk));
        int64_t from = (chunk - chunk % width) * height + chunk % width;
        NVVM::CpAsyncOp::create(b, to, b.advance(source, from * chunkBytes),
                                chunkBytes, NVVM::LoadCacheModifierKind::CG,
                                size);
      }
    };
    if (share.exists)
      b.when(share.exists, copyChunks);
    else
      copyChunks();
  }
}

void Stage::fill(Value slot, Value step, bool checked) const {
  copy(codes, codeShares, codeThreads, slot, step, checked);
  copy(activations, activationShares, activationThreads, slot, step, checked);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

Values Stage::read(const Operand &operand, Value slot, Value firstRow,
                   int64_t part, int64_t row) const {
  Value run = b.add(b.mul(firstRow, 4), tile.member);
  Value own = b.advance(
      memory, b.add(slot, b.mul(run, operand.pieceChunks * chunkBytes)));
  Values words;
  for (int64_t chunk = 0; chunk < operand.runChunks; ++chunk) {
    Value offset =
        operand.locate(b, 8 * row, 4 * part * operand.runChunks + chunk);
    words.append(tile.loadWords(b.advance(own, b.add(offset, operand.start)),
                                chunkBytes));
  }
  return words;
}

Values Stage::readCodes(Value slot, int64_t part, int64_t row) const {
  return read(codes, slot, tile.getThreadRow(0), part, row);
}

Values Stage::readActivations(Value slot, int64_t part, int64_t row) const {
  return read(activations, slot, tile.group, part, row);
}
