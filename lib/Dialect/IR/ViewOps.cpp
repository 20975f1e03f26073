//===- ViewOps.cpp - Ops that build views ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

static LogicalResult verifySizes(Operation *op, QuantizedViewType view,
                                 ValueRange sizes) {
  size_t count = ViewGeometry(view).getSymbols().size();
  if (sizes.size() == count)
    return success();
  return op->emitOpError() << "needs one entry in 'sizes' for each of the "
                           << count << " dynamic extents"
                           << (view.isDense() ? "" : " and strides") << ", got "
                           << sizes.size();
}

static LogicalResult verifyNoLayouts(Operation *op, Type view) {
  if (getLayouts(view).empty())
    return success();
  return op->emitOpError() << "gives a view without layouts, got " << view
                           << "; add them with qview.with_layout";
}

LogicalResult MakeViewOp::verify() { return verifyNoLayouts(*this, getType()); }

//===----------------------------------------------------------------------===//
// MakeQuantizedViewOp
//===----------------------------------------------------------------------===//

void MakeQuantizedViewOp::build(OpBuilder &builder, OperationState &state,
                                QuantizedViewType type, ValueRange fields) {
  ViewGeometry geometry(type);
  auto takeIf = [&](bool present) {
    Value field = present ? fields.front() : Value();
    fields = fields.drop_front(present);
    return field;
  };
  auto take = [&](ViewPart part) { return takeIf(geometry.findBuffer(part)); };
  Value values = take(ViewPart::Values), scales = take(ViewPart::Scales),
        zeros = take(ViewPart::Zeros), offsets = take(ViewPart::Offsets);
  SmallVector<Value> inner = {take(ViewPart::ScaleScales),
                              take(ViewPart::ScaleZeros),
                              take(ViewPart::ScaleOffsets)};
  llvm::erase(inner, Value());
  Value global = take(ViewPart::Global), known = takeIf(type.carriesScale());
  build(builder, state, Type(type), values, scales, zeros, offsets, inner,
        global, known, fields);
}

static LogicalResult verifyBuffer(Operation *op, const ViewBuffer &buffer,
                                  MemRefType type) {
  StringRef name = stringifyViewPart(buffer.part);
  if (buffer.part == ViewPart::Global &&
      getMemorySpace(type) != MemorySpace::Global)
    return op->emitOpError()
           << "'global' must lie in global memory, got " << type
           << "; load it and use 'known_scale<global>'";
  Type found = type.getElementType();
  bool mayBeBytes =
      buffer.packed || buffer.getElementBits() == 8 || buffer.getDigits();
  bool holdsEntries =
      buffer.packed ? (buffer.getDigits() || buffer.getElementBits() == 8) &&
                          canHoldCode(found, buffer.element)
                    : found == buffer.element;
  if (!holdsEntries && !(mayBeBytes && found.isSignlessInteger(8)))
    return op->emitOpError()
           << "the scheme has " << name << " of type " << buffer.element
           << (buffer.packed ? ", packed into i8" : "") << ", but '" << name
           << "' holds " << found;
  if (getMemorySpace(type) != buffer.attr.getSpace())
    return op->emitOpError()
           << "the view's type puts '" << name << "' in "
           << stringifyMemorySpace(buffer.attr.getSpace()) << " memory, got "
           << type << "; name the space in the type, as in '" << name
           << " = <space = workgroup>'";
  if (!isContiguous(type))
    return op->emitOpError() << "'" << name << "' must be contiguous, got "
                             << type << "; pass whole rows";
  if (buffer.getDigits())
    return success();

  // Axes of extent 1 do not change where anything lies.
  auto squeeze = [](ArrayRef<int64_t> extents) {
    return llvm::filter_to_vector(extents, [](int64_t n) { return n != 1; });
  };
  SmallVector<int64_t> shape = getStaticShape(buffer.getArrayShape());
  bool flat = type.getRank() == 1;
  bool fits =
      flat ? !type.hasStaticShape() || ShapedType::isDynamicShape(shape) ||
                 type.getDimSize(0) >= ShapedType::getNumElements(shape)
           : succeeded(verifyCompatibleShape(type.getShape(), shape)) ||
                 succeeded(verifyCompatibleShape(squeeze(type.getShape()),
                                                 squeeze(shape)));
  if (fits)
    return success();
  return op->emitOpError() << "the view needs '" << name
                           << "' with the shape of "
                           << MemRefType::get(shape, found)
                           << ", or flat and as large, got " << type;
}

LogicalResult MakeQuantizedViewOp::verify() {
  QuantizedViewType view = getType();
  if (failed(verifyNoLayouts(*this, view)))
    return failure();
  ViewGeometry geometry(view);
  auto count = [&](auto... parts) {
    return ((geometry.findBuffer(parts) ? 1u : 0u) + ...);
  };
  using enum ViewPart;
  for (auto [name, given, needed] :
       {std::tuple<StringRef, size_t, size_t>("scales", !!getScales(),
                                              count(Scales)),
        {"zeros", !!getZeros(), count(Zeros)},
        {"offsets", !!getOffsets(), count(Offsets)},
        {"inner", getInner().size(),
         count(ScaleScales, ScaleZeros, ScaleOffsets)},
        {"global", !!getGlobalScale(), count(Global)},
        {"known", !!getKnownScale(), view.carriesScale()}})
    if (given != needed)
      return emitOpError() << (given < needed ? "needs a"
                               : needed       ? "takes no further"
                                              : "takes no")
                           << " '" << name << "' operand for "
                           << view.getScheme() << " with "
                           << view.getKnownScale()
                           << (given < needed ? "; add it" : "; remove it");

  // The operands now match the fields, one to one.
  for (auto [buffer, type] :
       llvm::zip(geometry.getBuffers(), getOperandTypes()))
    if (failed(verifyBuffer(*this, buffer, cast<MemRefType>(type))))
      return failure();
  return verifySizes(*this, view, getSizes());
}

//===----------------------------------------------------------------------===//
// WithLayoutOp
//===----------------------------------------------------------------------===//

void WithLayoutOp::build(OpBuilder &builder, OperationState &state,
                         Value source, LayoutAttrInterface layout,
                         ValueRange numbers, ValueRange indices) {
  build(builder, state,
        *appendLayout([&] { return mlir::emitError(state.location); },
                      source.getType(), layout),
        source, numbers, indices);
}

SmallVector<std::pair<ViewField, Value>> WithLayoutOp::getAddedFields() {
  ViewGeometry geometry(getType());
  ValueRange numbers = getNumbers(), indices = getIndices();
  auto take = [](ValueRange &operands) {
    Value first = operands.empty() ? Value() : operands.front();
    operands = operands.drop_front(first ? 1 : 0);
    return first;
  };
  SmallVector<std::pair<ViewField, Value>> added;
  for (ViewField field : geometry.getFields().drop_front(
           ViewGeometry(getSource().getType()).getFields().size())) {
    if (field.kind == ViewField::Indices)
      added.emplace_back(field, take(indices));
    else if (field.index == 0 &&
             geometry.getStages()[field.owner].layout.getIndexedAxis())
      added.emplace_back(field, Value(added.back().second));
    else
      added.emplace_back(field, take(numbers));
  }
  return added;
}

LogicalResult WithLayoutOp::verify() {
  Type expected = getSource().getType();
  ArrayRef<LayoutAttrInterface> layouts = getLayouts(getType());
  layouts =
      layouts.drop_front(std::min(layouts.size(), getLayouts(expected).size()));
  size_t numbers = 0;
  SmallVector<LayoutNumber> lengths;
  for (LayoutAttrInterface layout : layouts) {
    FailureOr<Type> next =
        appendLayout([&] { return emitOpError(); }, expected, layout);
    if (failed(next))
      return failure();
    expected = *next;
    for (auto [index, number] : llvm::enumerate(layout.getNumbers())) {
      if (index == 0 && layout.getIndexedAxis())
        lengths.push_back(number);
      else
        numbers += number.dynamic;
    }
  }
  if (expected != getType())
    return emitOpError() << "may only add layouts, which would give "
                         << expected << ", got " << getType();
  if (getNumbers().size() != numbers || getIndices().size() != lengths.size())
    return emitOpError() << "needs " << numbers << " numbers and "
                         << lengths.size()
                         << " memrefs of indices for the new layouts, got "
                         << getNumbers().size() << " and "
                         << getIndices().size();
  for (auto [indices, length] : llvm::zip(getIndices(), lengths)) {
    auto type = cast<MemRefType>(indices.getType());
    if (!isContiguous(type) || getMemorySpace(type) != MemorySpace::Global ||
        (!length.dynamic && type.getDimSize(0) != length.factor))
      return emitOpError() << "needs contiguous indices in global memory, as "
                              "many as the gather's size, got "
                           << type;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Other views of the same memory
//===----------------------------------------------------------------------===//

Type qview::withWholeScale(Type view) {
  QuantizedViewParts parts(cast<QuantizedViewType>(view));
  parts.knownScale =
      KnownScaleAttr::get(view.getContext(), KnownScale::Whole, nullptr);
  return parts.build();
}

LogicalResult ReinterpretOp::verify() {
  auto fixedPart = [](QuantizedViewType view) {
    return std::tuple(view.getScheme(), view.getKnownScale(), view.getValues(),
                      view.getScales(), view.getZeros(), view.getOffsets(),
                      view.getWritable());
  };
  auto isPlain = [](QuantizedViewType view) {
    return !view.getLayout() && llvm::none_of(ViewGeometry(view).getBuffers(),
                                              [](const ViewBuffer &buffer) {
                                                return buffer.getDigits() ||
                                                       buffer.attr.getSwizzle();
                                              });
  };
  if (!isPlain(getSource().getType()) || !isPlain(getType()))
    return emitOpError("needs dense views without layouts; use #qview.reshape");
  if (getType().isRepacked() &&
      getSource().getType().getShape() != getType().getShape())
    return emitOpError("cannot change the shape of a repacked view");
  if (fixedPart(getSource().getType()) != fixedPart(getType()))
    return emitOpError() << "may change only the shape, 'multiple_of' and the "
                            "result type, but turns "
                         << getSource().getType() << " into " << getType();
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult BytesOp::verify() {
  ViewGeometry geometry(getView().getType());
  const ViewBuffer *buffer = geometry.findBuffer(getPart());
  if (!buffer || buffer->getDigits())
    return emitOpError() << "needs a view with a dense '"
                         << stringifyViewPart(getPart()) << "' buffer, got "
                         << getView().getType();
  MemorySpace space = buffer->attr.getSpace();
  if (getType().hasStaticShape() || !getType().getLayout().isIdentity() ||
      getMemorySpace(getType()) != space)
    return emitOpError() << "gives a 'memref<?xi8>' in "
                         << stringifyMemorySpace(space) << " memory, got "
                         << getType();
  return success();
}

LogicalResult LinearSliceOp::verify() {
  ViewType view = getView().getType();
  auto storage = dyn_cast<MemRefType>(view.getStorage());
  if (!storage || view.getSwizzle())
    return emitOpError()
           << "needs a view over a memref, without a swizzle, got " << view;
  auto expected = MemRefType::get(
      ShapedType::kDynamic, storage.getElementType(),
      StridedLayoutAttr::get(getContext(), ShapedType::kDynamic, {1}),
      storage.getMemorySpace());
  if (getType() != expected)
    return emitOpError() << "gives " << expected << ", got " << getType();
  return success();
}

LogicalResult DowncastOp::verify() {
  TensorMapType source = getSource().getType();
  Type from = source.getElementType(), to = getType().getElementType();
  auto isSingle = llvm::IsaPred<Float32Type, FloatTF32Type>;
  if ((from == to || (isSingle(from) && isSingle(to))) &&
      source.withElementType(to) == getType())
    return success();
  return emitOpError()
         << "may change only f32 to tf32, or the reverse, but turns " << source
         << " into " << getType();
}
