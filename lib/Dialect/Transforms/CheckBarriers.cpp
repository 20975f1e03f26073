//===- CheckBarriers.cpp - Refuses copies that would hang -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace qview {
#define GEN_PASS_DEF_CHECKBARRIERSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
/// The values of a function that may differ between the threads of a block.
class Divergence {
public:
  explicit Divergence(Operation *function);

  bool differs(Value value) const { return values.contains(value); }
  /// The branch or loop that may keep some threads from `op`, if any.
  Operation *findDivergentControl(Operation *op) const;

private:
  void add(ValueRange range);
  void propagate(OpOperand &use);
  void addSuccessorInputs(RegionBranchOpInterface op, OpOperand &use);

  Operation *function;
  DenseSet<Value> values;
  SmallVector<Value> worklist;
  /// Ops that choose where control goes from a value that differs.
  SmallPtrSet<Operation *, 8> branches;
};
} // namespace

static bool startsDivergence(Operation *op) {
  return isa<gpu::ThreadIdOp, gpu::GlobalIdOp, gpu::LaneIdOp, gpu::SubgroupIdOp,
             NVVM::ThreadIdXOp, NVVM::ThreadIdYOp, NVVM::ThreadIdZOp,
             NVVM::LaneIdOp, NVVM::WarpIdOp, NVVM::ElectSyncOp,
             memref::AtomicRMWOp, memref::GenericAtomicRMWOp, MmaOp,
             MmaStartOp>(op);
}

Divergence::Divergence(Operation *function) : function(function) {
  function->walk([&](Operation *op) {
    if (startsDivergence(op))
      add(op->getResults());
  });
  while (!worklist.empty())
    for (OpOperand &use : worklist.pop_back_val().getUses())
      propagate(use);
}

void Divergence::add(ValueRange range) {
  for (Value value : range)
    if (values.insert(value).second)
      worklist.push_back(value);
}

/// An operand is either handed on to regions and results, or steers `op`.
void Divergence::addSuccessorInputs(RegionBranchOpInterface op,
                                    OpOperand &use) {
  RegionBranchSuccessorMapping inputs;
  op.getSuccessorOperandInputMapping(inputs);
  if (auto handedOn = inputs.find(&use); handedOn != inputs.end())
    return add(handedOn->second);
  branches.insert(op);
  add(op->getResults());
}

void Divergence::propagate(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto branch = dyn_cast<BranchOpInterface>(user)) {
    if (auto input = branch.getSuccessorBlockArgument(use.getOperandNumber()))
      return add(*input);
    branches.insert(user);
    return add(user->getParentOp()->getResults());
  }
  Operation *holder =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  if (auto regionBranch = dyn_cast<RegionBranchOpInterface>(holder))
    return addSuccessorInputs(regionBranch, use);
  // A reduction over the block gives each thread the same result.
  if (!isa<gpu::AllReduceOp>(holder))
    add(holder->getResults());
}

Operation *Divergence::findDivergentControl(Operation *op) const {
  for (; op != function; op = op->getParentOp()) {
    if (branches.contains(op->getParentOp()))
      return op->getParentOp();
    // Unstructured control flow is not followed to where it joins again.
    if (!op->getBlock()->isEntryBlock())
      for (Block &block : *op->getParentRegion())
        if (branches.contains(&block.back()))
          return &block.back();
  }
  return nullptr;
}

static LogicalResult checkUniform(Operation *op, const Divergence &divergence) {
  if (Operation *control = divergence.findDivergentControl(op)) {
    InFlightDiagnostic error =
        op->emitOpError("must be run by every thread of the block, but stands "
                        "under a condition "
                        "that depends on the thread; move it out, since the "
                        "lowering elects the "
                        "thread that acts");
    error.attachNote(control->getLoc()) << "the threads may part here";
    return error;
  }
  for (OpOperand &operand : op->getOpOperands())
    if (divergence.differs(operand.get()))
      return op->emitOpError()
             << "needs the same operands in every thread of the block, but "
                "operand #"
             << operand.getOperandNumber()
             << " depends on the thread; compute it from gpu.block_id";
  return success();
}

static bool mayRunTwice(Operation *op) {
  for (; !isa<FunctionOpInterface>(op); op = op->getParentOp())
    if (isa<LoopLikeOpInterface>(op->getParentOp()) ||
        op->getBlock()->isReachable(op->getBlock()))
      return true;
  return false;
}

static LogicalResult checkLifetime(BarrierCreateOp create) {
  if (mayRunTwice(create))
    return create.emitOpError("must run once, but stands in a loop; create the "
                              "barrier before the loop, which can reuse it");
  // A barrier that is passed on may be served under another name.
  if (!llvm::all_of(create->getUsers(), isCollective) || create->use_empty())
    return success();
  if (llvm::none_of(create->getUsers(),
                    llvm::IsaPred<BarrierCommitOp, BarrierReleaseOp>))
    return create.emitOpError(
        "makes a barrier that is never committed, so no wait "
        "on it can end; add qview.barrier_commit after the "
        "copies");
  if (llvm::none_of(create->getUsers(), llvm::IsaPred<BarrierWaitOp>))
    return create.emitOpError(
        "makes a barrier that is never awaited, so its copies "
        "may outlive the block; add qview.barrier_wait "
        "before reading the tile");
  // Each thread counts the phases that it has awaited.
  SmallPtrSet<Operation *, 2> places;
  for (Operation *user : create->getUsers())
    if (isa<BarrierWaitOp>(user))
      places.insert(user->getParentOfType<RolesOp>());
  if (places.size() > 1)
    return create.emitOpError(
        "makes a barrier that is awaited both inside and outside a "
        "qview.roles, so some threads would miss a phase; use two barriers");
  return success();
}

static LogicalResult checkRoles(RolesOp op) {
  auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
  int32_t threads = op.getFirstThread(op.getRoles().size());
  if (kernel && kernel.getKnownBlockSize() != ArrayRef({threads, 1, 1}))
    return op.emitOpError()
           << "covers " << threads << " threads, so the kernel needs "
           << "'known_block_size = array<i32: " << threads << ", 1, 1>'";
  if (op.getRegisters() &&
      (mayRunTwice(op) || (kernel && kernel
                                         .walk([&](RolesOp other) {
                                           return other == op
                                                      ? WalkResult::advance()
                                                      : WalkResult::interrupt();
                                         })
                                         .wasInterrupted())))
    return op.emitOpError("sets limits of registers, so it must be the "
                          "kernel's only 'roles', and run once");
  WalkResult result = op.walk([&](Operation *inner) -> WalkResult {
    if (inner != op && isa<BarrierCreateOp, QuantizedLoadOp, RolesOp,
                           TensorMapStoreOp, gpu::AllReduceOp>(inner))
      return inner->emitOpError("needs the whole block, but stands in a role; "
                                "move it out");
    return success();
  });
  return failure(result.wasInterrupted());
}

/// The barrier must know, when it is made, how many warps release it.
static LogicalResult checkRelease(BarrierReleaseOp op) {
  std::optional<Role> role = Role::around(op);
  auto agrees = [&](Operation *user) {
    std::optional<Role> other = Role::around(user);
    return isa<BarrierWaitOp>(user) || (isa<BarrierReleaseOp>(user) && other &&
                                        other->threads == role->threads);
  };
  if (role && op.getBarrier().getDefiningOp<BarrierCreateOp>() &&
      llvm::all_of(op.getBarrier().getUsers(), agrees))
    return success();
  return op.emitOpError("needs a barrier, straight from its barrier_create, "
                        "that one role releases and that is otherwise only "
                        "awaited");
}

static LogicalResult checkWarpgroups(MmaStartOp op) {
  int64_t threads = 0;
  if (std::optional<Role> role = Role::around(op))
    threads = std::gcd(role->firstThread, role->threads);
  else if (auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
           kernel && kernel.getKnownBlockSize())
    threads = llvm::product_of(*kernel.getKnownBlockSize());
  if (threads % 128 == 0)
    return success();
  return op.emitOpError("needs whole groups of 128 threads, each starting at a "
                        "multiple of 128");
}

static LogicalResult checkFunction(Operation *function) {
  std::optional<Divergence> divergence;
  WalkResult result = function->walk([&](Operation *op) -> WalkResult {
    if (auto start = dyn_cast<MmaStartOp>(op);
        start && failed(checkWarpgroups(start)))
      return failure();
    if (!isCollective(op))
      return success();
    if (!divergence)
      divergence.emplace(function);
    if (failed(checkUniform(op, *divergence)))
      return failure();
    if (auto roles = dyn_cast<RolesOp>(op))
      return checkRoles(roles);
    if (auto release = dyn_cast<BarrierReleaseOp>(op))
      return checkRelease(release);
    auto create = dyn_cast<BarrierCreateOp>(op);
    return create ? checkLifetime(create) : success();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct CheckBarriersPass
    : qview::impl::CheckBarriersPassBase<CheckBarriersPass> {
  void runOnOperation() override {
    getOperation()->walk([&](FunctionOpInterface function) {
      if (failed(checkFunction(function)))
        signalPassFailure();
    });
    markAllAnalysesPreserved();
  }
};
} // namespace
