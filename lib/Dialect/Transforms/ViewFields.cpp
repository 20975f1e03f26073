//===- ViewFields.cpp - What a view is at run time ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/ViewFields.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace qview;

SmallVector<Type> qview::getFieldTypes(Type view) {
  MLIRContext *context = view.getContext();
  // A memref without a space is generic; LLVM narrows what is really global.
  Type generic = LLVM::LLVMPointerType::get(context);
  Type shared = LLVM::LLVMPointerType::get(
      context, llvm::to_underlying(NVVM::NVVMMemorySpace::Shared));
  ViewGeometry geometry(view);
  return llvm::map_to_vector(
      geometry.getFields(), [&](ViewField field) -> Type {
        switch (field.kind) {
        case ViewField::Buffer:
          return geometry.findBuffer(field.getPart())->attr.getSpace() ==
                         MemorySpace::Workgroup
                     ? shared
                     : generic;
        case ViewField::Indices:
          return generic;
        case ViewField::Storage:
          return cast<ViewType>(view).getStorage();
        case ViewField::KnownScale:
          return Float32Type::get(context);
        case ViewField::Size:
        case ViewField::Stride:
        case ViewField::Number:
          return IndexType::get(context);
        }
        llvm_unreachable("unknown field");
      });
}
