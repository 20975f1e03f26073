//===- Syntax.h - PTX as written --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The parser knows PTX's grammar but no instruction. Names are views of the
// text, and the linker resolves them.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_PTX_SYNTAX_H
#define QVIEW_LIB_SIMULATOR_PTX_SYNTAX_H

#include "Ptx/Lexer.h"
#include "Ptx/Type.h"

#include <array>
#include <deque>
#include <map>
#include <vector>

namespace qview::sim::syntax {

struct Operand {
  enum Kind : uint8_t {
    /// `name`, `!name`, `name.component` or `name+value`.
    Name,
    Number,
    /// `{a, b}`
    Vector,
    /// `[a]` or `[a, {b, c}]`
    Address,
    /// `(a, b)`
    List,
    /// `a|b`
    Pair,
  };

  Kind kind = Name;
  bool negated = false;
  std::string_view name;
  std::string_view component;
  Literal value;
  std::vector<Operand> elements;
};

struct SourceLocation {
  unsigned file = 0;
  unsigned line = 0;
};

struct Statement {
  std::string_view opcode;
  /// Without their dots.
  std::vector<std::string_view> modifiers;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  unsigned line = 0;
  unsigned scope = 0;
  SourceLocation source;
};

struct Variable {
  std::string_view name;
  Space space = Space::Register;
  Type type = Type::B8;
  uint32_t size = 0;
  uint32_t alignment = 0;
  /// `%r<n>` declares n registers.
  uint32_t registerCount = 0;
  bool isExternal = false;
  std::vector<Literal> initializer;
  unsigned line = 0;
};

struct Scope {
  unsigned parent = 0;
  std::map<std::string_view, Variable> variables;
  /// The `%r<n>` declarations, by prefix.
  std::map<std::string_view, Variable> registerRanges;
  /// The position of the statement after each label.
  std::map<std::string_view, unsigned> labels;
};

struct Function {
  std::string_view name;
  unsigned line = 0;
  bool isKernel = false;
  /// Variables of the first scope.
  std::vector<std::string_view> parameters;
  std::vector<std::string_view> results;
  std::optional<std::array<uint32_t, 3>> requiredBlock;
  std::optional<std::array<uint32_t, 3>> largestBlock;
  /// The first is the function's own, and holds all the others.
  std::deque<Scope> scopes;
  /// Ends with a `ret` at the closing brace.
  std::vector<Statement> body;
};

struct Unit {
  std::map<std::string_view, Variable> variables;
  std::map<std::string_view, Function> functions;
  std::vector<std::string_view> kernels;
  std::map<unsigned, std::string> files;
  /// 90 for `.target sm_90a`.
  unsigned architecture = 0;
};

Unit parse(std::string_view text);

} // namespace qview::sim::syntax

#endif // QVIEW_LIB_SIMULATOR_PTX_SYNTAX_H
