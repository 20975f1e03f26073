//===- Notes.cpp - Short texts in the disk cache --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Private/Notes.h"

#include "Handles.h"
#include "QView/Runtime/Cache.h"

using namespace llvm;
using namespace qview;
using runtime::DiskCache;

static std::string nameNote(const char *topic) {
  return digestText(std::string("note: ") + topic, "", {});
}

QViewError *qviewCacheWriteNote(const char *topic, const char *note) {
  return capi::guard(QViewErrorArgument, {{"topic", topic}, {"note", note}},
                     [&] {
                       Expected<DiskCache> cache = DiskCache::fromEnvironment();
                       if (cache)
                         cache->insert(nameNote(topic), note);
                       return capi::wrap(cache.takeError());
                     });
}

QViewError *qviewCacheReadNote(const char *topic, char *note, size_t size) {
  auto body = [&] {
    Expected<DiskCache> cache = DiskCache::fromEnvironment();
    if (cache && size > 0) {
      std::string found = cache->find(nameNote(topic)).value_or("");
      note[found.size() < size ? found.copy(note, size) : 0] = '\0';
    }
    return capi::wrap(cache.takeError());
  };
  return capi::guard(QViewErrorArgument,
                     {{"topic", topic}, {"note", note, size > 0}}, body);
}
