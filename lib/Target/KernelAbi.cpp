//===- KernelAbi.cpp - How arguments become PTX parameters ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"
#include "QView/Chip/Chip.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "QView/Scalar/Element.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace qview;

MapParameters::MapParameters(gpu::GPUFuncOp kernel)
    : descriptor(
          !kernel->hasAttr(QViewDialect::CpAsyncAttrHelper::getNameStr())),
      array(!descriptor ||
            kernel->hasAttr(QViewDialect::MapArraysAttrHelper::getNameStr())) {}

SmallVector<KernelParameter> qview::getKernelParameters(Type argument,
                                                        MapParameters maps) {
  Type pointer = LLVM::LLVMPointerType::get(argument.getContext());
  Type i64 = IntegerType::get(argument.getContext(), 64);
  SmallVector<KernelParameter> parameters;
  if (isa<ViewType, QuantizedViewType>(argument)) {
    for (auto [field, type] : llvm::enumerate(getFieldTypes(argument)))
      for (KernelParameter parameter : getKernelParameters(type, maps))
        parameters.emplace_back(parameter).field = field;
    return parameters;
  }
  if (auto map = dyn_cast<TensorMapType>(argument)) {
    if (maps.descriptor)
      parameters.push_back({KernelParameter::TensorMap, pointer});
    if (maps.array)
      llvm::append_range(parameters,
                         getKernelParameters(map.getArrayType(), maps));
    return parameters;
  }
  if (argument == pointer)
    return {{KernelParameter::Pointer, pointer}};
  auto memref = dyn_cast<MemRefType>(argument);
  if (!memref)
    return {{KernelParameter::Scalar, argument.isIndex() ? i64 : argument}};

  parameters.push_back({KernelParameter::Pointer, pointer});
  for (unsigned axis = 0; axis < memref.getRank(); ++axis)
    if (memref.isDynamicDim(axis))
      parameters.push_back({KernelParameter::Size, i64, axis});
  if (memref.getLayout().isIdentity())
    return parameters;
  SmallVector<int64_t> strides = memref.getStridesAndOffset().first;
  for (unsigned axis = 0; axis < memref.getRank(); ++axis)
    if (ShapedType::isDynamic(strides[axis]))
      parameters.push_back({KernelParameter::Stride, i64, axis});
  return parameters;
}

static bool isScalar(Type type) {
  return type.isIndex() ||
         (isa<FloatType>(type) && Element::parse(debugString(type))) ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1u, 8u, 16u, 32u, 64u},
                             type.getIntOrFloatBitWidth()));
}

LogicalResult qview::verifyArgumentType(Type type, Location loc) {
  if (auto plain = dyn_cast<ViewType>(type))
    return verifyArgumentType(plain.getStorage(), loc);
  bool isGlobal = true;
  if (auto view = dyn_cast<QuantizedViewType>(type)) {
    isGlobal = view.liesInGlobalMemory();
  } else if (auto memref = dyn_cast<MemRefType>(type)) {
    isGlobal = getMemorySpace(memref) == MemorySpace::Global;
    Type element = memref.getElementType();
    if (!memref.isStrided() ||
        !(isScalar(element) || element.isInteger(8) ||
          (element.isSignlessInteger() && isCodeType(element))))
      return emitError(loc)
             << "a memref argument is strided and holds floats, or integers of "
                "8 to 64 bits, got "
             << type << "; use vector.load to read several at once";
  } else if (isa<Float8E8M0FNUType>(type)) {
    return emitError(loc)
           << "a number cannot be rounded to an argument of type " << type
           << "; pass its bits as i8, and use arith.bitcast";
  } else if (!isScalar(type) && !isa<TensorMapType>(type)) {
    return emitError(loc)
           << "an argument cannot have the type " << type
           << "; pass a view, a memref, a tensor map, an index, a signless "
              "integer of up to 64 bits or a float";
  }
  if (!isGlobal)
    return emitError(loc)
           << "an argument lies in global memory, got " << type
           << "; make views of workgroup memory inside the kernel";
  return success();
}

LogicalResult qview::verifyKernelSignature(gpu::GPUFuncOp kernel) {
  int64_t bytes = 0;
  for (BlockArgument argument :
       kernel.getArguments().take_front(kernel.getNumArguments())) {
    if (failed(verifyArgumentType(argument.getType(), argument.getLoc())))
      return failure();
    for (const KernelParameter &parameter :
         getKernelParameters(argument.getType(), MapParameters(kernel))) {
      int64_t size =
          parameter.type.isIntOrFloat() ? getStorageBytes(parameter.type) : 8;
      bool isMap = parameter.kind == KernelParameter::TensorMap;
      bytes = llvm::alignTo(bytes, isMap ? tensorMapAlignment : size) +
              (isMap ? tensorMapBytes : size);
    }
  }
  if (bytes > maxParameterBytes)
    return kernel.emitOpError()
           << "has " << bytes << " bytes of parameters, but the limit is "
           << maxParameterBytes << "; pass fewer arguments";
  return success();
}
