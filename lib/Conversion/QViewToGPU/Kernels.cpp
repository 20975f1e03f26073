//===- Kernels.cpp - What generated kernels share -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;

KernelLibrary::KernelLibrary(ModuleOp host) {
  for (auto other : host.getOps<gpu::GPUModuleOp>())
    for (auto symbol : other.getOps<SymbolOpInterface>())
      takenNames.insert(symbol.getName());
  OpBuilder builder(host.getContext());
  module = gpu::GPUModuleOp::create(builder, host.getLoc(), "generated");
  SymbolTable(host).insert(module, host.getBody()->begin());
  host->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                builder.getUnitAttr());
}

std::string KernelLibrary::takeName(const Twine &stem) {
  std::string name = stem.str();
  for (unsigned number = 2; !takenNames.insert(name).second; ++number)
    name = (stem + "_" + Twine(number)).str();
  return name;
}

gpu::GPUFuncOp KernelLibrary::define(IndexBuilder &host, StringRef suffix,
                                     TypeRange arguments, Body body,
                                     int64_t threads) {
  // A function may have any name, and a kernel only a PTX identifier.
  std::string stem = host.getBlock()
                         ->getParent()
                         ->getParentOfType<func::FuncOp>()
                         .getName()
                         .str();
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
  if (stem.empty() || llvm::isDigit(stem.front()))
    stem.insert(0, "_");
  std::string name = takeName(stem + "_" + suffix);

  IndexBuilder b(host.getLoc(), host.getContext());
  b.setInsertionPointToEnd(module.getBody());
  auto kernel =
      gpu::GPUFuncOp::create(b, name, b.getFunctionType(arguments, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  kernel->setAttr(QViewDialect::GeneratedAttrHelper::getNameStr(),
                  b.getUnitAttr());
  kernel.setKnownBlockSize(
      ArrayRef<int32_t>{static_cast<int32_t>(threads), 1, 1});
  b.setInsertionPointToStart(&kernel.front());
  body(b, kernel);
  gpu::ReturnOp::create(b);
  return kernel;
}

void KernelLibrary::launch(IndexBuilder &host, StringRef suffix, Value blocks,
                           ValueRange arguments, Body body, int64_t threads) {
  launchKernel(host, define(host, suffix, arguments.getTypes(), body, threads),
               arguments, blocks);
}

void qview::launchKernel(IndexBuilder &host, gpu::GPUFuncOp kernel,
                         ValueRange arguments, Value x,
                         IndexBuilder::Operand y) {
  Value one = host.index(1), rows = host.index(y);
  Value threads = host.index(kernel.getKnownBlockSize()->front());
  gpu::LaunchFuncOp::create(host, kernel, gpu::KernelDim3{x, rows, one},
                            gpu::KernelDim3{threads, one, one},
                            /*dynamicSharedMemorySize=*/nullptr, arguments);
}

void qview::unroll(IndexBuilder &b, int32_t count, IndexBuilder::Body build) {
  build();
  auto unroll = LLVM::LoopUnrollAttr::get(
      b.getContext(), /*disable=*/count == 1 ? b.getBoolAttr(true) : nullptr,
      count == 1 ? nullptr : b.getI32IntegerAttr(count), {}, {}, {}, {}, {});
  std::prev(b.getInsertionPoint())
      ->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
}

Value qview::addWorkgroupBuffer(gpu::GPUFuncOp kernel, int64_t bytes) {
  Builder b(kernel);
  auto space = b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  return kernel.addWorkgroupAttribution(
      MemRefType::get(bytes, b.getI8Type(), AffineMap(), space),
      kernel.getLoc());
}

SmallVector<Value> qview::getExtents(IndexBuilder &b, Value view) {
  return llvm::map_to_vector(
      llvm::seq(cast<QuantizedViewType>(view.getType()).getRank()),
      [&](int64_t axis) { return b.createOrFold<ShapeOp>(view, axis); });
}

Value qview::getBytes(IndexBuilder &b, Value view, ViewPart part) {
  return BytesOp::create(
      b, MemRefType::get(ShapedType::kDynamic, b.getI8Type()), part, view);
}

bool qview::blocksLieInRows(QuantizedViewType view) {
  return llvm::all_of(llvm::seq(view.getRank() - 1), [&](unsigned axis) {
    return view.getBlockExtent(axis) == 1;
  });
}

void qview::requireMultiple(IndexBuilder &b, Value value, int64_t multiple,
                            StringRef what) {
  if (multiple != 1)
    cf::AssertOp::create(
        b, b.equal(b.rem(value, multiple), int64_t{0}),
        llvm::formatv("{0} is a multiple of {1}", what, multiple).str());
}

void qview::requireShape(IndexBuilder &b, Value view, Value array,
                         StringRef role) {
  for (auto [axis, extent] : llvm::enumerate(getExtents(b, view)))
    cf::AssertOp::create(
        b, b.equal(extent, b.createOrFold<memref::DimOp>(array, axis)),
        llvm::formatv("the {0} has the view's extent on axis {1}", role, axis)
            .str());
}

Value qview::refineView(IndexBuilder &b, Value view, int64_t multiple,
                        bool flat) {
  auto type = cast<QuantizedViewType>(view.getType());
  QuantizedViewParts refined(type);
  if (type.isRepacked())
    refined.values = b.getAttr<BufferAttr>();
  if (!refined.build().isDense())
    return view;
  refined.values = type.getValues();
  SmallVector<Value> extents = getExtents(b, view);
  SmallVector<int64_t> multiples(type.getRank(), 1);
  if (flat) {
    llvm::fill(refined.shape, 1);
    refined.shape.back() = ShapedType::kDynamic;
    extents.back() = b.product(extents);
  } else if (type.getMultipleOf() &&
             type.getMultipleOf().asArrayRef().back() % multiple == 0) {
    return view;
  }
  multiples.back() = multiple;
  refined.multipleOf = b.getDenseI64ArrayAttr(multiples);
  SmallVector<Value> sizes;
  for (auto [extent, size] : llvm::zip(refined.shape, extents))
    if (ShapedType::isDynamic(extent))
      sizes.push_back(size);
  return ReinterpretOp::create(b, refined.build(), view, sizes);
}

Value qview::flatten(IndexBuilder &b, Value array, Value elements) {
  auto type = cast<MemRefType>(array.getType());
  return memref::ReinterpretCastOp::create(
      b, cast<MemRefType>(type.clone({ShapedType::kDynamic})), array,
      /*offset=*/b.getIndexAttr(0), /*sizes=*/ArrayRef<OpFoldResult>{elements},
      /*strides=*/ArrayRef<OpFoldResult>{b.getIndexAttr(1)});
}

static SmallVector<Value> getRunExtents(IndexBuilder &b, Value view,
                                        int64_t run) {
  SmallVector<Value> extents = getExtents(b, view);
  extents.back() = b.ceilDiv(extents.back(), run);
  return extents;
}

Value qview::countRuns(IndexBuilder &b, Value view, int64_t run) {
  return b.product(getRunExtents(b, view, run));
}

SmallVector<Value> qview::locateRun(IndexBuilder &b, Value view, int64_t run,
                                    Value number) {
  SmallVector<Value> position = b.unravel(number, getRunExtents(b, view, run));
  position.back() = b.mul(position.back(), run);
  return position;
}

void qview::forEachThread(IndexBuilder &b, Value count,
                          function_ref<void(Value)> body) {
  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  Value thread = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  Value number = b.add(b.mul(block, generatedThreads), thread);
  b.when(b.below(number, count), [&] { body(number); });
}

void qview::forEachRun(IndexBuilder &b, Value view, int64_t run,
                       function_ref<void(ValueRange, int64_t)> body) {
  forEachThread(b, countRuns(b, view, run), [&](Value number) {
    SmallVector<Value> position = locateRun(b, view, run, number);
    Value first = position.back(), columns = getExtents(b, view).back();
    auto raggedEnd = [&] {
      b.loop(first, columns, 1, [&](Value column) {
        position.back() = column;
        body(position, 1);
      });
    };
    b.when(
        b.below(b.add(first, run - 1), columns), [&] { body(position, run); },
        raggedEnd);
  });
}
