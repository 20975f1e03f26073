//===- QViewToNVGPU.cpp - TMA copies and barriers -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A barrier becomes a group of mbarriers and, in each thread, a word with the
// phase that each slot will complete next. Each mbarrier expects one arrival:
// the commit, by the block's first thread, which also issues the copies.
//
//===----------------------------------------------------------------------===//

#include "OrderCopies.h"
#include "QView/Chip/Chip.h"
#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"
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
      MemRefType::get(map.getBox(), map.getElementType(), AffineMap(),
                      getWorkgroupSpace(context)),
      nvgpu::TensorMapSwizzleKind::SWIZZLE_NONE,
      nvgpu::TensorMapL2PromoKind::L2PROMO_NONE,
      nvgpu::TensorMapOOBKind::OOB_ZERO,
      nvgpu::TensorMapInterleaveKind::INTERLEAVE_NONE);
}

static void inFirstThread(IndexBuilder &b, IndexBuilder::Body body) {
  Value any = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::z})
    any = arith::OrIOp::create(b, any, gpu::ThreadIdOp::create(b, axis));
  b.when(b.equal(any, int64_t{0}), body);
}

namespace {
/// One mbarrier of a lowered `!qview.barrier`.
struct Slot {
  template <typename Adaptor>
  Slot(IndexBuilder &b, Adaptor adaptor)
      : group(adaptor.getBarrier()[0]), phases(adaptor.getBarrier()[1]) {
    int64_t slots =
        cast<nvgpu::MBarrierGroupType>(group.getType()).getNumBarriers();
    index = adaptor.getSlot().empty() ? b.index(int64_t{0})
                                      : b.rem(adaptor.getSlot()[0], slots);
  }

  Value group, phases, index;
};

struct LowerCreate : OpConversionPattern<BarrierCreateOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(BarrierCreateOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op.getLoc(), rewriter);
    Value group =
        nvgpu::MBarrierCreateOp::create(b, getGroupType(op.getType()));
    inFirstThread(b, [&] {
      Value arrivals = b.index(1);
      for (int64_t slot = 0; slot < op.getType().getSlots(); ++slot)
        nvgpu::MBarrierInitOp::create(b, group, arrivals, b.index(slot),
                                      /*predicate=*/nullptr);
      NVVM::FenceProxyOp::create(
          b, NVVM::ProxyKind::async_shared,
          b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
    });
    gpu::BarrierOp::create(b);

    // Only an allocation in the entry block becomes a register.
    Operation *function = op->getParentOfType<FunctionOpInterface>();
    b.setInsertionPointToStart(&function->getRegion(0).front());
    Value phases = memref::AllocaOp::create(b, getPhasesType(getContext()));
    memref::StoreOp::create(b, b.toInteger(int64_t{0}, 32), phases);
    rewriter.replaceOpWithMultiple(op, {{group, phases}});
    return success();
  }
};

struct LowerCommit : OpConversionPattern<BarrierCommitOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(BarrierCommitOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op.getLoc(), rewriter);
    Slot slot(b, adaptor);
    inFirstThread(
        b, [&] { nvgpu::MBarrierArriveOp::create(b, slot.group, slot.index); });
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerWait : OpConversionPattern<BarrierWaitOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(BarrierWaitOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    // How long one try may suspend the thread; the op tries until it succeeds.
    constexpr int64_t nanoseconds = 10'000'000;
    IndexBuilder b(op.getLoc(), rewriter);
    Slot slot(b, adaptor);
    Value shift = b.toInteger(slot.index, 32);
    Value phases = memref::LoadOp::create(b, slot.phases);
    Value parity = arith::TruncIOp::create(
        b, b.getI1Type(), arith::ShRUIOp::create(b, phases, shift));
    nvgpu::MBarrierTryWaitParityOp::create(b, slot.group, parity,
                                           b.index(nanoseconds), slot.index);
    Value bit = arith::ShLIOp::create(b, b.toInteger(1, 32), shift);
    memref::StoreOp::create(b, arith::XOrIOp::create(b, phases, bit),
                            slot.phases);
    rewriter.eraseOp(op);
    return success();
  }
};

class LowerLoad : public OpConversionPattern<TensorMapLoadOp> {
public:
  LowerLoad(const TypeConverter &converter, MLIRContext *context,
            const Chip &chip)
      : Base(converter, context), chip(chip) {}

  LogicalResult
  matchAndRewrite(TensorMapLoadOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!chip.hasTma())
      return rewriter.notifyMatchFailure(op, "the chip has no TMA");
    IndexBuilder b(op.getLoc(), rewriter);
    Slot slot(b, adaptor);
    inFirstThread(b, [&] { issue(b, op, adaptor, slot); });
    rewriter.eraseOp(op);
    return success();
  }

private:
  void issue(IndexBuilder &b, TensorMapLoadOp op, OneToNOpAdaptor adaptor,
             Slot slot) const;

  const Chip &chip;
};
} // namespace

/// The hardware takes 32-bit coordinates, innermost first. The runtime keeps
/// extents below these bounds, so a clamped box is still wholly outside the
/// tensor.
static SmallVector<Value> getCoordinates(IndexBuilder &b,
                                         ArrayRef<ValueRange> coordinates) {
  constexpr int64_t bound = (int64_t{1} << 31) - 256;
  return llvm::map_to_vector(
      llvm::reverse(coordinates), [&](ValueRange coordinate) {
        return b.max(b.min(coordinate.front(), bound), -bound);
      });
}

void LowerLoad::issue(IndexBuilder &b, TensorMapLoadOp op,
                      OneToNOpAdaptor adaptor, Slot slot) const {
  Value map = adaptor.getMap().front(), tile = adaptor.getTile().front();
  SmallVector<Value> coordinates = getCoordinates(b, adaptor.getCoordinates());
  Value barrier = LLVM::IntToPtrOp::create(
      b,
      b.getType<LLVM::LLVMPointerType>(
          llvm::to_underlying(NVVM::NVVMMemorySpace::Shared)),
      nvgpu::MBarrierGetOp::create(b, b.getI32Type(), slot.group, slot.index)
          .getResult());
  NVVM::MBarrierExpectTxOp::create(
      b, barrier, b.toInteger(op.getMap().getType().getBoxBytes(), 32));

  if (!chip.emulatesClusterCopies()) {
    nvgpu::TmaAsyncLoadOp::create(
        b, tile, slot.group, map, coordinates, slot.index,
        /*multicastMask=*/nullptr, /*predicate=*/nullptr);
    return;
  }
  // nvgpu cannot ask for the copy that stays within the block.
  for (Value &coordinate : coordinates)
    coordinate = b.toInteger(coordinate, 32);
  Value descriptor = UnrealizedConversionCastOp::create(
                         b, b.getType<LLVM::LLVMPointerType>(), map)
                         .getResult(0);
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      b, getFirstElementPointer(b, tile), descriptor, coordinates, barrier,
      /*im2colOffsets=*/ValueRange(), /*multicastMask=*/nullptr,
      /*l2CacheHint=*/nullptr, NVVM::TMALoadMode::TILE, /*isCTAOnly=*/true,
      /*group=*/nullptr, /*predicate=*/nullptr);
}

namespace {
struct QViewToNVGPUPass : qview::impl::QViewToNVGPUPassBase<QViewToNVGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    const Chip *gpu = findChipFor(getOperation(), chip);
    if (!gpu)
      return signalPassFailure();
    getOperation()->walk(orderCopies);

    MLIRContext *context = &getContext();
    ExpandingTypeConverter converter;
    converter.addConversion(getDescriptorType);
    converter.addConversion(
        [&](BarrierType type, SmallVectorImpl<Type> &types) {
          types.append({getGroupType(type), getPhasesType(context)});
          return success();
        });
    RewritePatternSet patterns(context);
    patterns.add<LowerCreate, LowerCommit, LowerWait>(converter, context);
    patterns.add<LowerLoad>(converter, context, *gpu);
    ConversionTarget target(*context);
    target.addIllegalOp<BarrierCreateOp, BarrierCommitOp, BarrierWaitOp,
                        TensorMapLoadOp>();
    if (failed(applyTypeExpansion(getOperation(), converter, target,
                                  std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
