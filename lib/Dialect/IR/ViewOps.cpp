//===- ViewOps.cpp - Ops that build and read views ------------------------===//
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
  if (static_cast<int64_t>(sizes.size()) == view.getNumDynamicDims())
    return success();
  return op->emitOpError() << "needs one entry in 'sizes' for each of the "
                           << view.getNumDynamicDims()
                           << " dynamic extents, got " << sizes.size();
}

static LogicalResult verifyPosition(Operation *op, QuantizedViewType view,
                                    ValueRange indices) {
  if (static_cast<int64_t>(indices.size()) == view.getRank())
    return success();
  return op->emitOpError() << "needs one index for each of the view's "
                           << view.getRank() << " axes, got " << indices.size();
}

//===----------------------------------------------------------------------===//
// MakeQuantizedViewOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyPresence(MakeQuantizedViewOp op, StringRef name,
                                    Value operand, bool needed) {
  if (needed == static_cast<bool>(operand))
    return success();
  return op.emitOpError() << (needed ? "needs a '" : "takes no '") << name
                          << "' operand for " << op.getType().getScheme()
                          << " with " << op.getType().getKnownScale()
                          << (needed ? "; add it" : "; remove it");
}

static LogicalResult verifyBuffer(Operation *op, StringRef name,
                                  MemRefType type, BufferAttr buffer,
                                  ArrayRef<int64_t> shape) {
  if (getMemorySpace(type) != buffer.getSpace())
    return op->emitOpError()
           << "the view's type puts '" << name << "' in "
           << stringifyMemorySpace(buffer.getSpace()) << " memory, got " << type
           << "; name the space in the type, as in '" << name
           << " = <space = workgroup>'";
  if (!isContiguous(type))
    return op->emitOpError() << "'" << name << "' must be contiguous, got "
                             << type << "; pass whole rows";

  // Axes of extent 1 do not change where anything lies.
  auto squeeze = [](ArrayRef<int64_t> extents) {
    return llvm::filter_to_vector(extents, [](int64_t n) { return n != 1; });
  };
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
                           << MemRefType::get(shape, type.getElementType())
                           << ", or flat and as large, got " << type;
}

LogicalResult MakeQuantizedViewOp::verify() {
  QuantizedViewType view = getType();
  if (failed(
          verifyPresence(*this, "scales", getScales(), view.loadsScales())) ||
      failed(verifyPresence(*this, "global", getGlobalScale(),
                            view.loadsGlobalScale())) ||
      failed(verifyPresence(*this, "known", getKnownScale(),
                            view.carriesScale())) ||
      failed(verifySizes(*this, view, getSizes())) ||
      failed(verifyBuffer(*this, "values", getValues().getType(),
                          view.getValues(), view.getValuesShape())))
    return failure();

  if (getGlobalScale() &&
      getMemorySpace(getGlobalScale().getType()) != MemorySpace::Global)
    return emitOpError() << "'global' must lie in global memory, got "
                         << getGlobalScale().getType()
                         << "; load it and use 'known_scale<global>'";
  if (!getScales())
    return success();
  Type expected = view.getScheme().getScaleType();
  Type found = getScales().getType().getElementType();
  if (found != expected &&
      !(found.isSignlessInteger(8) && expected.getIntOrFloatBitWidth() == 8))
    return emitOpError() << "the scheme has scales of type " << expected
                         << ", but 'scales' holds " << found;
  return verifyBuffer(*this, "scales", getScales().getType(), view.getScales(),
                      view.getScalesShape());
}

//===----------------------------------------------------------------------===//
// ReinterpretOp, ShapeOp and ValuesOp
//===----------------------------------------------------------------------===//

LogicalResult ReinterpretOp::verify() {
  auto fixedPart = [](QuantizedViewType view) {
    return std::tuple(view.getScheme(), view.getKnownScale(), view.getValues(),
                      view.getScales());
  };
  if (fixedPart(getSource().getType()) != fixedPart(getType()))
    return emitOpError() << "may change only the shape, 'multiple_of' and the "
                            "result type, but turns "
                         << getSource().getType() << " into " << getType();
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult ShapeOp::verify() {
  uint64_t rank = getView().getType().getRank();
  if (getAxis() >= rank)
    return emitOpError() << "the view has axes 0 to " << rank - 1 << ", got "
                         << getAxisAttr().getInt();
  return success();
}

OpFoldResult ShapeOp::fold(FoldAdaptor) {
  int64_t extent = getView().getType().getShape()[getAxis()];
  if (ShapedType::isDynamic(extent))
    return {};
  return IntegerAttr::get(getType(), extent);
}

LogicalResult ValuesOp::verify() {
  MemorySpace space = getView().getType().getValues().getSpace();
  if (getType().hasStaticShape() || !getType().getLayout().isIdentity() ||
      getMemorySpace(getType()) != space)
    return emitOpError() << "gives a 'memref<?xi8>' in "
                         << stringifyMemorySpace(space) << " memory, got "
                         << getType();
  return success();
}

//===----------------------------------------------------------------------===//
// QuantizedReadOp and EffectiveScaleOp
//===----------------------------------------------------------------------===//

int64_t QuantizedReadOp::getWidth() {
  auto vector = dyn_cast<VectorType>(getType());
  return vector ? vector.getDimSize(0) : 1;
}

LogicalResult QuantizedReadOp::verify() {
  QuantizedViewType view = getView().getType();
  if (failed(verifyPosition(*this, view, getIndices())))
    return failure();
  if (getChecked() && getFallback())
    return emitOpError("is either 'checked' or 'masked'; remove one");

  auto vector = dyn_cast<VectorType>(getType());
  Type lane = vector ? vector.getElementType() : getType();
  if (lane != view.getResultType() ||
      (vector && (vector.getRank() != 1 || vector.isScalable())))
    return emitOpError() << "gives the view's result type "
                         << view.getResultType()
                         << " or a 1-D vector of it, got " << getType();
  if (getWidth() > maxLanes)
    return emitOpError() << "has at most " << maxLanes << " lanes, got "
                         << getWidth() << "; split the read";
  return success();
}

LogicalResult EffectiveScaleOp::verify() {
  return verifyPosition(*this, getView().getType(), getIndices());
}
