//===- MemRefPointers.cpp - Between memrefs and pointers ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace {
struct DeviceTypeConverter : LLVMTypeConverter {
  explicit DeviceTypeConverter(MLIRContext *context)
      : LLVMTypeConverter(context) {
    configureGpuToNVVMTypeConverter(*this);
    addConversion([](FloatTF32Type type) -> Type {
      return Float32Type::get(type.getContext());
    });
  }
};
} // namespace

Value qview::castPointer(ImplicitLocOpBuilder &b, Value pointer, Type type) {
  return b.createOrFold<LLVM::AddrSpaceCastOp>(type, pointer);
}

Value qview::getFirstElementPointer(ImplicitLocOpBuilder &b, Value memref) {
  DeviceTypeConverter converter(b.getContext());
  auto type = cast<MemRefType>(memref.getType());
  MemRefDescriptor descriptor(
      UnrealizedConversionCastOp::create(b, converter.convertType(type), memref)
          .getResult(0));
  return descriptor.bufferPtr(b, b.getLoc(), converter, type);
}

Value qview::getGlobalPointer(ImplicitLocOpBuilder &b, Value memref) {
  return castPointer(b, getFirstElementPointer(b, memref),
                     b.getType<LLVM::LLVMPointerType>(
                         llvm::to_underlying(NVVM::NVVMMemorySpace::Global)));
}

Value qview::makeMemRef(ImplicitLocOpBuilder &b, MemRefType type, Value pointer,
                        ValueRange sizes, ValueRange strides) {
  DeviceTypeConverter converter(b.getContext());
  Location loc = b.getLoc();
  auto constant = [&](int64_t number) -> Value {
    return LLVM::ConstantOp::create(b, b.getI64Type(), number);
  };
  auto descriptor =
      MemRefDescriptor::poison(b, loc, converter.convertType(type));

  auto [staticStrides, offset] = type.getStridesAndOffset();
  if (ShapedType::isDynamic(offset))
    offset = 0;
  Value base = castPointer(b, pointer, descriptor.getElementPtrType());
  if (offset != 0)
    base = LLVM::GEPOp::create(b, base.getType(),
                               converter.convertType(type.getElementType()),
                               base, constant(-offset));
  descriptor.setAllocatedPtr(b, loc, base);
  descriptor.setAlignedPtr(b, loc, base);
  descriptor.setConstantOffset(b, loc, offset);

  auto take = [&](int64_t number, ValueRange &dynamic) {
    if (ShapedType::isStatic(number))
      return constant(number);
    Value last = dynamic.back();
    dynamic = dynamic.drop_back();
    return last;
  };
  Value denseStride = constant(1);
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
    Value size = take(type.getDimSize(axis), sizes);
    descriptor.setSize(b, loc, axis, size);
    descriptor.setStride(b, loc, axis,
                         type.getLayout().isIdentity()
                             ? denseStride
                             : take(staticStrides[axis], strides));
    denseStride = LLVM::MulOp::create(b, denseStride, size);
  }
  return UnrealizedConversionCastOp::create(b, type, Value(descriptor))
      .getResult(0);
}
