//===- Expression.h - Integers that the runtime computes --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_EXPRESSION_H
#define QVIEW_LIB_TARGET_MANIFEST_EXPRESSION_H

#include "llvm/Support/JSON.h"

namespace qview {

/// An expression of the manifest. See docs/manifest.md.
class Expression {
public:
  Expression(int64_t number) : json(number), nonNegative(number >= 0) {}

  static Expression dim(unsigned argument, unsigned axis);
  static Expression stride(unsigned argument, llvm::StringRef buffer,
                           unsigned axis);
  static Expression scalar(unsigned argument);
  /// A number of one of a view argument's layouts.
  static Expression layout(unsigned argument, unsigned layout, unsigned index);
  /// The launch's `grid` or `block` size.
  static Expression launchSize(llvm::StringRef name, unsigned axis);
  /// Folds what it can.
  static Expression apply(llvm::StringRef op, const Expression &a,
                          const Expression &b);

  const llvm::json::Value &toJson() const { return json; }
  std::optional<int64_t> getConstant() const { return json.getAsInteger(); }
  bool isNonNegative() const { return nonNegative; }
  /// The number of terms. Shared ones count each time, as they are written out.
  unsigned getSize() const { return size; }

private:
  Expression(llvm::json::Array terms, bool nonNegative, unsigned size = 1)
      : json(std::move(terms)), nonNegative(nonNegative), size(size) {}

  llvm::json::Value json;
  bool nonNegative;
  unsigned size = 1;
};

/// Conditions for the runtime to check.
class Assumptions {
public:
  /// Drops what always holds, and repeats.
  void add(const Expression &holds, const llvm::Twine &message);
  void addEqual(const Expression &a, const Expression &b,
                const llvm::Twine &message);
  void addMultiple(const Expression &value, int64_t multiple,
                   const llvm::Twine &what);

  const llvm::json::Array &toJson() const { return entries; }

private:
  llvm::json::Array entries;
};

/// MLIR's names and messages are bytes, and JSON's are UTF-8.
inline llvm::json::Value toJsonText(const llvm::Twine &text) {
  std::string bytes = text.str();
  return llvm::json::isUTF8(bytes) ? bytes : llvm::json::fixUTF8(bytes);
}

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_EXPRESSION_H
