//===- StoredTensor.cpp - Elements of a quantized tensor ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StoredTensor.h"
#include "QView/Conversion/QViewToArith.h"
#include "Scalarize.h"
#include "StrictFloats.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::arith;
using namespace qview;

//===----------------------------------------------------------------------===//
// Fields and shapes
//===----------------------------------------------------------------------===//

StoredTensor::StoredTensor(IndexBuilder &b, QuantizedViewType type,
                           ValueRange fields)
    : type(type), geometry(type), b(b), fields(fields) {
  for (const ViewBuffer &buffer : geometry.getBuffers())
    reshapeMemRef(buffer);
}

StoredTensor::StoredTensor(IndexBuilder &b, const QuantizedOperands &operands,
                           ValueRange shape)
    : type(operands.getViewType()), geometry(type), b(b) {
  for (ViewField field : geometry.getFields())
    fields.push_back(field.kind == ViewField::Buffer
                         ? operands.get(field.getPart())
                     : field.kind == ViewField::Size ? shape[field.owner]
                                                     : operands.known);
}

Value &StoredTensor::getField(ViewField field) {
  return fields[llvm::find(geometry.getFields(), field) -
                geometry.getFields().begin()];
}

Values StoredTensor::getSymbols() {
  return llvm::map_to_vector(geometry.getSymbols(),
                             [&](ViewField field) { return getField(field); });
}

Value StoredTensor::evaluate(AffineExpr expr, ValueRange position) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return b.index(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return position[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return getField(geometry.getSymbols()[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value x = evaluate(binary.getLHS(), position),
        y = evaluate(binary.getRHS(), position);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return b.add(x, y);
  case AffineExprKind::Mul:
    return b.mul(x, y);
  case AffineExprKind::Mod:
    return b.rem(x, y);
  case AffineExprKind::FloorDiv:
    return b.div(x, y);
  default:
    return b.div(b.add(x, b.sub(y, 1)), y);
  }
}

Values StoredTensor::evaluate(ArrayRef<AffineExpr> exprs) {
  return llvm::map_to_vector(
      exprs, [&](AffineExpr expr) { return evaluate(expr, {}); });
}

Value StoredTensor::getExtent(unsigned axis) {
  return affine::expandAffineExpr(b, b.getLoc(), geometry.getShape()[axis], {},
                                  getSymbols());
}

/// A view takes any contiguous memref that is large enough.
void StoredTensor::reshapeMemRef(const ViewBuffer &buffer) {
  Value &array = getArray(buffer.part);
  auto given = cast<MemRefType>(array.getType());
  if (buffer.getDigits()
          ? given.getRank() == 1
          : given.getShape() ==
                    ArrayRef(getStaticShape(buffer.getArrayShape())) &&
                given.getRank() != 1)
    return;
  Values shape = buffer.getDigits()
                     ? Values{b.product(qview::getArrayShape(b, array))}
                     : evaluate(buffer.getArrayShape());
  Values strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(b.product(ValueRange(shape).drop_front(axis + 1)));
  OpFoldResult offset = memref::ExtractStridedMetadataOp::create(b, array)
                            .getConstifiedMixedOffset();
  array = memref::ReinterpretCastOp::create(
      b, array, offset, getAsOpFoldResult(shape), getAsOpFoldResult(strides));
}

Values StoredTensor::getBlock(SchemeAttr scheme, ValueRange position) {
  Values block;
  for (auto [axis, coordinate] : llvm::enumerate(position)) {
    int64_t extent = scheme.getBlockExtent(axis, position.size());
    block.push_back(ShapedType::isDynamic(extent) ? b.index(int64_t{0})
                                                  : b.div(coordinate, extent));
  }
  return block;
}

//===----------------------------------------------------------------------===//
// Entries
//===----------------------------------------------------------------------===//

static SmallVector<AffineExpr> getDims(MLIRContext *context, size_t rank) {
  return llvm::to_vector(
      AffineMap::getMultiDimIdentityMap(rank, context).getResults());
}

Value StoredTensor::loadBits(ViewPart part, ValueRange position) {
  const ViewBuffer &buffer = *geometry.findBuffer(part);
  Value array = getArray(part);
  int64_t bits = buffer.getElementBits(),
          held = getElementTypeOrSelf(array).getIntOrFloatBitWidth();
  auto load = [&](ValueRange place, unsigned width) {
    Value word = b.createOrFold<BitcastOp>(b.getIntegerType(held),
                                           loadElement(b, array, place));
    return held == width ? word
                         : ExtUIOp::create(b, b.getIntegerType(width), word);
  };
  if (!buffer.getDigits() && held == bits)
    return load(position, 32);

  // The entry lies in a row of units: anywhere if it has digits.
  bool hasDigits = buffer.getDigits() != nullptr;
  int64_t unit = std::max<int64_t>(held, 8);
  int64_t units = hasDigits          ? (bits + unit - 2) / unit + 1
                  : unit % bits == 0 ? 1
                                     : 2;
  unsigned width = units * unit > 32 ? 64 : 32;
  Value first =
      hasDigits
          ? evaluate(buffer.locate(getDims(b.getContext(), position.size())),
                     position)
          : b.mul(position.back(), bits);
  Values place(position.take_front(hasDigits ? 1 : position.size()));
  place.back() = b.div(first, unit);
  Value word = load(place, width);
  for (int64_t next = 1; next < units; ++next) {
    Value following = b.add(place.back(), 1);
    place.back() = b.min(following, b.div(b.add(first, bits - 1), unit));
    Value high = load(place, width);
    word = OrIOp::create(
        b, word, ShLIOp::create(b, high, b.toInteger(next * unit, width)));
  }
  word = ShRUIOp::create(b, word, b.toInteger(b.rem(first, unit), width));
  if (width > 32)
    word = TruncIOp::create(b, b.getI32Type(), word);
  return bits == 32 ? word
                    : AndIOp::create(b, word,
                                     b.toInteger((int64_t{1} << bits) - 1, 32));
}

Value StoredTensor::loadReal(ViewPart part, ValueRange position) {
  Type element = geometry.findBuffer(part)->element;
  Value word = loadBits(part, position);
  if (element.isF16())
    return convertStrictly(
        b,
        BitcastOp::create(b, element,
                          TruncIOp::create(b, b.getI16Type(), word)),
        b.getF32Type());
  if (element.isBF16())
    word = ShLIOp::create(b, word, b.toInteger(16, 32));
  if (element.isBF16() || element.isF32())
    return BitcastOp::create(b, b.getF32Type(), word);
  return getValueOfCode(b, word, element);
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Value StoredTensor::getGlobalScale() {
  if (type.loadsGlobalScale())
    return loadReal(ViewPart::Global, {});
  if (FloatAttr constant = type.getKnownScale().getConstant())
    return ConstantOp::create(b, constant);
  return type.carriesScale() ? getField({ViewField::KnownScale}) : Value();
}

Value StoredTensor::getEffectiveScale(ValueRange block) {
  if (!type.loadsScales())
    return getGlobalScale();
  SchemeAttr scheme = type.getScheme();
  Value scale = scheme.getScaleScheme()
                    ? decode(scheme.getScaleScheme(), /*isInner=*/true, block)
                    : loadReal(ViewPart::Scales, block);
  if (!scheme.isTwoLevel())
    return scale;
  return (scheme.getGlobal() == GlobalScale::Mul
              ? multiplyStrictly
              : divideStrictly)(b, scale, getGlobalScale());
}

Value StoredTensor::decode(SchemeAttr scheme, bool isInner,
                           ValueRange position) {
  Values block = getBlock(scheme, position);
  ViewPart codes = isInner ? ViewPart::Scales : ViewPart::Values;
  Value x = scheme.getTable()
                ? selectEntry(b, scheme.getTable(), loadBits(codes, position))
                : loadReal(codes, position);
  Value zero =
      scheme.getZeroType()
          ? loadReal(isInner ? ViewPart::ScaleZeros : ViewPart::Zeros, block)
          : Value();
  if (scheme.getZeroBias()) {
    Value bias = b.real(static_cast<double>(scheme.getZeroBias()));
    zero = zero ? AddFOp::create(b, zero, bias) : bias;
  }
  if (scheme.getFloatZeroType())
    x = addStrictly(b, x, NegFOp::create(b, zero));
  else if (zero)
    x = SubFOp::create(b, x, zero);

  Value scale = isInner ? loadReal(ViewPart::ScaleScales, block)
                        : getEffectiveScale(block);
  // Here nothing is subnormal, and there is no sum to fuse with.
  if (isa<Float16Type, Float8E4M3FNType>(scheme.getScaleType()) &&
      type.loadsScales() && !scheme.isTwoLevel() && !scheme.getTable() &&
      !scheme.getFloatZeroType() && !scheme.getOffsetType())
    return MulFOp::create(b, x, scale);
  x = multiplyStrictly(b, x, scale);
  return scheme.getOffsetType()
             ? addStrictly(b, x,
                           loadReal(isInner ? ViewPart::ScaleOffsets
                                            : ViewPart::Offsets,
                                    block))
             : x;
}

Value StoredTensor::readIfInside(ValueRange position, ValueRange shape,
                                 function_ref<Value()> readInside) {
  if (position.empty())
    return readInside();
  Value isInside = b.flag(true);
  for (auto [coordinate, extent] : llvm::zip_equal(position, shape))
    isInside = b.both(isInside, b.below(coordinate, extent));
  return b.choose(
      b.getF32Type(), isInside, [&] { return Values{readInside()}; },
      [&] { return Values{b.real(0)}; })[0];
}

Value StoredTensor::read(ValueRange position, size_t stages) {
  if (stages-- == 0)
    return decode(type.getScheme(), /*isInner=*/false, position);
  const LayoutStage &stage = geometry.getStages()[stages];
  auto expand = [&](ArrayRef<AffineExpr> exprs) {
    return llvm::map_to_vector(exprs, [&](AffineExpr expr) {
      return affine::expandAffineExpr(b, b.getLoc(), expr, position,
                                      getSymbols());
    });
  };
  Values source = expand(stage.layout.mapPosition(
      getDims(b.getContext(), position.size()), stage.source, stage.numbers));
  std::optional<unsigned> indexed = stage.layout.getIndexedAxis();
  if (indexed)
    source[*indexed] = b.toIndex(loadElement(
        b, getField({ViewField::Indices, static_cast<unsigned>(stages)}),
        source[*indexed]));
  Values tested, limits;
  for (auto [axis, coordinate] : llvm::enumerate(source)) {
    if (axis != indexed &&
        !stage.layout.mayLeaveSource(axis, stage.source, stage.numbers))
      continue;
    tested.push_back(coordinate);
    limits.append(expand(stage.source[axis]));
  }
  return readIfInside(tested, limits, [&] { return read(source, stages); });
}

Value StoredTensor::read(ValueRange position) {
  return convertStrictly(b, read(position, geometry.getStages().size()),
                         type.getResultType());
}
