//===- Cache.h - Keeps what was compiled ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_CACHE_H
#define QVIEW_RUNTIME_CACHE_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <list>
#include <mutex>
#include <optional>
#include <string>

namespace qview::runtime {

/// Named texts in a folder that threads and processes may share. It never
/// fails: what is damaged, or cannot be read or written, is simply not found.
class DiskCache {
public:
  static constexpr uint64_t defaultCapacity = 128 << 20;

  /// An empty `folder` or a zero `capacity` keeps nothing.
  DiskCache(std::string folder, uint64_t capacity)
      : folder(std::move(folder)), capacity(capacity) {}

  /// As `QVIEW_CACHE_DIR`, or else XDG, and `QVIEW_CACHE_BYTES` say.
  static llvm::Expected<DiskCache> fromEnvironment();

  /// Names are 64 hexadecimal digits.
  std::optional<std::string> find(llvm::StringRef name) const;
  /// Readers see the old text or the new one, never a part.
  void insert(llvm::StringRef name, llvm::StringRef text) const;
  /// Removes what killed writers left, and the entries used longest ago until
  /// the rest fit the capacity.
  void prune() const;

private:
  bool isEnabled() const { return !folder.empty() && capacity != 0; }
  std::string pathOf(llvm::StringRef name) const;

  std::string folder;
  uint64_t capacity;
};

/// The `capacity` values used most recently. Thread safe.
template <typename Value>
class MemoryCache {
public:
  explicit MemoryCache(size_t capacity) : capacity(capacity) {}

  std::optional<Value> find(llvm::StringRef name) {
    std::lock_guard lock(mutex);
    auto found = positions.find(name);
    if (found == positions.end())
      return std::nullopt;
    entries.splice(entries.begin(), entries, found->second);
    return found->second->second;
  }

  void insert(llvm::StringRef name, Value value) {
    std::lock_guard lock(mutex);
    if (positions.contains(name))
      return;
    entries.emplace_front(name.str(), std::move(value));
    positions[name] = entries.begin();
    if (entries.size() > capacity) {
      positions.erase(entries.back().first);
      entries.pop_back();
    }
  }

private:
  using Entries = std::list<std::pair<std::string, Value>>;

  size_t capacity;
  std::mutex mutex;
  /// The latest first.
  Entries entries;
  llvm::StringMap<typename Entries::iterator> positions;
};

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_CACHE_H
