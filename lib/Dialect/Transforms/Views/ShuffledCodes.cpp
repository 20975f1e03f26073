//===- ShuffledCodes.cpp - Reads of repacked codes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

/// The codes of one unit, in their order, as one integer.
static Value unshuffle(IndexBuilder &b, const FragmentPacking &packing,
                       ValueRange words) {
  Type type = b.getIntegerType(packing.getUnitBits());
  Value unit;
  for (Value word : llvm::reverse(
           b.gatherBits(words, packing.getOrder(llvm::to_vector(
                                   llvm::seq(packing.getUnitCodes())))))) {
    if (word.getType() != type)
      word = arith::ExtUIOp::create(b, type, word);
    unit = unit ? arith::OrIOp::create(
                      b,
                      arith::ShLIOp::create(
                          b, unit, b.toInteger(32, packing.getUnitBits())),
                      word)
                : word;
  }
  return unit;
}

Value qview::loadShuffledCodes(ExpandedView &view,
                               ArrayRef<Position> positions) {
  IndexBuilder &b = view.b;
  const ViewBuffer &buffer = *view.geometry.findBuffer(ViewPart::Values);
  const FragmentPacking &packing = *buffer.fragments;
  int64_t bits = buffer.getElementBits(), unitBits = packing.getUnitBits();

  SmallVector<Linear> starts;
  // For each lane: which of the units it needs, and its first bit there.
  SmallVector<std::pair<int64_t, Linear>> lanes;
  for (const Linear &bit : view.locate(buffer, positions)) {
    Linear start = view.algebra.divide(bit, unitBits) * unitBits;
    if (!llvm::is_contained(starts, start))
      starts.push_back(start);
    lanes.emplace_back(llvm::find(starts, start) - starts.begin(), bit - start);
  }
  BitBuffer units = view.getBuffer(ViewPart::Values);
  units.bits = unitBits;
  Words words = units.load(starts);

  SmallVector<int64_t> order;
  if (llvm::all_of(lanes,
                   [](auto &lane) { return lane.second.isConstant(); })) {
    order = packing.getOrder(llvm::map_to_vector(lanes, [&](auto &lane) {
      return (lane.first * unitBits + lane.second.constant) / bits;
    }));
  } else {
    Words plain;
    for (ValueRange rest = words; !rest.empty();
         rest = rest.drop_front(unitBits / 32))
      plain.push_back(unshuffle(b, packing, rest.take_front(unitBits / 32)));
    words.clear();
    for (auto &[unit, first] : lanes) {
      Value code = arith::ShRUIOp::create(
          b, plain[unit], b.toInteger(view.emit(first), unitBits));
      if (unitBits > 32)
        code = arith::TruncIOp::create(b, b.getI32Type(), code);
      int64_t bit = 32 * words.size();
      llvm::append_range(order, llvm::seq(bit, bit + bits));
      words.push_back(code);
    }
  }
  auto type =
      VectorType::get(static_cast<int64_t>(words.size()), b.getI32Type());
  return FromBitsOp::create(b,
                            PackedType::get(positions.size(), buffer.element),
                            vector::FromElementsOp::create(b, type, words),
                            b.getDenseI64ArrayAttr(order));
}
