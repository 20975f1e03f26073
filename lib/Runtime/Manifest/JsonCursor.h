//===- JsonCursor.h - Reads JSON, and keeps the first complaint -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_MANIFEST_JSONCURSOR_H
#define QVIEW_LIB_RUNTIME_MANIFEST_JSONCURSOR_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/JSON.h"

#include <functional>
#include <string>
#include <vector>

namespace qview::runtime {

/// A place in a JSON document. A read that fails records where and why, and
/// gives a harmless default, so the reader checks for errors once, at the end.
class JsonCursor {
public:
  JsonCursor(const llvm::json::Value &root, std::string &firstError)
      : root(&root), firstError(&firstError), value(&root) {}

  void complain(const llvm::Twine &problem) const;

  /// True for a missing field too.
  bool isNull() const { return !value || value->getAsNull(); }
  bool isString() const { return value && value->getAsString(); }
  bool isArray() const { return value && value->getAsArray(); }

  JsonCursor operator[](llvm::StringRef key) const;
  std::vector<JsonCursor> items() const;
  /// Always gives `count` cursors.
  std::vector<JsonCursor> items(size_t count) const;

  llvm::StringRef string() const {
    return read(&llvm::json::Value::getAsString, "a string");
  }
  bool boolean() const {
    return read(&llvm::json::Value::getAsBoolean, "true or false");
  }
  double number() const {
    return read(&llvm::json::Value::getAsNumber, "a number");
  }
  int64_t integer() const {
    return read(&llvm::json::Value::getAsInteger, "an integer");
  }
  /// 64 bits, written with or without a sign.
  int64_t bits() const {
    return value && value->getAsUINT64() ? *value->getAsUINT64() : integer();
  }

  /// A null stands for none, zero and false.
  std::optional<int64_t> integerOrNone() const {
    return isNull() ? std::nullopt : std::optional(integer());
  }
  unsigned countOrZero() const {
    return isNull() ? 0 : indexBelow(INT32_MAX).value_or(0);
  }
  bool flag() const { return !isNull() && boolean(); }

  /// An integer from 0 up to, but not including, `limit`.
  std::optional<unsigned> indexBelow(size_t limit) const {
    int64_t index = integer();
    if (index >= 0 && static_cast<size_t>(index) < limit)
      return index;
    complain("expected a number from 0 and below " + llvm::Twine(limit));
    return std::nullopt;
  }

  template <typename T>
  T oneOf(std::initializer_list<std::pair<llvm::StringRef, T>> choices) const {
    for (auto [name, choice] : choices)
      if (name == string())
        return choice;
    complain("this runtime does not know '" + string() + "'");
    return choices.begin()->second;
  }

private:
  template <typename T>
  T read(std::optional<T> (llvm::json::Value::*getter)() const,
         llvm::StringRef expected) const {
    std::optional<T> result = value ? (value->*getter)() : std::nullopt;
    if (!result)
      complain("expected " + expected);
    return result.value_or(T());
  }

  const llvm::json::Value *root;
  std::string *firstError;
  /// Null for a missing field, which `owner` would have under `missingKey`.
  const llvm::json::Value *value;
  const llvm::json::Value *owner = nullptr;
  llvm::StringRef missingKey;
};

template <typename Read>
auto readEach(const std::vector<JsonCursor> &items, Read read) {
  std::vector<std::invoke_result_t<Read, JsonCursor>> results;
  results.reserve(items.size());
  for (const JsonCursor &item : items)
    results.push_back(std::invoke(read, item));
  return results;
}

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_MANIFEST_JSONCURSOR_H
