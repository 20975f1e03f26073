//===- DecodeOps.cpp - Ops on codes in registers --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

LogicalResult FromBitsOp::verify() {
  if (getWords().getType() != getType().getWordsType())
    return emitOpError() << getType() << " is held in "
                         << getType().getWordsType() << ", got "
                         << getWords().getType();
  return success();
}

LogicalResult DecodeOp::verify() {
  int64_t count = getCodes().getType().getCount();
  if (getType().getNumElements() != count)
    return emitOpError() << "gives one lane for each of the " << count
                         << " codes, got " << getType();
  if (getScales().empty())
    return success();
  if (count % getScales().size() != 0)
    return emitOpError() << "the number of scales must divide the " << count
                         << " codes, got " << getScales().size();
  if (!llvm::all_equal(getScales().getTypes()))
    return emitOpError("needs scales of one type; extend them all to f32");
  return verifyScaleType([&] { return emitOpError(); },
                         getScales().front().getType());
}
