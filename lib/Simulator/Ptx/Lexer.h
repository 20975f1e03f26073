//===- Lexer.h - Splits PTX text into tokens --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_PTX_LEXER_H
#define QVIEW_LIB_SIMULATOR_PTX_LEXER_H

#include <cstdint>
#include <string>
#include <string_view>

namespace qview::sim {

struct Token {
  enum Kind { End, Name, Dotted, Number, String, Punctuation };

  Kind kind = End;
  /// As written: a `Dotted` word has its dot and a `String` its quotes.
  std::string_view text;
  unsigned line = 1;

  /// How an error message quotes the token.
  std::string describe() const;
};

struct Literal {
  enum Kind : uint8_t { Integer, Float32, Float64 };

  Kind kind = Integer;
  uint64_t bits = 0;
};

Literal parseLiteral(const Token &token);
std::string parseString(const Token &token);

class Lexer {
public:
  explicit Lexer(std::string_view text);

  const Token &peek() const { return current; }
  Token take();

private:
  char at(size_t offset) const {
    return position + offset < text.size() ? text[position + offset] : '\0';
  }
  void skipBlanks();
  Token::Kind scan();

  std::string_view text;
  size_t position = 0;
  unsigned line = 1;
  Token current;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_PTX_LEXER_H
