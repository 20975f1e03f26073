//===- LowerKernelAbi.cpp - Kernels take flat parameters ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace qview {
#define GEN_PASS_DEF_LOWERKERNELABIPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static DictionaryAttr getParameterAttrs(Builder &b, Type argument,
                                        KernelParameter parameter) {
  NamedAttrList attrs;
  if (parameter.kind == KernelParameter::TensorMap) {
    // Without `grid_constant`, TMA would be handed a copy in local memory.
    attrs.set(
        LLVM::LLVMDialect::getByValAttrName(),
        TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), tensorMapBytes)));
    attrs.set(LLVM::LLVMDialect::getAlignAttrName(),
              b.getI64IntegerAttr(tensorMapAlignment));
    attrs.set(NVVM::NVVMDialect::getGridConstantAttrName(), b.getUnitAttr());
  } else if (parameter.kind == KernelParameter::Pointer &&
             isa<QuantizedViewType>(argument) && !isWritable(argument)) {
    // The manifest calls these buffers unchanging, which allows `ld.global.nc`.
    attrs.set(LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
    attrs.set(LLVM::LLVMDialect::getReadonlyAttrName(), b.getUnitAttr());
  }
  return attrs.getDictionary(b.getContext());
}

/// Rebuilds an argument from the first of `parameters`, and drops those.
static Value assemble(ImplicitLocOpBuilder &b, Type type,
                      ValueRange &parameters, MapParameters maps) {
  auto take = [&](size_t count) {
    return std::exchange(parameters, parameters.drop_front(count))
        .take_front(count);
  };
  auto absent = [&](Type llvmType) -> Value {
    return LLVM::PoisonOp::create(b, llvmType);
  };
  if (auto memref = dyn_cast<MemRefType>(type)) {
    ValueRange own = take(getKernelParameters(type, maps).size());
    unsigned sizes = memref.getNumDynamicDims();
    return makeMemRef(b, memref, own.front(), own.slice(1, sizes),
                      own.drop_front(1 + sizes));
  }
  SmallVector<Value> parts;
  if (auto map = dyn_cast<TensorMapType>(type)) {
    parts.push_back(maps.descriptor
                        ? take(1).front()
                        : absent(b.getType<LLVM::LLVMPointerType>()));
    SmallVector<Value> unknown;
    if (!maps.array)
      for (KernelParameter parameter :
           getKernelParameters(map.getArrayType(), maps))
        unknown.push_back(absent(parameter.type));
    ValueRange others = unknown;
    parts.push_back(assemble(b, map.getArrayType(),
                             maps.array ? parameters : others, maps));
  } else if (isa<ViewType, QuantizedViewType>(type)) {
    for (Type field : getFieldTypes(type))
      parts.push_back(assemble(b, field, parameters, maps));
  } else {
    Value scalar = take(1).front();
    return type.isIndex() ? arith::IndexCastOp::create(b, type, scalar)
                          : scalar;
  }
  return UnrealizedConversionCastOp::create(b, type, parts).getResult(0);
}

/// Joins the casts that earlier lowerings made of a view or map to the one that
/// built it.
static void joinCasts(Value assembled) {
  auto whole = assembled.getDefiningOp<UnrealizedConversionCastOp>();
  if (!whole || !isa<QViewDialect>(assembled.getType().getDialect()))
    return;
  for (Operation *user : llvm::make_early_inc_range(assembled.getUsers())) {
    if (!isa<UnrealizedConversionCastOp>(user) ||
        user->getNumResults() != whole.getNumOperands())
      continue;
    ImplicitLocOpBuilder b(user->getLoc(), user);
    for (auto [result, part] : llvm::zip(user->getResults(), whole.getInputs()))
      result.replaceAllUsesWith(
          result.getType() == part.getType()
              ? part
              : UnrealizedConversionCastOp::create(b, result.getType(), part)
                    .getResult(0));
    user->erase();
  }
  for (Value part : whole.getInputs())
    joinCasts(part);
}

/// The manifest's assumptions keep a global id within 32 bits, where it is one
/// instruction and each address from it is one more.
static void narrowGlobalId(gpu::GlobalIdOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto narrow = [&](Value index) -> Value {
    return arith::IndexCastUIOp::create(b, b.getI32Type(), index);
  };
  Value block = narrow(gpu::BlockIdOp::create(b, op.getDimension()));
  Value size = narrow(gpu::BlockDimOp::create(b, op.getDimension()));
  Value thread = narrow(gpu::ThreadIdOp::create(b, op.getDimension()));
  Value id =
      arith::AddIOp::create(b, arith::MulIOp::create(b, block, size), thread);
  op.replaceAllUsesWith(
      arith::IndexCastUIOp::create(b, b.getIndexType(), id).getResult());
  op.erase();
}

/// A `gpu.func` cannot carry the attributes of a tensor map, so this is an
/// `llvm.func`.
static LLVM::LLVMFuncOp declareEntry(ImplicitLocOpBuilder &b,
                                     gpu::GPUFuncOp kernel) {
  SmallVector<Type> types;
  SmallVector<DictionaryAttr> attrs;
  for (Type argument : kernel.getArgumentTypes()) {
    for (KernelParameter parameter :
         getKernelParameters(argument, MapParameters(kernel))) {
      types.push_back(parameter.type);
      attrs.push_back(getParameterAttrs(b, argument, parameter));
    }
  }
  auto entry = LLVM::LLVMFuncOp::create(
      b, kernel.getName(),
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
  entry.setAllArgAttrs(attrs);
  for (NamedAttribute attr : kernel->getDiscardableAttrs())
    if (isa_and_present<NVVM::NVVMDialect, gpu::GPUDialect>(
            attr.getNameDialect()))
      entry->setAttr(attr.getName(), attr.getValue());
  entry->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
  // A host that is kept must ask for it at each launch.
  StringRef shared = QViewDialect::DynamicSharedBytesAttrHelper::getNameStr();
  if (auto bytes = kernel->getAttrOfType<IntegerAttr>(shared);
      bytes && bytes.getInt() != 0)
    entry->setAttr(shared, bytes);

  auto *gpu = b.getContext()->getLoadedDialect<gpu::GPUDialect>();
  if (DenseI32ArrayAttr block = kernel.getKnownBlockSizeAttr()) {
    gpu->getKnownBlockSizeAttrHelper().setAttr(entry, block);
    entry->removeAttr(NVVM::NVVMDialect::getMaxntidAttrName());
    entry->setAttr(NVVM::NVVMDialect::getReqntidAttrName(), block);
  }
  if (DenseI32ArrayAttr grid = kernel.getKnownGridSizeAttr())
    gpu->getKnownGridSizeAttrHelper().setAttr(entry, grid);
  return entry;
}

static void lowerKernel(gpu::GPUFuncOp kernel) {
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel);
  LLVM::LLVMFuncOp entry = declareEntry(b, kernel);
  Block *prologue = entry.addEntryBlock(b);
  b.setInsertionPointToStart(prologue);

  ValueRange parameters = prologue->getArguments();
  for (BlockArgument argument :
       kernel.getArguments().take_front(kernel.getNumArguments())) {
    Value assembled =
        assemble(b, argument.getType(), parameters, MapParameters(kernel));
    argument.replaceAllUsesWith(assembled);
    joinCasts(assembled);
  }
  for (BlockArgument buffer : kernel.getPrivateAttributions())
    buffer.replaceAllUsesWith(
        memref::AllocaOp::create(b, cast<MemRefType>(buffer.getType())));

  prologue->getOperations().splice(prologue->end(),
                                   kernel.front().getOperations());
  kernel.front().erase();
  entry.getBlocks().splice(entry.end(), kernel.getBlocks());
  kernel.erase();
  entry.walk([](gpu::ReturnOp op) {
    OpBuilder builder(op);
    LLVM::ReturnOp::create(builder, op.getLoc(), ValueRange());
    op.erase();
  });
}

static LogicalResult verifyBuffers(gpu::GPUFuncOp kernel) {
  if (kernel.getNumWorkgroupAttributions() != 0)
    return kernel.emitOpError(
        "has workgroup buffers; run --qview-allocate-shared first");
  for (BlockArgument buffer : kernel.getPrivateAttributions())
    if (auto type = cast<MemRefType>(buffer.getType());
        !type.hasStaticShape() || !type.getLayout().isIdentity())
      return emitError(buffer.getLoc())
             << "a private buffer needs a static shape and no layout, got "
             << type;
  return success();
}

namespace {
struct LowerKernelAbiPass
    : qview::impl::LowerKernelAbiPassBase<LowerKernelAbiPass> {
  void runOnOperation() override {
    getOperation().walk(narrowGlobalId);
    for (auto kernel :
         llvm::make_early_inc_range(getOperation().getOps<gpu::GPUFuncOp>())) {
      if (!kernel.isKernel())
        continue;
      if (failed(verifyKernelSignature(kernel)) ||
          failed(verifyBuffers(kernel)))
        return signalPassFailure();
      lowerKernel(kernel);
    }
  }
};
} // namespace
