//===- IndexAlgebra.cpp - Index arithmetic as sums of terms ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexAlgebra.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace qview;

using Interval = IndexAlgebra::Interval;

//===----------------------------------------------------------------------===//
// Linear
//===----------------------------------------------------------------------===//

// Factors wrap around, as the emitted arithmetic does.
static int64_t wrappingAdd(uint64_t a, uint64_t b) { return a + b; }
static int64_t wrappingMultiply(uint64_t a, uint64_t b) { return a * b; }

static int64_t commonDivisor(int64_t a, int64_t b) {
  return std::min(std::gcd(llvm::AbsoluteValue(a), llvm::AbsoluteValue(b)),
                  uint64_t{1} << 62);
}

int64_t Linear::getStep() const {
  int64_t step = 0;
  for (auto [atom, factor] : terms)
    step = commonDivisor(step, factor);
  return step;
}

int64_t Linear::getDivisor() const {
  return commonDivisor(getStep(), constant);
}

Linear Linear::operator+(const Linear &other) const {
  Linear sum = *this;
  sum.constant = wrappingAdd(constant, other.constant);
  for (auto [atom, factor] : other.terms) {
    auto *place = llvm::lower_bound(sum.terms, std::pair(atom, INT64_MIN));
    if (place == sum.terms.end() || place->first != atom)
      sum.terms.insert(place, {atom, factor});
    else if (place->second = wrappingAdd(place->second, factor); !place->second)
      sum.terms.erase(place);
  }
  return sum;
}

Linear Linear::operator*(int64_t factor) const {
  Linear product = wrappingMultiply(constant, factor);
  for (auto [atom, own] : terms)
    if (int64_t scaled = wrappingMultiply(own, factor))
      product.terms.emplace_back(atom, scaled);
  return product;
}

/// `x` as `whole × divisor + rest`. The rest has the terms that `divisor` does
/// not divide, and a constant from 0 and below it.
static std::pair<Linear, Linear> split(const Linear &x, int64_t divisor) {
  Linear whole = llvm::divideFloorSigned(x.constant, divisor);
  Linear rest = llvm::mod(x.constant, divisor);
  for (auto [atom, factor] : x.terms) {
    if (factor % divisor == 0)
      whole.terms.emplace_back(atom, factor / divisor);
    else
      rest.terms.emplace_back(atom, factor);
  }
  return {whole, rest};
}

static Linear termOf(unsigned atom, int64_t factor = 1) {
  Linear term;
  term.terms.emplace_back(atom, factor);
  return term;
}

//===----------------------------------------------------------------------===//
// Atoms
//===----------------------------------------------------------------------===//

Linear IndexAlgebra::intern(const Atom &atom) {
  auto [entry, isNew] = known.try_emplace(
      {atom.kind, atom.value.getAsOpaquePointer(), atom.x, atom.y},
      atoms.size());
  if (isNew)
    atoms.push_back(atom);
  return termOf(entry->second);
}

Interval IndexAlgebra::getRange(const Linear &x) const {
  Interval range = {static_cast<double>(x.constant),
                    static_cast<double>(x.constant)};
  auto limit = [](double &low, double &high) {
    low = std::abs(low) > 0x1p52 ? -INFINITY : low;
    high = std::abs(high) > 0x1p52 ? INFINITY : high;
  };
  limit(range.low, range.high);
  for (auto [atom, factor] : x.terms) {
    auto [low, high] =
        std::minmax({atoms[atom].range.low * static_cast<double>(factor),
                     atoms[atom].range.high * static_cast<double>(factor)});
    limit(low, high);
    limit(range.low += low, range.high += high);
  }
  return range;
}

void IndexAlgebra::assume(const Linear &x, Interval range) {
  if (x.terms.size() != 1 || x.terms.front().second < 0)
    return;
  auto [atom, factor] = x.terms.front();
  auto solve = [&](double end) {
    return (end - static_cast<double>(x.constant)) /
           static_cast<double>(factor);
  };
  Interval &own = atoms[atom].range;
  Interval narrower = {std::max(own.low, std::ceil(solve(range.low))),
                       std::min(own.high, std::floor(solve(range.high)))};
  if (narrower.low <= narrower.high)
    own = narrower;
}

Linear IndexAlgebra::ofLeaf(Value value, int64_t divisor, Interval range) {
  Linear leaf = intern({Atom::Leaf, value, 0, divisor, {}}) * divisor;
  assume(leaf, range);
  return leaf;
}

Linear IndexAlgebra::ofSize(Value value, int64_t divisor) {
  Linear size = divisor == 1 || getConstantIntValue(value)
                    ? ofValue(value)
                    : ofLeaf(value, std::lcm(divisor, knownDivisor(value)), {});
  assume(size, {0, INFINITY});
  return size;
}

Linear IndexAlgebra::ofUnknown(Value owner, unsigned index) {
  return intern({Atom::Unknown, owner, index, 0, {}});
}

Linear IndexAlgebra::lookUp(Value pointer, const Linear &index) {
  return intern({Atom::Lookup, pointer, index, 0, {INT32_MIN, INT32_MAX}});
}

/// What the op that defines `value` says of it, without its other operands.
static Interval getOwnRange(Value value) {
  if (scf::ForOp loop = getLoopCountedBy(value)) {
    std::optional<int64_t> first = getConstantIntValue(loop.getLowerBound()),
                           end = getConstantIntValue(loop.getUpperBound());
    if (!first || *first < 0 || loop.getUnsignedCmp())
      return {};
    return {0, end ? static_cast<double>(*end) - 1 : INFINITY};
  }
  if (!value.getDefiningOp())
    return {};
  auto upTo = [](Value limit, int gap) {
    int64_t number = getConstantIntValue(limit).value_or(0);
    return number > 0 ? Interval{0, static_cast<double>(number - gap)}
                      : Interval();
  };
  return TypeSwitch<Operation *, Interval>(value.getDefiningOp())
      .Case([](gpu::ThreadIdOp id) {
        auto kernel = id->getParentOfType<gpu::GPUFuncOp>();
        auto block = kernel ? kernel.getKnownBlockSizeAttr() : nullptr;
        return Interval{
            0,
            block ? block[llvm::to_underlying(id.getDimension())] - 1.0 : 1023};
      })
      .Case([](gpu::LaneIdOp) { return Interval{0, 31}; })
      .Case([](gpu::BlockIdOp) { return Interval{0, INT32_MAX}; })
      .Case([](gpu::GlobalIdOp) { return Interval{0, UINT32_MAX}; })
      .Case([&](arith::RemUIOp op) { return upTo(op.getRhs(), 1); })
      .Case([&](arith::AndIOp op) { return upTo(op.getRhs(), 0); })
      .Default(Interval());
}

std::optional<Linear> IndexAlgebra::lookThrough(Value value, unsigned depth) {
  if (scf::ForOp loop = getLoopCountedBy(value); loop && splitsLoops) {
    // A loop from `start` to `start + length`.
    auto end = loop.getUpperBound().getDefiningOp<arith::AddIOp>();
    int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
    if (!end || end.getLhs() != loop.getLowerBound() || step < 1)
      return std::nullopt;
    int64_t length = getConstantIntValue(end.getRhs()).value_or(0);
    if (length < 1)
      return std::nullopt;
    Linear progress = ofUnknown(value, 0) * step;
    assume(progress, {0, static_cast<double>(length - 1)});
    return ofValue(loop.getLowerBound(), depth + 1) + progress;
  }

  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::MulIOp>(op))
    return std::nullopt;
  Linear x = ofValue(op->getOperand(0), depth + 1);
  Linear y = ofValue(op->getOperand(1), depth + 1);
  Interval xRange = getRange(x), yRange = getRange(y);
  if (isa<arith::MulIOp>(op)) {
    auto magnitude = [](Interval range) {
      return std::max(-range.low, range.high);
    };
    if ((x.isConstant() || y.isConstant()) &&
        magnitude(xRange) * magnitude(yRange) < 0x1p52)
      return multiply(x, y);
    return std::nullopt;
  }
  // An addend that only fills the other's low zero bits carries nothing.
  auto fills = [](Interval low, const Linear &high) {
    return low.low >= 0 &&
           low.high < static_cast<double>(powerOfTwoIn(high.getDivisor()));
  };
  if ((xRange.isFinite() && yRange.isFinite()) || fills(xRange, y) ||
      fills(yRange, x))
    return x + y;
  return std::nullopt;
}

Linear IndexAlgebra::ofValue(Value value, unsigned depth) {
  constexpr unsigned maxDepth = 6;
  if (std::optional<int64_t> constant = getConstantIntValue(value);
      constant && llvm::AbsoluteValue(*constant) <= uint64_t{maxElements})
    return *constant;
  if (depth < maxDepth)
    if (std::optional<Linear> inner = lookThrough(value, depth))
      return *inner;
  return ofLeaf(value, knownDivisor(value), getOwnRange(value));
}

//===----------------------------------------------------------------------===//
// Products and quotients
//===----------------------------------------------------------------------===//

Linear IndexAlgebra::multiply(const Linear &x, const Linear &y) {
  Linear result = x * y.constant + y.getVariablePart() * x.constant;
  if (x.isConstant() || y.isConstant())
    return result;
  // Not multiplied out, which would take a multiplication for each term.
  Linear first = split(x.getVariablePart(), x.getStep()).first;
  Linear second = split(y.getVariablePart(), y.getStep()).first;
  if (second < first)
    std::swap(first, second);
  Interval range;
  if (getRange(first).low >= 0 && getRange(second).low >= 0)
    range.low = 0;
  return result + intern({Atom::Product, nullptr, first, second, range}) *
                      x.getStep() * y.getStep();
}

/// The quotient, if what does not divide is too small to change it.
std::optional<Linear> IndexAlgebra::divideWithoutAtom(const Linear &x,
                                                      int64_t divisor) const {
  auto [whole, rest] = split(x, divisor);
  if (rest.isConstant())
    return whole;
  Interval range = getRange(rest);
  if (range.low >= 0 && range.high < static_cast<double>(divisor))
    return whole;
  return std::nullopt;
}

Linear IndexAlgebra::divideByConstant(const Linear &x, int64_t divisor,
                                      bool nonNegative) {
  if (std::optional<Linear> quotient = divideWithoutAtom(x, divisor))
    return *quotient;
  auto [whole, rest] = split(x, divisor);
  SmallVector<int64_t> factors(llvm::make_second_range(rest.terms));
  factors.push_back(rest.getStep());
  for (int64_t factor : factors)
    if (int64_t common = commonDivisor(factor, divisor); common > 1)
      if (std::optional<Linear> coarser = divideWithoutAtom(x, common))
        return divideByConstant(*coarser, divisor / common, nonNegative);

  // Without its whole part, `x` may be negative, and only a shift does not
  // mind.
  if (nonNegative && getRange(rest).low < 0 && !llvm::isPowerOf2_64(divisor))
    std::tie(whole, rest) = std::pair(Linear(), x);
  Interval range = getRange(rest);
  if (nonNegative && rest == x)
    range.low = std::max(range.low, 0.0);
  auto scale = [&](double end) {
    return std::floor(end / static_cast<double>(divisor));
  };
  bool isSigned = range.low < 0 || llvm::isPowerOf2_64(divisor);
  return whole + intern({isSigned ? Atom::SignedQuotient : Atom::Quotient,
                         nullptr,
                         rest,
                         divisor,
                         {scale(getRange(rest).low), scale(range.high)}});
}

Linear IndexAlgebra::divide(const Linear &x, const Linear &y,
                            bool nonNegative) {
  // Only an empty view divides by a constant zero, and none of it is reached.
  if (y.isConstant())
    return y.constant > 0 ? divideByConstant(x, y.constant, nonNegative) : 0;
  int64_t common = y.getDivisor();
  if (!divideWithoutAtom(x, common))
    common = commonDivisor(common, x.getStep());
  Linear dividend = divideByConstant(x, common, nonNegative);
  if (dividend == Linear())
    return dividend;
  return intern({nonNegative ? Atom::Quotient : Atom::SignedQuotient,
                 nullptr,
                 dividend,
                 split(y, common).first,
                 {}});
}

Linear IndexAlgebra::evaluate(AffineExpr expr, ArrayRef<Linear> dims,
                              ArrayRef<Linear> symbols, bool nonNegative) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Linear x = evaluate(binary.getLHS(), dims, symbols, nonNegative);
  Linear y = evaluate(binary.getRHS(), dims, symbols, nonNegative);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return x + y;
  case AffineExprKind::Mul:
    return multiply(x, y);
  case AffineExprKind::Mod:
    return remainder(x, y, nonNegative);
  case AffineExprKind::FloorDiv:
    return divide(x, y, nonNegative);
  default:
    return divide(x + y - 1, y, nonNegative);
  }
}

bool IndexAlgebra::dependsOn(const Linear &x,
                             function_ref<bool(Value)> test) const {
  // An atom is made after those that it uses, so one sweep reaches them all.
  llvm::BitVector used(atoms.size());
  auto use = [&](const Linear &sum) {
    for (auto [atom, factor] : sum.terms)
      used.set(atom);
  };
  use(x);
  for (int index = used.find_last(); index >= 0;
       index = used.find_prev(index)) {
    const Atom &atom = atoms[index];
    if (atom.value && test(atom.value))
      return true;
    use(atom.x);
    use(atom.y);
  }
  return false;
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

Value IndexAlgebra::findEmitted(IndexBuilder &b, const Linear &x) const {
  auto found = emitted.find(x);
  Value value = found == emitted.end() ? Value() : found->second;
  return value && value.getParentRegion()->isAncestor(b.getBlock()->getParent())
             ? value
             : Value();
}

bool IndexAlgebra::needsGuard(IndexBuilder &b, const Linear &x) const {
  return llvm::any_of(llvm::make_first_range(x.terms), [&](unsigned index) {
    const Atom &atom = atoms[index];
    bool divides =
        atom.kind == Atom::Quotient || atom.kind == Atom::SignedQuotient;
    return !findEmitted(b, termOf(index)) &&
           (atom.kind == Atom::Lookup || (divides && !atom.y.isConstant()) ||
            needsGuard(b, atom.x) || needsGuard(b, atom.y));
  });
}

Value IndexAlgebra::emitTerm(IndexBuilder &b, unsigned index, int64_t factor) {
  const Atom &atom = atoms[index];
  if (atom.kind == Atom::Leaf) {
    int64_t common = commonDivisor(factor, atom.y.constant);
    Value value = atom.value;
    if (common != atom.y.constant)
      value =
          arith::DivSIOp::create(b, value, b.index(atom.y.constant / common),
                                 /*isExact=*/true);
    return b.mul(value, factor / common);
  }
  if (factor != 1)
    return b.mul(emit(b, termOf(index)), factor);

  Value x = emit(b, atom.x);
  switch (atom.kind) {
  case Atom::Product:
    return b.mul(x, emit(b, atom.y));
  case Atom::Quotient:
    return b.div(x, emit(b, atom.y));
  case Atom::SignedQuotient:
    if (atom.y.isConstant() && llvm::isPowerOf2_64(atom.y.constant))
      return b.createOrFold<arith::ShRSIOp>(
          x, b.index(llvm::Log2_64(atom.y.constant)));
    return b.createOrFold<arith::FloorDivSIOp>(x, emit(b, atom.y));
  case Atom::Lookup:
    return b.toIndex(LLVM::LoadOp::create(b, b.getI32Type(),
                                          b.advance(atom.value, b.mul(x, 4)),
                                          /*alignment=*/4));
  default:
    llvm_unreachable("an unknown number cannot be emitted");
  }
}

Value IndexAlgebra::emit(IndexBuilder &b, const Linear &x) {
  if (x.isConstant())
    return b.index(x.constant);
  if (Value value = findEmitted(b, x))
    return value;
  if (x.constant != 0)
    return b.add(emit(b, x.getVariablePart()), x.constant);
  auto [atom, factor] = x.terms.back();
  Linear others = x - termOf(atom, factor);
  Value sum = others.isConstant() ? Value() : emit(b, others);
  Value last = emitTerm(b, atom, factor);
  return emitted[x] = sum ? b.add(sum, last) : last;
}
