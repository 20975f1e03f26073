//===- QViewToNVGPU.cpp - TMA copies and barriers -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A barrier becomes a group of mbarriers and, in each thread, a word with the
// phase that each slot will complete next. Each mbarrier expects one arrival:
// the commit, by the block's first thread, which also issues the copies. With
// cp.async, every thread copies and arrives. A barrier that is released expects
// one arrival from each warp of the role.
//
// A tensor map becomes its descriptor, and a memref of the tensor.
//
//===----------------------------------------------------------------------===//

#include "OrderCopies.h"
#include "QView/Chip/Chip.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "Roles.h"
#include "TileCopy.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTONVGPUPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static Attribute getWorkgroupSpace(MLIRContext *context) {
  return gpu::AddressSpaceAttr::get(context, gpu::AddressSpace::Workgroup);
}

static nvgpu::MBarrierGroupType getGroupType(BarrierType type) {
  MLIRContext *context = type.getContext();
  return nvgpu::MBarrierGroupType::get(context, getWorkgroupSpace(context),
                                       type.getSlots());
}

static MemRefType getPhasesType(MLIRContext *context) {
  return MemRefType::get({}, IntegerType::get(context, 32));
}

static Type getDescriptorType(TensorMapType map) {
  MLIRContext *context = map.getContext();
  return nvgpu::TensorMapDescriptorType::get(
      context,
      MemRefType::get(map.getTileShape(), map.getElementType(), AffineMap(),
                      getWorkgroupSpace(context)),
      nvgpu::TensorMapSwizzleKind::SWIZZLE_NONE,
      nvgpu::TensorMapL2PromoKind::L2PROMO_NONE,
      nvgpu::TensorMapOOBKind::OOB_ZERO,
      nvgpu::TensorMapInterleaveKind::INTERLEAVE_NONE);
}

/// Of the block, or of the role that holds `op`.
static void inFirstThread(IndexBuilder &b, Operation *op,
                          IndexBuilder::Body body) {
  Value any = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  if (std::optional<Role> role = Role::around(op))
    return b.when(b.equal(any, role->firstThread), body);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::z})
    any = arith::OrIOp::create(b, any, gpu::ThreadIdOp::create(b, axis));
  b.when(b.equal(any, int64_t{0}), body);
}

static Value countThreads(IndexBuilder &b) {
  Value count = b.index(1);
  for (auto axis : {gpu::Dimension::x, gpu::Dimension::y, gpu::Dimension::z})
    count = b.mul(count, gpu::BlockDimOp::create(b, axis).getResult());
  return count;
}

/// Flattens operands that each convert to one value.
static SmallVector<Value> flatten(ArrayRef<ValueRange> operands) {
  return llvm::map_to_vector(operands,
                             [](ValueRange one) { return one.front(); });
}

template <typename Adaptor>
static Mbarrier getMbarrier(IndexBuilder &b, Adaptor adaptor) {
  Value group = adaptor.getBarrier()[0];
  int64_t slots =
      cast<nvgpu::MBarrierGroupType>(group.getType()).getNumBarriers();
  return {group, adaptor.getSlot().empty()
                     ? b.index(int64_t{0})
                     : b.rem(adaptor.getSlot()[0], slots)};
}

template <typename OpType, typename Adaptor>
static TileCopy getCopy(IndexBuilder &b, OpType op, Adaptor adaptor) {
  return {b,
          cast<TensorMapType>(op.getMap().getType()),
          adaptor.getMap()[0],
          adaptor.getMap()[1],
          flatten(adaptor.getCoordinates()),
          {},
          {}};
}

namespace {
/// Each `lower` builds what an op does, and gives the parts of its result.
struct Lowering {
  using Parts = SmallVector<Value>;
  template <typename OpType>
  using Adaptor = typename OpConversionPattern<OpType>::OneToNOpAdaptor;

  Parts lower(BarrierCreateOp op, Adaptor<BarrierCreateOp> adaptor);
  Parts lower(BarrierCommitOp op, Adaptor<BarrierCommitOp> adaptor);
  Parts lower(BarrierReleaseOp op, Adaptor<BarrierReleaseOp> adaptor);
  Parts lower(BarrierWaitOp op, Adaptor<BarrierWaitOp> adaptor);
  Parts lower(TensorMapLoadOp op, Adaptor<TensorMapLoadOp> adaptor);
  Parts lower(TensorMapStoreOp op, Adaptor<TensorMapStoreOp> adaptor);
  Parts lower(TensorMapPrefetchOp op, Adaptor<TensorMapPrefetchOp> adaptor);
  Parts lower(DowncastOp op, Adaptor<DowncastOp> adaptor);
  Parts lower(ShapeOp op, Adaptor<ShapeOp> adaptor);
  Parts lower(StrideOp op, Adaptor<StrideOp> adaptor);
  void poll(Mbarrier barrier, Value parity);

  IndexBuilder &b;
  const Chip &chip;
  bool usesTma;
};

template <typename OpType>
struct Lower : OpConversionPattern<OpType> {
  Lower(const TypeConverter &converter, MLIRContext *context, const Chip &chip,
        bool usesTma)
      : OpConversionPattern<OpType>(converter, context), chip(chip),
        usesTma(usesTma) {}

  LogicalResult
  matchAndRewrite(OpType op, Lowering::Adaptor<OpType> adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ViewType>))
      return op.emitOpError("takes a view; run --qview-expand-views first");
    if (usesTma && !chip.hasTma() && isCollective(op))
      return rewriter.notifyMatchFailure(op, "the chip has no TMA");
    IndexBuilder b(op.getLoc(), rewriter);
    SmallVector<Value> parts = Lowering{b, chip, usesTma}.lower(op, adaptor);
    if (parts.empty())
      rewriter.eraseOp(op);
    else
      rewriter.replaceOpWithMultiple(op, {parts});
    return success();
  }

  const Chip &chip;
  bool usesTma;
};
} // namespace

Lowering::Parts Lowering::lower(BarrierCreateOp op, Adaptor<BarrierCreateOp>) {
  Value group = nvgpu::MBarrierCreateOp::create(b, getGroupType(op.getType()));
  inFirstThread(b, op, [&] {
    Value arrivals = usesTma ? b.index(1) : countThreads(b);
    for (Operation *user : op->getUsers())
      if (std::optional<Role> role = Role::around(user);
          role && isa<BarrierReleaseOp>(user))
        arrivals = b.index(role->threads / warpThreads);
    for (int64_t slot = 0; slot < op.getType().getSlots(); ++slot)
      nvgpu::MBarrierInitOp::create(b, group, arrivals, b.index(slot),
                                    /*predicate=*/nullptr);
    if (usesTma)
      NVVM::FenceProxyOp::create(
          b, NVVM::ProxyKind::async_shared,
          b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  });
  gpu::BarrierOp::create(b);

  // Only an allocation in the entry block becomes a register.
  Operation *function = op->getParentOfType<FunctionOpInterface>();
  b.setInsertionPointToStart(&function->getRegion(0).front());
  Value phases = memref::AllocaOp::create(b, getPhasesType(b.getContext()));
  memref::StoreOp::create(b, b.toInteger(int64_t{0}, 32), phases);
  return {group, phases};
}

Lowering::Parts Lowering::lower(BarrierCommitOp op,
                                Adaptor<BarrierCommitOp> adaptor) {
  Mbarrier barrier = getMbarrier(b, adaptor);
  auto arrive = [&] {
    nvgpu::MBarrierArriveOp::create(b, barrier.group, barrier.index);
  };
  if (usesTma) {
    inFirstThread(b, op, arrive);
    return {};
  }
  // This holds the phase open until the thread's copies are done.
  NVVM::CpAsyncMBarrierArriveOp::create(b, barrier.getPointer(b),
                                        /*noinc=*/false);
  arrive();
  return {};
}

Lowering::Parts Lowering::lower(BarrierReleaseOp,
                                Adaptor<BarrierReleaseOp> adaptor) {
  Mbarrier barrier = getMbarrier(b, adaptor);
  NVVM::SyncWarpOp::create(b, b.toInteger(-1, 32));
  Value lane = gpu::LaneIdOp::create(b, /*upper_bound=*/nullptr);
  b.when(b.equal(lane, int64_t{0}), [&] {
    nvgpu::MBarrierArriveOp::create(b, barrier.group, barrier.index);
  });
  return {};
}

/// The wait that chips before sm_90 have.
void Lowering::poll(Mbarrier barrier, Value parity) {
  SmallVector<Value> operands = {
      barrier.getAddress(b), arith::ExtUIOp::create(b, b.getI32Type(), parity)};
  LLVM::InlineAsmOp::create(b, TypeRange(), operands,
                            "{ .reg .pred done; again: "
                            "mbarrier.test_wait.parity.shared.b64 done, [$0], "
                            "$1; @!done bra again; }",
                            "r,r,~{memory}", /*has_side_effects=*/true,
                            /*is_align_stack=*/false, LLVM::TailCallKind::None,
                            /*asm_dialect=*/{}, /*operand_attrs=*/{});
}

Lowering::Parts Lowering::lower(BarrierWaitOp, Adaptor<BarrierWaitOp> adaptor) {
  // How long one try may suspend the thread; the op tries until it succeeds.
  constexpr int64_t nanoseconds = 10'000'000;
  Mbarrier barrier = getMbarrier(b, adaptor);
  Value cell = adaptor.getBarrier()[1];
  Value shift = b.toInteger(barrier.index, 32);
  Value phases = memref::LoadOp::create(b, cell);
  Value parity = arith::TruncIOp::create(
      b, b.getI1Type(), arith::ShRUIOp::create(b, phases, shift));
  if (usesTma)
    nvgpu::MBarrierTryWaitParityOp::create(b, barrier.group, parity,
                                           b.index(nanoseconds), barrier.index);
  else
    poll(barrier, parity);
  Value bit = arith::ShLIOp::create(b, b.toInteger(1, 32), shift);
  memref::StoreOp::create(b, arith::XOrIOp::create(b, phases, bit), cell);
  return {};
}

Lowering::Parts Lowering::lower(TensorMapLoadOp op,
                                Adaptor<TensorMapLoadOp> adaptor) {
  TileCopy copy = getCopy(b, op, adaptor);
  copy.offsets = flatten(adaptor.getOffsets());
  copy.tile = op.getTile();
  Mbarrier barrier = getMbarrier(b, adaptor);
  if (usesTma)
    inFirstThread(b, op, [&] { copy.loadWithTma(chip, barrier); });
  else
    copy.loadWithThreads();
  return {};
}

Lowering::Parts Lowering::lower(TensorMapStoreOp op,
                                Adaptor<TensorMapStoreOp> adaptor) {
  TileCopy copy = getCopy(b, op, adaptor);
  copy.tile = op.getTile();
  orderBeforeCopy(b, usesTma);
  if (usesTma)
    b.when(
        copy.suitsTmaStore(),
        [&] { inFirstThread(b, op, [&] { copy.storeWithTma(); }); },
        [&] { copy.storeWithThreads(); });
  else
    copy.storeWithThreads();
  gpu::BarrierOp::create(b);
  return {};
}

Lowering::Parts Lowering::lower(TensorMapPrefetchOp op,
                                Adaptor<TensorMapPrefetchOp> adaptor) {
  TileCopy copy = getCopy(b, op, adaptor);
  copy.offsets = flatten(adaptor.getOffsets());
  if (usesTma)
    inFirstThread(b, op, [&] { copy.prefetch(); });
  return {};
}

Lowering::Parts Lowering::lower(DowncastOp op, Adaptor<DowncastOp> adaptor) {
  Value descriptor =
      UnrealizedConversionCastOp::create(b, getDescriptorType(op.getType()),
                                         adaptor.getSource()[0])
          .getResult(0);
  return {descriptor, adaptor.getSource()[1]};
}

Lowering::Parts Lowering::lower(ShapeOp op, Adaptor<ShapeOp> adaptor) {
  return {memref::DimOp::create(b, adaptor.getView()[1], op.getAxis())};
}

Lowering::Parts Lowering::lower(StrideOp op, Adaptor<StrideOp> adaptor) {
  return {memref::ExtractStridedMetadataOp::create(b, adaptor.getView()[1])
              .getStrides()[op.getAxis()]};
}

namespace {
struct QViewToNVGPUPass : qview::impl::QViewToNVGPUPassBase<QViewToNVGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *gpu = findChipFor(getOperation(), chip);
    if (!gpu)
      return signalPassFailure();
    bool usesTma = !cpAsync;
    getOperation()->walk(
        [&](FunctionOpInterface function) { orderCopies(function, usesTma); });

    MLIRContext *context = &getContext();
    ExpandingTypeConverter converter;
    converter.addConversion(
        [](TensorMapType type, SmallVectorImpl<Type> &types) {
          types.append({getDescriptorType(type), type.getArrayType()});
          return success();
        });
    converter.addConversion(
        [&](BarrierType type, SmallVectorImpl<Type> &types) {
          types.append({getGroupType(type), getPhasesType(context)});
          return success();
        });
    RewritePatternSet patterns(context);
    patterns.add<Lower<BarrierCreateOp>, Lower<BarrierCommitOp>,
                 Lower<BarrierReleaseOp>, Lower<BarrierWaitOp>,
                 Lower<TensorMapLoadOp>, Lower<TensorMapStoreOp>,
                 Lower<TensorMapPrefetchOp>, Lower<DowncastOp>, Lower<ShapeOp>,
                 Lower<StrideOp>>(converter, context, *gpu, usesTma);
    ConversionTarget target(*context);
    target.addIllegalOp<BarrierCreateOp, BarrierCommitOp, BarrierReleaseOp,
                        BarrierWaitOp, TensorMapLoadOp, TensorMapStoreOp,
                        TensorMapPrefetchOp, DowncastOp, StrideOp>();
    target.addDynamicallyLegalOp<ShapeOp>(
        [](ShapeOp op) { return !isa<TensorMapType>(op.getView().getType()); });
    if (failed(applyTypeExpansion(getOperation(), converter, target,
                                  std::move(patterns))))
      return signalPassFailure();
    getOperation()->walk(lowerRoles);
  }
};
} // namespace
