//===- Control.cpp - Branches, calls and exits ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Decoder.h"
#include "Machine/Block.h"

namespace qview::sim {
namespace {

constexpr auto category = InstructionClass::Control;

std::string_view takeName(Decoder &decoder, std::string_view what) {
  const syntax::Operand &operand = decoder.take();
  if (operand.kind != syntax::Operand::Name || operand.value.bits ||
      operand.negated || !operand.component.empty())
    decoder.refuse("expected only the name of ", what);
  return operand.name;
}

void decodeBranch(Decoder &decoder) {
  decoder.accept("uni");
  decoder.instruction.isBranch = true;
  decoder.instruction.fallsThrough = false;
  decoder.instruction.target =
      decoder.linker.findLabel(takeName(decoder, "a label"));
  decoder.emit(category,
               [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
                 warp.jump(lanes, instruction.target);
               });
}

void decodeExit(Decoder &decoder) {
  decoder.instruction.fallsThrough = false;
  decoder.emit(category, [](Warp &warp, const Instruction &, LaneMask lanes) {
    warp.exit(lanes);
  });
}

void decodeTrap(Decoder &decoder) {
  decoder.instruction.fallsThrough = false;
  decoder.emit(category, [](Warp &warp, const Instruction &, LaneMask lanes) {
    warp.fail(ReportKind::Trap, firstLane(lanes), "the kernel executed a trap");
  });
}

// A call's operands are the callee's return address, and then a triple of
// constants for each value passed: the local addresses to and from, and the
// size. The arguments come first, then the results.

struct CallDetails {
  unsigned argumentCount;
};

void passValues(Warp &warp, std::span<const Operand> triples, unsigned lane) {
  std::byte *local = warp.localMemory(lane);
  for (size_t i = 0; i < triples.size(); i += 3)
    std::memmove(local + warp.read(triples[i], 0),
                 local + warp.read(triples[i + 1], 0),
                 warp.read(triples[i + 2], 0));
}

void runCall(Warp &warp, const Instruction &call, LaneMask lanes) {
  for (unsigned lane : EachLane{lanes}) {
    passValues(warp,
               std::span(call.operands)
                   .subspan(1, 3 * call.details<CallDetails>().argumentCount),
               lane);
    warp.write(call.operands[0], lane, warp.pc);
  }
  warp.divert({call.target, lanes});
}

void runReturn(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  for (unsigned lane : EachLane{lanes}) {
    uint32_t pc = warp.read(instruction.operands[0], lane);
    const Instruction &call = warp.kernel.code[pc];
    passValues(warp,
               std::span(call.operands)
                   .subspan(1 + 3 * call.details<CallDetails>().argumentCount),
               lane);
    warp.divert({pc + 1, laneBit(lane)});
  }
}

void decodeReturn(Decoder &decoder) {
  decoder.accept("uni");
  if (decoder.linker.function().isKernel)
    return decodeExit(decoder);
  decoder.instruction.fallsThrough = false;
  decoder.instruction.operands.push_back(
      decoder.linker.returnAddressOf(decoder.linker.function()));
  decoder.emit(category, runReturn);
}

std::span<const syntax::Operand> takeList(Decoder &decoder) {
  if (!decoder.operandsLeft() || decoder.peek().kind != syntax::Operand::List)
    return {};
  return decoder.take().elements;
}

/// The local address of a `.param` variable that a call names.
uint64_t placeValue(Decoder &decoder, const syntax::Operand &operand,
                    uint32_t size) {
  const syntax::Variable *variable = decoder.linker.findVariable(operand.name);
  if (!variable || variable->space != Space::Param || variable->size != size ||
      decoder.linker.place(*variable) >= window::size)
    decoder.refuse("expected a .param variable of ", size,
                   " bytes, declared for the call");
  return decoder.linker.place(*variable);
}

void runFailedAssertion(Warp &warp, const Instruction &instruction,
                        LaneMask lanes) {
  constexpr size_t longestMessage = 1024;
  unsigned lane = firstLane(lanes);
  uint64_t address;
  std::memcpy(&address,
              warp.localMemory(lane) + instruction.details<uint64_t>(),
              sizeof(address));
  std::string message;
  while (message.size() < longestMessage) {
    auto character = char(*warp.block
                               .locate(warp, lane, Space::Generic, address++, 1,
                                       1, /*isWrite=*/false)
                               .host);
    if (!character)
      break;
    message += character;
  }
  warp.fail(ReportKind::Trap, lane, "assertion failed: ", message);
}

void decodeCall(Decoder &decoder) {
  decoder.accept("uni");
  std::span<const syntax::Operand> results = takeList(decoder);
  std::string_view name = takeName(decoder, "a function");
  std::span<const syntax::Operand> arguments = takeList(decoder);
  const syntax::Function *callee = decoder.linker.findCallee(name);
  if (!callee && name == "__assertfail" && !arguments.empty())
    return decoder.emit(category, runFailedAssertion,
                        placeValue(decoder, arguments[0], 8));
  if (!callee)
    decoder.refuse("'", name,
                   "' is not a device function that this text defines");
  if (arguments.size() != callee->parameters.size() ||
      results.size() != callee->results.size())
    decoder.refuse("'", name, "' takes ", callee->parameters.size(),
                   " arguments and gives ", callee->results.size(), " results");

  decoder.instruction.operands.push_back(
      decoder.linker.returnAddressOf(*callee));
  auto pass = [&](const syntax::Operand &actual, std::string_view formalName,
                  bool isResult) {
    const syntax::Variable &formal = callee->scopes[0].variables.at(formalName);
    uint64_t inCallee = decoder.linker.place(formal),
             inCaller = placeValue(decoder, actual, formal.size);
    decoder.implied(isResult ? inCaller : inCallee, Type::B32);
    decoder.implied(isResult ? inCallee : inCaller, Type::B32);
    decoder.implied(formal.size, Type::B32);
  };
  for (size_t i = 0; i < arguments.size(); ++i)
    pass(arguments[i], callee->parameters[i], /*isResult=*/false);
  for (size_t i = 0; i < results.size(); ++i)
    pass(results[i], callee->results[i], /*isResult=*/true);
  decoder.instruction.target = decoder.linker.startOf(*callee);
  decoder.emit(category, runCall, CallDetails{unsigned(arguments.size())});
}

void doNothing(Warp &, const Instruction &, LaneMask) {}

void decodeSleep(Decoder &decoder) {
  decoder.source(decoder.type({Type::U32}));
  decoder.emit(category, [](Warp &warp, const Instruction &, LaneMask) {
    warp.hasPolled = true;
  });
}

void decodeRegisterLimit(Decoder &decoder) {
  decoder.expectOneOf({"inc", "dec"});
  decoder.expect("sync");
  decoder.expect("aligned");
  decoder.type({Type::U32});
  if (int64_t limit = decoder.immediate(24, 256); limit % 8 != 0)
    decoder.refuse("expected a multiple of 8 registers, found ", limit);
  decoder.instruction.convergence = Convergence::Aligned;
  decoder.emit(category, doNothing);
}

/// Launches never overlap here.
void decodeGridDependency(Decoder &decoder) {
  decoder.expectOneOf({"launch_dependents", "wait"});
  decoder.emit(category, doNothing);
}

} // namespace

void addControlOpcodes(OpcodeTable &table) {
  table["bra"] = decodeBranch;
  table["call"] = decodeCall;
  table["ret"] = decodeReturn;
  table["exit"] = decodeExit;
  table["trap"] = table["brkpt"] = decodeTrap;
  table["nanosleep"] = decodeSleep;
  table["setmaxnreg"] = decodeRegisterLimit;
  table["griddepcontrol"] = decodeGridDependency;
}

} // namespace qview::sim
