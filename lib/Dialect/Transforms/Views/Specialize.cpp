//===- Specialize.cpp - One load for reads that share a scale -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "ViewMapping.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace qview {
#define GEN_PASS_DEF_SPECIALIZEPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

/// The block that holds every lane of `read`, if one provably does.
static std::optional<Position> findBlock(IndexAlgebra &algebra,
                                         QuantizedReadOp read) {
  QuantizedViewType type = read.getView().getType();
  if (read.testsBounds() || !type.loadsScales())
    return std::nullopt;
  ViewMapping view(algebra, type);
  for (unsigned index = 0; index < view.geometry.getSymbols().size(); ++index)
    view.symbols.push_back(algebra.ofUnknown(read.getView(), index) *
                           view.geometry.getSymbolDivisor(index));
  // Each stage's indices need a name of their own, and there is only the
  // view's.
  if (llvm::count_if(getLayouts(type), [](LayoutAttrInterface layout) {
        return layout.getIndexedAxis().has_value();
      }) > 1)
    return std::nullopt;
  llvm::fill(view.indexArrays, read.getView());
  SmallVector<Position> blocks = view.getBlocks(
      type.getScheme(),
      view.getLanes(read.getIndices(), getLaneCount(read.getType())));
  return blocks.size() == 1 ? std::optional(blocks.front()) : std::nullopt;
}

/// Whether the runtime has checked that nothing writes the view's buffers.
static bool isUnchanging(Value view) {
  while (auto layout = view.getDefiningOp<WithLayoutOp>()) {
    if (!layout.getIndices().empty())
      return false;
    view = layout.getSource();
  }
  if (auto reinterpret = view.getDefiningOp<ReinterpretOp>())
    return isUnchanging(reinterpret.getSource());
  return isKernelArgument(view) && !isWritable(view.getType());
}

static bool mayWrite(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return !effects ||
         llvm::any_of(*effects,
                      [](const MemoryEffects::EffectInstance &effect) {
                        return !isa<MemoryEffects::Read>(effect.getEffect());
                      });
}

/// Collects, in order, the ops of `loop` that compute `value`. Fails unless
/// they could all run before the loop.
static bool collectOps(scf::ForOp loop, Value value,
                       llvm::SetVector<Operation *> &ops) {
  constexpr size_t maxOps = 64;
  SmallVector<Value> pending = {value};
  while (!pending.empty() && ops.size() <= maxOps) {
    Value next = pending.pop_back_val();
    Operation *op = next.getDefiningOp();
    if (!op || loop.isDefinedOutsideOfLoop(next) || !ops.insert(op))
      continue;
    if (op->getNumRegions() != 0 || !isMemoryEffectFree(op))
      return false;
    llvm::append_range(pending, op->getOperands());
  }
  return pending.empty();
}

/// Makes the loop run only if it has an iteration, with room before it.
static void guard(scf::ForOp loop) {
  IndexBuilder b(loop.getLoc(), loop);
  Value runs = b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
  if (matchPattern(runs, m_One()))
    return;
  if (loop.getNumResults() == 0)
    return b.when(
        runs, [&] { loop->moveBefore(b.getBlock(), b.getInsertionPoint()); });
  ValueRange results = b.choose(
      loop.getResultTypes(), runs,
      [&] {
        loop->moveBefore(b.getBlock(), b.getInsertionPoint());
        return SmallVector<Value>(loop.getResults());
      },
      [&] { return SmallVector<Value>(loop.getInitArgs()); });
  for (auto [own, guarded] : llvm::zip(loop.getResults(), results))
    own.replaceAllUsesExcept(guarded, loop->getNextNode());
}

/// Moves `scale` out of the loop that holds it, if it is the same throughout.
/// It takes the position of the first iteration.
static bool hoist(EffectiveScaleOp scale, const IndexAlgebra &algebra,
                  const Position &block, DenseSet<Operation *> &guarded) {
  auto loop = dyn_cast<scf::ForOp>(scale->getParentOp());
  if (!loop)
    return false;
  auto varies = [&](Value value) {
    return !loop.isDefinedOutsideOfLoop(value);
  };
  llvm::SetVector<Operation *> ops;
  if (varies(scale.getView()) ||
      (!isUnchanging(scale.getView()) && mayWrite(loop)) ||
      llvm::any_of(
          block,
          [&](const Linear &x) { return algebra.dependsOn(x, varies); }) ||
      !llvm::all_of(scale.getIndices(),
                    [&](Value index) { return collectOps(loop, index, ops); }))
    return false;

  if (guarded.insert(loop).second)
    guard(loop);
  IRMapping first;
  first.map(loop.getInductionVar(), loop.getLowerBound());
  first.map(loop.getRegionIterArgs(), loop.getInitArgs());
  OpBuilder builder(loop);
  for (Operation &op : *loop.getBody())
    if (ops.contains(&op))
      builder.clone(op, first);
  scale->moveBefore(loop);
  for (OpOperand &operand : scale->getOpOperands())
    operand.set(first.lookupOrDefault(operand.get()));
  return true;
}

static void specialize(Block *code, DenseSet<Operation *> &guarded) {
  struct Group {
    Position block;
    SmallVector<QuantizedReadOp> reads;
  };
  // The reads of one block of code all run, so their promises hold together.
  IndexAlgebra algebra(/*splitsLoops=*/true);
  SmallVector<Group> groups;
  std::map<std::tuple<void *, size_t, Position>, size_t> groupOf;
  size_t writes = 0;
  for (Operation &op : *code) {
    auto read = dyn_cast<QuantizedReadOp>(op);
    writes += !read && mayWrite(&op);
    std::optional<Position> block =
        read ? findBlock(algebra, read) : std::nullopt;
    if (!block)
      continue;
    Value view = read.getView();
    auto [entry, isNew] = groupOf.try_emplace(
        {view.getAsOpaquePointer(), isUnchanging(view) ? 0 : writes, *block},
        groups.size());
    if (isNew)
      groups.push_back({*block, {}});
    groups[entry->second].reads.push_back(read);
  }

  for (auto &[block, reads] : groups) {
    ImplicitLocOpBuilder b(reads.front().getLoc(), reads.front());
    Value view = reads.front().getView();
    auto scale = EffectiveScaleOp::create(b, view, reads.front().getIndices());
    bool gains = reads.size() > 1;
    while (hoist(scale, algebra, block, guarded))
      gains = true;
    if (!gains) {
      scale.erase();
      continue;
    }
    b.setInsertionPointAfter(scale);
    Value whole = WithScaleOp::create(b, view, scale);
    for (QuantizedReadOp read : reads)
      read.getViewMutable().assign(whole);
  }
}

namespace {
struct SpecializePass : qview::impl::SpecializePassBase<SpecializePass> {
  void runOnOperation() override {
    llvm::SetVector<Block *> blocks;
    getOperation()->walk(
        [&](QuantizedReadOp read) { blocks.insert(read->getBlock()); });
    DenseSet<Operation *> guarded;
    for (Block *block : blocks)
      specialize(block, guarded);
  }
};
} // namespace
