//===- Lexer.cpp - Splits PTX text into tokens ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ptx/Lexer.h"
#include "Failure.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace qview::sim {

static bool isDigit(char c) { return c >= '0' && c <= '9'; }
static bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         c == '_' || c == '$';
}

std::string Token::describe() const {
  if (kind == End)
    return "the end of the text";
  return kind == String ? "a string" : concat("'", text.substr(0, 80), "'");
}

Literal parseLiteral(const Token &token) {
  std::string_view text = token.text;
  auto parse = [&](std::string_view digits, auto value, auto format) {
    const char *end = digits.data() + digits.size();
    auto result = std::from_chars(digits.data(), end, value, format);
    if (result.ec != std::errc() || result.ptr != end)
      refuse(token.line, token.describe(),
             " is not a number that fits in 64 bits");
    return std::bit_cast<uint64_t>(value);
  };
  char prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : '\0';
  if (prefix == 'f' && text.size() == 10)
    return {Literal::Float32, parse(text.substr(2), uint64_t(), 16)};
  if (prefix == 'd' && text.size() == 18)
    return {Literal::Float64, parse(text.substr(2), uint64_t(), 16)};
  if (prefix != 'x' && text.find_first_of(".eE") != text.npos)
    return {Literal::Float64,
            parse(text, double(), std::chars_format::general)};
  if (text.ends_with('U'))
    text.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b')
    return {Literal::Integer,
            parse(text.substr(2), uint64_t(), prefix == 'x' ? 16 : 2)};
  return {Literal::Integer, parse(text, uint64_t(), text[0] == '0' ? 8 : 10)};
}

std::string parseString(const Token &token) {
  std::string_view text = token.text.substr(1, token.text.size() - 2);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      result += text[i];
      continue;
    }
    // LLVM writes each byte that is not printable ASCII in octal.
    std::string_view digits = text.substr(++i, 3);
    unsigned code = 0;
    const char *end =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, 8)
            .ptr;
    if (end == digits.data()) {
      result += text[i];
    } else {
      result += char(code);
      i += end - digits.data() - 1;
    }
  }
  return result;
}

Lexer::Lexer(std::string_view text) : text(text) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(byteOrderMark))
    position = byteOrderMark.size();
  // PTX often comes from a C string, terminator included.
  if (text.ends_with('\0'))
    this->text.remove_suffix(1);
  take();
}

void Lexer::skipBlanks() {
  auto advance = [&] {
    line += at(0) == '\n' || (at(0) == '\r' && at(1) != '\n');
    ++position;
  };
  while (true) {
    if (at(0) == ' ' || (at(0) >= '\t' && at(0) <= '\r')) {
      advance();
    } else if (at(0) == '/' && at(1) == '/') {
      while (position < text.size() && at(0) != '\n' && at(0) != '\r')
        ++position;
    } else if (at(0) == '/' && at(1) == '*') {
      size_t end = text.find("*/", position + 2);
      if (end == text.npos)
        refuse(line, "this comment never ends");
      while (position < end + 2)
        advance();
    } else {
      return;
    }
  }
}

Token::Kind Lexer::scan() {
  if (position == text.size())
    return Token::End;
  char first = text[position++];
  if (isDigit(first)) {
    bool isDecimal = first != '0' || at(0) == '.';
    while (isWordCharacter(at(0)) || at(0) == '.' ||
           (isDecimal && (at(0) == '-' || at(0) == '+') &&
            (text[position - 1] | 0x20) == 'e'))
      ++position;
    return Token::Number;
  }
  if (isWordCharacter(first) || first == '%') {
    while (isWordCharacter(at(0)))
      ++position;
    return Token::Name;
  }
  if (first == '.' && isWordCharacter(at(0))) {
    while (isWordCharacter(at(0)) || (at(0) == ':' && at(1) == ':'))
      position += at(0) == ':' ? 2 : 1;
    return Token::Dotted;
  }
  if (first == '"') {
    for (; at(0) != '"'; position += at(0) == '\\' ? 2 : 1)
      if (at(0) == '\0' || at(0) == '\n')
        refuse(line, "this string never ends");
    ++position;
    return Token::String;
  }
  if (std::string_view("{}[]()<>,;:@!|+-=").find(first) ==
      std::string_view::npos)
    refuse(line, "unexpected byte ", hex(uint8_t(first)),
           "; PTX is ASCII text");
  return Token::Punctuation;
}

Token Lexer::take() {
  Token taken = current;
  skipBlanks();
  size_t start = position;
  current.line = line;
  current.kind = scan();
  current.text = text.substr(start, position - start);
  return taken;
}

} // namespace qview::sim
