//===- ViewGeometry.cpp - What a view's type implies ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/ViewGeometry.h"

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

SmallVector<AffineExpr> ViewBuffer::getArrayShape() const {
  SmallVector<AffineExpr> array(shape);
  if (fragments) {
    AffineExpr bytes =
        array.pop_back_val().ceilDiv(fragments->getTileColumns()) *
        fragments->getTileRowBytes();
    array.back() = array.back().ceilDiv(FragmentPacking::tileRows) *
                   FragmentPacking::tileRows;
    for (AffineExpr extent : array)
      bytes = bytes * extent;
    return {bytes};
  }
  if (packed)
    array.back() = (array.back() * getElementBits()).ceilDiv(8);
  return array;
}

AffineExpr ViewBuffer::countBytes() const {
  AffineExpr bytes = getAffineConstantExpr(packed ? 1 : getElementBits() / 8,
                                           element.getContext());
  for (AffineExpr extent : getArrayShape())
    bytes = bytes * extent;
  return bytes;
}

/// How many codes come before that at `position`.
static AffineExpr countEarlierCodes(const FragmentPacking &packing,
                                    ArrayRef<AffineExpr> shape,
                                    ArrayRef<AffineExpr> position) {
  SmallVector<int64_t> tileShape(shape.size() - 2, 1);
  tileShape.append({FragmentPacking::tileRows, packing.getTileColumns()});
  AffineExpr tile = getAffineConstantExpr(0, shape.front().getContext());
  for (auto [coordinate, extent, size] : llvm::zip(position, shape, tileShape))
    tile = tile * extent.ceilDiv(size) + coordinate.floorDiv(size);
  AffineExpr row = tile * FragmentPacking::tileRows +
                   position.drop_back().back() % FragmentPacking::tileRows;
  return row * packing.getTileColumns() +
         packing.getPlace(position.back() % packing.getTileColumns());
}

AffineExpr ViewBuffer::locate(ArrayRef<AffineExpr> position) const {
  if (fragments)
    return countEarlierCodes(*fragments, shape, position) * getElementBits();
  if (DigitsAttr digits = getDigits()) {
    AffineExpr bit = numbers.back(), rest;
    for (auto [index, digit] : llvm::enumerate(digits.getDigits())) {
      if (!rest)
        rest = position.consume_front();
      bit = bit + (digit.extent ? rest % digit.extent : rest) *
                      numbers[2 * index + 1];
      rest = digit.extent ? rest.floorDiv(digit.extent) : AffineExpr();
    }
    return bit;
  }
  AffineExpr row = getAffineConstantExpr(0, element.getContext());
  if (shape.empty())
    return row;
  for (auto [coordinate, extent] : llvm::zip(position.drop_back(), shape))
    if (extent != 1)
      row = row * extent + coordinate;
  return row * ((shape.back() * getElementBits()).ceilDiv(8) * 8) +
         position.back() * getElementBits();
}

static SmallVector<AffineExpr> countBlocks(SchemeAttr scheme,
                                           ArrayRef<AffineExpr> shape) {
  SmallVector<AffineExpr> counts;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    int64_t block = scheme.getBlockExtent(axis, shape.size());
    counts.push_back(ShapedType::isDynamic(block)
                         ? getAffineConstantExpr(1, scheme.getContext())
                         : extent.ceilDiv(block));
  }
  return counts;
}

void ViewGeometry::addBuffers(QuantizedViewType view) {
  auto add = [&](ViewPart part, Type element, BufferAttr attr,
                 ArrayRef<AffineExpr> shape, bool packed) {
    buffers.push_back(
        {part, element, attr, llvm::to_vector(shape), {}, packed, {}});
  };
  SchemeAttr scheme = view.getScheme(), inner = scheme.getScaleScheme();
  SmallVector<AffineExpr> blocks = countBlocks(scheme, stored);
  add(ViewPart::Values, scheme.getElementType(), view.getValues(), stored,
      true);
  if (auto layout = dyn_cast<FragmentsAttr>(view.getValues().getLayout()))
    buffers.back().fragments.emplace(scheme, layout);
  if (view.loadsScales())
    add(ViewPart::Scales,
        inner ? inner.getElementType() : scheme.getScaleType(),
        view.getScales(), blocks, inner != nullptr);
  if (Type zero = scheme.getZeroType())
    add(ViewPart::Zeros, zero, view.getZeros(), blocks,
        scheme.getStoresZeros());
  if (scheme.getOffsetType())
    add(ViewPart::Offsets, scheme.getOffsetType(), view.getOffsets(), blocks,
        false);

  auto small = BufferAttr::get(view.getContext(), MemorySpace::Global, 4);
  if (inner && view.loadsScales()) {
    blocks = countBlocks(inner, blocks);
    add(ViewPart::ScaleScales, inner.getScaleType(), small, blocks, false);
    if (inner.getStoresZeros())
      add(ViewPart::ScaleZeros, inner.getElementType(), small, blocks, true);
    if (inner.getOffsetType())
      add(ViewPart::ScaleOffsets, inner.getOffsetType(), small, blocks, false);
  }
  if (view.loadsGlobalScale())
    add(ViewPart::Global, Float32Type::get(view.getContext()), small, {},
        false);
}

const ViewBuffer *ViewGeometry::findBuffer(ViewPart part) const {
  const ViewBuffer *found = std::ranges::find(buffers, part, &ViewBuffer::part);
  return found == buffers.end() ? nullptr : found;
}

//===----------------------------------------------------------------------===//
// Fields and symbols
//===----------------------------------------------------------------------===//

AffineExpr ViewGeometry::addSymbol(ViewField field, bool isField) {
  if (isField)
    fields.push_back(field);
  symbols.push_back(field);
  return getAffineSymbolExpr(symbols.size() - 1, view.getContext());
}

SmallVector<AffineExpr> ViewGeometry::addNumbers(ArrayRef<LayoutNumber> numbers,
                                                 ViewField::Kind kind,
                                                 unsigned owner) {
  SmallVector<AffineExpr> exprs;
  for (unsigned index = 0; index < numbers.size(); ++index) {
    auto [factor, dynamic] = numbers[index];
    exprs.push_back(dynamic ? addSymbol({kind, owner, index}) * factor
                            : getAffineConstantExpr(factor, view.getContext()));
  }
  return exprs;
}

ViewGeometry::ViewGeometry(Type view) : view(view) {
  auto quantized = dyn_cast<QuantizedViewType>(view);
  SmallVector<int64_t> shape = quantized
                                   ? llvm::to_vector(quantized.getStoredShape())
                                   : cast<ViewType>(view).getStoredShape();
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    stored.push_back(
        ShapedType::isStatic(shape[axis])
            ? getAffineConstantExpr(shape[axis], view.getContext())
            : addSymbol({ViewField::Size, axis}, /*isField=*/false));

  if (quantized) {
    addBuffers(quantized);
    for (const ViewBuffer &buffer : buffers)
      fields.push_back({ViewField::Buffer, llvm::to_underlying(buffer.part)});
    if (quantized.carriesScale())
      fields.push_back({ViewField::KnownScale});
    llvm::append_range(fields, symbols);
    for (ViewBuffer &buffer : buffers)
      if (DigitsAttr digits = buffer.getDigits())
        buffer.numbers = addNumbers(digits.getNumbers(), ViewField::Stride,
                                    llvm::to_underlying(buffer.part));
  } else {
    fields.push_back({ViewField::Storage});
  }

  for (LayoutAttrInterface layout : getLayouts(view)) {
    unsigned place = stages.size();
    if (layout.getIndexedAxis())
      fields.push_back({ViewField::Indices, place});
    LayoutStage stage = {
        layout,
        llvm::to_vector(getShape()),
        addNumbers(layout.getNumbers(), ViewField::Number, place),
        {}};
    stage.shape = layout.mapShape(stage.source, stage.numbers);
    stages.push_back(std::move(stage));
  }
}

int64_t ViewGeometry::getSymbolDivisor(unsigned symbol) const {
  auto quantized = dyn_cast<QuantizedViewType>(view);
  if (!quantized || !quantized.getMultipleOf() ||
      symbols[symbol].kind != ViewField::Size)
    return 1;
  return quantized.getMultipleOf()[symbols[symbol].owner];
}

int64_t ViewGeometry::getExtentDivisor(unsigned axis) const {
  auto multiples =
      llvm::map_to_vector(llvm::seq(symbols.size()), [&](unsigned symbol) {
        return getAffineSymbolExpr(symbol, view.getContext()) *
               getSymbolDivisor(symbol);
      });
  return std::max<int64_t>(
      getShape()[axis].replaceSymbols(multiples).getLargestKnownDivisor(), 1);
}

bool ViewGeometry::mayHaveHoles() const {
  return llvm::any_of(stages, [](const LayoutStage &stage) {
    return llvm::any_of(llvm::seq(stage.source.size()), [&](unsigned axis) {
      return stage.layout.mayLeaveSource(axis, stage.source, stage.numbers);
    });
  });
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

SmallVector<int64_t> qview::getStaticShape(ArrayRef<AffineExpr> shape) {
  return llvm::map_to_vector(shape, [](AffineExpr extent) {
    auto constant = dyn_cast<AffineConstantExpr>(extent);
    return constant ? constant.getValue() : ShapedType::kDynamic;
  });
}

FailureOr<SmallVector<int64_t>>
qview::inferShape(ErrorEmitter emitError, ArrayRef<int64_t> stored,
                  ArrayRef<LayoutAttrInterface> layouts) {
  if (layouts.size() > maxLayouts)
    return emitError() << "a view has at most " << maxLayouts
                       << " layouts, got " << layouts.size()
                       << "; merge some into a #qview.affine";
  SmallVector<int64_t> shape(stored);
  if (failed(verifyViewShape(emitError, shape)))
    return failure();
  for (LayoutAttrInterface layout : layouts) {
    auto emitInLayout = [&] { return emitError() << layout << ' '; };
    for (LayoutNumber number : layout.getNumbers())
      if (failed(verifyLayoutNumber(emitInLayout, number)))
        return failure();
    if (failed(layout.verifySource(emitInLayout, shape)))
      return failure();

    unsigned symbols = 0;
    auto toExpr = [&](bool dynamic, int64_t value) {
      return dynamic ? getAffineSymbolExpr(symbols++, layout.getContext())
                     : getAffineConstantExpr(value, layout.getContext());
    };
    auto source = llvm::map_to_vector(shape, [&](int64_t extent) {
      return toExpr(ShapedType::isDynamic(extent), extent);
    });
    auto numbers =
        llvm::map_to_vector(layout.getNumbers(), [&](LayoutNumber number) {
          return toExpr(number.dynamic, number.factor);
        });
    shape = getStaticShape(layout.mapShape(source, numbers));
    if (failed(verifyViewShape(
            [&] { return emitInLayout() << "breaks a limit: "; }, shape)))
      return failure();
  }
  return shape;
}

FailureOr<Type> qview::appendLayout(ErrorEmitter emitError, Type view,
                                    LayoutAttrInterface layout) {
  SmallVector<LayoutAttrInterface> layouts(getLayouts(view));
  layouts.push_back(layout);
  FailureOr<SmallVector<int64_t>> shape = inferShape(
      emitError, getStaticShape(ViewGeometry(view).getStoredShape()), layouts);
  if (failed(shape))
    return failure();
  if (auto plain = dyn_cast<ViewType>(view))
    return Type(ViewType::get(view.getContext(), plain.getStorage(), layouts,
                              plain.getWritable(), plain.getSwizzle()));
  auto quantized = cast<QuantizedViewType>(view);
  QuantizedViewParts parts(quantized);
  parts.shape = *shape;
  parts.layout =
      ChainAttr::get(view.getContext(), quantized.getStoredShape(), layouts);
  return Type(parts.build());
}

ArrayRef<LayoutAttrInterface> qview::getLayouts(Type view) {
  if (auto plain = dyn_cast<ViewType>(view))
    return plain.getLayouts();
  ChainAttr chain = cast<QuantizedViewType>(view).getLayout();
  return chain ? chain.getLayouts() : ArrayRef<LayoutAttrInterface>();
}

SmallVector<int64_t> qview::getViewShape(Type view) {
  if (auto map = dyn_cast<TensorMapType>(view))
    return llvm::to_vector(map.getArrayType().getShape());
  if (auto quantized = dyn_cast<QuantizedViewType>(view))
    return llvm::to_vector(quantized.getShape());
  return getStaticShape(ViewGeometry(view).getShape());
}

Type qview::getLaneType(Type view) {
  if (auto plain = dyn_cast<ViewType>(view))
    return plain.getElementType();
  return cast<QuantizedViewType>(view).getResultType();
}

bool qview::isWritable(Type view) {
  if (auto plain = dyn_cast<ViewType>(view))
    return plain.getWritable();
  return cast<QuantizedViewType>(view).getWritable();
}
