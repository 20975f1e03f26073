//===- Expression.cpp - Integers that the runtime computes ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Expression.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace llvm;
using namespace qview;

Expression Expression::dim(unsigned argument, unsigned axis) {
  return {json::Array{"dim", argument, axis}, /*nonNegative=*/true};
}

Expression Expression::stride(unsigned argument, StringRef buffer,
                              unsigned axis) {
  return {json::Array{"stride", argument, buffer.str(), axis},
          /*nonNegative=*/false};
}

Expression Expression::scalar(unsigned argument) {
  return {json::Array{"scalar", argument}, /*nonNegative=*/false};
}

Expression Expression::layout(unsigned argument, unsigned layout,
                              unsigned index) {
  return {json::Array{"layout", argument, layout, index},
          /*nonNegative=*/false};
}

Expression Expression::launchSize(StringRef name, unsigned axis) {
  return {json::Array{name.str(), axis}, /*nonNegative=*/true};
}

/// What would overflow or divide by zero is left for the runtime to refuse.
static std::optional<int64_t> fold(StringRef op, int64_t a, int64_t b) {
  if (op == "+")
    return checkedAdd(a, b);
  if (op == "*")
    return checkedMul(a, b);
  if (op == "==")
    return a == b;
  if (op == "<")
    return a < b;
  if (op == "<=")
    return a <= b;
  if (a < 0 || b <= 0)
    return std::nullopt;
  if (op == "floordiv")
    return a / b;
  if (op == "ceildiv")
    return divideCeilSigned(a, b);
  if (op == "mod")
    return a % b;
  return std::nullopt;
}

Expression Expression::apply(StringRef op, const Expression &a,
                             const Expression &b) {
  std::optional<int64_t> left = a.getConstant(), right = b.getConstant();
  if (left && right)
    if (std::optional<int64_t> folded = fold(op, *left, *right))
      return *folded;
  if (right == 1 && is_contained({"*", "floordiv", "ceildiv"}, op))
    return a;
  if ((left == 1 && op == "*") || (left == 0 && op == "+"))
    return b;

  bool nonNegative = is_contained({"==", "!=", "<", "<="}, op) ||
                     (op != "-" && a.nonNegative && b.nonNegative);
  return {json::Array{op.str(), a.json, b.json}, nonNegative,
          a.size + b.size + 1};
}

void Assumptions::add(const Expression &holds, const Twine &message) {
  if (holds.getConstant().value_or(0) != 0)
    return;
  json::Value entry =
      json::Object{{"holds", holds.toJson()}, {"message", toJsonText(message)}};
  if (!is_contained(entries, entry))
    entries.push_back(std::move(entry));
}

void Assumptions::addEqual(const Expression &a, const Expression &b,
                           const Twine &message) {
  if (a.toJson() != b.toJson())
    add(Expression::apply("==", a, b), message);
}

void Assumptions::addMultiple(const Expression &value, int64_t multiple,
                              const Twine &what) {
  if (multiple != 1)
    add(Expression::apply("==", Expression::apply("mod", value, multiple), 0),
        what + " is a multiple of " + Twine(multiple));
}
