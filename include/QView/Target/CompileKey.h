//===- CompileKey.h - What decides the compiled code ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_COMPILEKEY_H
#define QVIEW_TARGET_COMPILEKEY_H

#include "QView/Target/Compiler.h"

#include <compare>
#include <cstdint>
#include <optional>
#include <ostream>

namespace qview {

/// Covers the IR, with its types and attributes, the options and the compiler.
/// SSA names, aliases, comments and, without `lineInfo`, locations do not
/// count. The same in every process.
class CompileKey {
public:
  /// Parses `source`. If that fails there is no key, and `compile` says why.
  static std::optional<CompileKey> create(std::string_view source,
                                          std::string_view sourceName,
                                          const CompileOptions &options);

  /// Restores a key from what its accessors gave.
  CompileKey(std::string digest, std::string description)
      : digest(std::move(digest)), description(std::move(description)) {}

  /// 64 hexadecimal digits.
  const std::string &getDigest() const { return digest; }
  /// The chip, options, compiler version and signatures, for people to read.
  const std::string &getDescription() const { return description; }
  uint64_t hash() const;

  bool operator==(const CompileKey &other) const {
    return digest == other.digest;
  }
  std::strong_ordering operator<=>(const CompileKey &other) const {
    return digest <=> other.digest;
  }
  friend std::ostream &operator<<(std::ostream &os, const CompileKey &key) {
    return os << key.description;
  }

private:
  std::string digest;
  std::string description;
};

/// A digest of the exact text, which needs no parsing. Equal ones imply equal
/// keys, and none is ever a key's digest.
std::string digestText(std::string_view source, std::string_view sourceName,
                       const CompileOptions &options);

/// Such as "0.1.0".
const char *getVersion();

} // namespace qview

template <>
struct std::hash<qview::CompileKey> {
  size_t operator()(const qview::CompileKey &key) const { return key.hash(); }
};

#endif // QVIEW_TARGET_COMPILEKEY_H
