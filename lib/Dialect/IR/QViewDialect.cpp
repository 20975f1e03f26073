//===- QViewDialect.cpp - Registration of the dialect ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace qview;

#include "QView/Dialect/IR/QViewDialect.cpp.inc"

namespace {
struct QViewInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void QViewDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "QView/Dialect/IR/QViewOps.cpp.inc"
      >();
  addInterfaces<QViewInlinerInterface>();
  declarePromisedInterfaces<bufferization::BufferizableOpInterface,
                            TensorDequantizeOp, TensorMatmulOp,
                            TensorQuantizeOp>();
  declarePromisedInterfaces<TilingInterface, TensorDequantizeOp, TensorMatmulOp,
                            TensorQuantizeOp>();
}

Operation *QViewDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}
