//===- Parser.cpp - PTX's grammar -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Failure.h"
#include "Ptx/Syntax.h"

#include <bit>
#include <charconv>

namespace qview::sim::syntax {
namespace {

constexpr unsigned maxNesting = 64;
constexpr uint32_t maxVariableBytes = 64 << 20;
constexpr size_t maxModifiers = 32;
constexpr size_t maxListedOperands = 8192;

/// Parts of the text that take far more memory than their spelling does.
struct Allowance {
  std::string_view what;
  size_t limit;
  size_t used = 0;

  void spend(unsigned line) {
    if (++used > limit)
      refuse(line, "the text has more than ", limit, " ", what);
  }
};

class Parser {
public:
  explicit Parser(std::string_view text) : lexer(text) {}

  Unit parseUnit() {
    expect(".version");
    expect(Token::Number, "a version");
    parseTarget();
    while (lexer.peek().kind != Token::End)
      parseTopLevel();
    return std::move(unit);
  }

private:
  unsigned line() const { return lexer.peek().line; }
  bool sees(std::string_view text) const { return lexer.peek().text == text; }
  bool accept(std::string_view text) {
    return sees(text) && (lexer.take(), true);
  }

  [[noreturn]] void expected(std::string_view what) const {
    refuse(line(), "expected ", what, ", found ", lexer.peek().describe());
  }
  void expect(std::string_view text) {
    if (!accept(text))
      expected(concat("'", text, "'"));
  }
  Token expect(Token::Kind kind, std::string_view what) {
    if (lexer.peek().kind != kind)
      expected(what);
    return lexer.take();
  }
  std::string_view parseName() { return expect(Token::Name, "a name").text; }

  Literal parseNumber() {
    bool negative = accept("-");
    Literal value = parseLiteral(expect(Token::Number, "a number"));
    if (negative && value.kind == Literal::Integer)
      value.bits = -value.bits;
    else if (negative)
      value.bits ^= uint64_t(1) << (value.kind == Literal::Float32 ? 31 : 63);
    return value;
  }

  uint32_t parseCount(uint32_t limit = UINT32_MAX) {
    Token token = lexer.peek();
    Literal value = parseNumber();
    if (value.kind != Literal::Integer || value.bits > limit)
      refuse(token.line, "expected an integer from 0 to ", limit, ", found ",
             token.describe());
    return value.bits;
  }

  void parseTarget() {
    expect(".target");
    std::string_view name = lexer.peek().text;
    if (name.starts_with("sm_"))
      std::from_chars(name.data() + 3, name.data() + name.size(),
                      unit.architecture);
    if (!unit.architecture)
      expected("a target such as 'sm_90a'");
    do
      parseName();
    while (accept(","));
    expect(".address_size");
    expect("64");
  }

  void parseTopLevel() {
    if (parseAnnotation())
      return;
    if (accept(".section")) {
      // Only debug information lives in sections.
      while (!accept("}"))
        if (lexer.take().kind == Token::End)
          expected("'}'");
      return;
    }
    bool isExternal = accept(".extern");
    if (!isExternal && (sees(".visible") || sees(".weak") || sees(".common")))
      lexer.take();
    if (sees(".entry") || sees(".func"))
      return parseFunction();
    if (!sees(".global") && !sees(".const") && !sees(".shared"))
      expected("a kernel, a function or a variable");
    Variable variable = parseVariableType();
    variable.isExternal = isExternal;
    do
      declare(unit.variables, parseDeclarator(variable));
    while (accept(","));
    expect(";");
  }

  /// The directives that may stand anywhere.
  bool parseAnnotation() {
    if (accept(".file")) {
      unsigned index = parseCount();
      std::string path = parseString(expect(Token::String, "a file name"));
      if (lexer.peek().kind == Token::String) {
        std::string name = parseString(lexer.take());
        path = path.empty() || name.starts_with('/') ? name : path + "/" + name;
      }
      unit.files[index] = path;
      while (accept(","))
        parseNumber();
    } else if (accept(".loc")) {
      source.file = parseCount();
      source.line = parseCount();
      parseCount();
      if (accept(",")) {
        expect("function_name");
        parseOperand(0);
        expect(",");
        expect("inlined_at");
        for (int i = 0; i < 3; ++i)
          parseCount();
      }
    } else if (accept(".pragma")) {
      do
        expect(Token::String, "a string");
      while (accept(","));
      expect(";");
    } else {
      return false;
    }
    return true;
  }

  std::optional<Space> acceptSpace() {
    static const std::map<std::string_view, Space> spaces = {
        {".reg", Space::Register}, {".global", Space::Global},
        {".const", Space::Const},  {".shared", Space::Shared},
        {".local", Space::Local},  {".param", Space::Param}};
    auto found = spaces.find(lexer.peek().text);
    if (found == spaces.end())
      return std::nullopt;
    lexer.take();
    return found->second;
  }

  Variable parseVariableType() {
    Variable variable;
    variable.space = acceptSpace().value();
    if (accept(".align")) {
      unsigned at = line();
      variable.alignment = parseCount(1 << 16);
      if (!std::has_single_bit(variable.alignment))
        refuse(at, "alignment ", variable.alignment, " is not a power of two");
    }
    std::optional<Type> type;
    if (lexer.peek().kind == Token::Dotted)
      type = typeNamed(lexer.peek().text.substr(1));
    if (!type || (type == Type::Pred && variable.space != Space::Register))
      expected("a type that the simulator knows");
    lexer.take();
    variable.type = *type;
    variable.size = bytesOf(*type);
    variable.alignment = std::max(variable.alignment, variable.size);
    // These describe what the parameter points to.
    if (accept(".ptr")) {
      acceptSpace();
      if (accept(".align"))
        parseCount();
    }
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    statements.spend(line());
    variable.line = line();
    variable.name = parseName();
    if (variable.space == Space::Register) {
      if (accept("<")) {
        variable.registerCount = parseCount();
        expect(">");
      }
      return variable;
    }
    while (accept("[")) {
      variable.size *=
          sees("]")
              ? 0
              : parseCount(maxVariableBytes / std::max(variable.size, 1u));
      expect("]");
    }
    if ((variable.space == Space::Global || variable.space == Space::Const) &&
        accept("=")) {
      bool isList = accept("{");
      do
        variable.initializer.push_back(parseNumber());
      while (isList && accept(","));
      if (isList)
        expect("}");
      size_t size = variable.initializer.size() * bytesOf(variable.type);
      if (!variable.size)
        variable.size = size;
      if (size > variable.size)
        refuse(variable.line, "'", variable.name,
               "' has more initial values than elements");
    }
    return variable;
  }

  static void declare(std::map<std::string_view, Variable> &table,
                      const Variable &variable) {
    if (!table.emplace(variable.name, variable).second)
      refuse(variable.line, "'", variable.name, "' is declared twice");
  }

  std::vector<std::string_view> parseParameters(Scope &scope) {
    std::vector<std::string_view> names;
    if (!accept("(") || accept(")"))
      return names;
    do {
      if (!sees(".param"))
        expected("'.param'");
      Variable variable = parseDeclarator(parseVariableType());
      declare(scope.variables, variable);
      names.push_back(variable.name);
    } while (accept(","));
    expect(")");
    return names;
  }

  std::array<uint32_t, 3> parseExtents() {
    std::array<uint32_t, 3> extents = {parseCount(1024), 1, 1};
    for (int axis = 1; axis < 3 && accept(","); ++axis)
      extents[axis] = parseCount(1024);
    return extents;
  }

  void parseTuning(Function &function) {
    while (lexer.peek().kind == Token::Dotted) {
      unsigned at = line();
      if (accept(".reqntid")) {
        function.requiredBlock = parseExtents();
      } else if (accept(".maxntid")) {
        function.largestBlock = parseExtents();
      } else if (accept(".reqnctapercluster")) {
        if (parseExtents() != std::array<uint32_t, 3>{1, 1, 1})
          refuse(at, "the simulator runs only clusters of one block");
      } else if (accept(".minnctapersm") || accept(".maxnreg") ||
                 accept(".maxclusterrank")) {
        parseCount();
      } else if (!accept(".noreturn") && !accept(".explicitcluster") &&
                 !parseAnnotation()) {
        expected("a directive that the simulator knows");
      }
    }
  }

  void parseFunction() {
    Function function;
    function.line = line();
    function.isKernel = lexer.take().text == ".entry";
    Scope &scope = function.scopes.emplace_back();
    if (!function.isKernel)
      function.results = parseParameters(scope);
    function.name = parseName();
    function.parameters = parseParameters(scope);
    parseTuning(function);
    if (accept(";"))
      return;
    expect("{");
    source = {};
    Statement end;
    end.opcode = "ret";
    end.line = parseScope(function, 0, 0);
    function.body.push_back(end);
    if (unit.functions.contains(function.name))
      refuse(function.line, "'", function.name, "' is defined twice");
    if (function.isKernel)
      unit.kernels.push_back(function.name);
    unit.functions[function.name] = std::move(function);
  }

  /// Returns the line of the closing brace.
  unsigned parseScope(Function &function, unsigned index, unsigned depth) {
    if (depth > maxNesting)
      refuse(line(), "scopes nest more than ", maxNesting, " deep");
    statements.spend(line());
    Scope &scope = function.scopes[index];
    while (!sees("}")) {
      if (accept("{")) {
        function.scopes.emplace_back().parent = index;
        parseScope(function, function.scopes.size() - 1, depth + 1);
      } else if (sees(".reg") || sees(".local") || sees(".shared") ||
                 sees(".param") || sees(".global") || sees(".const")) {
        Variable type = parseVariableType();
        do {
          Variable variable = parseDeclarator(type);
          declare(variable.registerCount ? scope.registerRanges
                                         : scope.variables,
                  variable);
        } while (accept(","));
        expect(";");
      } else if (!accept(";") && !parseAnnotation()) {
        parseStatement(function, index);
      }
    }
    return lexer.take().line;
  }

  void parseStatement(Function &function, unsigned scope) {
    statements.spend(line());
    Statement statement;
    statement.line = line();
    statement.scope = scope;
    statement.source = source;
    if (accept("@")) {
      statement.guard.emplace();
      statement.guard->negated = accept("!");
      statement.guard->name = parseName();
    }
    statement.opcode = expect(Token::Name, "an instruction").text;
    if (!statement.guard && accept(":")) {
      if (!function.scopes[scope]
               .labels.emplace(statement.opcode, function.body.size())
               .second)
        refuse(statement.line, "label '", statement.opcode,
               "' is defined twice");
      return;
    }
    while (lexer.peek().kind == Token::Dotted) {
      if (statement.modifiers.size() == maxModifiers)
        refuse(line(), "an instruction has more than ", maxModifiers,
               " modifiers");
      statement.modifiers.push_back(lexer.take().text.substr(1));
    }
    statement.operands = parseOperands(";", 0);
    function.body.push_back(std::move(statement));
  }

  std::vector<Operand> parseOperands(std::string_view end, unsigned depth) {
    std::vector<Operand> operands;
    if (accept(end))
      return operands;
    do {
      if (operands.size() == maxListedOperands)
        refuse(line(), "a list has more than ", maxListedOperands, " operands");
      Operand operand = parseOperand(depth);
      if (accept("|")) {
        Operand pair;
        pair.kind = Operand::Pair;
        pair.elements = {operand, parseOperand(depth)};
        operand = pair;
      }
      operands.push_back(std::move(operand));
    } while (accept(","));
    expect(end);
    return operands;
  }

  Operand parseOperand(unsigned depth) {
    allOperands.spend(line());
    Operand operand;
    auto acceptGroup = [&](std::string_view open, std::string_view close,
                           Operand::Kind kind) {
      if (depth == 2 || !accept(open))
        return false;
      operand.kind = kind;
      operand.elements = parseOperands(close, depth + 1);
      return true;
    };
    if (acceptGroup("{", "}", Operand::Vector) ||
        acceptGroup("[", "]", Operand::Address) ||
        acceptGroup("(", ")", Operand::List))
      return operand;
    if (sees("-") || lexer.peek().kind == Token::Number) {
      operand.kind = Operand::Number;
      operand.value = parseNumber();
    } else {
      operand.negated = accept("!");
      operand.name = expect(Token::Name, "an operand").text;
      if (lexer.peek().kind == Token::Dotted)
        operand.component = lexer.take().text;
    }
    while (accept("+") || sees("-")) {
      unsigned at = line();
      Literal offset = parseNumber();
      if (offset.kind != Literal::Integer ||
          operand.value.kind != Literal::Integer)
        refuse(at, "only integers can be added in an operand");
      operand.value.bits += offset.bits;
    }
    return operand;
  }

  Lexer lexer;
  Unit unit;
  SourceLocation source;
  Allowance statements = {"instructions, labels, scopes and declarations",
                          1 << 20};
  Allowance allOperands = {"operands", 1 << 22};
};

} // namespace

Unit parse(std::string_view text) { return Parser(text).parseUnit(); }

} // namespace qview::sim::syntax
