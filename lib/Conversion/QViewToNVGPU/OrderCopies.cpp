//===- OrderCopies.cpp - Fences before TMA copies -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OrderCopies.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace qview;

static bool isIssuedByOneThread(Operation *op) {
  return isa<TensorMapLoadOp, BarrierCommitOp>(op);
}

/// Whether a later copy must wait for what any thread does in `root`.
static bool needsOrdering(Operation *root) {
  return root
      ->walk([](Operation *op) {
        bool harmless = isIssuedByOneThread(op) ||
                        isa<BarrierCreateOp, TensorMapPrefetchOp>(op) ||
                        op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
                        isMemoryEffectFree(op);
        return harmless ? WalkResult::advance() : WalkResult::interrupt();
      })
      .wasInterrupted();
}

void qview::orderBeforeCopy(ImplicitLocOpBuilder &b, bool usesTma) {
  if (usesTma)
    NVVM::FenceProxyOp::create(b, NVVM::ProxyKind::async, /*space=*/nullptr);
  gpu::BarrierOp::create(b);
}

/// `pending` says whether anything before the region still needs ordering.
static void orderRegion(Region &region, bool pending, bool usesTma) {
  for (Block &block : region) {
    // Branches are not followed, so any other block starts with the worst case.
    pending |= !block.isEntryBlock();
    for (Operation &op : block) {
      // Within a role, it would be too late to wait for the other threads.
      if (pending && (isIssuedByOneThread(&op) || isa<RolesOp>(op))) {
        ImplicitLocOpBuilder b(op.getLoc(), &op);
        orderBeforeCopy(b, usesTma);
        pending = false;
      }
      bool pendingAfter = pending || needsOrdering(&op);
      // Unless it is an `if`, a region may run again after its own end.
      for (Region &inner : op.getRegions())
        orderRegion(inner, isa<scf::IfOp>(op) ? pending : pendingAfter,
                    usesTma);
      pending = pendingAfter;
    }
  }
}

void qview::orderCopies(FunctionOpInterface function, bool usesTma) {
  auto kernel = dyn_cast<gpu::GPUFuncOp>(*function);
  orderRegion(function.getFunctionBody(),
              /*pending=*/!kernel || !kernel.isKernel(), usesTma);
}
