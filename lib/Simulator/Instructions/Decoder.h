//===- Decoder.h - Turns a statement into an instruction --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each opcode has a function that takes the modifiers and operands it knows
// from a `Decoder` and picks a handler. Whatever is left over is refused, so no
// modifier can be ignored by accident.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_INSTRUCTIONS_DECODER_H
#define QVIEW_LIB_SIMULATOR_INSTRUCTIONS_DECODER_H

#include "Failure.h"
#include "Machine/Floats.h"
#include "Ptx/Linker.h"

#include <span>

namespace qview::sim {

class Decoder {
public:
  Decoder(Linker &linker, const syntax::Statement &statement);

  Instruction decode() &&;

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    refuseWith(concat(parts...));
  }

  // Modifiers. Each is taken once, in any order, but types go left to right.

  bool has(std::string_view modifier) const;
  bool accept(std::string_view modifier);
  void expect(std::string_view modifier);
  /// The position in `choices` of the first such modifier.
  std::optional<unsigned>
  acceptOneOf(std::initializer_list<std::string_view> choices);
  unsigned expectOneOf(std::initializer_list<std::string_view> choices);
  /// Takes a modifier that starts with `prefix`.
  std::optional<std::string_view> acceptPrefixed(std::string_view prefix);
  std::optional<Type> peekType() const;
  Type type();
  Type type(std::initializer_list<Type> allowed);
  /// `Space::Generic` if none is named.
  Space space();
  unsigned vectorLength();
  bool acceptScope();
  std::optional<Rounding> acceptRounding();

  // Operands. They are taken left to right, and added to the instruction.

  /// Whether a register may be wider than its type, as in `ld`, `st` and `cvt`.
  enum Width { Exact, AtLeast };

  size_t operandsLeft() const { return statement.operands.size() - position; }
  const syntax::Operand &peek(size_t ahead = 0) const;
  const syntax::Operand &take();
  void result(Type type, Width width = Exact) {
    addResult(take(), type, width);
  }
  void source(Type type, Width width = Exact) {
    addSource(take(), type, width);
  }
  /// `{a, b}`; the braces are optional around one.
  void results(unsigned count, Type type, Width width = Exact);
  void sources(unsigned count, Type type, Width width = Exact);
  /// `a|p`, with a sink for `p` if it is absent.
  void resultAndPredicate(Type type);
  /// `[base+offset]`. Adds the base and returns the offset.
  int64_t address(Space space);
  /// Takes an integer without adding it.
  int64_t immediate(int64_t least, int64_t most);
  /// Adds a constant that the statement leaves out.
  void implied(uint64_t value, Type type);

  void addResult(const syntax::Operand &operand, Type type,
                 Width width = Exact);
  void addSource(const syntax::Operand &operand, Type type,
                 Width width = Exact);
  int64_t addBase(const syntax::Operand &operand, Space space);
  std::span<const syntax::Operand> elementsOf(const syntax::Operand &operand,
                                              unsigned count) const;

  void emit(InstructionClass category, Handler handler) {
    instruction.category = category;
    instruction.handler = handler;
  }
  template <typename Details>
  void emit(InstructionClass category, Handler handler,
            const Details &details) {
    emit(category, handler);
    instruction.setDetails(details);
  }

  std::string_view opcode() const { return statement.opcode; }

  Linker &linker;
  Instruction instruction;

private:
  [[noreturn]] void refuseWith(const std::string &reason) const;
  Operand namedRegister(const syntax::Operand &operand, Type type, Width width);

  const syntax::Statement &statement;
  std::vector<std::string_view> modifiers;
  size_t position = 0;
};

using DecodeFunction = void (*)(Decoder &);
using OpcodeTable = std::map<std::string_view, DecodeFunction>;

// One for each file in this folder.
void addAtomicOpcodes(OpcodeTable &table);
void addBarrierOpcodes(OpcodeTable &table);
void addBitOpcodes(OpcodeTable &table);
void addCompareOpcodes(OpcodeTable &table);
void addControlOpcodes(OpcodeTable &table);
void addConvertOpcodes(OpcodeTable &table);
void addCopyOpcodes(OpcodeTable &table);
void addFloatOpcodes(OpcodeTable &table);
void addIntegerOpcodes(OpcodeTable &table);
void addMatrixOpcodes(OpcodeTable &table);
void addMemoryOpcodes(OpcodeTable &table);
void addMoveOpcodes(OpcodeTable &table);
void addWarpOpcodes(OpcodeTable &table);
void addWgmmaOpcodes(OpcodeTable &table);

// Opcodes such as `add` exist for integers, floats and halves.
void decodeIntegerArithmetic(Decoder &decoder);
void decodeFloatArithmetic(Decoder &decoder);
void decodeHalfArithmetic(Decoder &decoder);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_INSTRUCTIONS_DECODER_H
