//===- LaneBuilder.h - Ops on a scalar or each lane -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_SCALARSTONVVM_LANEBUILDER_H
#define QVIEW_LIB_CONVERSION_SCALARSTONVVM_LANEBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace qview {

/// `element`, in the shape of `type`.
mlir::Type withElement(mlir::Type type, mlir::Type element);

/// Builds arith ops on values that all have one shape. Nothing is folded.
class LaneBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds before `op`, in the shape of `shape`.
  LaneBuilder(mlir::Operation *op, mlir::Type shape)
      : ImplicitLocOpBuilder(op->getLoc(), op), shape(shape) {}

  mlir::Type shaped(mlir::Type element) { return withElement(shape, element); }

  mlir::Value splat(mlir::TypedAttr lane);
  /// An i32.
  mlir::Value word(uint32_t bits);
  /// An f32.
  mlir::Value real(double value);

  template <typename Op>
  mlir::Value apply(mlir::Value x, mlir::Value y) {
    return Op::create(*this, x, y);
  }
  template <typename Op>
  mlir::Value apply(mlir::Value x, uint32_t y) {
    return apply<Op>(x, word(y));
  }
  /// Nothing, if `x` already has that element type.
  template <typename Op>
  mlir::Value cast(mlir::Value x, mlir::Type element) {
    mlir::Type type = shaped(element);
    return x.getType() == type ? x : Op::create(*this, type, x).getResult();
  }
  mlir::Value compare(mlir::arith::CmpIPredicate how, mlir::Value x,
                      mlir::Value y) {
    return mlir::arith::CmpIOp::create(*this, how, x, y);
  }
  mlir::Value compare(mlir::arith::CmpFPredicate how, mlir::Value x,
                      mlir::Value y) {
    return mlir::arith::CmpFOp::create(*this, how, x, y);
  }
  mlir::Value where(mlir::Value condition, mlir::Value x, mlir::Value y) {
    return mlir::arith::SelectOp::create(*this, condition, x, y);
  }

  /// The bits of an f32, and back.
  mlir::Value asWord(mlir::Value x);
  mlir::Value asReal(mlir::Value bits);
  mlir::Value isNaN(mlir::Value x);
  /// Of any float that LLVM has.
  mlir::Value absolute(mlir::Value x);

  /// The lanes in row-major order, and back.
  llvm::SmallVector<mlir::Value> split(mlir::Value x);
  mlir::Value join(mlir::ValueRange lanes);

private:
  mlir::Type shape;
};

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_SCALARSTONVVM_LANEBUILDER_H
