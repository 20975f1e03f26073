//===- DecodeOps.cpp - Ops on codes in registers --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

static LogicalResult verifyWords(Operation *op, PackedType codes, Type words) {
  if (words != codes.getWordsType())
    return op->emitOpError() << codes << " is held in " << codes.getWordsType()
                             << ", got " << words;
  return success();
}

LogicalResult FromBitsOp::verify() {
  DenseI64ArrayAttr order = getOrderAttr();
  if (!order)
    return verifyWords(*this, getType(), getWords().getType());
  int64_t needed = getType().getCount() * getType().getCodeBits();
  if (order.size() != needed)
    return emitOpError() << "needs an entry of 'order' for each of the "
                         << needed << " bits, got " << order.size();
  int64_t given = 32 * getWords().getType().getNumElements();
  for (int64_t bit : order.asArrayRef())
    if (bit < 0 || bit >= given)
      return emitOpError() << "has the bits 0 to " << given - 1
                           << ", but 'order' names " << bit;
  return success();
}

LogicalResult ToBitsOp::verify() {
  return verifyWords(*this, getCodes().getType(), getType());
}

template <typename OpType>
static LogicalResult verifyCodec(OpType op, VectorType lanes) {
  auto emitError = [&] { return op.emitOpError(); };
  PackedType codes = op.getCodes().getType();
  int64_t count = codes.getCount();
  if (lanes.getNumElements() != count)
    return emitError() << "has one lane for each of the " << count
                       << " codes, got " << lanes;

  PackedType zeros = op.getZeros() ? op.getZeros().getType() : nullptr;
  if (zeros && zeros.getElementType() != codes.getElementType())
    return emitError() << "needs zero points of the codes' type "
                       << codes.getElementType() << ", got " << zeros;
  for (auto [what, runs] :
       {std::pair<StringRef, int64_t>("scales", op.getScales().size()),
        {"zero points", zeros ? zeros.getCount() : 0},
        {"offsets", op.getOffsets().size()}})
    if (runs && count % runs != 0)
      return emitError() << "the number of " << what << " must divide the "
                         << count << " codes, got " << runs;
  if (!llvm::all_equal(op.getScales().getTypes()) ||
      !llvm::all_equal(op.getOffsets().getTypes()))
    return emitError() << "needs scales of one type, and offsets of one type; "
                          "extend them all to f32";
  if (!op.getScales().empty() &&
      failed(verifyScaleType(emitError, op.getScales().front().getType())))
    return failure();
  return verifyCodeMeaning(emitError, codes.getElementType(), zeros != nullptr,
                           op.getZeroBias(), op.getTableAttr());
}

LogicalResult DecodeOp::verify() {
  if (int64_t runs = getFloatZeros().size()) {
    if (getZeros() || getZeroBias() || getTable())
      return emitOpError(
          "takes 'float_zeros' with no other zero points, and no table");
    if (getType().getNumElements() % runs != 0)
      return emitOpError() << "the number of zero points must divide the "
                           << getType().getNumElements() << " codes, got "
                           << runs;
    if (!llvm::all_equal(getFloatZeros().getTypes()))
      return emitOpError(
          "needs zero points of one type; extend them all to f32");
  }
  return verifyCodec(*this, getType());
}

LogicalResult EncodeOp::verify() {
  return verifyCodec(*this, getValues().getType());
}
