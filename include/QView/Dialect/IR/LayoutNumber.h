//===- LayoutNumber.h - The numbers in layouts ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_LAYOUTNUMBER_H
#define QVIEW_DIALECT_IR_LAYOUTNUMBER_H

#include "mlir/IR/DialectImplementation.h"

namespace qview {

/// A constant, or `?*factor`: a value passed at run time, times `factor`. The
/// type then knows a divisor of the number, and no launch has to check it.
struct LayoutNumber {
  int64_t factor = 1;
  bool dynamic = false;

  static LayoutNumber unknown(int64_t factor = 1) { return {factor, true}; }
  bool operator==(const LayoutNumber &) const = default;
};

/// One digit of a coordinate, in a mixed radix.
struct Digit {
  /// Zero for the last digit of an axis, which takes what is left.
  int64_t extent = 0;
  /// In bits.
  LayoutNumber stride;

  bool operator==(const Digit &) const = default;
};

inline llvm::hash_code hash_value(LayoutNumber number) { // NOLINT
  return llvm::hash_combine(number.factor, number.dynamic);
}
inline llvm::hash_code hash_value(Digit digit) { // NOLINT
  return llvm::hash_combine(digit.extent, digit.stride);
}

llvm::raw_ostream &operator<<(llvm::raw_ostream &os, LayoutNumber number);

} // namespace qview

template <>
struct mlir::FieldParser<qview::LayoutNumber> {
  static FailureOr<qview::LayoutNumber> parse(AsmParser &parser);
};

#endif // QVIEW_DIALECT_IR_LAYOUTNUMBER_H
