//===- HostText.cpp - Integer arithmetic as MLIR text ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HostText.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace qview;
using iree::HostText;
using Op = runtime::Expression::Op;

std::string iree::spellSymbol(mlir::MLIRContext *context, StringRef name) {
  return mlir::debugString(mlir::FlatSymbolRefAttr::get(context, name));
}

std::string iree::spellString(StringRef bytes) {
  std::string text;
  raw_string_ostream os(text);
  printEscapedString(bytes, os);
  return '"' + text + '"';
}

void HostText::line(const std::string &op) {
  text += std::string(size_t{2} * depth, ' ') + op + '\n';
}

std::string HostText::newName() { return "%" + utostr(names++); }

std::string HostText::compute(const std::string &op) {
  std::string &name = scope[op];
  if (name.empty())
    line((name = newName()) + " = " + op);
  return name;
}

HostText::Scope HostText::enter() {
  ++depth;
  return scope;
}

void HostText::leave(Scope outside) {
  --depth;
  scope = std::move(outside);
}

std::string HostText::constant(int64_t number) {
  std::string name = compute(formatv("arith.constant {0} : i64", number));
  constants[name] = number;
  return name;
}

std::optional<int64_t> HostText::getConstant(const std::string &value) const {
  auto found = constants.find(value);
  return found == constants.end() ? std::nullopt : std::optional(found->second);
}

std::string HostText::apply(Op op, const std::string &a, const std::string &b) {
  std::optional<int64_t> left = getConstant(a), right = getConstant(b);
  if (left && right)
    if (std::optional<int64_t> folded =
            runtime::Expression::apply(op, *left, *right))
      return constant(*folded);
  if (op == Op::Equal && a == b)
    return constant(1);
  if (op == Op::Multiply && left == 1)
    return b;

  auto binary = [&](StringRef name) {
    return compute(formatv("arith.{0} {1}, {2} : i64", name, a, b));
  };
  auto compare = [&](StringRef predicate) {
    return toI64(binary("cmpi " + predicate.str() + ","), "i1");
  };
  auto divide = [&](StringRef name) {
    require(apply(Op::NotEqual, b, constant(0)), "no size divides by zero");
    return binary(name);
  };
  switch (op) {
  case Op::Add:
    return binary("addi");
  case Op::Subtract:
    return binary("subi");
  case Op::Multiply:
    return binary("muli");
  case Op::FloorDiv:
    return divide("floordivsi");
  case Op::CeilDiv:
    return divide("ceildivsi");
  case Op::Mod:
    return apply(Op::Subtract, a, apply(Op::Multiply, divide("floordivsi"), b));
  case Op::Min:
    return binary("minsi");
  case Op::Max:
    return binary("maxsi");
  case Op::Equal:
    return compare("eq");
  case Op::NotEqual:
    return compare("ne");
  case Op::Less:
    return compare("slt");
  case Op::LessOrEqual:
    return compare("sle");
  default:
    llvm_unreachable("not a binary operation");
  }
}

std::string HostText::toI64(const std::string &value, const std::string &type) {
  if (type == "i64")
    return value;
  if (type == "f32")
    return toI64(compute("arith.bitcast " + value + " : f32 to i32"), "i32");
  StringRef cast = type == "index" ? "index_cast"
                   : type == "i1"  ? "extui"
                                   : "extsi";
  return compute(formatv("arith.{0} {1} : {2} to i64", cast, value, type));
}

std::string HostText::toIndex(const std::string &value) {
  return compute("arith.index_cast " + value + " : i64 to index");
}

std::string HostText::toCondition(const std::string &truth) {
  return compute(formatv("arith.cmpi ne, {0}, {1} : i64", truth, constant(0)));
}

std::string HostText::getHalf(const std::string &value, unsigned half) {
  std::string bits =
      half ? compute(formatv("arith.shrui {0}, {1} : i64", value, constant(32)))
           : value;
  return compute("arith.trunci " + bits + " : i64 to i32");
}

void HostText::require(const std::string &truth, const std::string &message) {
  std::optional<int64_t> known = getConstant(truth);
  if (known == 0 && depth == 1 && impossible.empty())
    impossible = message;
  if (known.value_or(0) != 0)
    return;
  std::string check = "cf.assert " + toCondition(truth);
  if (scope.try_emplace(check).second)
    line(check + ", " + spellString("QView requires that " + message));
}
