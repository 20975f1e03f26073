//===- KernelCall.cpp - One launch in the manifest ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelCall.h"
#include "../KernelAbi.h"
#include "QView/Dialect/IR/TmaChunk.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace qview;
namespace json = llvm::json;

/// Generated kernels take the address of an array only to copy from it.
static bool isReadPointer(Operation *op) {
  return isa<UnrealizedConversionCastOp>(op) &&
         op->getParentOfType<gpu::GPUFuncOp>()->hasAttr(
             QViewDialect::GeneratedAttrHelper::getNameStr());
}

static bool mayWriteArray(Value argument) {
  SmallVector<Value> aliases = {argument};
  while (!aliases.empty()) {
    for (Operation *user : aliases.pop_back_val().getUsers()) {
      if (auto alias = dyn_cast<ViewLikeOpInterface>(user)) {
        aliases.push_back(alias.getViewDest());
      } else if (isa<MakeViewOp, MakeQuantizedViewOp>(user)) {
        if (isWritable(user->getResult(0).getType()))
          return true;
      } else if (!isa<memref::DimOp, WithLayoutOp>(user) &&
                 !isReadPointer(user) &&
                 !hasSingleEffect<MemoryEffects::Read>(user)) {
        return true;
      }
    }
  }
  return false;
}

/// Follows a tensor map, or a view over one, through QView's ops. Any other op
/// may hand it to a store.
static bool mayReachStore(Value map) {
  SmallVector<Value> aliases = {map};
  while (!aliases.empty()) {
    for (Operation *user : aliases.pop_back_val().getUsers()) {
      if (isa<TensorMapStoreOp>(user) ||
          !isa_and_present<QViewDialect>(user->getDialect()))
        return true;
      for (Value result : user->getResults())
        if (findTensorMap(result.getType()))
          aliases.push_back(result);
    }
  }
  return false;
}

template <typename... OpTypes>
static bool contains(Block *body) {
  return body->getParent()
      ->walk([](Operation *op) {
        return isa<OpTypes...>(op) ? WalkResult::interrupt()
                                   : WalkResult::advance();
      })
      .wasInterrupted();
}

Written qview::findWritten(BlockArgument argument) {
  Type type = argument.getType();
  Block *body = argument.getOwner();
  bool written = false;
  if (isa<MemRefType>(type))
    written = mayWriteArray(argument);
  else if (findTensorMap(type))
    written = contains<TensorMapStoreOp>(body) && mayReachStore(argument);
  else if (isa<ViewType, QuantizedViewType>(type))
    written = isWritable(type);
  if (!written)
    return Written::Nothing;
  WalkResult beyondCodes = body->getParent()->walk([](BytesOp bytes) {
    return bytes.getPart() == ViewPart::Values ? WalkResult::advance()
                                               : WalkResult::interrupt();
  });
  return beyondCodes.wasInterrupted() || contains<WriteScaleOp>(body)
             ? Written::Everything
             : Written::Data;
}

static json::Object describeParameter(KernelParameter parameter,
                                      const HostValue &value) {
  auto integer = [&](const Expression &expression) {
    return json::Object{{"type", toText(parameter.type)},
                        {"value", expression.toJson()}};
  };
  switch (parameter.kind) {
  case KernelParameter::Pointer:
    if (value.workspace)
      return json::Object{{"type", "pointer"}, {"workspace", *value.workspace}};
    return json::Object{{"type", "pointer"},
                        {"argument", value.argument},
                        {"buffer", value.buffer}};
  case KernelParameter::Size:
    return integer(value.shape[parameter.axis]);
  case KernelParameter::Stride:
    return integer(value.strides[parameter.axis]);
  case KernelParameter::TensorMap:
    if (value.creation)
      return json::Object{{"type", "tensor_map"},
                          {"tensor_map", value.tensorMap}};
    return json::Object{{"type", "tensor_map"}, {"argument", value.argument}};
  case KernelParameter::Scalar:
    if (value.integer)
      return integer(*value.integer);
    if (value.floatBits)
      return json::Object{{"type", toText(parameter.type)},
                          {"bits", *value.floatBits}};
    return json::Object{{"type", toText(parameter.type)},
                        {"argument", value.argument}};
  }
  llvm_unreachable("unknown parameter");
}

json::Array KernelCall::describeParameters() {
  json::Array parameters;
  for (auto [type, value] :
       llvm::zip_equal(kernel.getArgumentTypes(), arguments))
    for (KernelParameter parameter :
         getKernelParameters(type, MapParameters(kernel)))
      parameters.push_back(describeParameter(
          parameter, parameter.field ? value.fields[*parameter.field] : value));
  return parameters;
}

void KernelCall::addAssumptions(Assumptions &assumptions) {
  for (auto [type, value] :
       llvm::zip_equal(kernel.getArgumentTypes(), arguments))
    assumeType(type, value, assumptions);

  kernel.walk([&](gpu::GlobalIdOp id) {
    if (id.getDimension() == gpu::Dimension::x)
      assumptions.add(
          Expression::apply("<=", Expression::apply("*", grid[0], block[0]),
                            int64_t{1} << 32),
          "a kernel that uses gpu.global_id has at most 2^32 threads along x");
  });
  // The hardware would end the kernel with "illegal instruction".
  kernel.walk([&](TensorMapLoadOp load) {
    auto column = dyn_cast<BlockArgument>(load.getCoordinates().back());
    auto map = dyn_cast<TensorMapType>(load.getMap().getType());
    if (!map || !column || column.getOwner() != &kernel.front())
      return;
    assumptions.addMultiple(
        *arguments[column.getArgNumber()].integer, getChunkElements(map),
        "a box starts on 16 bytes, so its last coordinate (argument " +
            Twine(column.getArgNumber()) + " of @" + kernel.getName() + ")");
  });
}
