//===- JsonCursor.cpp - Reads JSON, and keeps the first complaint ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "JsonCursor.h"

using namespace llvm;
using namespace qview::runtime;

/// Such as ".kernels[0].name". Only a complaint needs it, so no cursor has one.
static std::optional<std::string> findPath(const json::Value &from,
                                           const json::Value *to) {
  if (&from == to)
    return "";
  if (const json::Array *array = from.getAsArray())
    for (auto [index, item] : enumerate(*array))
      if (std::optional<std::string> rest = findPath(item, to))
        return "[" + std::to_string(index) + "]" + *rest;
  if (const json::Object *object = from.getAsObject())
    for (const auto &[key, field] : *object)
      if (std::optional<std::string> rest = findPath(field, to))
        return "." + key.str() + *rest;
  return std::nullopt;
}

void JsonCursor::complain(const Twine &problem) const {
  if (!firstError->empty())
    return;
  std::string path = value ? *findPath(*root, value)
                           : *findPath(*root, owner) + "." + missingKey.str();
  *firstError = ((path.empty() ? "." : path) + ": " + problem).str();
}

JsonCursor JsonCursor::operator[](StringRef key) const {
  const json::Object *object = value ? value->getAsObject() : nullptr;
  if (!object)
    complain("expected an object");
  JsonCursor field = *this;
  field.value = object ? object->get(key) : nullptr;
  field.owner = value;
  field.missingKey = key;
  return field;
}

std::vector<JsonCursor> JsonCursor::items() const {
  if (!isArray()) {
    complain("expected an array");
    return {};
  }
  std::vector<JsonCursor> cursors(value->getAsArray()->size(), *this);
  for (auto [cursor, item] : zip(cursors, *value->getAsArray()))
    cursor.value = &item;
  return cursors;
}

std::vector<JsonCursor> JsonCursor::items(size_t count) const {
  std::vector<JsonCursor> cursors = items();
  if (cursors.size() != count)
    complain("expected " + Twine(count) + " entries");
  JsonCursor missing = *this;
  missing.value = nullptr;
  cursors.resize(count, missing);
  return cursors;
}
