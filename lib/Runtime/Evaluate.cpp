//===- Evaluate.cpp - A manifest's expressions ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace qview::runtime;

using Op = Expression::Op;

std::optional<int64_t> Expression::apply(Op op, int64_t lhs, int64_t rhs) {
  bool divides = op == Op::FloorDiv || op == Op::CeilDiv || op == Op::Mod;
  if (divides && (rhs == 0 || divideSignedWouldOverflow(lhs, rhs)))
    return std::nullopt;
  int64_t result = 0;
  auto unless = [&](bool overflow) {
    return overflow ? std::nullopt : std::optional(result);
  };
  switch (op) {
  case Op::Add:
    return unless(AddOverflow(lhs, rhs, result));
  case Op::Subtract:
    return unless(SubOverflow(lhs, rhs, result));
  case Op::Multiply:
    return unless(MulOverflow(lhs, rhs, result));
  case Op::FloorDiv:
    return divideFloorSigned(lhs, rhs);
  case Op::CeilDiv:
    return divideCeilSigned(lhs, rhs);
  case Op::Mod:
    // The remainder of `floordiv`, so it has the divisor's sign.
    result = lhs % rhs;
    return result != 0 && (result < 0) != (rhs < 0) ? result + rhs : result;
  case Op::Min:
    return std::min(lhs, rhs);
  case Op::Max:
    return std::max(lhs, rhs);
  case Op::Equal:
    return lhs == rhs;
  case Op::NotEqual:
    return lhs != rhs;
  case Op::Less:
    return lhs < rhs;
  case Op::LessOrEqual:
    return lhs <= rhs;
  default:
    llvm_unreachable("not a binary operation");
  }
}

Expected<int64_t> Call::evaluate(const Expression &expression) const {
  switch (expression.op) {
  case Op::Constant:
    return expression.constant;
  case Op::Dim:
    return values[expression.index].shape[expression.axis];
  case Op::Stride:
    return buffers[expression.index].strides[expression.axis];
  case Op::Scalar:
    return values[expression.index].integer;
  case Op::Layout:
    return arguments[expression.index]
        .quantized->layouts[expression.axis]
        .numbers[expression.constant];
  case Op::Grid:
    return grid[expression.axis];
  case Op::Block:
    return block[expression.axis];
  default:
    break;
  }
  int64_t operands[2];
  if (Error error = evaluate(expression.operands, operands))
    return error;
  if (auto result = Expression::apply(expression.op, operands[0], operands[1]))
    return *result;
  return refuse("a size computed from the arguments {0} (from {1} and {2})",
                operands[1] == 0 ? "divides by zero" : "overflows 64 bits",
                operands[0], operands[1]);
}

Error Call::evaluate(ArrayRef<Expression> expressions,
                     MutableArrayRef<int64_t> results) const {
  for (auto [expression, result] : zip_equal(expressions, results))
    if (Error error = evaluate(expression).moveInto(result))
      return error;
  return Error::success();
}

Expected<const Assumption *>
Call::findBroken(ArrayRef<Assumption> assumptions) const {
  for (const Assumption &assumption : assumptions) {
    Expected<int64_t> holds = evaluate(assumption.holds);
    if (!holds)
      return holds.takeError();
    if (!*holds)
      return &assumption;
  }
  return nullptr;
}

std::string Call::explain(const Assumption &assumption) const {
  SmallVector<std::string> facts;
  SmallVector<const Expression *> pending = {&assumption.holds};
  while (!pending.empty()) {
    const Expression &node = *pending.pop_back_val();
    for (const Expression &operand : reverse(node.operands))
      pending.push_back(&operand);
    std::string fact;
    if (node.op == Op::Dim)
      fact = formatv("argument {0} has shape {1}", node.index,
                     formatList(values[node.index].shape));
    else if (node.op == Op::Stride)
      fact = formatv("{0} has strides {1}", buffers[node.index].name(),
                     formatList(buffers[node.index].strides));
    else if (node.op == Op::Scalar)
      fact = formatv("argument {0} is {1}", node.index,
                     values[node.index].integer);
    else if (node.op == Op::Layout)
      fact = formatv("argument {0} has {1} there", node.index,
                     cantFail(evaluate(node)));
    else if (node.op == Op::Grid)
      fact = "the grid is " + formatList(grid);
    else if (node.op == Op::Block)
      fact = "the block is " + formatList(block);
    if (!fact.empty() && !is_contained(facts, fact))
      facts.push_back(std::move(fact));
  }
  if (facts.empty())
    return assumption.message;
  return assumption.message + ", but " + join(facts, " and ");
}
