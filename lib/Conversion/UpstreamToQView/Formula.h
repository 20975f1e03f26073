//===- Formula.h - Arithmetic that dequantizes ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_FORMULA_H
#define QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_FORMULA_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace qview {

/// `(codes − zero) × scale + offset`, as upstream's ops spell it. Each value is
/// what the formula starts from, before it is converted.
struct Formula {
  /// None unless `result` scales narrow codes.
  static std::optional<Formula> match(mlir::Value result);
  static Formula of(mlir::arith::ScalingExtFOp op);

  /// Why a decode would not give the same bits; empty if it would. The zero
  /// point, if there is one, is `constantZero` where that is known.
  std::string findDifference(std::optional<double> constantZero) const;

  mlir::Value codes, scale, zero, offset;
  /// With an integer's signedness. The second is null for a float zero point.
  mlir::Type codeType, integerZeroType;
  /// What each step is rounded to.
  mlir::Type stepType;
  bool truncatesScale = false;
  /// The width of the integers that are subtracted, if any are.
  unsigned differenceBits = 0;
};

/// Whether `op`, which may be null, turns what could be codes into floats.
bool convertsCodes(mlir::Operation *op);

/// Whether a scheme can hold `zero` as its constant zero point.
bool isZeroBias(double zero);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_UPSTREAMTOQVIEW_FORMULA_H
