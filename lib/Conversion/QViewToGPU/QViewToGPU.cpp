//===- QViewToGPU.cpp - Tensor-level ops become launches ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DequantizeSchedules.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTOGPUPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
/// The `gpu.module` that receives the generated kernels.
class KernelLibrary {
public:
  explicit KernelLibrary(ModuleOp host);

  gpu::GPUFuncOp addKernel(Operation *source,
                           const DequantizeSchedule &schedule,
                           TypeRange arguments);

private:
  gpu::GPUModuleOp module;
  /// All kernels end up in one PTX module, so these are of every `gpu.module`.
  llvm::StringSet<> takenNames;
};
} // namespace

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

gpu::GPUFuncOp KernelLibrary::addKernel(Operation *source,
                                        const DequantizeSchedule &schedule,
                                        TypeRange arguments) {
  // A function may have any name, and a kernel only a PTX identifier.
  std::string stem = source->getParentOfType<func::FuncOp>().getName().str();
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
  if (stem.empty() || llvm::isDigit(stem.front()))
    stem.insert(0, "_");
  stem += "_" + schedule.getName().str();
  std::string name = stem;
  for (unsigned number = 2; !takenNames.insert(name).second; ++number)
    name = stem + "_" + std::to_string(number);

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto kernel = gpu::GPUFuncOp::create(builder, source->getLoc(), name,
                                       builder.getFunctionType(arguments, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  kernel->setAttr(QViewDialect::GeneratedAttrHelper::getNameStr(),
                  builder.getUnitAttr());
  kernel.setKnownBlockSize(
      ArrayRef<int32_t>{DequantizeSchedule::threads, 1, 1});
  buildDequantizeKernel(kernel, schedule);
  return kernel;
}

static void requireMultiple(IndexBuilder &b, Value value, int64_t multiple,
                            StringRef what) {
  if (multiple != 1)
    cf::AssertOp::create(
        b, b.equal(b.rem(value, multiple), int64_t{0}),
        llvm::formatv("{0} is a multiple of {1}", what, multiple).str());
}

static Value createTensorMap(IndexBuilder &b,
                             const DequantizeSchedule &schedule, Value codes,
                             Value bytes) {
  TensorMapType type = schedule.getTensorMapType();
  Value count = b.div(bytes, schedule.tmaWordBytes);
  // Coordinates are 32 bits wide.
  cf::AssertOp::create(b, b.below(count, int64_t{1} << 30),
                       "the codes take less than 8 GiB");
  Value words = memref::ViewOp::create(
      b, MemRefType::get(ShapedType::kDynamic, type.getElementType()), codes,
      b.index(int64_t{0}), count);
  return TensorMapCreateOp::create(b, type, words);
}

static void buildLaunch(IndexBuilder &b, DequantizeOp op,
                        const DequantizeSchedule &schedule,
                        KernelLibrary &library) {
  SmallVector<Value> arguments = {op.getView(), op.getOutput()};
  requireMultiple(b, getExtents(b, op.getView()).back(),
                  schedule.columnsMultiple, "the last extent");
  if (schedule.staged) {
    Value codes = ValuesOp::create(
        b, MemRefType::get(ShapedType::kDynamic, b.getI8Type()), op.getView());
    Value bytes = memref::DimOp::create(b, codes, 0);
    requireMultiple(b, bytes, schedule.bytesMultiple,
                    "the number of bytes of codes");
    if (schedule.kind == ScheduleKind::Tma)
      arguments.push_back(createTensorMap(b, schedule, codes, bytes));
  }

  gpu::GPUFuncOp kernel =
      library.addKernel(op, schedule, ValueRange(arguments).getTypes());
  Value one = b.index(1);
  gpu::KernelDim3 grid = {countBlocks(b, schedule, op.getView()), one, one};
  gpu::KernelDim3 block = {b.index(schedule.threads), one, one};
  gpu::LaunchFuncOp::create(b, kernel, grid, block,
                            /*dynamicSharedMemorySize=*/nullptr, arguments);
}

static void expandDequantize(DequantizeOp op, const Chip &chip,
                             KernelLibrary &library) {
  IndexBuilder b(op.getLoc(), op);
  for (auto [axis, extent] : llvm::enumerate(getExtents(b, op.getView())))
    cf::AssertOp::create(
        b, b.equal(extent, b.createOrFold<memref::DimOp>(op.getOutput(), axis)),
        llvm::formatv("the output has the view's extent on axis {0}", axis)
            .str());

  SmallVector<DequantizeSchedule> schedules = getDequantizeSchedules(
      op.getView().getType(), op.getOutput().getType(), chip);
  auto names =
      llvm::map_to_vector(schedules, [](const DequantizeSchedule &schedule) {
        return schedule.getName();
      });
  auto variants =
      VariantsOp::create(b, b.getStrArrayAttr(names), schedules.size());
  for (auto [schedule, region] : llvm::zip(schedules, variants.getVariants())) {
    b.createBlock(&region);
    buildLaunch(b, op, schedule, library);
  }
  op.erase();
}

namespace {
struct QViewToGPUPass : qview::impl::QViewToGPUPassBase<QViewToGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    SmallVector<DequantizeOp> ops;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](DequantizeOp op) { ops.push_back(op); });
    if (ops.empty())
      return markAllAnalysesPreserved();
    KernelLibrary library(getOperation());
    for (DequantizeOp op : ops)
      expandDequantize(op, *target, library);
  }
};
} // namespace
