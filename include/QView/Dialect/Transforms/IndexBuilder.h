//===- IndexBuilder.h - Index arithmetic and branches -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_INDEXBUILDER_H
#define QVIEW_DIALECT_TRANSFORMS_INDEXBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace qview {

/// Builds index arithmetic, folding as it goes. Division is unsigned.
class IndexBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// An index value or a number.
  struct Operand {
    Operand(mlir::Value value) : value(value) {}
    Operand(int64_t number) : number(number) {}

    mlir::Value value;
    int64_t number = 0;
  };

  mlir::Value index(Operand a) {
    return a.value ? a.value
                   : mlir::arith::ConstantIndexOp::create(*this, a.number);
  }

  mlir::Value add(Operand a, Operand b) {
    return apply<mlir::arith::AddIOp>(a, b);
  }
  mlir::Value sub(Operand a, Operand b) {
    return apply<mlir::arith::SubIOp>(a, b);
  }
  mlir::Value mul(Operand a, Operand b) {
    return apply<mlir::arith::MulIOp>(a, b);
  }
  mlir::Value div(Operand a, Operand b) {
    return apply<mlir::arith::DivUIOp>(a, b);
  }
  mlir::Value rem(Operand a, Operand b) {
    return apply<mlir::arith::RemUIOp>(a, b);
  }
  mlir::Value min(Operand a, Operand b) {
    return apply<mlir::arith::MinSIOp>(a, b);
  }
  mlir::Value max(Operand a, Operand b) {
    return apply<mlir::arith::MaxSIOp>(a, b);
  }
  mlir::Value ceilDiv(Operand a, int64_t b) { return div(add(a, b - 1), b); }

  mlir::Value below(Operand a, Operand b) {
    return compare(mlir::arith::CmpIPredicate::ult, a, b);
  }
  /// Signed.
  mlir::Value atMost(Operand a, Operand b) {
    return compare(mlir::arith::CmpIPredicate::sle, a, b);
  }
  mlir::Value equal(Operand a, Operand b) {
    return compare(mlir::arith::CmpIPredicate::eq, a, b);
  }
  mlir::Value both(mlir::Value a, mlir::Value b) {
    return createOrFold<mlir::arith::AndIOp>(a, b);
  }

  mlir::Value select(mlir::Value condition, Operand a, Operand b) {
    mlir::Value first = index(a);
    return createOrFold<mlir::arith::SelectOp>(condition, first, index(b));
  }

  /// An f32.
  mlir::Value real(double value) {
    return mlir::arith::ConstantOp::create(*this,
                                           getFloatAttr(getF32Type(), value));
  }
  mlir::Value flag(bool value) {
    return mlir::arith::ConstantIntOp::create(*this, value, 1);
  }

  mlir::Value product(mlir::ValueRange factors);
  /// The row-major position of the element numbered `linear`.
  llvm::SmallVector<mlir::Value> unravel(mlir::Value linear,
                                         mlir::ValueRange extents);
  /// Where a TMA copy with a swizzle of `span` bytes puts byte `offset` of a
  /// tile.
  mlir::Value swizzle(mlir::Value offset, int64_t span);
  /// The 2-D vector that has these rows.
  mlir::Value stack(mlir::ValueRange rows);
  /// A little-endian stream, in i32 words, whose bit `i` is bit `from[i]` of
  /// `words`. Where that is negative, and past the end, its bits may be
  /// anything.
  llvm::SmallVector<mlir::Value> gatherBits(mlir::ValueRange words,
                                            llvm::ArrayRef<int64_t> from);
  /// `pointer` plus `bytes`.
  mlir::Value advance(mlir::Value pointer, Operand bytes);

  /// Converts between index and an integer of `bits` bits.
  mlir::Value toInteger(Operand a, unsigned bits) {
    return createOrFold<mlir::arith::IndexCastOp>(getIntegerType(bits),
                                                  index(a));
  }
  mlir::Value toIndex(mlir::Value integer) {
    return createOrFold<mlir::arith::IndexCastOp>(getIndexType(), integer);
  }
  mlir::Value toUnsignedIndex(mlir::Value integer) {
    return createOrFold<mlir::arith::IndexCastUIOp>(getIndexType(), integer);
  }

  /// The callbacks below build through this builder.
  using Body = llvm::function_ref<void()>;
  using Yielder = llvm::function_ref<llvm::SmallVector<mlir::Value>()>;

  void when(mlir::Value condition, Body then, Body otherwise = nullptr);
  mlir::ValueRange choose(mlir::TypeRange types, mlir::Value condition,
                          Yielder then, Yielder otherwise);
  void loop(Operand from, Operand to, Operand step,
            llvm::function_ref<void(mlir::Value)> body);
  /// Both carry values from one iteration to the next, and give the last.
  using Values = llvm::SmallVector<mlir::Value>;
  Values loop(Operand from, Operand to, Operand step, mlir::ValueRange initial,
              llvm::function_ref<Values(mlir::Value, mlir::ValueRange)> body);
  Values loopWhile(mlir::ValueRange initial,
                   llvm::function_ref<mlir::Value(mlir::ValueRange)> condition,
                   llvm::function_ref<Values(mlir::ValueRange)> body);
  /// Shares the positions of `shape` among the threads of the block.
  void loopTogether(llvm::ArrayRef<int64_t> shape,
                    llvm::function_ref<void(mlir::ValueRange)> body);

private:
  template <typename OpType>
  mlir::Value apply(Operand a, Operand b) {
    mlir::Value left = index(a);
    return createOrFold<OpType>(left, index(b));
  }
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, Operand a,
                      Operand b) {
    mlir::Value left = index(a);
    return createOrFold<mlir::arith::CmpIOp>(predicate, left, index(b));
  }
};

} // namespace qview

#endif // QVIEW_DIALECT_TRANSFORMS_INDEXBUILDER_H
