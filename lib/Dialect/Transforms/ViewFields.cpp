//===- ViewFields.cpp - What a view is at run time ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/ViewFields.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace qview;

SmallVector<ViewField> qview::getViewFields(QuantizedViewType view) {
  MLIRContext *context = view.getContext();
  // A memref without a space is generic; LLVM narrows what is really global.
  Type generic = LLVM::LLVMPointerType::get(context);
  Type shared = LLVM::LLVMPointerType::get(
      context, llvm::to_underlying(NVVM::NVVMMemorySpace::Shared));
  auto pointerTo = [&](BufferAttr buffer) {
    return buffer.getSpace() == MemorySpace::Workgroup ? shared : generic;
  };

  SmallVector<ViewField> fields = {
      {ViewField::Values, pointerTo(view.getValues())}};
  if (view.loadsScales())
    fields.push_back({ViewField::Scales, pointerTo(view.getScales())});
  if (view.loadsGlobalScale())
    fields.push_back({ViewField::GlobalScale, generic});
  if (view.carriesScale())
    fields.push_back({ViewField::KnownScale, Float32Type::get(context)});
  for (unsigned axis = 0; axis < view.getRank(); ++axis)
    if (ShapedType::isDynamic(view.getShape()[axis]))
      fields.push_back({ViewField::Size, IndexType::get(context), axis});
  return fields;
}
