//===- QueryOps.cpp - Ops that ask views and maps -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

template <typename OpType>
static LogicalResult verifyAxis(OpType op) {
  uint64_t rank = getViewShape(op.getView().getType()).size();
  if (op.getAxis() >= rank)
    return op.emitOpError() << "the view has axes 0 to " << rank - 1 << ", got "
                            << op.getAxisAttr().getInt();
  return success();
}

LogicalResult ShapeOp::verify() { return verifyAxis(*this); }
LogicalResult StrideOp::verify() { return verifyAxis(*this); }
LogicalResult CoordinateOp::verify() { return verifyAxis(*this); }

OpFoldResult ShapeOp::fold(FoldAdaptor) {
  int64_t extent = getViewShape(getView().getType())[getAxis()];
  if (ShapedType::isDynamic(extent))
    return {};
  return IntegerAttr::get(getType(), extent);
}
