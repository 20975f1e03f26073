//===- Quantize.cpp - Floats become scales and codes ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/ScaleRules.h"
#include "Scalarize.h"
#include "StoredTensor.h"
#include "StrictFloats.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

/// The bits of a float or of one packed code, as an integer.
static Value toBits(IndexBuilder &b, Value x) {
  if (auto packed = dyn_cast<PackedType>(x.getType()))
    return vector::ExtractOp::create(
        b, ToBitsOp::create(b, packed.getWordsType(), x), int64_t{0});
  return BitcastOp::create(
      b, b.getIntegerType(x.getType().getIntOrFloatBitWidth()), x);
}

static Value toLane(IndexBuilder &b, Value x) {
  return vector::BroadcastOp::create(b, VectorType::get(1, x.getType()), x);
}

namespace {
class Quantizer {
public:
  Quantizer(IndexBuilder &b, StoredTensor &tensor, Value input)
      : b(b), tensor(tensor), scheme(tensor.type.getScheme()), input(input),
        temporaries(b, input) {}

  void chooseGlobalScale();
  void chooseScales();
  void writeCodes();

private:
  Value loadInput(ValueRange position) {
    return convertStrictly(b, loadElement(b, input, position), b.getF32Type());
  }
  /// The least and the greatest value of a block.
  Values findRange(ValueRange block);
  /// Fills the bytes of `part` with the i32 codes that `getCode` gives.
  void pack(ViewPart part, function_ref<Value(ValueRange)> getCode);

  IndexBuilder &b;
  StoredTensor &tensor;
  SchemeAttr scheme;
  Value input;
  Temporaries temporaries;
};
} // namespace

void Quantizer::chooseGlobalScale() {
  Value largest;
  if (needsLargestMagnitude(scheme)) {
    AffineMap all = b.getMultiDimIdentityMap(tensor.type.getRank());
    largest =
        reduceArrays(b, temporaries.createZeros({}), input,
                     {all, AffineMap::get(all.getNumDims(), 0, b.getContext())},
                     [&](ValueRange elements) -> Value {
                       Value magnitude = getFiniteMagnitude(
                           b, convertStrictly(b, elements[0], b.getF32Type()));
                       return MaximumFOp::create(b, magnitude, elements[1]);
                     });
  }
  Value &global = tensor.getArray(ViewPart::Global);
  global = fillArrays(b, global, {}, [&](ValueRange, ValueRange) {
    return Values{largest ? qview::chooseGlobalScale(
                                b, scheme, loadElement(b, largest, {}))
                          : b.real(1)};
  })[0];
}

Values Quantizer::findRange(ValueRange block) {
  Values corner(block), sizes = tensor.getShape(ViewPart::Values);
  for (auto [axis, first, size] : llvm::enumerate(corner, sizes)) {
    int64_t extent = tensor.type.getBlockExtent(axis);
    if (ShapedType::isDynamic(extent))
      continue;
    first = b.mul(first, extent);
    size = extent == 1 ? b.index(1) : b.min(b.sub(size, first), extent);
  }
  Values range = {b.real(INFINITY), b.real(-INFINITY)};
  return b.loop(int64_t{0}, b.product(sizes), 1, range,
                [&](Value element, ValueRange sofar) {
                  Values position = b.unravel(element, sizes);
                  for (auto [coordinate, first] :
                       llvm::zip_equal(position, corner))
                    coordinate = b.add(coordinate, first);
                  Value x = loadInput(position);
                  return Values{MinimumFOp::create(b, sofar[0], x),
                                MaximumFOp::create(b, sofar[1], x)};
                });
}

void Quantizer::chooseScales() {
  Values outputs = {tensor.getArray(ViewPart::Scales)};
  if (scheme.getStoresZeros())
    outputs.push_back(
        temporaries.create(tensor.getShape(ViewPart::Zeros), b.getI32Type()));
  if (scheme.getOffsetType())
    outputs.push_back(tensor.getArray(ViewPart::Offsets));

  auto choose = [&](IndexBuilder &lane, ValueRange given) {
    auto [scale, zero, offset] =
        chooseParameters(lane, scheme, given[0], given[1], given.back());
    Values words;
    for (Value term : {scale, zero, offset})
      if (term)
        words.push_back(toBits(lane, term));
    return words;
  };
  outputs = fillArrays(b, outputs, {}, [&](ValueRange block, ValueRange) {
    Values given = findRange(block);
    if (scheme.isTwoLevel())
      given.push_back(tensor.getGlobalScale());
    Values terms = buildScalarized(b, given, choose);
    for (auto [term, output] : llvm::zip_equal(terms, outputs))
      term = b.createOrFold<BitcastOp>(getElementTypeOrSelf(output), term);
    return terms;
  });

  tensor.getArray(ViewPart::Scales) = outputs.front();
  if (scheme.getOffsetType())
    tensor.getArray(ViewPart::Offsets) = outputs.back();
  if (scheme.getStoresZeros())
    pack(ViewPart::Zeros,
         [&](ValueRange block) { return loadElement(b, outputs[1], block); });
}

void Quantizer::pack(ViewPart part, function_ref<Value(ValueRange)> getCode) {
  int64_t bits = scheme.getCodeBits();
  Value last = b.sub(tensor.getShape(part).back(), 1);
  Value &bytes = tensor.getArray(part);
  bytes = fillArrays(b, bytes, {}, [&](ValueRange byte, ValueRange) {
    // Holds the byte in bits 8 to 15, since a code may start before it.
    Value zero = b.toInteger(int64_t{0}, 32), word = zero;
    Value start = b.mul(byte.back(), 8), first = b.div(start, bits);
    Values position(byte);
    for (int64_t number = 0; number < llvm::divideCeilSigned(8, bits);
         ++number) {
      Value column = b.add(first, number);
      position.back() = b.min(column, last);
      Value code = getCode(position);
      code = SelectOp::create(b, b.atMost(column, last), code, zero);
      Value shift =
          b.toInteger(b.sub(b.add(b.mul(column, bits), 8), start), 32);
      word = OrIOp::create(b, word, ShLIOp::create(b, code, shift));
    }
    word = TruncIOp::create(b, b.getI8Type(),
                            ShRUIOp::create(b, word, b.toInteger(8, 32)));
    return Values{b.createOrFold<BitcastOp>(getElementTypeOrSelf(bytes), word)};
  })[0];
}

void Quantizer::writeCodes() {
  auto packed = PackedType::get(1, scheme.getElementType());
  auto encode = [&](IndexBuilder &lane, ValueRange given) {
    Value zeros;
    if (scheme.getStoresZeros())
      zeros = FromBitsOp::create(lane, packed, toLane(lane, given[2]));
    Value code =
        EncodeOp::create(lane, packed, toLane(lane, given[0]), given[1], zeros,
                         given.take_back(scheme.getOffsetType() ? 1 : 0),
                         scheme.getZeroBias(), scheme.getTable());
    return Values{toBits(lane, code)};
  };
  pack(ViewPart::Values, [&](ValueRange position) {
    Values block = tensor.getBlock(scheme, position);
    Values given = {loadInput(position), tensor.getEffectiveScale(block)};
    if (scheme.getStoresZeros())
      given.push_back(tensor.loadBits(ViewPart::Zeros, block));
    if (scheme.getOffsetType())
      given.push_back(tensor.loadReal(ViewPart::Offsets, block));
    return buildScalarized(b, given, encode).front();
  });
}

void qview::quantizeInto(IndexBuilder &b, StoredTensor &tensor, Value input,
                         bool keepsScales) {
  Quantizer quantizer(b, tensor, input);
  if (!keepsScales && tensor.type.loadsGlobalScale())
    quantizer.chooseGlobalScale();
  if (!keepsScales)
    quantizer.chooseScales();
  quantizer.writeCodes();
}
