//===- MmaKernel.cpp - A matmul with cp.async and mma.sync ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Codes and activations pass through a ring in workgroup memory. Scales go
// straight to registers, a step ahead, so they may lie in any way.
//
// The steps run from the end of K to its start. Only the last can be partial,
// so only the code before the loop has to test bounds.
//
//===----------------------------------------------------------------------===//

#include "Stage.h"
#include "WeightDecoder.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

namespace {
/// What one step hands to the next.
struct State {
  State(ValueRange carried, size_t sumCount)
      : step(carried[0]), slot(carried[1]), freeSlot(carried[2]),
        sums(carried.slice(3, sumCount)),
        terms(carried.drop_front(3 + sumCount)) {}

  /// Each is an i32.
  Value step, slot, freeSlot;
  ValueRange sums, terms;
};

class MmaKernel {
public:
  explicit MmaKernel(Tile &tile);
  void build();

private:
  Values readTerms(Value step, bool checked) const;
  Values start() const;
  Values multiply(const State &state, bool isSmall) const;
  Values runSteps(ValueRange carried, bool isSmall) const;

  Tile &tile;
  IndexBuilder &b;
  const Schedule &schedule;
  Stage stage;
  WeightDecoder decoder;
  /// Of a step, and of a thread's fragments.
  int64_t parts, rows;
  /// Where the bits of a run lie, if they are shuffled.
  SmallVector<int64_t> order;
};
} // namespace

MmaKernel::MmaKernel(Tile &tile)
    : tile(tile), b(tile.b), schedule(tile.schedule), stage(tile),
      decoder(tile), parts(schedule.depth / schedule.getRun() / 4),
      rows(tile.getSumsType().getDimSize(0)) {
  std::optional<FragmentPacking> packing =
      ViewGeometry(schedule.weights).getBuffers().front().fragments;
  if (!packing || !packing->isShuffled())
    return;
  SmallVector<int64_t> places(schedule.getRun());
  for (int64_t place = 0; place < schedule.getRun(); ++place)
    places[packing->getColumn(place)] = place;
  order = packing->getOrder(places);
}

Values MmaKernel::readTerms(Value step, bool checked) const {
  int64_t run = schedule.getRun();
  // The scale of a sum serves all four runs, also those past K.
  Value own = b.mul(tile.member, decoder.scalesSums() ? 0 : run);
  Value first = b.mul(step, schedule.depth);
  Values terms;
  for (int64_t part = 0; part < parts; ++part)
    for (int64_t row = 0; row < rows; ++row)
      terms.append(decoder.readTerms(tile.getThreadRow(row),
                                     b.add(first, b.add(own, 4 * run * part)),
                                     checked));
  return terms;
}

Values MmaKernel::start() const {
  Value last = b.sub(tile.endStep, 1);
  int64_t bytes = schedule.getStageBytes();
  keepRolled(b, [&] {
    b.loop(int64_t{0}, schedule.stages - 1, 1, [&](Value ahead) {
      Value step = b.sub(last, ahead);
      b.when(b.atMost(tile.firstStep, step),
             [&] { stage.fill(b.mul(ahead, bytes), step, /*checked=*/true); });
      NVVM::CpAsyncCommitGroupOp::create(b);
    });
  });
  Values carried = {b.toInteger(last, 32), b.toInteger(int64_t{0}, 32),
                    b.toInteger((schedule.stages - 1) * bytes, 32)};
  carried.append(tile.getZeroSums());
  carried.append(readTerms(last, /*checked=*/true));
  return carried;
}

Values MmaKernel::multiply(const State &state, bool isSmall) const {
  Value slot = b.toUnsignedIndex(state.slot);
  size_t termsPerRun = state.terms.size() / parts / rows;
  Values sums = state.sums;
  for (int64_t part = 0; part < parts; ++part) {
    auto getTerms = [&](int64_t row) {
      return state.terms.slice((part * rows + row) * termsPerRun, termsPerRun);
    };
    Values weights, activations;
    for (int64_t row = 0; row < rows; ++row)
      weights.push_back(decoder.decode(stage.readCodes(slot, part, row), order,
                                       schedule.getRun(), getTerms(row),
                                       isSmall));
    for (int64_t row = 0; row < schedule.tokens / 8; ++row)
      activations.push_back(
          tile.asLanes(stage.readActivations(slot, part, row)));
    if (!decoder.scalesSums()) {
      sums = tile.multiply(weights, activations, sums);
      continue;
    }
    Values products = tile.multiply(weights, activations, tile.getZeroSums());
    size_t columns = sums.size() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      Value scale = decoder.getScale(getTerms(row));
      for (size_t i = row * columns; i < (row + 1) * columns; ++i)
        sums[i] = LLVM::FMAOp::create(b, products[i], scale, sums[i]);
    }
  }
  return sums;
}

/// With `isSmall`, it stops at the first step in which some scale is not.
Values MmaKernel::runSteps(ValueRange carried, bool isSmall) const {
  size_t sumCount = tile.getSumsType().getNumElements();
  auto word = [&](int64_t number) { return b.toInteger(number, 32); };
  Value first = b.toInteger(tile.firstStep, 32);
  // Afterwards the step's slot is full, and all are done with the one before.
  auto awaitStep = [&] {
    NVVM::CpAsyncWaitGroupOp::create(b, schedule.stages - 2);
  };

  auto goesOn = [&](ValueRange values) -> Value {
    State state(values, sumCount);
    Value remains = b.atMost(first, state.step);
    if (!isSmall)
      return remains;
    awaitStep();
    Value vote = arith::ExtUIOp::create(
        b, b.getI32Type(), b.both(remains, decoder.areSmall(state.terms)));
    Value all =
        NVVM::BarrierOp::create(
            b, b.getI32Type(), /*barrierId=*/nullptr,
            /*numberOfThreads=*/nullptr,
            b.getAttr<NVVM::BarrierReductionAttr>(NVVM::BarrierReduction::AND),
            vote)
            .getRes();
    return b.below(word(0), all);
  };
  auto runStep = [&](ValueRange values) {
    State state(values, sumCount);
    if (!isSmall) {
      awaitStep();
      gpu::BarrierOp::create(b);
    }
    Value ahead = b.sub(state.step, word(schedule.stages - 1));
    b.when(b.atMost(first, ahead), [&] {
      stage.fill(b.toUnsignedIndex(state.freeSlot), b.toUnsignedIndex(ahead),
                 /*checked=*/false);
    });
    NVVM::CpAsyncCommitGroupOp::create(b);
    Value step = b.sub(state.step, word(1));
    Values terms =
        readTerms(b.toUnsignedIndex(b.max(step, word(0))), /*checked=*/false);

    int64_t bytes = schedule.getStageBytes();
    Value slot = b.add(state.slot, word(bytes));
    slot =
        b.select(b.equal(slot, word(schedule.stages * bytes)), word(0), slot);
    Values next = {step, slot, state.slot};
    next.append(multiply(state, isSmall));
    next.append(terms);
    return next;
  };
  Values results;
  keepRolled(b, [&] { results = b.loopWhile(carried, goesOn, runStep); });
  return results;
}

void MmaKernel::build() {
  Values carried = start();
  // With more tokens, the products outweigh the decode.
  if (decoder.gainsFromSmallScales() && schedule.tokens <= 16)
    carried = runSteps(carried, /*isSmall=*/true);
  carried = runSteps(carried, /*isSmall=*/false);
  decoder.write(State(carried, tile.getSumsType().getNumElements()).sums);
}

void matmul::buildMmaKernel(Tile &tile) { MmaKernel(tile).build(); }
