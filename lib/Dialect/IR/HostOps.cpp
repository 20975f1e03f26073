//===- HostOps.cpp - Ops of host functions --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace qview;

static LogicalResult verifyArray(Operation *op, StringRef role,
                                 MemRefType array, QuantizedViewType view,
                                 StringRef threadLevelOp) {
  if (array.getElementType() != view.getResultType() ||
      failed(verifyCompatibleShape(view.getShape(), array.getShape())))
    return op->emitOpError()
           << "the " << role
           << " must have the view's shape and result type, as "
           << MemRefType::get(view.getShape(), view.getResultType())
           << " has, got " << array;
  if (getMemorySpace(array) != MemorySpace::Global ||
      !view.liesInGlobalMemory())
    return op->emitOpError()
           << "works on global memory only; inside a kernel, use '"
           << threadLevelOp << "'";
  return success();
}

LogicalResult DequantizeOp::verify() {
  return verifyArray(*this, "output", getOutput().getType(),
                     getView().getType(), QuantizedReadOp::getOperationName());
}

LogicalResult QuantizeOp::verify() {
  QuantizedViewType view = getView().getType();
  if (failed(verifyWritable(*this, view)) ||
      failed(verifyNotRepacked(*this, view)) ||
      failed(verifyArray(*this, "input", getInput().getType(), view,
                         QuantizedWriteOp::getOperationName())))
    return failure();
  if (!getKeepScales() && (view.getLayout() || !view.loadsScales() ||
                           view.getScheme().getScaleScheme()))
    return emitOpError(
        "cannot choose scales for a view with layouts, quantized "
        "scales or a whole scale; fill them in first, and add "
        "'keep_scales'");
  return success();
}

LogicalResult RepackOp::verify() {
  QuantizedViewType source = getSource().getType(),
                    target = getTarget().getType();
  if (source.getScheme() != target.getScheme() || source.getLayout() ||
      target.getLayout() || !source.liesInGlobalMemory() ||
      !target.liesInGlobalMemory() || getSource() == getTarget() ||
      failed(verifyCompatibleShape(source.getShape(), target.getShape())))
    return emitOpError() << "needs two views of one shape and scheme, in "
                            "global memory and without layouts, got "
                         << source << " and " << target;
  if (isa<DigitsAttr>(target.getValues().getLayout()))
    return emitOpError("writes only dense values or #qview.fragments");
  return verifyWritable(*this, target);
}

LogicalResult TensorMapCreateOp::verify() {
  MemRefType source = getSource().getType();
  Type element = getType().getElementType();
  if (source.getRank() != getType().getRank() ||
      (source.getElementType() != element &&
       !(element.isTF32() && source.getElementType().isF32())))
    return emitOpError() << "the memref must have the rank and element type of "
                            "the box in "
                         << getType() << ", got " << source;
  if (!source.isLastDimUnitStride() ||
      getMemorySpace(source) != MemorySpace::Global)
    return emitOpError() << "the memref must lie in global memory and have a "
                            "last stride of 1, got "
                         << source;
  return success();
}

LogicalResult VariantsOp::verify() {
  if (getNames().empty() || getNames().size() != getVariants().size())
    return emitOpError()
           << "needs at least one region and a name for each, got "
           << getVariants().size() << " regions and " << getNames().size()
           << " names";
  llvm::StringSet<> seen;
  for (StringRef name : getNames().getAsValueRange<StringAttr>())
    if (!seen.insert(name).second)
      return emitOpError() << "has two variants named '" << name
                           << "'; rename one";
  return success();
}
