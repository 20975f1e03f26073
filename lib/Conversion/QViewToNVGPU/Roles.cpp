//===- Roles.cpp - Warps with work of their own ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Roles.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace qview;

static void narrowBarrier(gpu::BarrierOp barrier) {
  IndexBuilder b(barrier.getLoc(), barrier);
  Role role = *Role::around(barrier);
  // Number 0 is the whole block's.
  Value number = b.toInteger(role.number + 1, 32);
  NVVM::BarrierOp::create(
      b, /*res=*/Type(), number, b.toInteger(role.threads, 32),
      /*reductionOp=*/nullptr, /*reductionPredicate=*/nullptr);
  barrier.erase();
}

/// Builds the roles from `number` on.
static void branchToRoles(IndexBuilder &b, RolesOp op, Value warp,
                          unsigned number) {
  int64_t firstWarp = op.getFirstThread(number) / warpThreads;
  auto runRole = [&] {
    // All four warps of a group must do this, the idle ones too.
    if (op.getRegisters()) {
      int64_t limit = (*op.getRegisters())[number];
      NVVM::SetMaxRegisterOp::create(
          b, limit,
          limit > op.getInitialRegisters()
              ? NVVM::SetMaxRegisterAction::increase
              : NVVM::SetMaxRegisterAction::decrease);
    }
    auto moveBody = [&] {
      b.getBlock()->getOperations().splice(
          b.getInsertionPoint(), op.getRoles()[number].front().getOperations());
    };
    if (int64_t warps = op.getWarps()[number]; warps % 4 != 0)
      b.when(b.below(warp, firstWarp + warps), moveBody);
    else
      moveBody();
  };
  if (number + 1 == op.getRoles().size())
    return runRole();
  b.when(b.below(warp, op.getFirstThread(number + 1) / warpThreads), runRole,
         [&] { branchToRoles(b, op, warp, number + 1); });
}

void qview::lowerRoles(RolesOp op) {
  op.walk(narrowBarrier);
  IndexBuilder b(op.getLoc(), op);
  // With this, ptxas gives each thread all that one block can have.
  if (op.getRegisters())
    op->getParentOfType<FunctionOpInterface>()->setAttr(
        NVVM::NVVMDialect::getMinctasmAttrName(), b.getI32IntegerAttr(1));
  // The shuffle shows ptxas that a warp does not part here.
  Value thread = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  Value warp =
      gpu::ShuffleOp::create(b, b.toInteger(b.div(thread, warpThreads), 32),
                             /*offset=*/0, warpThreads, gpu::ShuffleMode::IDX)
          .getShuffleResult();
  branchToRoles(b, op, b.toIndex(warp), 0);
  op.erase();
}
