//===- ExpandedView.cpp - A view as its fields ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

ExpandedView::ExpandedView(IndexBuilder &b, IndexAlgebra &algebra, Value view)
    : ViewMapping(algebra, view.getType()), b(b), type(view.getType()) {
  // The cast folds with the one that joined the fields, unless the view is a
  // kernel's argument.
  b.createOrFold<UnrealizedConversionCastOp>(fields, getFieldTypes(type), view);

  for (auto [index, symbol] : llvm::enumerate(geometry.getSymbols())) {
    Value value = getField(symbol);
    if (!value && findTensorMap(type))
      value = ShapeOp::create(b, getStorage(), symbol.owner);
    else if (!value)
      value = b.createOrFold<memref::DimOp>(getStorage(), symbol.owner);
    symbols.push_back(
        symbol.kind == ViewField::Size
            ? algebra.ofSize(value, geometry.getSymbolDivisor(index))
            : algebra.ofValue(value));
  }
  for (unsigned stage = 0; stage < indexArrays.size(); ++stage)
    indexArrays[stage] = getField({ViewField::Indices, stage});
}

Value ExpandedView::getField(ViewField field) const {
  for (auto [candidate, value] : llvm::zip_equal(geometry.getFields(), fields))
    if (candidate == field)
      return value;
  return nullptr;
}

Value ExpandedView::emitExtent(const Linear &extent) {
  if (algebra.getRange(extent).low >= 0)
    return emit(extent);
  return b.createOrFold<arith::MaxSIOp>(emit(extent), b.index(int64_t{0}));
}

BitBuffer ExpandedView::getBuffer(ViewPart part) {
  const ViewBuffer &buffer = *geometry.findBuffer(part);
  return {b,
          algebra,
          getField({ViewField::Buffer, llvm::to_underlying(part)}),
          buffer.getElementBits(),
          buffer.attr.getAlign(),
          buffer.attr.getSwizzle(),
          buffer.sharesBytes()};
}

Words ExpandedView::load(ViewPart part, ArrayRef<Position> positions) {
  return getBuffer(part).load(locate(*geometry.findBuffer(part), positions));
}

void ExpandedView::store(ViewPart part, ArrayRef<Position> positions,
                         ValueRange entries) {
  getBuffer(part).store(locate(*geometry.findBuffer(part), positions), entries);
}

Value qview::toLanes(IndexBuilder &b, Value value) {
  if (isa<VectorType>(value.getType()))
    return value;
  return vector::BroadcastOp::create(b, VectorType::get(1, value.getType()),
                                     value);
}

Value qview::fromLanes(IndexBuilder &b, Value lanes, Type type) {
  if (isa<VectorType>(type))
    return lanes;
  return vector::ExtractOp::create(b, lanes, int64_t{0});
}
