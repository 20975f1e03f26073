//===- QuantizedAccess.cpp - Reads and writes of quantized views ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/ScaleRules.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

namespace {
/// The buffers of a view's values, or of its quantized scales.
struct Level {
  SchemeAttr scheme;
  ViewPart codes, scales, zeros, offsets;
};

class QuantizedAccess {
public:
  explicit QuantizedAccess(ExpandedView &view)
      : view(view), b(view.b), type(cast<QuantizedViewType>(view.type)),
        outer{type.getScheme(), ViewPart::Values, ViewPart::Scales,
              ViewPart::Zeros, ViewPart::Offsets} {}

  Value decode(ArrayRef<Position> lanes, Type element) {
    return decode(outer, lanes, element);
  }
  void encode(ArrayRef<Position> lanes, Value values);
  /// They keep the scheme's type where no f32 arithmetic is involved.
  SmallVector<Value> loadEffectiveScales(ArrayRef<Position> blocks,
                                         bool withGlobal = true);
  Value loadCodes(ViewPart part, ArrayRef<Position> positions);
  SmallVector<Value> loadFloats(ViewPart part, ArrayRef<Position> positions);
  /// Null for a scheme with one level.
  Value getGlobalScale();
  /// Takes a `!qview.packed`, or one float.
  void store(ViewPart part, ArrayRef<Position> positions, Value entries);

private:
  Value decode(const Level &level, ArrayRef<Position> lanes, Type element);
  template <typename OpType>
  Value applyCodec(const Level &level, ArrayRef<Position> lanes, Type result,
                   Value input);
  Value getKnownScale();

  ExpandedView &view;
  IndexBuilder &b;
  QuantizedViewType type;
  Level outer;
};
} // namespace

Value QuantizedAccess::loadCodes(ViewPart part, ArrayRef<Position> positions) {
  const ViewBuffer &buffer = *view.geometry.findBuffer(part);
  if (buffer.fragments && buffer.fragments->isShuffled())
    return loadShuffledCodes(view, positions);
  auto packed = PackedType::get(positions.size(), buffer.element);
  return FromBitsOp::create(
      b, packed,
      vector::FromElementsOp::create(b, packed.getWordsType(),
                                     view.load(part, positions)));
}

SmallVector<Value> QuantizedAccess::loadFloats(ViewPart part,
                                               ArrayRef<Position> positions) {
  Type element = view.geometry.findBuffer(part)->element;
  int64_t bits = element.getIntOrFloatBitWidth();
  Words words = view.load(part, positions);
  return llvm::map_to_vector(
      llvm::seq(positions.size()), [&](int64_t i) -> Value {
        Value field = b.createOrFold<arith::ShRUIOp>(
            words[i * bits / 32], b.toInteger(i * bits % 32, 32));
        if (bits < 32)
          field =
              b.createOrFold<arith::TruncIOp>(b.getIntegerType(bits), field);
        return arith::BitcastOp::create(b, element, field);
      });
}

void QuantizedAccess::store(ViewPart part, ArrayRef<Position> positions,
                            Value entries) {
  if (auto packed = dyn_cast<PackedType>(entries.getType())) {
    Value words = ToBitsOp::create(b, packed.getWordsType(), entries);
    return view.store(part, positions,
                      vector::ToElementsOp::create(b, words).getElements());
  }
  unsigned bits = entries.getType().getIntOrFloatBitWidth();
  Value word = arith::BitcastOp::create(b, b.getIntegerType(bits), entries);
  if (bits < 32)
    word = arith::ExtUIOp::create(b, b.getI32Type(), word);
  view.store(part, positions, word);
}

Value QuantizedAccess::getKnownScale() {
  if (FloatAttr constant = type.getKnownScale().getConstant())
    return arith::ConstantOp::create(b, constant);
  return view.getField({ViewField::KnownScale});
}

Value QuantizedAccess::getGlobalScale() {
  return type.loadsGlobalScale() ? loadFloats(ViewPart::Global, {Position()})[0]
                                 : getKnownScale();
}

SmallVector<Value>
QuantizedAccess::loadEffectiveScales(ArrayRef<Position> blocks,
                                     bool withGlobal) {
  if (!type.loadsScales())
    return {getKnownScale()};
  SmallVector<Value> scales;
  if (SchemeAttr inner = outer.scheme.getScaleScheme()) {
    Level level = {inner, ViewPart::Scales, ViewPart::ScaleScales,
                   ViewPart::ScaleZeros, ViewPart::ScaleOffsets};
    scales =
        vector::ToElementsOp::create(b, decode(level, blocks, b.getF32Type()))
            .getElements();
  } else {
    scales = loadFloats(ViewPart::Scales, blocks);
  }
  if (Value global = withGlobal ? getGlobalScale() : nullptr)
    for (Value &scale : scales)
      scale = combineScales(b, outer.scheme, scale, global);
  return scales;
}

template <typename OpType>
Value QuantizedAccess::applyCodec(const Level &level, ArrayRef<Position> lanes,
                                  Type result, Value input) {
  SchemeAttr scheme = level.scheme;
  SmallVector<Position> blocks = view.getBlocks(scheme, lanes);
  SmallVector<Value> scales = level.codes == ViewPart::Values
                                  ? loadEffectiveScales(blocks)
                                  : loadFloats(level.scales, blocks);
  Value zeros =
      scheme.getStoresZeros() ? loadCodes(level.zeros, blocks) : Value();
  SmallVector<Value> offsets;
  if (scheme.getOffsetType())
    offsets = loadFloats(level.offsets, blocks);
  if constexpr (std::is_same_v<OpType, EncodeOp>)
    return EncodeOp::create(b, result, input, scales, zeros, offsets,
                            scheme.getZeroBias(), scheme.getTable());
  SmallVector<Value> floatZeros;
  if (scheme.getFloatZeroType())
    floatZeros = loadFloats(level.zeros, blocks);
  return DecodeOp::create(b, result, input, scales, zeros, offsets,
                          scheme.getZeroBias(), scheme.getTable(),
                          /*small_scales=*/false, floatZeros);
}

Value QuantizedAccess::decode(const Level &level, ArrayRef<Position> lanes,
                              Type element) {
  auto result = VectorType::get(static_cast<int64_t>(lanes.size()), element);
  return applyCodec<DecodeOp>(level, lanes, result,
                              loadCodes(level.codes, lanes));
}

void QuantizedAccess::encode(ArrayRef<Position> lanes, Value values) {
  auto packed = PackedType::get(lanes.size(), outer.scheme.getElementType());
  store(ViewPart::Values, lanes,
        applyCodec<EncodeOp>(outer, lanes, packed, values));
}

/// Whether `decode` and `encode` take this type, rather than go through f32.
static bool isCodecType(Type type) { return !type.isTF32() && !type.isF64(); }

Value qview::expand(ExpandedView &view, QuantizedReadOp op) {
  IndexBuilder &b = view.b;
  int64_t width = getLaneCount(op.getType());
  Type element = getLaneType(view.type);
  Value lanes = QuantizedAccess(view).decode(
      view.getLanes(op.getIndices(), width),
      isCodecType(element) ? element : b.getF32Type());
  if (!isCodecType(element))
    lanes = ConvertOp::create(b, VectorType::get(width, element), lanes);
  return fromLanes(b, lanes, op.getType());
}

void qview::expand(ExpandedView &view, QuantizedWriteOp op) {
  IndexBuilder &b = view.b;
  Value lanes = toLanes(b, op.getValue());
  int64_t width = getLaneCount(lanes.getType());
  Type element = getLaneType(view.type);
  if (!isCodecType(element))
    lanes = ConvertOp::create(b, VectorType::get(width, b.getF32Type()), lanes);
  QuantizedAccess(view).encode(view.getLanes(op.getIndices(), width), lanes);
}

template <typename OpType>
static SmallVector<Position> getBlock(ExpandedView &view, OpType op) {
  return view.getBlocks(op.getView().getType().getScheme(),
                        view.getLanes(op.getIndices(), 1));
}

void qview::expand(ExpandedView &view, WriteScaleOp op) {
  QuantizedAccess access(view);
  auto [scale, zero, offset] =
      chooseParameters(view.b, op.getView().getType().getScheme(), op.getLow(),
                       op.getHigh(), access.getGlobalScale());
  SmallVector<Position> block = getBlock(view, op);
  access.store(ViewPart::Scales, block, scale);
  if (zero)
    access.store(ViewPart::Zeros, block, zero);
  if (offset)
    access.store(ViewPart::Offsets, block, offset);
}

Value qview::expand(ExpandedView &view, EffectiveScaleOp op) {
  Value scale =
      QuantizedAccess(view).loadEffectiveScales(getBlock(view, op))[0];
  if (scale.getType().isF32())
    return scale;
  return arith::ExtFOp::create(view.b, view.b.getF32Type(), scale);
}

Value qview::expand(ExpandedView &view, GlobalScaleOp) {
  return QuantizedAccess(view).getGlobalScale();
}

Value qview::expand(ExpandedView &view, ReadCodesOp op) {
  return QuantizedAccess(view).loadCodes(
      ViewPart::Values,
      view.getLanes(op.getIndices(), op.getType().getCount()));
}

SmallVector<Value> qview::expand(ExpandedView &view, ReadBlockOp op) {
  QuantizedAccess access(view);
  SmallVector<Position> block = getBlock(view, op);
  SmallVector<Value> terms =
      access.loadEffectiveScales(block, !op.getWithoutGlobal());
  if (const ViewBuffer *zeros = view.geometry.findBuffer(ViewPart::Zeros))
    terms.push_back(zeros->packed
                        ? access.loadCodes(ViewPart::Zeros, block)
                        : access.loadFloats(ViewPart::Zeros, block)[0]);
  if (view.geometry.findBuffer(ViewPart::Offsets))
    terms.append(access.loadFloats(ViewPart::Offsets, block));
  return terms;
}

Value qview::expand(ExpandedView &view, BytesOp op) {
  AffineExpr bytes = view.geometry.findBuffer(op.getPart())->countBytes();
  return makeMemRef(view.b, op.getType(), view.getBuffer(op.getPart()).pointer,
                    view.b.toInteger(view.emit(view.evaluate(bytes)), 64));
}
