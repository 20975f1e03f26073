//===- QViewOps.cpp - Generated op code and custom syntax -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

using Operand = OpAsmParser::UnresolvedOperand;

/// factors ::= (keyword `(` operands `:` type `)`)?
static ParseResult parseFactors(OpAsmParser &parser, StringRef keyword,
                                SmallVectorImpl<Operand> &factors,
                                SmallVectorImpl<Type> &types) {
  if (failed(parser.parseOptionalKeyword(keyword)))
    return success();
  Type type;
  if (parser.parseLParen() || parser.parseOperandList(factors) ||
      parser.parseColonType(type) || parser.parseRParen())
    return failure();
  types.assign(factors.size(), type);
  return success();
}

static void printFactors(OpAsmPrinter &printer, Operation *, StringRef keyword,
                         OperandRange factors, TypeRange types) {
  if (!factors.empty())
    printer << ' ' << keyword << '(' << factors << " : " << types.front()
            << ')';
}

/// barrier ::= operand (`[` operand `of` integer `]`)?
static ParseResult parseBarrier(OpAsmParser &parser, Operand &barrier,
                                std::optional<Operand> &slot, Type &type) {
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseOperand(barrier))
    return failure();
  int64_t slots = 1;
  if (succeeded(parser.parseOptionalLSquare()) &&
      (parser.parseOperand(slot.emplace()) ||
       parser.parseKeyword("of", " and the ring's size, as in [%i of 4]") ||
       parser.parseInteger(slots) || parser.parseRSquare()))
    return failure();
  type = parser.getChecked<BarrierType>(start, parser.getContext(), slots);
  return success(type != nullptr);
}

static void printBarrier(OpAsmPrinter &printer, Operation *, Value barrier,
                         Value slot, BarrierType type) {
  printer << barrier;
  if (slot)
    printer << '[' << slot << " of " << type.getSlots() << ']';
}

#define GET_OP_CLASSES
#include "QView/Dialect/IR/QViewOps.cpp.inc"
