//===- ConstantKernel.cpp - Constant arrays of host functions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A launch plan can point only at arguments and workspaces. So the bytes travel
// in the PTX, and a kernel copies them into a workspace.
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace qview;

LogicalResult qview::expandConstant(memref::GetGlobalOp op,
                                    KernelLibrary &library) {
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      op, op.getNameAttr());
  Attribute contents = global.getConstantInitValue();
  ArrayRef<char> data;
  if (auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(contents))
    data = dense.getRawData();
  else if (auto blob = dyn_cast_if_present<DenseResourceElementsAttr>(contents))
    data = blob.getData();
  MemRefType type = op.getType();
  int64_t size = type.getNumElements() * getElementBytes(type),
          period = std::ssize(data);
  bool isSplat = isa_and_present<SplatElementsAttr>(contents);
  if (!contents || type.getElementType().isTF32() ||
      period != (isSplat ? getElementBytes(type) : size))
    return op.emitOpError("needs a constant with dense elements in a host "
                          "function; pass the array as an argument");
  if (!type.getLayout().isIdentity() || type.getMemorySpace())
    return op.emitOpError("needs a constant without a layout or a memory space "
                          "in a host function; leave them out of its type");

  IndexBuilder host(op.getLoc(), op);
  Value bytes =
      memref::AllocOp::create(host, MemRefType::get(size, host.getI8Type()));
  library.launch(
      host, "constant", host.ceilDiv(size, generatedThreads), bytes,
      [&](IndexBuilder &b, gpu::GPUFuncOp kernel) {
        auto stored = MemRefType::get(period, b.getI8Type());
        ImplicitLocOpBuilder outside(b.getLoc(), kernel);
        auto copy = memref::GlobalOp::create(
            outside, library.takeName(kernel.getName() + "_bytes"),
            b.getStringAttr("private"), stored,
            DenseElementsAttr::getFromRawBuffer(
                RankedTensorType::get(period, b.getI8Type()), data),
            /*constant=*/true, /*alignment=*/nullptr);
        Value source = memref::GetGlobalOp::create(b, stored, copy.getName());
        forEachThread(b, b.index(size), [&](Value byte) {
          memref::StoreOp::create(
              b, memref::LoadOp::create(b, source, b.rem(byte, period)),
              kernel.getArgument(0), byte);
        });
      });
  op.replaceAllUsesWith(memref::ViewOp::create(host, type, bytes,
                                               host.index(int64_t{0}),
                                               ValueRange())
                            .getResult());
  op.erase();
  return success();
}
