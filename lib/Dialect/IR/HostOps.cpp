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

LogicalResult DequantizeOp::verify() {
  QuantizedViewType view = getView().getType();
  MemRefType output = getOutput().getType();
  if (output.getElementType() != view.getResultType() ||
      failed(verifyCompatibleShape(view.getShape(), output.getShape())))
    return emitOpError() << "the output must have the view's shape and result "
                            "type, as "
                         << MemRefType::get(view.getShape(),
                                            view.getResultType())
                         << " has, got " << output;
  if (getMemorySpace(output) != MemorySpace::Global ||
      view.getValues().getSpace() != MemorySpace::Global ||
      view.getScales().getSpace() != MemorySpace::Global)
    return emitOpError("works on global memory only; inside a kernel, use "
                       "'qview.quantized_read'");
  return success();
}

LogicalResult TensorMapCreateOp::verify() {
  MemRefType source = getSource().getType();
  if (source.getRank() != getType().getRank() ||
      source.getElementType() != getType().getElementType())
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
