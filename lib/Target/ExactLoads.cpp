//===- ExactLoads.cpp - Keeps loads to the bytes that were asked for ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExactLoads.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Pass.h"

using namespace llvm;

/// Replaces `wide`, a load of a vector, with loads of just `lanes`, each as
/// long as its alignment allows. The other lanes come from `result`.
static void split(Instruction &wide, Align alignment, const BitVector &lanes,
                  Value *result) {
  IRBuilder<> b(&wide);
  Type *element = wide.getType()->getScalarType();
  uint64_t bytes = wide.getDataLayout().getTypeStoreSize(element);
  for (int first = lanes.find_first(); first >= 0;) {
    int gap = lanes.find_next_unset(first);
    Align own = commonAlignment(alignment, first * bytes);
    unsigned count =
        bit_floor(std::min<uint64_t>((gap < 0 ? lanes.size() : gap) - first,
                                     divideCeil(own.value(), bytes)));
    LoadInst *piece = b.CreateAlignedLoad(
        FixedVectorType::get(element, count),
        b.CreateConstGEP1_64(b.getInt8Ty(), wide.getOperand(0), first * bytes),
        own);
    piece->copyMetadata(
        wide, {LLVMContext::MD_invariant_load, LLVMContext::MD_nontemporal});
    for (unsigned lane = 0; lane < count; ++lane)
      result = b.CreateInsertElement(
          result, b.CreateExtractElement(piece, lane), first + lane);
    first = lanes.find_next(first + count - 1);
  }
  wide.replaceAllUsesWith(result);
  wide.eraseFromParent();
}

static bool splitIfPartial(Instruction &op) {
  auto *type = dyn_cast<FixedVectorType>(op.getType());
  if (!type ||
      !op.getDataLayout().typeSizeEqualsStoreSize(type->getScalarType()))
    return false;
  BitVector lanes(type->getNumElements(), true);
  if (auto *load = dyn_cast<LoadInst>(&op)) {
    if (!load->isSimple() || has_single_bit(lanes.size()))
      return false;
    split(op, load->getAlign(), lanes, PoisonValue::get(type));
    return true;
  }

  auto *masked = dyn_cast<IntrinsicInst>(&op);
  if (!masked || masked->getIntrinsicID() != Intrinsic::masked_load)
    return false;
  auto *mask = dyn_cast<Constant>(masked->getArgOperand(1));
  if (!mask)
    return false;
  for (unsigned lane = 0; lane < lanes.size(); ++lane)
    lanes[lane] = mask->getAggregateElement(lane)->isOneValue();
  split(op, masked->getParamAlign(0).valueOrOne(), lanes,
        masked->getArgOperand(2));
  return true;
}

namespace {
struct SplitPartialLoads : FunctionPass {
  static inline char id = 0;
  SplitPartialLoads() : FunctionPass(id) {}

  bool runOnFunction(Function &function) override {
    bool changed = false;
    for (Instruction &op : make_early_inc_range(instructions(function)))
      changed |= splitIfPartial(op);
    return changed;
  }
};
} // namespace

void qview::ExactLoadsPassManager::add(Pass *pass) {
  // It runs inside the back end, and would join the pieces again.
  bool isVectorizer = pass->getPassName() == "GPU Load and Store Vectorizer";
  legacy::PassManager::add(pass);
  if (isVectorizer)
    legacy::PassManager::add(new SplitPartialLoads());
}
