//===- Compile.cpp - Compiles through the caches --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A module is stored under its key. Finding the key takes a parse, so a digest
// of the exact text leads to the module too: in memory directly, and on disk
// through a small entry that holds the key's digest.
//
//===----------------------------------------------------------------------===//

#include "Dump.h"
#include "Handles.h"
#include "QView/Runtime/Cache.h"
#include "Structures.h"

using namespace llvm;
using namespace qview;
using runtime::DiskCache;

namespace {
struct Request {
  Request(const char *text, size_t length, const QViewCompileOptions *given)
      : source(text, length) {
    if (!given)
      return;
    if (given->chip)
      options.chip = given->chip;
    if (given->sourceName)
      sourceName = given->sourceName;
    options.portable = given->portable;
    options.lineInfo = given->lineInfo;
    options.cpAsync = given->cpAsync;
    skipCache = given->skipCache;
  }

  std::string_view source;
  std::string_view sourceName = "<source>";
  CompileOptions options;
  bool skipCache = false;
};
} // namespace

static runtime::MemoryCache<QViewModule> &getMemoryCache() {
  // Each module has an entry for its key, and one for each text.
  constexpr size_t capacity = 2048;
  // Never destroyed: the driver may be gone before static destructors run.
  static auto &cache = *new runtime::MemoryCache<QViewModule>(capacity);
  return cache;
}

static void remember(StringRef digest, QViewModule module) {
  module.origin = QViewOriginMemoryCache;
  getMemoryCache().insert(digest, std::move(module));
}

static std::string serialize(const QViewModule &module) {
  return module.key->key.getDescription() + '\0' +
         *module.module->getManifestJson() + '\0' + module.module->getPtx();
}

static std::optional<QViewModule> findOnDisk(const DiskCache &disk,
                                             const std::string &keyDigest) {
  std::optional<std::string> entry = disk.find(keyDigest);
  if (!entry)
    return std::nullopt;
  auto [description, rest] = StringRef(*entry).split('\0');
  auto [manifest, ptx] = rest.split('\0');
  auto module =
      expectedToOptional(runtime::Module::create(ptx.str(), manifest.str()));
  if (!module)
    return std::nullopt;
  return QViewModule{std::move(*module),
                     QViewKey{CompileKey(keyDigest, description.str())},
                     QViewOriginDiskCache};
}

static QViewError *runCompiler(const Request &request,
                               const std::optional<CompileKey> &key,
                               std::optional<QViewModule> &module) {
  // Text that does not parse has no key, and no stage to dump.
  if (!key)
    return capi::wrap(
        compile(request.source, request.sourceName, request.options));

  capi::Dump dump(key->getDigest());
  dump.write("key.txt", key->getDescription() + "\n");
  dump.writeStage("source", request.source);
  StageObserver observer;
  if (capi::Dump::isRequested())
    observer = [&](StringRef stage, StringRef ir) {
      dump.writeStage(stage, ir);
    };
  CompileResult result =
      compile(request.source, request.sourceName, request.options, observer);
  if (!result.errors.empty())
    return capi::wrap(result);
  dump.write("module.ptx", result.ptx);
  dump.write("manifest.json", result.manifest);
  if (Error error = dump.finish())
    return capi::wrap(std::move(error));

  auto created = runtime::Module::create(std::move(result.ptx),
                                         std::move(result.manifest));
  if (!created)
    return capi::wrap(created.takeError());
  module = {std::move(*created), QViewKey{*key}, QViewOriginCompiler};
  return nullptr;
}

static std::optional<CompileKey> findKey(const Request &request) {
  return CompileKey::create(request.source, request.sourceName,
                            request.options);
}

static QViewError *compileCached(const Request &request,
                                 const std::string &textDigest,
                                 std::optional<QViewModule> &module) {
  Expected<DiskCache> disk = DiskCache::fromEnvironment();
  if (!disk)
    return capi::wrap(disk.takeError());
  if (std::optional<std::string> keyDigest = disk->find(textDigest))
    module = findOnDisk(*disk, *keyDigest);

  if (!module) {
    std::optional<CompileKey> key = findKey(request);
    if (key && !(module = getMemoryCache().find(key->getDigest())))
      module = findOnDisk(*disk, key->getDigest());
    if (!module)
      if (QViewError *error = runCompiler(request, key, module))
        return error;
    if (module->origin != QViewOriginDiskCache)
      disk->insert(key->getDigest(), serialize(*module));
    disk->insert(textDigest, key->getDigest());
    disk->prune();
  }
  remember(module->key->key.getDigest(), *module);
  remember(textDigest, *module);
  return nullptr;
}

static QViewError *findOrCompile(const Request &request,
                                 std::optional<QViewModule> &module) {
  // A cached module has no stages to show.
  if (request.skipCache || capi::Dump::isRequested())
    return capi::isolate(request.source, [&] {
      return runCompiler(request, findKey(request), module);
    });
  std::string textDigest =
      digestText(request.source, request.sourceName, request.options);
  if ((module = getMemoryCache().find(textDigest)))
    return nullptr;
  return capi::isolate(request.source, [&] {
    return compileCached(request, textDigest, module);
  });
}

QViewError *qviewCompile(const char *source, size_t length,
                         const QViewCompileOptions *options,
                         QViewModule **module) {
  auto body = [&]() -> QViewError * {
    if (Error error = capi::checkWellFormed(options))
      return capi::wrap(std::move(error));
    std::optional<QViewModule> result;
    if (QViewError *error = findOrCompile({source, length, options}, result))
      return error;
    *module = new QViewModule(std::move(*result));
    return nullptr;
  };
  return capi::guard(QViewErrorCompile,
                     {{"source", source}, capi::output("module", module)},
                     body);
}

QViewError *qviewKeyCreate(const char *source, size_t length,
                           const QViewCompileOptions *options, QViewKey **key) {
  auto body = [&]() -> QViewError * {
    if (Error error = capi::checkWellFormed(options))
      return capi::wrap(std::move(error));
    Request request(source, length, options);
    std::optional<CompileKey> found = findKey(request);
    if (!found)
      return capi::wrap(
          compile(request.source, request.sourceName, request.options));
    *key = new QViewKey{std::move(*found)};
    return nullptr;
  };
  return capi::guard(QViewErrorCompile,
                     {{"source", source}, capi::output("key", key)},
                     [&] { return capi::isolate({source, length}, body); });
}
