//===- JsonCursor.h - Reads JSON, and keeps the first complaint -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_JSONCURSOR_H
#define QVIEW_LIB_RUNTIME_JSONCURSOR_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/JSON.h"

#include <string>
#include <vector>

namespace qview::runtime {

/// A place in a JSON document. A read that fails records where and why, and
/// gives a harmless default, so the reader checks for errors once, at the end.
class JsonCursor {
public:
  JsonCursor(const llvm::json::Value *value, std::string &firstError,
             std::string path = "")
      : value(value), firstError(&firstError), path(std::move(path)) {}

  void complain(const llvm::Twine &problem) const {
    if (firstError->empty())
      *firstError = ((path.empty() ? "." : path) + ": " + problem).str();
  }

  /// True for a missing field too.
  bool isNull() const { return !value || value->getAsNull(); }
  bool isString() const { return value && value->getAsString(); }
  bool isArray() const { return value && value->getAsArray(); }

  JsonCursor operator[](llvm::StringRef key) const {
    const llvm::json::Object *object = value ? value->getAsObject() : nullptr;
    if (!object)
      complain("expected an object");
    return {object ? object->get(key) : nullptr, *firstError,
            path + "." + key.str()};
  }

  std::vector<JsonCursor> items() const {
    std::vector<JsonCursor> cursors;
    if (!isArray()) {
      complain("expected an array");
      return cursors;
    }
    for (auto [index, item] : llvm::enumerate(*value->getAsArray()))
      cursors.emplace_back(&item, *firstError,
                           path + "[" + std::to_string(index) + "]");
    return cursors;
  }

  /// Always gives `count` cursors.
  std::vector<JsonCursor> items(size_t count) const {
    std::vector<JsonCursor> cursors = items();
    if (cursors.size() != count)
      complain("expected " + llvm::Twine(count) + " entries");
    cursors.resize(count, JsonCursor(nullptr, *firstError, path));
    return cursors;
  }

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

  const llvm::json::Value *value;
  std::string *firstError;
  std::string path;
};

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_JSONCURSOR_H
