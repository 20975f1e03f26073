//===- Divisibility.cpp - Provable divisors and alignment -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

int64_t qview::powerOfTwoIn(int64_t number) {
  return int64_t{1} << llvm::countr_zero<uint64_t>(number | maxDivisor);
}

scf::ForOp qview::getLoopCountedBy(Value value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

static int64_t multiply(int64_t a, int64_t b) {
  return std::min(a * b, maxDivisor);
}

/// The values that control flow may hand to `value`, if they are all known.
static SmallVector<Value> getIncomingValues(Value value) {
  SmallVector<Value> incoming;
  auto argument = dyn_cast<BlockArgument>(value);
  if (Block *block = value.getParentBlock();
      argument && !block->isEntryBlock()) {
    for (BlockOperand &edge : block->getUses()) {
      auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
      if (!branch)
        return {};
      incoming.push_back(branch.getSuccessorOperands(
          edge.getOperandNumber())[argument.getArgNumber()]);
    }
    return llvm::is_contained(incoming, Value()) ? SmallVector<Value>()
                                                 : incoming;
  }
  Operation *owner =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (auto regionBranch = dyn_cast<RegionBranchOpInterface>(owner)) {
    RegionBranchInverseSuccessorMapping sources;
    regionBranch.getSuccessorInputOperandMapping(sources);
    for (OpOperand *source : sources.lookup(value))
      incoming.push_back(source->get());
  }
  return incoming;
}

namespace {
/// Walks from a value to its definitions. Integers get a divisor, and memrefs
/// one of their address.
class DivisorFinder {
public:
  /// A value that a loop carries is first taken to have every divisor, and the
  /// walk is repeated with less until it bears out what was assumed.
  int64_t solve(OpFoldResult value);

private:
  int64_t find(OpFoldResult value);
  int64_t ofMerge(Value value, ValueRange incoming);
  int64_t ofInteger(Value value);
  int64_t ofMemRef(Value memref);
  int64_t ofSubView(memref::SubViewOp op);

  /// Bounds the recursion; deeper facts are only lost, never invented.
  static constexpr unsigned maxDepth = 128;
  unsigned depth = 0;
  DenseMap<Value, int64_t> found, assumed;
  bool assumedTooMuch = false;
};
} // namespace

int64_t DivisorFinder::solve(OpFoldResult value) {
  int64_t divisor = find(value);
  while (std::exchange(assumedTooMuch, false)) {
    found.clear();
    divisor = find(value);
  }
  return divisor;
}

int64_t DivisorFinder::find(OpFoldResult valueOrConstant) {
  if (std::optional<int64_t> constant = getConstantIntValue(valueOrConstant))
    return powerOfTwoIn(*constant);
  auto value = dyn_cast<Value>(valueOrConstant);
  if (!value || depth == maxDepth)
    return 1;
  if (int64_t divisor = found.lookup(value))
    return divisor;
  ++depth;
  SmallVector<Value> incoming = getIncomingValues(value);
  int64_t divisor = !incoming.empty() ? ofMerge(value, incoming)
                    : isa<MemRefType>(value.getType()) ? ofMemRef(value)
                                                       : ofInteger(value);
  --depth;
  return found[value] = divisor;
}

int64_t DivisorFinder::ofMerge(Value value, ValueRange incoming) {
  int64_t guess = found[value] = assumed.lookup_or(value, maxDivisor);
  int64_t divisor = guess;
  for (Value source : incoming)
    divisor = std::min(divisor, find(source));
  assumedTooMuch |= divisor < guess;
  return assumed[value] = divisor;
}

int64_t DivisorFinder::ofInteger(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op) {
    scf::ForOp loop = getLoopCountedBy(value);
    return loop ? std::min(find(loop.getLowerBound()), find(loop.getStep()))
                : 1;
  }
  auto operand = [&](unsigned index) { return find(op->getOperand(index)); };
  // The second operand's value, if it is a small positive constant.
  auto constant = [&]() -> int64_t {
    int64_t number = getConstantIntValue(op->getOperand(1)).value_or(0);
    return number > 0 && number <= maxDivisor ? number : 0;
  };
  auto powerOfShift = [&] {
    return constant() < 32 ? int64_t{1} << constant() : maxDivisor;
  };

  return TypeSwitch<Operation *, int64_t>(op)
      .Case<arith::AddIOp, arith::SubIOp, arith::OrIOp, arith::XOrIOp,
            arith::RemUIOp, arith::RemSIOp, arith::MinSIOp, arith::MinUIOp,
            arith::MaxSIOp, arith::MaxUIOp, index::AddOp, index::SubOp>(
          [&](auto) { return std::min(operand(0), operand(1)); })
      .Case<arith::MulIOp, index::MulOp>(
          [&](auto) { return multiply(operand(0), operand(1)); })
      .Case([&](arith::AndIOp) { return std::max(operand(0), operand(1)); })
      .Case([&](arith::SelectOp) { return std::min(operand(1), operand(2)); })
      .Case<arith::ShLIOp, index::ShlOp>(
          [&](auto) { return multiply(operand(0), powerOfShift()); })
      .Case<arith::ShRUIOp, arith::ShRSIOp>([&](auto) -> int64_t {
        if (constant() == 0 || constant() >= 32)
          return 1;
        return std::max<int64_t>(operand(0) / powerOfShift(), 1);
      })
      .Case<arith::DivUIOp, arith::DivSIOp>([&](auto) -> int64_t {
        if (!llvm::isPowerOf2_64(constant()))
          return 1;
        return std::max<int64_t>(operand(0) / constant(), 1);
      })
      .Case<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
            arith::ExtUIOp, arith::TruncIOp, index::CastSOp, index::CastUOp>(
          [&](auto) { return operand(0); })
      .Case([&](ShapeOp shape) -> int64_t {
        Type view = shape.getView().getType();
        if (isa<TensorMapType>(view))
          return 1;
        return powerOfTwoIn(
            ViewGeometry(view).getExtentDivisor(shape.getAxis()));
      })
      .Default(int64_t{1});
}

int64_t DivisorFinder::ofSubView(memref::SubViewOp op) {
  int64_t alignment = find(op.getSource());
  int64_t elementBytes = powerOfTwoIn(getElementBytes(op.getType()));
  auto [strides, offset] = op.getSourceType().getStridesAndOffset();
  for (auto [index, stride] : llvm::zip(op.getMixedOffsets(), strides)) {
    int64_t step = ShapedType::isDynamic(stride) ? 1 : powerOfTwoIn(stride);
    alignment = std::min(alignment, multiply(find(index), step) * elementBytes);
  }
  return alignment;
}

int64_t DivisorFinder::ofMemRef(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  // A vector's size says nothing of its lanes' alignment.
  int64_t natural = isa<VectorType>(type.getElementType())
                        ? 1
                        : powerOfTwoIn(getElementBytes(type));
  bool isShared = getMemorySpace(type) == MemorySpace::Workgroup;

  Operation *op = memref.getDefiningOp();
  if (!op) {
    auto argument = cast<BlockArgument>(memref);
    auto kernel = dyn_cast<gpu::GPUFuncOp>(argument.getOwner()->getParentOp());
    if (!kernel || !argument.getOwner()->isEntryBlock())
      return natural;
    if (argument.getArgNumber() < kernel.getNumArguments())
      return getArgumentAlignment(type);
    return isShared ? tmaTileAlignment : natural;
  }

  return TypeSwitch<Operation *, int64_t>(op)
      .Case([&](memref::GetGlobalOp get) -> int64_t {
        auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
            get, get.getNameAttr());
        return std::max<int64_t>(global.getAlignment().value_or(natural),
                                 isShared ? tmaTileAlignment : 1);
      })
      .Case([&](memref::AllocaOp alloca) -> int64_t {
        return alloca.getAlignment().value_or(natural);
      })
      .Case([&](memref::AssumeAlignmentOp assume) {
        return std::max<int64_t>(assume.getAlignment(),
                                 find(assume.getMemref()));
      })
      .Case<memref::CastOp, memref::MemorySpaceCastOp, memref::ExpandShapeOp,
            memref::CollapseShapeOp>(
          [&](auto) { return std::max(find(op->getOperand(0)), natural); })
      .Case([&](memref::SubViewOp subview) { return ofSubView(subview); })
      .Case([&](memref::ViewOp view) {
        return std::min(find(view.getSource()), find(view.getByteShift()));
      })
      .Case([&](memref::ReinterpretCastOp reinterpret) {
        // The new offset counts from the base, not from the old offset.
        auto source = dyn_cast<MemRefType>(reinterpret.getSource().getType());
        if (!source || !source.getLayout().isIdentity())
          return natural;
        return std::min(find(reinterpret.getSource()),
                        find(reinterpret.getMixedOffsets()[0]) * natural);
      })
      .Case([&](arith::SelectOp select) {
        return std::min(find(select.getTrueValue()),
                        find(select.getFalseValue()));
      })
      .Case([](BytesOp bytes) {
        ViewGeometry view(bytes.getView().getType());
        return view.findBuffer(bytes.getPart())->attr.getAlign();
      })
      .Case([&](UnrealizedConversionCastOp fields) {
        // The storage of a view that the kernel takes.
        bool isArgument = fields.getNumOperands() == 1 &&
                          isKernelArgument(fields.getOperand(0));
        return isArgument ? getArgumentAlignment(type) : natural;
      })
      .Default(natural);
}

int64_t qview::knownDivisor(OpFoldResult value) {
  return DivisorFinder().solve(value);
}

int64_t qview::knownAlignment(Value memref) {
  return DivisorFinder().solve(memref);
}

bool qview::isKernelArgument(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  auto kernel = dyn_cast<gpu::GPUFuncOp>(argument.getOwner()->getParentOp());
  return kernel && argument.getArgNumber() < kernel.getNumArguments();
}

int64_t qview::getArgumentAlignment(MemRefType type) {
  // A layout with an offset is how a program asks for an arbitrary slice.
  bool startsAtBase =
      type.isStrided() && type.getStridesAndOffset().second == 0;
  return startsAtBase ? 16 : getElementBytes(type);
}

int64_t qview::getElementBytes(MemRefType type) {
  Type element = type.getElementType();
  int64_t lanes = 1;
  if (auto vector = dyn_cast<VectorType>(element)) {
    lanes = vector.getNumElements();
    if (vector.getRank() > 0 && !llvm::isPowerOf2_64(vector.getShape().back()))
      lanes = lanes / vector.getShape().back() *
              llvm::PowerOf2Ceil(vector.getShape().back());
    element = vector.getElementType();
  }
  unsigned bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64;
  return lanes * llvm::PowerOf2Ceil(llvm::divideCeil(bits, 8));
}
