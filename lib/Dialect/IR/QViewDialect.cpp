//===- QViewDialect.cpp - Registration of the dialect ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace qview;

#include "QView/Dialect/IR/QViewDialect.cpp.inc"

/// Raise it with any change to how an op's properties are stored, or to what
/// stored IR means. `upgradeFromVersion` must then convert the earlier ones.
static constexpr uint64_t bytecodeVersion = 1;

namespace {
/// Types and attributes are stored as their text.
struct QViewBytecodeInterface : BytecodeDialectInterface {
  explicit QViewBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(bytecodeVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version <= bytecodeVersion)
      return std::make_unique<DialectVersion>();
    reader.emitError()
        << "the bytecode has version " << version
        << " of the qview dialect, and this QView reads up to version "
        << bytecodeVersion << "; upgrade QView";
    return nullptr;
  }
};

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
  addInterfaces<QViewBytecodeInterface, QViewInlinerInterface>();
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
