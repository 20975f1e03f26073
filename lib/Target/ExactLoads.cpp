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

static constexpr unsigned keptMetadata[] = {LLVMContext::MD_invariant_load,
                                            LLVMContext::MD_nontemporal};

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
    piece->copyMetadata(wide, keptMetadata);
    for (unsigned lane = 0; lane < count; ++lane)
      result = b.CreateInsertElement(
          result, b.CreateExtractElement(piece, lane), first + lane);
    first = lanes.find_next(first + count - 1);
  }
  wide.replaceAllUsesWith(result);
  wide.eraseFromParent();
}

/// Replaces a load of lanes that have no addresses of their own, such as four
/// of six bits, with one of their bytes.
static LoadInst *loadAsBytes(LoadInst &load, uint64_t count) {
  IRBuilder<> b(&load);
  LoadInst *bytes =
      b.CreateAlignedLoad(FixedVectorType::get(b.getInt8Ty(), count),
                          load.getPointerOperand(), load.getAlign());
  bytes->copyMetadata(load, keptMetadata);
  Value *bits = b.CreateTrunc(
      b.CreateBitCast(bytes, b.getIntNTy(8 * count)),
      b.getIntNTy(load.getDataLayout().getTypeSizeInBits(load.getType())));
  load.replaceAllUsesWith(b.CreateBitCast(bits, load.getType()));
  load.eraseFromParent();
  return bytes;
}

static bool splitIfPartial(Instruction &op) {
  auto *type = dyn_cast<FixedVectorType>(op.getType());
  if (!type)
    return false;
  const DataLayout &layout = op.getDataLayout();
  if (uint64_t bits = layout.getTypeSizeInBits(type->getScalarType());
      bits < 8 || !has_single_bit(bits)) {
    auto *load = dyn_cast<LoadInst>(&op);
    uint64_t count = layout.getTypeStoreSize(type);
    return load && load->isSimple() && !has_single_bit(count) &&
           splitIfPartial(*loadAsBytes(*load, count));
  }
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
