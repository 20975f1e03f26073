//===- AccessOps.cpp - Reads and writes of views --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

int64_t qview::getLaneCount(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

LogicalResult qview::verifyWritable(Operation *op, Type view) {
  if (isWritable(view))
    return success();
  return op->emitOpError() << "needs a writable view, got " << view << "; add '"
                           << (isa<ViewType>(view) ? "writable"
                                                   : "writable = true")
                           << "' to the type";
}

LogicalResult qview::verifyNotRepacked(Operation *op, QuantizedViewType view) {
  if (!view.isRepacked())
    return success();
  return op->emitOpError("cannot take values in #qview.fragments; use dense "
                         "ones, and qview.repack");
}

template <typename OpType>
static LogicalResult verifyPosition(OpType op) {
  size_t rank = getViewShape(op.getView().getType()).size();
  if (op.getIndices().size() == rank)
    return success();
  return op.emitOpError() << "needs one index for each of the view's " << rank
                          << " axes, got " << op.getIndices().size();
}

/// `expected` describes the lane's type for a message.
static LogicalResult verifyLanes(Operation *op, Type found, Type lane,
                                 StringRef expected) {
  auto vector = dyn_cast<VectorType>(found);
  if (lane != (vector ? vector.getElementType() : found) ||
      (vector && (vector.getRank() != 1 || vector.isScalable())))
    return op->emitOpError()
           << expected << lane << " or a 1-D vector of it, got " << found;
  if (getLaneCount(found) > maxLanes)
    return op->emitOpError() << "has at most " << maxLanes << " lanes, got "
                             << getLaneCount(found) << "; split it";
  return success();
}

static LogicalResult refuseTensorMap(Operation *op, Type view, StringRef fix) {
  if (!findTensorMap(view))
    return success();
  return op->emitOpError() << "cannot reach single elements through a tensor "
                              "map; "
                           << fix;
}

template <typename OpType>
static LogicalResult verifyRead(OpType op) {
  if (failed(refuseTensorMap(op, op.getView().getType(),
                             "copy a tile with qview.tensor_map_load, and read "
                             "a view of that")) ||
      failed(verifyPosition(op)))
    return failure();
  if (Type lane = getLaneType(op.getView().getType());
      op.getChecked() && isa<Float8E8M0FNUType>(lane))
    return op.emitOpError()
           << "is 'checked', but " << lane << " has no zero; use 'masked'";
  if (op.getChecked() && op.getFallback())
    return op.emitOpError("is either 'checked' or 'masked'; remove one");
  return verifyLanes(op, op.getType(), getLaneType(op.getView().getType()),
                     "gives the view's result type ");
}

template <typename OpType>
static LogicalResult verifyWrite(OpType op) {
  Type view = op.getView().getType();
  return failure(
      failed(refuseTensorMap(op, view,
                             "write a view of a tile, and copy that "
                             "with qview.tensor_map_store")) ||
      failed(verifyWritable(op, view)) || failed(verifyPosition(op)) ||
      failed(verifyLanes(op, op.getValue().getType(), getLaneType(view),
                         "takes the view's result type ")));
}

LogicalResult ReadOp::verify() { return verifyRead(*this); }
LogicalResult QuantizedReadOp::verify() { return verifyRead(*this); }
LogicalResult WriteOp::verify() { return verifyWrite(*this); }
LogicalResult EffectiveScaleOp::verify() { return verifyPosition(*this); }
LogicalResult ReadBlockOp::verify() { return verifyPosition(*this); }

LogicalResult QuantizedWriteOp::verify() {
  return failure(failed(verifyNotRepacked(*this, getView().getType())) ||
                 failed(verifyWrite(*this)));
}

LogicalResult ReadCodesOp::verify() {
  Type element = getView().getType().getScheme().getElementType();
  if (getType().getElementType() != element)
    return emitOpError() << "gives the scheme's codes, of type " << element
                         << ", got " << getType();
  return verifyPosition(*this);
}

LogicalResult ReadBlockOp::inferReturnTypes(MLIRContext *context,
                                            std::optional<Location> loc,
                                            Adaptor op,
                                            SmallVectorImpl<Type> &types) {
  auto view = op.getOperands().empty()
                  ? nullptr
                  : dyn_cast<QuantizedViewType>(op.getView().getType());
  if (!view)
    return emitOptionalError(loc, "'qview.read_block' takes a quantized view");
  SchemeAttr scheme = view.getScheme();
  bool isComputed =
      !view.loadsScales() || (scheme.isTwoLevel() && !op.getWithoutGlobal());
  types.push_back(isComputed ? Float32Type::get(context)
                             : scheme.getScaleType());
  if (scheme.getStoresZeros())
    types.push_back(PackedType::get(1, scheme.getElementType()));
  if (scheme.getFloatZeroType())
    types.push_back(scheme.getFloatZeroType());
  if (scheme.getOffsetType())
    types.push_back(scheme.getOffsetType());
  return success();
}

LogicalResult GlobalScaleOp::verify() {
  QuantizedViewType view = getView().getType();
  if (view.getScheme().isTwoLevel() && view.loadsScales())
    return success();
  return emitOpError() << "needs a two-level scheme whose scale is not whole, "
                          "got "
                       << view;
}

LogicalResult WriteScaleOp::verify() {
  QuantizedViewType view = getView().getType();
  if (!view.loadsScales() || view.getScheme().getScaleScheme())
    return emitOpError() << "needs plain scales in memory, but the view has "
                         << (view.loadsScales() ? "quantized scales"
                                                : "a whole scale");
  return failure(failed(verifyWritable(*this, view)) ||
                 failed(verifyPosition(*this)));
}

LogicalResult IsInBoundsOp::verify() {
  return failure(
      failed(verifyPosition(*this)) ||
      failed(verifyLanes(*this, getType(), IntegerType::get(getContext(), 1),
                         "gives ")));
}
