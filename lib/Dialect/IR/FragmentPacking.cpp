//===- FragmentPacking.cpp - Where repacked codes lie ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/FragmentPacking.h"

using namespace mlir;
using namespace qview;

// Each line lists where the bits of one code lie in a unit, the lowest first.
// The next codes lie a half word further on, or a byte, wrapping around within
// each word, so that one instruction moves them all.
//
// The first line of each word has the bits where a half, or a byte of FP8,
// wants them. Others get there by a rotation, by a carry, or by one
// multiplication that makes several shifted copies.
// clang-format off
static constexpr uint8_t fp4ForF16[] = {
     1,  2,  3,  7,
     4,  5,  6,  8};
static constexpr uint8_t fp4ForBf16[] = {
     6,  7,  8, 15,
     3,  4,  5, 12,
     0,  1,  2,  9,
    30, 26, 27, 29};
static constexpr uint8_t e2m3ForF16[] = {
     0,  1,  2,  3,  4,  7,
    32, 33, 34, 35, 36, 39,
    64, 65, 66, 67, 68, 71,
     5,  6, 37, 38, 69, 70};
static constexpr uint8_t e3m2ForF16[] = {
     1,  2,  3,  4,  5,  7,
    33, 34, 35, 36, 37, 39,
    65, 66, 67, 68, 69, 71,
     6, 38,  8, 40, 70, 72};
static constexpr uint8_t e2m3ForBf16[] = {
     4,  5,  6,  7,  8, 15,
    36, 37, 38, 39, 40, 47,
    68, 69, 70, 71, 72, 79,
     9, 10, 11, 12, 13, 14,
    41, 42, 43, 44, 45, 46,
     0,  1,  2,  3, 76, 83,
    32, 33, 34, 35, 75, 82,
    77, 78, 73, 74, 64, 65};
static constexpr uint8_t e3m2ForBf16[] = {
     5,  6,  7,  8,  9, 15,
    37, 38, 39, 40, 41, 47,
    69, 70, 71, 72, 73, 79,
    10, 11, 12, 13, 14,  4,
    42, 43, 44, 45, 46, 36,
    74, 75, 76, 77, 78, 68,
     0,  1,  2,  3, 64, 65,
    32, 33, 34, 35, 66, 67};
// Of integers, whose halves take a code anywhere in the mantissa.
static constexpr uint8_t inTurn[] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
// clang-format on

static ArrayRef<uint8_t> getLines(Type element, Type half) {
  auto choose = [&](ArrayRef<uint8_t> forF16, ArrayRef<uint8_t> forBf16) {
    return half.isF16() ? forF16 : forBf16;
  };
  if (isa<Float4E2M1FNType>(element))
    return choose(fp4ForF16, fp4ForBf16);
  if (isa<Float6E2M3FNType>(element))
    return choose(e2m3ForF16, e2m3ForBf16);
  if (isa<Float6E3M2FNType>(element))
    return choose(e3m2ForF16, e3m2ForBf16);
  return inTurn;
}

FragmentPacking::FragmentPacking(SchemeAttr scheme, FragmentsAttr layout)
    : bits(scheme.getCodeBits()) {
  if (bits >= 8 || scheme.getTable())
    return;
  ArrayRef<uint8_t> lines = getLines(scheme.getElementType(), layout.getHalf());
  size_t laneBits = 32 * lines.size() / getUnitBits();
  for (; !lines.empty(); lines = lines.drop_front(bits))
    for (size_t shift = 0; shift < 32; shift += laneBits)
      for (uint8_t bit : lines.take_front(bits))
        order.push_back(bit - bit % 32 + (bit + shift) % 32);
}

// Four units share their columns as the four threads of a fragment's row do:
// they take turns, a pair each.
AffineExpr FragmentPacking::getPlace(AffineExpr column) const {
  if (!isShuffled())
    return column;
  int64_t group = 4 * getUnitCodes();
  return column.floorDiv(group) * group +
         column.floorDiv(2) % 4 * getUnitCodes() +
         (column % group).floorDiv(8) * 2 + column % 2;
}

int64_t FragmentPacking::getColumn(int64_t place) const {
  if (!isShuffled())
    return place;
  int64_t unit = place / getUnitCodes(), code = place % getUnitCodes();
  return unit / 4 * 4 * getUnitCodes() + code / 2 * 8 + unit % 4 * 2 + code % 2;
}

SmallVector<int64_t> FragmentPacking::getOrder(ArrayRef<int64_t> places) const {
  SmallVector<int64_t> found;
  for (int64_t place : places)
    for (int64_t bit = place * bits; bit < (place + 1) * bits; ++bit) {
      int64_t inUnit = bit % getUnitBits();
      found.push_back(isShuffled() ? bit - inUnit + order[inUnit] : bit);
    }
  return found;
}

LogicalResult FragmentsAttr::verify(ErrorEmitter emitError, Type half) {
  if (half.isF16() || half.isBF16())
    return success();
  return emitError() << "fragments are laid out for f16 or bf16, got " << half;
}
