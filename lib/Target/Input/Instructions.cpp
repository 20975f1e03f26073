//===- Instructions.cpp - Refuses ops that the chip lacks -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

namespace {
/// Ops whose names start with `prefix` need a chip that `supports` them.
struct OpFamily {
  StringLiteral prefix;
  bool (*supports)(const Chip &);
};
} // namespace

static bool fromSm90(const Chip &chip) { return chip.sm >= 90; }
static bool tma(const Chip &chip) { return chip.hasTma(); }
static bool fp8(const Chip &chip) { return chip.convertsFp8(); }
static bool fp4AndFp6(const Chip &chip) { return chip.convertsMicroscaling(); }
static bool wgmma(const Chip &chip) { return chip.hasWgmma; }
static bool tcgen05(const Chip &chip) { return chip.hasTcgen05; }

/// Upstream lowers many of these to inline PTX, which only ptxas would refuse.
static constexpr OpFamily opFamilies[] = {
    {"qview.tensor_map", tma},
    {"qview.barrier", tma},
    {"qview.quantized_load", tma},
    {"qview.roles", fromSm90},
    {"qview.mma_start", wgmma},
    {"gpu.cluster", fromSm90},
    {"nvgpu.mbarrier.arrive.expect_tx", fromSm90},
    {"nvgpu.mbarrier.try_wait", fromSm90},
    {"nvgpu.tma", tma},
    {"nvgpu.warpgroup", wgmma},
    {"nvvm.cluster", fromSm90},
    {"nvvm.convert.f4x2", fp4AndFp6},
    {"nvvm.convert.f6x2", fp4AndFp6},
    {"nvvm.convert.f8x2", fp8},
    {"nvvm.convert.f16x2.to.f8x2", fp8},
    {"nvvm.convert.f32x2.to.f4x2", fp4AndFp6},
    {"nvvm.convert.f32x2.to.f6x2", fp4AndFp6},
    {"nvvm.convert.f32x2.to.f8x2", fp8},
    {"nvvm.cp.async.bulk", tma},
    {"nvvm.elect", fromSm90},
    {"nvvm.fence.mbarrier", fromSm90},
    {"nvvm.fence.proxy", fromSm90},
    {"nvvm.griddepcontrol", fromSm90},
    {"nvvm.mapa", fromSm90},
    {"nvvm.mbarrier.arrive.expect_tx", fromSm90},
    {"nvvm.mbarrier.complete_tx", fromSm90},
    {"nvvm.mbarrier.expect_tx", fromSm90},
    {"nvvm.mbarrier.try_wait", fromSm90},
    {"nvvm.setmaxregister", fromSm90},
    {"nvvm.stmatrix", fromSm90},
    {"nvvm.tcgen05", tcgen05},
    {"nvvm.wgmma", wgmma},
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

LogicalResult qview::checkChip(Operation *op, const Chip &chip, bool cpAsync) {
  if (cpAsync && isa_and_present<QViewDialect>(op->getDialect()))
    return checkWithoutTma(op);
  for (const OpFamily &family : opFamilies) {
    if (family.supports(chip) ||
        !op->getName().getStringRef().starts_with(family.prefix))
      continue;
    InFlightDiagnostic error = op->emitOpError();
    bool isTma =
        isa<QViewDialect>(op->getDialect()) && !isa<MmaStartOp, RolesOp>(op);
    error << (isTma ? "needs TMA, which " : "needs an instruction that ")
          << chip.name << " lacks; compile for ";
    llvm::interleave(
        llvm::make_filter_range(allChips(), family.supports),
        [&](const Chip &other) { error << other.name; },
        [&] { error << " or "; });
    return error << (isTma ? ", or add the option 'cp-async'" : "");
  }
  return success();
}
