//===- ReadExpressions.cpp - A manifest's expressions and assumptions -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reader.h"

using namespace llvm;
using namespace qview::runtime;

using ArgumentKind = ArgumentSpec::Kind;
using Op = Expression::Op;

ExpressionReader::ExpressionReader(const Signature &signature, bool knowsSizes)
    : signature(signature), knowsSizes(knowsSizes) {
  for (auto [index, buffer] : enumerate(signature.buffers))
    buffers.try_emplace({buffer.argument, buffer.name}, index);
}

std::optional<unsigned> ExpressionReader::findBuffer(const JsonCursor &argument,
                                                     StringRef name) const {
  if (auto found = buffers.find({argument.integer(), name});
      found != buffers.end())
    return found->second;
  argument.complain("this argument has no buffer called '" + name + "'");
  return std::nullopt;
}

Expression ExpressionReader::expression(const JsonCursor &json) const {
  Expression result;
  if (!json.isArray() || json.items().empty()) {
    result.constant = json.integer();
    return result;
  }
  result.op = json.items()[0].oneOf<Op>({{"scalar", Op::Scalar},
                                         {"dim", Op::Dim},
                                         {"stride", Op::Stride},
                                         {"layout", Op::Layout},
                                         {"grid", Op::Grid},
                                         {"block", Op::Block},
                                         {"+", Op::Add},
                                         {"-", Op::Subtract},
                                         {"*", Op::Multiply},
                                         {"floordiv", Op::FloorDiv},
                                         {"ceildiv", Op::CeilDiv},
                                         {"mod", Op::Mod},
                                         {"min", Op::Min},
                                         {"max", Op::Max},
                                         {"==", Op::Equal},
                                         {"!=", Op::NotEqual},
                                         {"<", Op::Less},
                                         {"<=", Op::LessOrEqual}});
  if (result.op == Op::Stride) {
    std::vector<JsonCursor> items = json.items(4);
    if (auto buffer = findBuffer(items[1], items[2].string())) {
      result.index = *buffer;
      result.axis =
          items[3].indexBelow(signature.buffers[*buffer].rank).value_or(0);
    }
  } else if (result.op == Op::Layout) {
    std::vector<JsonCursor> items = json.items(4);
    if (auto index = items[1].indexBelow(signature.arguments.size())) {
      ArrayRef<LayoutSpec> layouts = signature.arguments[*index].layouts;
      result.index = *index;
      if (auto layout = items[2].indexBelow(layouts.size())) {
        result.axis = *layout;
        result.constant =
            items[3].indexBelow(layouts[*layout].numbers.size()).value_or(0);
      }
    }
  } else if (result.op == Op::Grid || result.op == Op::Block) {
    result.axis = json.items(2)[1].indexBelow(3).value_or(0);
    if (!knowsSizes)
      json.complain("only a kernel's assumptions may use the launch's sizes");
  } else if (result.op == Op::Dim || result.op == Op::Scalar) {
    std::vector<JsonCursor> items = json.items(result.op == Op::Dim ? 3 : 2);
    if (auto index = items[1].indexBelow(signature.arguments.size())) {
      const ArgumentSpec &argument = signature.arguments[*index];
      result.index = *index;
      if (result.op == Op::Dim)
        result.axis = items[2].indexBelow(argument.shape.size()).value_or(0);
      else if (argument.kind != ArgumentKind::Scalar)
        items[1].complain("this argument is not a scalar");
    }
  } else {
    std::vector<JsonCursor> items = json.items(3);
    result.operands.push_back(expression(items[1]));
    result.operands.push_back(expression(items[2]));
  }
  return result;
}

std::vector<Expression> ExpressionReader::expressions(const JsonCursor &json,
                                                      size_t count) const {
  return readEach(json.items(count),
                  [&](const JsonCursor &item) { return expression(item); });
}

std::vector<Assumption>
ExpressionReader::assumptions(const JsonCursor &json) const {
  return readEach(json.items(), [&](const JsonCursor &item) {
    return Assumption{expression(item["holds"]),
                      item["message"].string().str()};
  });
}
