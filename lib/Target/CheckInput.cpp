//===- CheckInput.cpp - Refuses what cannot become PTX --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"
#include "QView/Conversion/Passes.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Regex.h"

namespace qview {
#define GEN_PASS_DEF_CHECKINPUTPASS
#include "QView/Target/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// Ops and chips
//===----------------------------------------------------------------------===//

namespace {
/// Ops whose names start with `prefix` need a chip in this range.
struct OpFamily {
  StringLiteral prefix;
  unsigned firstSm;
  unsigned lastSm = ~0u;
};
} // namespace

/// Upstream lowers many of these to inline PTX, which only ptxas would refuse.
static constexpr OpFamily opFamilies[] = {
    {"qview.tensor_map", 90},
    {"qview.barrier", 90},
    {"qview.quantized_load", 90},
    {"qview.roles", 90},
    {"qview.mma_start", 90, 90},
    {"gpu.cluster", 90},
    {"nvgpu.mbarrier.arrive.expect_tx", 90},
    {"nvgpu.mbarrier.try_wait", 90},
    {"nvgpu.tma", 90},
    {"nvgpu.warpgroup", 90, 90},
    {"nvvm.cluster", 90},
    {"nvvm.convert.f4x2", 100},
    {"nvvm.convert.f6x2", 100},
    {"nvvm.convert.f8x2", 89},
    {"nvvm.convert.f16x2.to.f8x2", 89},
    {"nvvm.convert.f32x2.to.f4x2", 100},
    {"nvvm.convert.f32x2.to.f6x2", 100},
    {"nvvm.convert.f32x2.to.f8x2", 89},
    {"nvvm.cp.async.bulk", 90},
    {"nvvm.elect", 90},
    {"nvvm.fence.mbarrier", 90},
    {"nvvm.fence.proxy", 90},
    {"nvvm.griddepcontrol", 90},
    {"nvvm.mapa", 90},
    {"nvvm.mbarrier.arrive.expect_tx", 90},
    {"nvvm.mbarrier.complete_tx", 90},
    {"nvvm.mbarrier.expect_tx", 90},
    {"nvvm.mbarrier.try_wait", 90},
    {"nvvm.setmaxregister", 90},
    {"nvvm.stmatrix", 90},
    {"nvvm.tcgen05", 100, 100},
    {"nvvm.wgmma", 90, 90},
};

static LogicalResult checkWithoutTma(Operation *op) {
  if (isa<MmaStartOp, RolesOp>(op))
    return op->emitOpError("goes with TMA; remove the option 'cp-async'");
  if (auto load = dyn_cast<TensorMapLoadOp>(op);
      load && findTensorMap(load.getMap().getType()).isIm2col())
    return op->emitOpError(
        "needs TMA for an im2col map; 'cp-async' copies only "
        "tiled ones");
  if (auto cast = dyn_cast<DowncastOp>(op);
      cast && cast.getSource().getType().getElementType().isTF32() &&
      cast.getType().getElementType().isF32())
    return op->emitOpError("would lose the map's rounding, which only TMA's "
                           "descriptor holds; with 'cp-async', load tf32");
  return success();
}

static LogicalResult checkChip(Operation *op, const Chip &chip, bool cpAsync) {
  if (cpAsync && isa_and_present<QViewDialect>(op->getDialect()))
    return checkWithoutTma(op);
  for (const OpFamily &family : opFamilies) {
    auto supports = [&](const Chip &candidate) {
      return family.firstSm <= candidate.sm && candidate.sm <= family.lastSm;
    };
    if (supports(chip) ||
        !op->getName().getStringRef().starts_with(family.prefix))
      continue;
    InFlightDiagnostic error = op->emitOpError();
    bool isTma =
        isa<QViewDialect>(op->getDialect()) && !isa<MmaStartOp, RolesOp>(op);
    error << (isTma ? "needs TMA, which " : "needs an instruction that ")
          << chip.name << " lacks; compile for ";
    llvm::interleave(
        llvm::make_filter_range(allChips(), supports),
        [&](const Chip &other) { error << other.name; },
        [&] { error << " or "; });
    return error << (isTma ? ", or add the option 'cp-async'" : "");
  }
  return success();
}

static LogicalResult checkDeviceOp(Operation *op) {
  if (isa<DequantizeOp, MatmulOp, QuantizeOp, RepackOp, TensorMapCreateOp,
          VariantsOp, gpu::LaunchFuncOp>(op))
    return op->emitOpError(
        "runs on the host, but stands in a gpu.module; move it to a "
        "func.func outside");
  if (isa<arith::ScalingExtFOp>(op))
    return op->emitOpError(
        "must become a decode first; add --upstream-to-qview, whose remarks "
        "say what it leaves");
  if (isa<gpu::DynamicSharedMemoryOp>(op))
    return op->emitOpError(
        "is not supported; declare a 'workgroup' buffer on the kernel, "
        "which may be as large as the chip allows");
  if (isa<vector::PrintOp>(op))
    return op->emitOpError("prints on the host only; use gpu.printf");
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return alloc.emitOpError(
        "is not supported in a kernel; use a 'workgroup' buffer or "
        "memref.alloca");
  if (auto alloca = dyn_cast<memref::AllocaOp>(op);
      alloca && alloca.getType().getMemorySpace() &&
      getMemorySpace(alloca.getType()))
    return alloca.emitOpError()
           << "makes private memory only, got " << alloca.getType()
           << "; declare a 'workgroup' buffer on the kernel";
  return success();
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// Far more than a thread's registers hold. LLVM fails at 65,536.
static constexpr uint64_t maxVectorElements = 4096;

/// Of the extents that are static and not 0, as a view's type counts them.
static uint64_t countElements(ShapedType type) {
  uint64_t elements = 1;
  for (int64_t extent : type.getShape())
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(extent, 1));
  return elements;
}

static LogicalResult checkMemRefSizes(Operation *op) {
  for (Type type : op->getOperandTypes())
    if (isa<MemRefType>(type) &&
        countElements(cast<ShapedType>(type)) > maxElements)
      return op->emitOpError()
             << "takes " << type << ", but a memref has at most 2^48 elements";
  return success();
}

/// Why a kernel cannot hold a value of this type; empty if it can.
static StringRef findTypeProblem(Type type) {
  if (isa<TensorType>(type))
    return "bufferize first";
  if (isa<UnrankedMemRefType>(type))
    return "give it a rank";
  auto vector = dyn_cast<VectorType>(type);
  if (vector && vector.isScalable())
    return "use a vector of fixed length";
  if (vector && countElements(vector) > maxVectorElements)
    return "a vector has at most 4096 elements";

  Type element = getElementTypeOrSelf(getElementTypeOrSelf(type));
  if (isa<Float80Type, Float128Type, ComplexType>(element))
    return "use f16, bf16, f32 or f64";
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return {};
  if (!memref.isStrided())
    return "use a strided layout";
  if (!element.isIntOrIndexOrFloat())
    return "a memref holds integers, floats or vectors of them";
  if (element.isInteger() && !element.isInteger(1) &&
      element.getIntOrFloatBitWidth() % 8 != 0)
    return "hold packed codes as i8, and read them through a quantized view";
  if (!getMemorySpace(memref) &&
      !isa<gpu::AddressSpaceAttr>(memref.getMemorySpace()))
    return "use no memory space, or a #gpu.address_space";
  return {};
}

static LogicalResult checkType(Type type, Location loc) {
  StringRef problem = findTypeProblem(type);
  if (problem.empty())
    return success();
  return emitError(loc) << "the type " << type
                        << " is not supported in a kernel; " << problem;
}

/// Narrow floats are converted and compared, but have no arithmetic.
static LogicalResult checkNarrowArithmetic(Operation *op) {
  if (auto atomic = dyn_cast<memref::AtomicRMWOp>(op);
      atomic && atomic.getType().isTF32())
    return op->emitOpError("would leave memory unrounded, since no atomic "
                           "rounds to tf32; accumulate in f32");
  bool computes =
      isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      isa<vector::FMAOp, vector::ReductionOp, vector::MultiDimReductionOp,
          vector::ContractionOp, vector::OuterProductOp, vector::ScanOp,
          memref::AtomicRMWOp, gpu::AllReduceOp, gpu::SubgroupReduceOp>(op);
  if (!computes || isNumericCast(op) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return success();
  if (auto compare = dyn_cast<arith::CmpFOp>(op)) {
    Type element = getElementTypeOrSelf(compare.getLhs());
    return ConvertOp::verifyElements([&] { return op->emitOpError(); }, element,
                                     Float64Type::get(op->getContext()),
                                     Rounding::NearestEven);
  }
  for (Value value : llvm::concat<Value>(ValueRange(op->getOperands()),
                                         ValueRange(op->getResults())))
    if (isNarrowFloat(value.getType()))
      return op->emitOpError()
             << "cannot compute on " << value.getType()
             << "; extend it with arith.extf, and compute in f16, bf16, tf32 "
                "or f32";
  return success();
}

static LogicalResult checkTypes(Operation *op) {
  if (auto cast = dyn_cast<arith::BitcastOp>(op);
      cast && isa<MemRefType>(cast.getType()))
    return op->emitOpError("cannot cast a memref; cast the loaded values");
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(values, block.getArguments());
  for (Value value : values)
    if (failed(checkType(value.getType(), value.getLoc())))
      return failure();
  if (auto global = dyn_cast<memref::GlobalOp>(op))
    return checkType(global.getType(), global.getLoc());
  return failure(failed(checkMemRefSizes(op)) ||
                 failed(checkNarrowArithmetic(op)));
}

//===----------------------------------------------------------------------===//
// Kernels and modules
//===----------------------------------------------------------------------===//

static LogicalResult checkKernel(gpu::GPUFuncOp kernel) {
  if (!kernel.isKernel())
    return kernel.emitOpError(
        "is not marked 'kernel'; add that, or use func.func for a "
        "device function");
  StringRef name = kernel.getName();
  if (!llvm::Regex("^([A-Za-z]|[_$][A-Za-z0-9_$])[A-Za-z0-9_$]*$").match(name))
    return kernel.emitOpError()
           << "needs a name that PTX allows, got " << kernel.getNameAttr()
           << "; use ASCII letters, digits and '_', and start with a letter";
  if (llvm::is_contained({"A7", "WARP_SZ", "function_name", "inlined_at"},
                         name))
    return kernel.emitOpError()
           << "has the name '" << name << "', which PTX reserves; rename it";

  if (std::optional<ArrayRef<int32_t>> block = kernel.getKnownBlockSize()) {
    auto [x, y, z] = std::tuple<int64_t, int64_t, int64_t>(
        (*block)[0], (*block)[1], (*block)[2]);
    if (std::min({x, y, z}) < 1 || z > 64 || x * y > maxBlockThreads / z)
      return kernel.emitOpError()
             << "has a known block size of " << *block
             << ", but a block has 1 to " << maxBlockThreads
             << " threads, at most 64 of them along z";
  }
  return verifyKernelSignature(kernel);
}

static LogicalResult checkDeviceModule(gpu::GPUModuleOp module,
                                       const Chip &chip, bool cpAsync) {
  WalkResult result =
      module.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
        return failure(failed(checkChip(op, chip, cpAsync)) ||
                       failed(checkDeviceOp(op)) || failed(checkTypes(op)) ||
                       (kernel && failed(checkKernel(kernel))));
      });
  return failure(result.wasInterrupted());
}

static LogicalResult checkTopLevelOp(Operation *op, const Chip &chip,
                                     bool cpAsync) {
  if (auto module = dyn_cast<gpu::GPUModuleOp>(op))
    return checkDeviceModule(module, chip, cpAsync);
  if (auto global = dyn_cast<memref::GlobalOp>(op);
      global && global.getConstant() && global.isPrivate())
    return success();
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    return op->emitOpError(
        "cannot stand at the top level; put kernels in a gpu.module, and "
        "tensor-level ops in a func.func");
  return failure(function
                     .walk([&](Operation *inner) -> WalkResult {
                       return failure(failed(checkChip(inner, chip, cpAsync)) ||
                                      failed(checkMemRefSizes(inner)));
                     })
                     .wasInterrupted());
}

//===----------------------------------------------------------------------===//
// Host code that is kept
//===----------------------------------------------------------------------===//

static bool launchesKernels(Operation *op) {
  return isa<DequantizeOp, MatmulOp, QuantizeOp, RepackOp, gpu::LaunchFuncOp>(
      op);
}

/// Only a warning, since a host may link an allocator of managed memory.
static void checkNoKernelTakes(Operation *hostMemory) {
  Operation *launch = nullptr;
  SetVector<Operation *> users(llvm::from_range, hostMemory->getUsers());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (isa<gpu::HostRegisterOp>(user))
      return;
    if (launchesKernels(user))
      launch = user;
    else if (isa<ViewLikeOpInterface, MakeQuantizedViewOp, MakeViewOp,
                 ReinterpretOp, TensorMapCreateOp, WithLayoutOp, WithScaleOp>(
                 user))
      users.insert_range(user->getResult(0).getUsers());
  }
  if (launch)
    emitWarning(hostMemory->getLoc())
        << "'" << hostMemory->getName() << "' gives host memory, but '"
        << launch->getName()
        << "' uses it on the GPU; use gpu.alloc, or remove 'keep-host'";
}

static LogicalResult checkKeptOp(Operation *op) {
  if (isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(op) &&
      !isa<VariantsOp>(op->getParentOp()))
    checkNoKernelTakes(op);
  if (launchesKernels(op))
    return checkMemRefSizes(op);
  if (!isa_and_present<QViewDialect>(op->getDialect()) ||
      isa<BytesOp, LenOp, MakeQuantizedViewOp, MakeViewOp, RankOp,
          ReinterpretOp, ShapeOp, TensorMapCreateOp, VariantsOp, WithLayoutOp,
          WithScaleOp>(op))
    return success();
  if (isa<TensorDequantizeOp, TensorMatmulOp, TensorQuantizeOp>(op))
    return op->emitOpError(
        "works on tensors, and a host that is kept chooses their memory; "
        "bufferize first, as --qview-bufferize-functions does, or remove "
        "'keep-host'");
  return op->emitOpError("runs on the GPU; move it into a kernel");
}

/// A host that is kept may hold any op of another dialect.
static LogicalResult checkKeptCode(Operation *root, const Chip &chip,
                                   bool cpAsync) {
  if (auto module = dyn_cast<gpu::GPUModuleOp>(root))
    return checkDeviceModule(module, chip, cpAsync);
  WalkResult result =
      root->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (isa<gpu::GPUModuleOp>(op))
          return op->emitOpError("must stand at the top level; move it there");
        if (isa<gpu::BinaryOp>(op))
          return op->emitOpError("is already compiled; run QView's pipeline "
                                 "before --gpu-module-to-binary");
        if (isa<gpu::LaunchOp>(op))
          return op->emitOpError("must become a kernel first; run upstream's "
                                 "--gpu-kernel-outlining");
        if (launchesKernels(op) && !isa<gpu::LaunchFuncOp>(op) &&
            !isa<func::FuncOp>(root))
          return op->emitOpError("must stand in a func.func at the top level");
        return failure(failed(checkKeptOp(op)) ||
                       failed(checkChip(op, chip, cpAsync)));
      });
  return failure(result.wasInterrupted());
}

namespace {
struct CheckInputPass : qview::impl::CheckInputPassBase<CheckInputPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *target = findChipFor(getOperation(), chip);
    if (!target)
      return signalPassFailure();
    auto *check = keepHost ? checkKeptCode : checkTopLevelOp;
    for (Operation &op : getOperation().getOps())
      if (failed(check(&op, *target, cpAsync)))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
