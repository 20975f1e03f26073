//===- IndexAlgebra.h - Index arithmetic as sums of terms -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access is worked out lane by lane in this algebra, and only then emitted.
// Lanes whose addresses differ by a constant can share a load, the factors give
// the alignment, and a division that a later layout undoes cancels.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_INDEXALGEBRA_H
#define QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_INDEXALGEBRA_H

#include "QView/Dialect/Transforms/IndexBuilder.h"

#include <cmath>
#include <map>
#include <numeric>

namespace qview {

/// `constant + Σ factor × atom`, over the atoms of one `IndexAlgebra`.
struct Linear {
  Linear(int64_t constant = 0) : constant(constant) {}

  bool isConstant() const { return terms.empty(); }
  Linear getVariablePart() const { return *this - constant; }
  /// The greatest number that divides every factor; 0 if there is none.
  int64_t getStep() const;
  /// The same, with the constant.
  int64_t getDivisor() const;

  Linear operator+(const Linear &other) const;
  Linear operator-(const Linear &other) const { return *this + other * -1; }
  Linear operator*(int64_t factor) const;
  bool operator==(const Linear &) const = default;
  bool operator<(const Linear &other) const {
    return std::tie(terms, constant) < std::tie(other.terms, other.constant);
  }

  /// Atoms and their factors, none of them zero, in the order of the atoms.
  llvm::SmallVector<std::pair<unsigned, int64_t>, 3> terms;
  int64_t constant;
};

using Position = llvm::SmallVector<Linear, 2>;

/// The longest run that splits `items` into equal parts, each of equal items.
template <typename T>
size_t findRun(llvm::ArrayRef<T> items) {
  size_t run = items.size();
  for (size_t i = 1; i < items.size(); ++i)
    if (items[i] != items[i - 1])
      run = std::gcd(run, i);
  return run;
}

class IndexAlgebra {
public:
  /// Both ends are included. An end past 2^52 is infinite.
  struct Interval {
    double low = -INFINITY, high = INFINITY;
    bool isFinite() const { return std::isfinite(high - low); }
  };

  /// With `splitsLoops`, a loop counter is its start plus a count of steps.
  /// That shows more of what stays the same, but cannot be emitted.
  explicit IndexAlgebra(bool splitsLoops = false) : splitsLoops(splitsLoops) {}

  /// Looks through the sums and products that cannot overflow.
  Linear ofValue(mlir::Value value, unsigned depth = 0);
  /// A value that is not negative, and a multiple of `divisor`.
  Linear ofSize(mlir::Value value, int64_t divisor = 1);
  /// The `index`th unknown number that belongs to `owner`. It cannot be
  /// emitted.
  Linear ofUnknown(mlir::Value owner, unsigned index);
  /// Notes a promise that `x` lies in `range`.
  void assume(const Linear &x, Interval range);

  Linear multiply(const Linear &x, const Linear &y);
  /// Rounds down. `y` is positive, and the flag promises that `x` is not
  /// negative.
  Linear divide(const Linear &x, const Linear &y, bool nonNegative = true);
  Linear remainder(const Linear &x, const Linear &y, bool nonNegative = true) {
    return x - multiply(divide(x, y, nonNegative), y);
  }
  /// Entry `index` of the i32 array at `pointer`.
  Linear lookUp(mlir::Value pointer, const Linear &index);
  Linear evaluate(mlir::AffineExpr expr, llvm::ArrayRef<Linear> dims,
                  llvm::ArrayRef<Linear> symbols, bool nonNegative);

  Interval getRange(const Linear &x) const;
  /// Whether `x` is computed from a value for which `test` holds.
  bool dependsOn(const Linear &x,
                 llvm::function_ref<bool(mlir::Value)> test) const;
  /// Whether emitting `x` here would load, or divide by a variable.
  bool needsGuard(IndexBuilder &b, const Linear &x) const;
  /// Reuses what was emitted earlier in this or an enclosing region.
  mlir::Value emit(IndexBuilder &b, const Linear &x);

private:
  struct Atom {
    /// A leaf is `value ÷ y`, exactly. An unknown is number `x` of `value`.
    enum Kind { Leaf, Unknown, Product, Quotient, SignedQuotient, Lookup };

    Kind kind;
    mlir::Value value;
    Linear x, y;
    Interval range;
  };

  Linear intern(const Atom &atom);
  Linear ofLeaf(mlir::Value value, int64_t divisor, Interval range);
  std::optional<Linear> lookThrough(mlir::Value value, unsigned depth);
  std::optional<Linear> divideWithoutAtom(const Linear &x,
                                          int64_t divisor) const;
  Linear divideByConstant(const Linear &x, int64_t divisor, bool nonNegative);
  mlir::Value findEmitted(IndexBuilder &b, const Linear &x) const;
  mlir::Value emitTerm(IndexBuilder &b, unsigned atom, int64_t factor);

  bool splitsLoops;
  std::vector<Atom> atoms;
  std::map<std::tuple<Atom::Kind, const void *, Linear, Linear>, unsigned>
      known;
  std::map<Linear, mlir::Value> emitted;
};

} // namespace qview

#endif // QVIEW_LIB_DIALECT_TRANSFORMS_VIEWS_INDEXALGEBRA_H
