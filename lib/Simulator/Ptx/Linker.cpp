//===- Linker.cpp - Lays out a kernel's code and storage ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ptx/Linker.h"
#include "Instructions/Decoder.h"
#include "Machine/SpecialRegisters.h"

#include <algorithm>
#include <charconv>

namespace qview::sim {

constexpr size_t maxInstructions = 1 << 20;
constexpr uint32_t maxSlots = 1 << 18;
constexpr unsigned maxCallDepth = 64;
constexpr uint32_t maxParameterBytes = 32764;
constexpr uint32_t maxLocalBytes = 512 << 10;
constexpr uint32_t maxSharedBytes = 228 << 10;
constexpr uint32_t maxDataBytes = 64 << 20;

static uint32_t alignUp(uint32_t value, uint32_t alignment) {
  return (value + alignment - 1) & -alignment;
}

std::optional<uint64_t> literalAs(Literal literal, Type type) {
  if (literal.kind == Literal::Integer) {
    if (type == Type::Pred)
      return literal.bits != 0;
    return type == Type::F32 || type == Type::F64 ? std::nullopt
                                                  : std::optional(literal.bits);
  }
  bool isSingle = literal.kind == Literal::Float32;
  if (bitsOf(type) == (isSingle ? 32 : 64))
    return literal.bits;
  if (type == Type::F32)
    return std::bit_cast<uint32_t>(float(std::bit_cast<double>(literal.bits)));
  if (type == Type::F64)
    return std::bit_cast<uint64_t>(
        double(std::bit_cast<float>(uint32_t(literal.bits))));
  return std::nullopt;
}

Linker::Linker(const syntax::Unit &unit, const syntax::Function &entry,
               size_t &budget)
    : unit(unit), entry(entry), budget(budget) {}

template <typename Find>
bool Linker::searchScopes(Find find) const {
  for (unsigned index = statement->scope;;
       index = current->scopes[index].parent) {
    if (find(current->scopes[index]))
      return true;
    if (index == 0)
      return false;
  }
}

Operand Linker::allocate(unsigned bits) {
  if (result.slotCount >= maxSlots)
    refuse(statement->line, "the kernel uses more than ", maxSlots,
           " registers and constants");
  Operand operand;
  operand.slot = result.slotCount;
  operand.bits = bits;
  result.slotCount += bits == 64 ? 2 : 1;
  return operand;
}

std::optional<Operand> Linker::findRegister(const syntax::Operand &operand) {
  std::string_view name = operand.name;
  if (std::optional<SpecialSlot> special =
          findSpecialRegister(name, operand.component)) {
    auto [found, isNew] = specials.try_emplace({name, operand.component});
    if (isNew) {
      special->operand = allocate(name == "%globaltimer" ? 64 : 32);
      special->operand.isConstant = true;
      result.specials.push_back(*special);
      found->second = special->operand;
    }
    return found->second;
  }

  std::string_view prefix =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  uint32_t number = UINT32_MAX;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(),
                  number);
  std::pair<const syntax::Variable *, uint32_t> key;
  bool isDeclared = searchScopes([&](const syntax::Scope &scope) {
    if (auto found = scope.variables.find(name); found != scope.variables.end())
      key = {&found->second, 0};
    else if (auto range = scope.registerRanges.find(prefix);
             range != scope.registerRanges.end() &&
             number < range->second.registerCount)
      key = {&range->second, number};
    return key.first != nullptr;
  });
  if (!isDeclared || key.first->space != Space::Register ||
      !operand.component.empty())
    return std::nullopt;
  auto [found, isNew] = registers.try_emplace(key);
  if (isNew)
    found->second = allocate(bitsOf(key.first->type));
  return found->second;
}

const syntax::Variable *Linker::findVariable(std::string_view name) const {
  const syntax::Variable *variable = nullptr;
  auto findIn = [&](const auto &scope) {
    auto found = scope.variables.find(name);
    if (found != scope.variables.end())
      variable = &found->second;
    return variable != nullptr;
  };
  if (!searchScopes(findIn))
    findIn(unit);
  return variable && variable->space != Space::Register ? variable : nullptr;
}

uint32_t Linker::findLabel(std::string_view name) const {
  uint32_t position = 0;
  if (!searchScopes([&](const syntax::Scope &scope) {
        auto found = scope.labels.find(name);
        return found != scope.labels.end() && (position = found->second, true);
      }))
    refuse(statement->line, "label '", name, "' is not defined");
  return startOf(*current) + position;
}

const syntax::Function *Linker::findCallee(std::string_view name) const {
  auto found = unit.functions.find(name);
  return found == unit.functions.end() || found->second.isKernel
             ? nullptr
             : &found->second;
}

Operand Linker::constant(uint64_t value, unsigned bits) {
  auto [found, isNew] = constants.try_emplace({value, bits});
  if (isNew) {
    found->second = allocate(bits);
    found->second.isConstant = true;
    result.constants.push_back({found->second, value});
  }
  return found->second;
}

Operand Linker::sink(unsigned bits) {
  // Apart from the 64-bit sink, so that no slot is accessed at two widths.
  if (bits == 64)
    return allocate(bits);
  if (!sinkSlot.bits)
    sinkSlot = allocate(32);
  Operand operand = sinkSlot;
  operand.bits = bits;
  return operand;
}

Operand Linker::returnAddressOf(const syntax::Function &callee) {
  auto [found, isNew] = returnAddresses.try_emplace(&callee);
  if (isNew)
    found->second = allocate(32);
  return found->second;
}

uint32_t Linker::reserve(uint32_t &size, const syntax::Variable &variable,
                         uint32_t limit) {
  uint32_t start = alignUp(size, variable.alignment);
  if (uint64_t(start) + variable.size > limit)
    refuse(variable.line, "'", variable.name,
           "' takes its state space past the limit of ", limit, " bytes");
  size = start + variable.size;
  return start;
}

uint64_t Linker::place(const syntax::Variable &variable) {
  if (auto found = addresses.find(&variable); found != addresses.end())
    return found->second;
  uint64_t &address = addresses[&variable];
  if (variable.isExternal)
    refuse(statement->line, "'", variable.name,
           "' is defined in another module");
  if (variable.space == Space::Shared)
    return address =
               reserve(result.dynamicSharedStart, variable, maxSharedBytes);
  if (variable.space == Space::Local || variable.space == Space::Param)
    return address = reserve(result.localBytes, variable, maxLocalBytes);

  bool isConstant = variable.space == Space::Const;
  DataSegment &segment = isConstant ? result.constantData : result.globalData;
  uint32_t start = reserve(segment.size, variable, maxDataBytes);
  std::vector<std::byte> &bytes =
      segment.initialValues.emplace_back(start, 0).second;
  budget -= std::min(budget, variable.initializer.size() / 16);
  for (Literal literal : variable.initializer) {
    std::optional<uint64_t> bits = literalAs(literal, variable.type);
    if (!bits)
      refuse(variable.line, "an initial value of '", variable.name,
             "' is not a .", nameOf(variable.type));
    for (unsigned i = 0; i < bytesOf(variable.type); ++i)
      bytes.push_back(std::byte(*bits >> 8 * i));
  }
  return address = (isConstant ? window::constants : window::globals) + start;
}

Operand Linker::addressOf(const syntax::Variable &variable, uint64_t offset,
                          unsigned bits) {
  if (variable.space != Space::Shared || !variable.isExternal)
    return constant(place(variable) + offset, bits);
  Operand operand = allocate(bits);
  operand.isConstant = true;
  dynamicSharedAlignment = std::max(dynamicSharedAlignment, variable.alignment);
  dynamicSharedUses.push_back(result.constants.size());
  result.constants.push_back({operand, offset});
  return operand;
}

void Linker::placeParameters() {
  for (std::string_view name : entry.parameters) {
    const syntax::Variable &variable = entry.scopes[0].variables.at(name);
    uint32_t offset =
        reserve(result.info.parameterBytes, variable, maxParameterBytes);
    result.info.parameters.push_back(
        {std::string(name), variable.size, variable.alignment, offset});
    addresses[&variable] = window::parameters + offset;
  }
}

void Linker::collectFunctions(const syntax::Function &caller,
                              std::vector<const syntax::Function *> &callers) {
  callers.push_back(&caller);
  starts[&caller] = 0;
  for (const syntax::Statement &call : caller.body) {
    if (call.opcode != "call")
      continue;
    for (const syntax::Operand &operand : call.operands) {
      const syntax::Function *callee = findCallee(operand.name);
      if (!callee)
        continue;
      if (std::ranges::count(callers, callee))
        refuse(
            call.line,
            "the simulator does not run recursive calls, such as this one to '",
            callee->name, "'");
      if (callers.size() == maxCallDepth)
        refuse(call.line, "calls nest more than ", maxCallDepth, " deep");
      if (!starts.contains(callee))
        collectFunctions(*callee, callers);
    }
  }
  callers.pop_back();
  functions.push_back(&caller);
}

Kernel Linker::link() && {
  result.info.name = entry.name;
  result.requiredBlock = entry.requiredBlock;
  result.largestBlock = entry.largestBlock;
  placeParameters();
  std::vector<const syntax::Function *> callers;
  collectFunctions(entry, callers);

  // The kernel comes first in the code, but ranks after all that it calls.
  size_t size = 0;
  for (auto function = functions.rbegin(); function != functions.rend();
       ++function) {
    starts[*function] = size;
    size += (*function)->body.size();
  }
  if (size > budget)
    refuse(entry.line, "the kernels and their callees have more than ",
           maxInstructions, " instructions");
  budget -= size;
  result.code.resize(size);
  uint32_t rank = 0;
  for (const syntax::Function *function : functions) {
    current = function;
    uint32_t pc = startOf(*function);
    for (const syntax::Statement &next : function->body) {
      statement = &next;
      result.code[pc++] = Decoder(*this, next).decode();
    }
    rankInstructions(result.code, startOf(*function), pc, rank);
    rank += function->body.size();
  }

  result.localBytes = alignUp(result.localBytes, 16);
  result.dynamicSharedStart =
      alignUp(result.dynamicSharedStart, dynamicSharedAlignment);
  for (size_t use : dynamicSharedUses)
    result.constants[use].value += result.dynamicSharedStart;
  return std::move(result);
}

Module link(const syntax::Unit &unit) {
  Module module;
  module.files = unit.files;
  module.architecture = unit.architecture;
  size_t budget = maxInstructions;
  for (std::string_view name : unit.kernels) {
    module.kernels.push_back(
        Linker(unit, unit.functions.at(name), budget).link());
    module.infos.push_back(module.kernels.back().info);
  }
  return module;
}

} // namespace qview::sim
