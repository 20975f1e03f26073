//===- KernelAbi.cpp - How arguments become PTX parameters ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"
#include "QView/Chip/Chip.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

using namespace mlir;
using namespace qview;

static KernelParameter getFieldParameter(ViewField field) {
  switch (field.kind) {
  case ViewField::Values:
    return {KernelParameter::Pointer, field.type, "values"};
  case ViewField::Scales:
    return {KernelParameter::Pointer, field.type, "scales"};
  case ViewField::GlobalScale:
    return {KernelParameter::Pointer, field.type, "global"};
  case ViewField::KnownScale:
    return {KernelParameter::KnownScale, field.type};
  case ViewField::Size:
    return {KernelParameter::Size,
            IntegerType::get(field.type.getContext(), 64),
            {},
            field.axis};
  }
  llvm_unreachable("unknown field");
}

SmallVector<KernelParameter> qview::getKernelParameters(Type argument) {
  Type pointer = LLVM::LLVMPointerType::get(argument.getContext());
  Type i64 = IntegerType::get(argument.getContext(), 64);
  if (auto view = dyn_cast<QuantizedViewType>(argument))
    return llvm::map_to_vector(getViewFields(view), getFieldParameter);
  if (isa<TensorMapType>(argument))
    return {{KernelParameter::TensorMap, pointer}};
  auto memref = dyn_cast<MemRefType>(argument);
  if (!memref)
    return {{KernelParameter::Scalar, argument.isIndex() ? i64 : argument}};

  SmallVector<KernelParameter> parameters = {
      {KernelParameter::Pointer, pointer, "data"}};
  for (unsigned axis = 0; axis < memref.getRank(); ++axis)
    if (memref.isDynamicDim(axis))
      parameters.push_back({KernelParameter::Size, i64, {}, axis});
  if (memref.getLayout().isIdentity())
    return parameters;
  SmallVector<int64_t> strides = memref.getStridesAndOffset().first;
  for (unsigned axis = 0; axis < memref.getRank(); ++axis)
    if (ShapedType::isDynamic(strides[axis]))
      parameters.push_back({KernelParameter::Stride, i64, "data", axis});
  return parameters;
}

static bool isScalar(Type type) {
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
             type) ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1u, 8u, 16u, 32u, 64u},
                             type.getIntOrFloatBitWidth()));
}

LogicalResult qview::verifyArgumentType(Type type, Location loc) {
  bool isGlobal = true;
  if (auto view = dyn_cast<QuantizedViewType>(type)) {
    isGlobal = view.getValues().getSpace() == MemorySpace::Global &&
               view.getScales().getSpace() == MemorySpace::Global;
  } else if (auto memref = dyn_cast<MemRefType>(type)) {
    isGlobal = getMemorySpace(memref) == MemorySpace::Global;
    Type element = memref.getElementType();
    bool isByte =
        element.isIntOrFloat() && element.getIntOrFloatBitWidth() == 8;
    if (!memref.isStrided() || !(isScalar(element) || isByte))
      return emitError(loc)
             << "a memref argument is strided and holds integers or floats of "
                "8 to 64 bits, got "
             << type << "; use vector.load to read several at once";
  } else if (!isScalar(type) && !isa<TensorMapType>(type)) {
    return emitError(loc)
           << "an argument cannot have the type " << type
           << "; pass a view, a memref, a tensor map, an index, a signless "
              "integer of up to 64 bits or a float of 16 to 64 bits";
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
         getKernelParameters(argument.getType())) {
      int64_t size =
          parameter.type.isIntOrFloat()
              ? llvm::divideCeil(parameter.type.getIntOrFloatBitWidth(), 8)
              : 8;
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
