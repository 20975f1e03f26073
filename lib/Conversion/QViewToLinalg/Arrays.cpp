//===- Arrays.cpp - Tensors and memrefs, alike ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace qview;

Values qview::getArrayShape(IndexBuilder &b, Value array) {
  Values shape;
  for (int64_t axis = 0; axis < cast<ShapedType>(array.getType()).getRank();
       ++axis)
    shape.push_back(linalg::createOrFoldDimOp(b, b.getLoc(), array, axis));
  return shape;
}

Value qview::loadElement(IndexBuilder &b, Value array, ValueRange position) {
  if (isa<TensorType>(array.getType()))
    return tensor::ExtractOp::create(b, array, position);
  return memref::LoadOp::create(b, array, position);
}

Value qview::convertFloat(IndexBuilder &b, Value x, Type type) {
  if (x.getType() == type)
    return x;
  if (x.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, x);
  return arith::TruncFOp::create(b, type, x);
}

static Values buildGeneric(IndexBuilder &b, ValueRange outputs,
                           ValueRange inputs, ArrayRef<AffineMap> maps,
                           function_ref<Values(ValueRange)> body) {
  auto loops = llvm::map_to_vector(
      llvm::seq(maps.back().getNumDims()), [&](unsigned loop) {
        return maps.back().isFunctionOfDim(loop)
                   ? utils::IteratorType::parallel
                   : utils::IteratorType::reduction;
      });
  bool areTensors = isa<TensorType>(outputs.front().getType());
  auto generic = linalg::GenericOp::create(
      b, areTensors ? TypeRange(outputs) : TypeRange(), inputs, outputs, maps,
      loops, [&](OpBuilder &inner, Location, ValueRange elements) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inner.getBlock());
        linalg::YieldOp::create(b, body(elements));
      });
  return areTensors ? Values(generic.getResults()) : Values(outputs);
}

Values qview::fillArrays(IndexBuilder &b, ValueRange outputs, ValueRange inputs,
                         function_ref<Values(ValueRange, ValueRange)> body) {
  int64_t rank = cast<ShapedType>(outputs.front().getType()).getRank();
  SmallVector<AffineMap> maps(inputs.size() + outputs.size(),
                              b.getMultiDimIdentityMap(rank));
  return buildGeneric(b, outputs, inputs, maps, [&](ValueRange elements) {
    Values position;
    for (int64_t axis = 0; axis < rank; ++axis)
      position.push_back(linalg::IndexOp::create(b, axis));
    return body(position, elements.take_front(inputs.size()));
  });
}

Value qview::reduceArrays(IndexBuilder &b, Value output, ValueRange inputs,
                          ArrayRef<AffineMap> maps,
                          function_ref<Value(ValueRange)> body) {
  return buildGeneric(b, output, inputs, maps, [&](ValueRange elements) {
    return Values{body(elements)};
  })[0];
}

Temporaries::~Temporaries() {
  for (Value memref : memrefs)
    memref::DeallocOp::create(b, memref);
}

Value Temporaries::create(ValueRange shape, Type element) {
  if (areTensors)
    return tensor::EmptyOp::create(b, getAsOpFoldResult(shape), element);
  return memrefs.emplace_back(
      memref::AllocOp::create(b, getAsOpFoldResult(shape), element));
}

Value Temporaries::createZeros(ValueRange shape) {
  Value array = create(shape, b.getF32Type());
  auto fill = linalg::FillOp::create(b, b.real(0), array);
  return areTensors ? fill.getResult(0) : array;
}
