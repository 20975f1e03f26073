//===- Decoder.cpp - Turns a statement into an instruction ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Decoder.h"

#include <algorithm>

namespace qview::sim {

static void decodeArithmetic(Decoder &decoder) {
  std::optional<Type> type = decoder.peekType();
  if (type && isHalf(*type))
    decodeHalfArithmetic(decoder);
  else if (type == Type::F32 || type == Type::F64 || type == Type::F32x2)
    decodeFloatArithmetic(decoder);
  else
    decodeIntegerArithmetic(decoder);
}

static OpcodeTable makeOpcodeTable() {
  OpcodeTable table;
  for (std::string_view opcode : {"abs", "add", "div", "ex2", "fma", "mad",
                                  "max", "min", "mul", "neg", "sub", "tanh"})
    table[opcode] = decodeArithmetic;
  for (auto add :
       {addAtomicOpcodes, addBarrierOpcodes, addBitOpcodes, addCompareOpcodes,
        addControlOpcodes, addConvertOpcodes, addCopyOpcodes, addFloatOpcodes,
        addIntegerOpcodes, addMatrixOpcodes, addMemoryOpcodes, addMoveOpcodes,
        addWarpOpcodes, addWgmmaOpcodes})
    add(table);
  return table;
}

Decoder::Decoder(Linker &linker, const syntax::Statement &statement)
    : linker(linker), statement(statement), modifiers(statement.modifiers) {}

Instruction Decoder::decode() && {
  static const OpcodeTable table = makeOpcodeTable();
  auto found = table.find(statement.opcode);
  if (found == table.end())
    refuse("the simulator does not know this instruction");
  instruction.line = statement.line;
  instruction.source = statement.source;
  if (statement.guard)
    instruction.guard = namedRegister(*statement.guard, Type::Pred, Exact);
  found->second(*this);
  if (!modifiers.empty())
    refuse("the simulator does not know the modifier '.", modifiers.front(),
           "' here");
  if (operandsLeft())
    refuse("expected ", position, " operands, found ",
           statement.operands.size());
  return std::move(instruction);
}

void Decoder::refuseWith(const std::string &reason) const {
  std::string name(statement.opcode);
  for (std::string_view modifier : statement.modifiers)
    name.append(".").append(modifier);
  sim::refuse(statement.line, "'", name, "': ", reason);
}

bool Decoder::has(std::string_view modifier) const {
  return std::ranges::count(modifiers, modifier);
}

bool Decoder::accept(std::string_view modifier) {
  return acceptOneOf({modifier}).has_value();
}

void Decoder::expect(std::string_view modifier) { expectOneOf({modifier}); }

std::optional<unsigned>
Decoder::acceptOneOf(std::initializer_list<std::string_view> choices) {
  auto found = std::ranges::find_first_of(modifiers, choices);
  if (found == modifiers.end())
    return std::nullopt;
  unsigned choice = std::ranges::find(choices, *found) - choices.begin();
  modifiers.erase(found);
  return choice;
}

unsigned Decoder::expectOneOf(std::initializer_list<std::string_view> choices) {
  if (std::optional<unsigned> choice = acceptOneOf(choices))
    return *choice;
  std::string list;
  for (std::string_view choice : choices)
    list += concat(list.empty() ? "." : ", .", choice);
  refuse("the simulator knows this only with ",
         choices.size() > 1 ? "one of " : "", list);
}

std::optional<std::string_view>
Decoder::acceptPrefixed(std::string_view prefix) {
  for (std::string_view modifier : modifiers)
    if (modifier.starts_with(prefix) && accept(modifier))
      return modifier;
  return std::nullopt;
}

std::optional<Type> Decoder::peekType() const {
  for (std::string_view modifier : modifiers)
    if (std::optional<Type> type = typeNamed(modifier))
      return type;
  return std::nullopt;
}

Type Decoder::type() {
  std::optional<Type> type = peekType();
  if (!type)
    refuse("expected a type that the simulator knows");
  accept(nameOf(*type));
  return *type;
}

Type Decoder::type(std::initializer_list<Type> allowed) {
  Type found = type();
  if (!std::ranges::count(allowed, found))
    refuse("the simulator does not know the type '.", nameOf(found), "' here");
  return found;
}

Space Decoder::space() {
  constexpr Space spaces[] = {Space::Global, Space::Shared, Space::Shared,
                              Space::Shared, Space::Local,  Space::Const,
                              Space::Param,  Space::Param,  Space::Param};
  std::optional<unsigned> choice =
      acceptOneOf({"global", "shared", "shared::cta", "shared::cluster",
                   "local", "const", "param", "param::entry", "param::func"});
  return choice ? spaces[*choice] : Space::Generic;
}

unsigned Decoder::vectorLength() {
  std::optional<unsigned> choice = acceptOneOf({"v2", "v4", "v8"});
  return choice ? 2 << *choice : 1;
}

bool Decoder::acceptScope() {
  return acceptOneOf({"cta", "cluster", "gpu", "sys"}).has_value();
}

std::optional<Rounding> Decoder::acceptRounding() {
  std::optional<unsigned> choice = acceptOneOf({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(Rounding(*choice)) : std::nullopt;
}

const syntax::Operand &Decoder::peek(size_t ahead) const {
  if (ahead >= operandsLeft())
    refuse("expected more than ", statement.operands.size(), " operands");
  return statement.operands[position + ahead];
}

const syntax::Operand &Decoder::take() {
  const syntax::Operand &operand = peek();
  ++position;
  return operand;
}

std::span<const syntax::Operand>
Decoder::elementsOf(const syntax::Operand &operand, unsigned count) const {
  std::span<const syntax::Operand> elements(&operand, 1);
  if (operand.kind == syntax::Operand::Vector)
    elements = operand.elements;
  if (elements.size() != count)
    refuse("expected ", count, " values in operand ", position, ", found ",
           elements.size());
  return elements;
}

Operand Decoder::namedRegister(const syntax::Operand &operand, Type type,
                               Width width) {
  if (operand.kind != syntax::Operand::Name || operand.value.bits)
    refuse("expected a register in operand ", position);
  std::optional<Operand> found = linker.findRegister(operand);
  if (!found)
    refuse("'", operand.name, operand.component,
           "' is not a declared register");
  // Special registers may be read at 16 bits, as in early PTX.
  bool mayBeWider =
      type != Type::Pred && (width == AtLeast || found->isConstant);
  if (mayBeWider ? found->bits < bitsOf(type) : found->bits != bitsOf(type))
    refuse("'", operand.name, "' has ", unsigned(found->bits), " bits, but .",
           nameOf(type), " needs ", bitsOf(type));
  if (operand.negated && type != Type::Pred)
    refuse("only a predicate can be negated");
  found->negated = operand.negated;
  return *found;
}

void Decoder::addResult(const syntax::Operand &operand, Type type,
                        Width width) {
  Operand added = operand.name == "_" ? linker.sink(bitsOf(type))
                                      : namedRegister(operand, type, width);
  if (added.isConstant || added.negated)
    refuse("'", operand.name, "' cannot be written");
  added.isWritten = true;
  instruction.operands.push_back(added);
}

void Decoder::addSource(const syntax::Operand &operand, Type type,
                        Width width) {
  if (operand.kind == syntax::Operand::Number) {
    std::optional<uint64_t> bits = literalAs(operand.value, type);
    if (!bits)
      refuse("the number in operand ", position, " is not a .", nameOf(type));
    return implied(*bits, type);
  }
  if (operand.name == "WARP_SZ")
    return implied(warpSize, type);
  if (const syntax::Variable *variable = linker.findVariable(operand.name)) {
    if (bitsOf(type) <
        (variable->space == Space::Shared || variable->space == Space::Local
             ? 32
             : 64))
      refuse("the address of '", operand.name, "' does not fit in .",
             nameOf(type));
    return instruction.operands.push_back(
        linker.addressOf(*variable, operand.value.bits, bitsOf(type)));
  }
  instruction.operands.push_back(namedRegister(operand, type, width));
}

void Decoder::implied(uint64_t value, Type type) {
  instruction.operands.push_back(linker.constant(value, bitsOf(type)));
}

void Decoder::results(unsigned count, Type type, Width width) {
  for (const syntax::Operand &element : elementsOf(take(), count))
    addResult(element, type, width);
}

void Decoder::sources(unsigned count, Type type, Width width) {
  for (const syntax::Operand &element : elementsOf(take(), count))
    addSource(element, type, width);
}

void Decoder::resultAndPredicate(Type type) {
  const syntax::Operand &operand = take();
  if (operand.kind == syntax::Operand::Pair) {
    addResult(operand.elements[0], type);
    addResult(operand.elements[1], Type::Pred);
  } else {
    addResult(operand, type);
    instruction.operands.push_back(linker.sink(1));
  }
}

int64_t Decoder::addBase(const syntax::Operand &operand, Space space) {
  if (operand.kind == syntax::Operand::Number) {
    addSource(operand, Type::B64);
    return 0;
  }
  if (const syntax::Variable *variable = linker.findVariable(operand.name)) {
    uint64_t start = 0;
    if (space == Space::Generic && variable->space == Space::Shared)
      start = window::shared;
    else if (space == Space::Generic && variable->space == Space::Local)
      start = window::local;
    else if (space != Space::Generic && space != variable->space)
      refuse("'", operand.name, "' is in another state space");
    instruction.operands.push_back(linker.addressOf(*variable, start, 64));
  } else {
    syntax::Operand base = operand;
    base.value = {};
    bool isShort = space == Space::Shared || space == Space::Local;
    addSource(base, isShort ? Type::B32 : Type::B64, AtLeast);
  }
  return int64_t(operand.value.bits);
}

int64_t Decoder::address(Space space) {
  const syntax::Operand &operand = take();
  if (operand.kind != syntax::Operand::Address || operand.elements.size() != 1)
    refuse("expected an address in operand ", position);
  int64_t offset = addBase(operand.elements[0], space);
  if (offset != int32_t(offset))
    refuse("the offset ", offset, " does not fit in 32 bits");
  return offset;
}

int64_t Decoder::immediate(int64_t least, int64_t most) {
  const syntax::Operand &operand = take();
  auto value = int64_t(operand.value.bits);
  if (operand.kind != syntax::Operand::Number ||
      operand.value.kind != Literal::Integer || value < least || value > most)
    refuse("expected an integer from ", least, " to ", most, " in operand ",
           position);
  return value;
}

} // namespace qview::sim
