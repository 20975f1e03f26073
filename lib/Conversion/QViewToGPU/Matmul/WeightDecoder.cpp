//===- WeightDecoder.cpp - Where a matmul applies scales ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "WeightDecoder.h"
#include "QView/Dialect/Transforms/ScaleRules.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace qview;
using namespace qview::matmul;

WeightDecoder::WeightDecoder(Tile &tile)
    : tile(tile), b(tile.b), scheme(tile.schedule.weights.getScheme()) {
  const Schedule &schedule = tile.schedule;
  QuantizedViewType view = schedule.weights;
  int64_t block = view.getBlockExtent(view.getRank() - 1);
  blocks = schedule.getDecodedColumns() / schedule.getSharedColumns();
  // Unscaled values must be within the range of f16.
  bool mayOverflow =
      scheme.getStoresZeros() && 2 * scheme.getDecodedRange().second > 65504;
  bool canWait = !scheme.getOffsetType() && !scheme.getFloatZeroType() &&
                 !scheme.getTable() && !mayOverflow &&
                 schedule.getBits() <= 8 &&
                 std::abs(scheme.getZeroBias()) <= 128;
  bool hasE4M3Scales = isa<Float8E4M3FNType>(scheme.getScaleType());
  if (canWait && (ShapedType::isDynamic(block) || !view.loadsScales()))
    place = Place::End;
  // With few tokens, there are fewer sums than weights to multiply.
  else if (canWait && schedule.kind == ScheduleKind::Mma &&
           schedule.tokens <= 32 && block % (4 * schedule.getRun()) == 0)
    place = Place::Sums;
  // A narrow code times an e4m3 scale is exact in a half.
  bool isExact = canWait && place == Place::Fragments && hasE4M3Scales &&
                 schedule.getBits() <= 6 &&
                 std::abs(scheme.getZeroBias()) <= 16;
  leavesGlobal = scheme.isTwoLevel() && (isExact || place == Place::Sums);
  // That leaves room to multiply FP4 that was only moved into place.
  if (isExact && schedule.getLaneBytes() == 2 &&
      isa<Float4E2M1FNType>(scheme.getElementType()) &&
      (view.isRepacked() || !schedule.convertsCodes))
    deficit = 7;
  // This is what 4-bit integers lack when they are read as subnormals.
  if (place != Place::Fragments && schedule.getLaneBytes() == 2 &&
      scheme.getElementType().isInteger(4) &&
      std::abs(scheme.getZeroBias()) <= 16)
    deficit = 9;

  bool isComputed =
      !view.loadsScales() || (scheme.isTwoLevel() && !leavesGlobal);
  if (place != Place::End)
    termTypes.push_back(isComputed ? b.getF32Type() : scheme.getScaleType());
  if (scheme.getStoresZeros())
    termTypes.push_back(PackedType::get(1, scheme.getElementType()));
  if (scheme.getFloatZeroType())
    termTypes.push_back(scheme.getFloatZeroType());
  if (scheme.getOffsetType())
    termTypes.push_back(scheme.getOffsetType());
}

static Value toWord(IndexBuilder &b, Value term) {
  if (auto packed = dyn_cast<PackedType>(term.getType()))
    return vector::ExtractOp::create(
        b, ToBitsOp::create(b, packed.getWordsType(), term), int64_t{0});
  unsigned bits = term.getType().getIntOrFloatBitWidth();
  Value word = arith::BitcastOp::create(b, b.getIntegerType(bits), term);
  return bits == 32 ? word : arith::ExtUIOp::create(b, b.getI32Type(), word);
}

static Value toFloat(IndexBuilder &b, Value word, Type type) {
  if (unsigned bits = type.getIntOrFloatBitWidth(); bits < 32)
    word = arith::TruncIOp::create(b, b.getIntegerType(bits), word);
  return arith::BitcastOp::create(b, type, word);
}

static Value widen(IndexBuilder &b, Value scale) {
  return scale.getType().isF32()
             ? scale
             : arith::ExtFOp::create(b, b.getF32Type(), scale);
}

bool WeightDecoder::packsTerms() const {
  return termTypes.size() == 1 && isa<FloatType>(termTypes.front()) &&
         termTypes.front().getIntOrFloatBitWidth() == 8;
}

Values WeightDecoder::readTerms(Value row, Value column, bool checked) const {
  if (termTypes.empty())
    return {};
  Values terms;
  for (int64_t block = 0; block < blocks; ++block) {
    Value first = b.add(column, block * tile.schedule.getSharedColumns());
    auto read = [&] {
      auto op =
          ReadBlockOp::create(b, tile.w, tile.locate(row, first), leavesGlobal);
      return llvm::map_to_vector(op.getTerms().take_back(termTypes.size()),
                                 [&](Value term) { return toWord(b, term); });
    };
    Values zeros(termTypes.size(), b.toInteger(int64_t{0}, 32));
    terms.append(checked ? Values(b.choose(ValueRange(zeros).getTypes(),
                                           b.below(first, tile.columnCount),
                                           read, [&] { return zeros; }))
                         : read());
  }
  if (!packsTerms())
    return terms;
  Values words;
  for (auto [block, scale] : llvm::enumerate(terms)) {
    if (block % 4 == 0)
      words.push_back(scale);
    else
      words.back() = arith::OrIOp::create(
          b, words.back(),
          arith::ShLIOp::create(b, scale, b.toInteger(block % 4 * 8, 32)));
  }
  return words;
}

Value WeightDecoder::decode(ValueRange words, ArrayRef<int64_t> order,
                            int64_t count, ValueRange terms,
                            bool isSmall) const {
  auto pack = [&](ValueRange bits, ArrayRef<int64_t> places, int64_t codes) {
    return FromBitsOp::create(
        b, PackedType::get(codes, scheme.getElementType()), tile.join(bits),
        places.empty() ? nullptr : b.getDenseI64ArrayAttr(places));
  };
  Values scales, zeros, floatZeros, offsets;
  SmallVector<int64_t> zerosOrder;
  for (size_t index = 0; index < blocks * termTypes.size(); ++index) {
    Value word = packsTerms()
                     ? b.createOrFold<arith::ShRUIOp>(
                           terms[index / 4], b.toInteger(index % 4 * 8, 32))
                     : terms[index];
    size_t field = index % termTypes.size();
    Type type = termTypes[field];
    if (isa<PackedType>(type)) {
      int64_t first = 32 * zeros.size();
      llvm::append_range(zerosOrder,
                         llvm::seq(first, first + scheme.getCodeBits()));
      zeros.push_back(word);
    } else if (field == 1 && scheme.getFloatZeroType()) {
      floatZeros.push_back(toFloat(b, word, type));
    } else if (field > 0) {
      offsets.push_back(toFloat(b, word, type));
    } else if (place == Place::Fragments) {
      Value &scale = scales.emplace_back(toFloat(b, word, type));
      if (deficit) {
        scale = widen(b, scale);
        scale =
            arith::MulFOp::create(b, b.real(std::ldexp(1.0, -deficit)), scale);
      }
    }
  }
  if (deficit && scales.empty())
    scales.push_back(b.real(std::ldexp(1.0, -deficit)));
  Value codes = pack(words, order, count), points;
  if (!zeros.empty())
    points = pack(b.gatherBits(zeros, zerosOrder), {}, zeros.size());
  return DecodeOp::create(b,
                          VectorType::get(count, tile.schedule.getLaneType()),
                          codes, scales, points, offsets, scheme.getZeroBias(),
                          scheme.getTable(), isSmall, floatZeros);
}

bool WeightDecoder::gainsFromSmallScales() const {
  const Schedule &schedule = tile.schedule;
  bool isConverted = schedule.convertsCodes && !schedule.weights.isRepacked() &&
                     schedule.getLaneType().isF16();
  return place == Place::Fragments && termTypes.size() == 1 &&
         isa<Float8E8M0FNUType>(termTypes.front()) &&
         isa<FloatType>(scheme.getElementType()) && schedule.getBits() <= 6 &&
         !scheme.getZeroBias() && schedule.getLaneBytes() == 2 && !isConverted;
}

Value WeightDecoder::areSmall(ValueRange terms) const {
  Value any = terms.front();
  for (Value word : terms.drop_front())
    any = arith::OrIOp::create(b, any, word);
  Value tops = arith::AndIOp::create(b, any, b.toInteger(~0x7F7F7F7F, 32));
  return b.equal(tops, b.toInteger(int64_t{0}, 32));
}

Value WeightDecoder::getScale(ValueRange terms) const {
  return widen(b, toFloat(b, terms.front(), termTypes.front()));
}

void WeightDecoder::write(ValueRange sums) const {
  Value global = leavesGlobal ? GlobalScaleOp::create(b, tile.w) : Value();
  writeTile(tile, sums, [&](Value row) -> Finisher {
    Value factor;
    if (place == Place::End)
      factor =
          EffectiveScaleOp::create(b, tile.w, tile.locate(row, int64_t{0}));
    return [this, factor, global](Value sum) {
      if (deficit)
        sum = arith::MulFOp::create(b, sum, b.real(std::ldexp(1.0, deficit)));
      if (factor)
        sum = arith::MulFOp::create(b, sum, factor);
      return global ? combineScales(b, scheme, sum, global) : sum;
    };
  });
}
