//===- FloatFormat.h - The float types that QView knows ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SCALAR_FLOATFORMAT_H
#define QVIEW_SCALAR_FLOATFORMAT_H

#include "llvm/ADT/APFloat.h"

namespace qview {

struct Chip;

struct FloatFormat {
  /// MLIR's name.
  llvm::StringLiteral name;
  llvm::APFloat::Semantics kind;
  /// Of FP4, FP6 and FP8: what `cvt` calls it, and the chips that convert it.
  /// A type without these is converted and decoded in plain arithmetic.
  llvm::StringLiteral ptxName = "";
  bool (Chip::*chipConverts)() const = nullptr;

  const llvm::fltSemantics &semantics() const {
    return llvm::APFloat::EnumToSemantics(kind);
  }
  /// Whether a scheme's elements can have this type.
  bool isCode() const {
    return llvm::APFloat::getSizeInBits(semantics()) <= 8 &&
           llvm::APFloat::semanticsHasSignedRepr(semantics());
  }
};

llvm::ArrayRef<FloatFormat> allFloatFormats();

/// Null if QView does not know the type.
const FloatFormat *findFloatFormat(const llvm::fltSemantics &type);

/// Whether `chip` has a `cvt` from pairs of this FP4, FP6 or FP8 type.
bool convertsPairs(const Chip &chip, const llvm::fltSemantics &type);

/// The bits of the largest finite value. Greater magnitudes are NaN, or with no
/// mantissa infinite.
inline uint64_t getLargestCode(const llvm::fltSemantics &type) {
  return llvm::APFloat::getLargest(type).bitcastToAPInt().getZExtValue();
}

} // namespace qview

#endif // QVIEW_SCALAR_FLOATFORMAT_H
