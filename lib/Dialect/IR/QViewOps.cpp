//===- QViewOps.cpp - Generated op code and custom syntax -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"

using namespace mlir;
using namespace qview;

using Operand = OpAsmParser::UnresolvedOperand;

/// scales ::= (`scales` `(` operands `:` type `)`)?
static ParseResult parseScales(OpAsmParser &parser,
                               SmallVectorImpl<Operand> &scales,
                               SmallVectorImpl<Type> &types) {
  if (failed(parser.parseOptionalKeyword("scales")))
    return success();
  Type type;
  if (parser.parseLParen() || parser.parseOperandList(scales) ||
      parser.parseColonType(type) || parser.parseRParen())
    return failure();
  types.assign(scales.size(), type);
  return success();
}

static void printScales(OpAsmPrinter &printer, Operation *, OperandRange scales,
                        TypeRange types) {
  if (!scales.empty())
    printer << " scales(" << scales << " : " << types.front() << ')';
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
