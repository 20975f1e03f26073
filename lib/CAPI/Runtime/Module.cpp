//===- Module.cpp - The C interface to modules and keys -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Handles.h"
#include "QView/Runtime/Error.h"

using namespace qview;

QViewKey *qviewKeyCopy(const QViewKey *key) {
  QViewKey *copy = nullptr;
  qviewErrorDestroy(capi::guard(QViewErrorArgument, {{"key", key}}, [&] {
    copy = new QViewKey(*key);
    return nullptr;
  }));
  return copy;
}

bool qviewKeyEqual(const QViewKey *lhs, const QViewKey *rhs) {
  return lhs && rhs && lhs->key == rhs->key;
}

uint64_t qviewKeyHash(const QViewKey *key) { return key ? key->key.hash() : 0; }

const char *qviewKeyGetDigest(const QViewKey *key) {
  return key ? key->key.getDigest().c_str() : "";
}

const char *qviewKeyGetDescription(const QViewKey *key) {
  return key ? key->key.getDescription().c_str() : "";
}

void qviewKeyDestroy(QViewKey *key) { delete key; }

/// A launch evaluates expressions by recursion, on its caller's stack.
static llvm::Error checkNesting(llvm::StringRef json) {
  constexpr int64_t limit = 128;
  int64_t depth = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '\\')
      ++i;
    else if (json[i] == '"')
      inString = !inString;
    else if (!inString)
      depth += (json[i] == '[' || json[i] == '{') -
               (json[i] == ']' || json[i] == '}');
    if (depth > limit)
      return runtime::refuse("the manifest nests more than {0} deep", limit);
  }
  return llvm::Error::success();
}

QViewError *qviewModuleLoad(const char *ptx, size_t length,
                            const char *manifest, QViewModule **module) {
  auto body = [&]() -> QViewError * {
    if (llvm::Error error = checkNesting(manifest))
      return capi::wrap(std::move(error));
    auto loaded = runtime::Module::create(
        std::string(ptx, length),
        manifest ? std::optional<std::string>(manifest) : std::nullopt);
    if (!loaded)
      return capi::wrap(loaded.takeError());
    *module =
        new QViewModule{std::move(*loaded), std::nullopt, QViewOriginCaller};
    return nullptr;
  };
  return capi::guard(
      QViewErrorArgument, {{"ptx", ptx}, capi::output("module", module)},
      [&] { return manifest ? capi::isolate({}, body) : body(); });
}

const char *qviewModuleGetPtx(const QViewModule *module) {
  return module ? module->module->getPtx().c_str() : "";
}

const char *qviewModuleGetManifest(const QViewModule *module) {
  if (!module)
    return nullptr;
  const std::optional<std::string> &json = module->module->getManifestJson();
  return json ? json->c_str() : nullptr;
}

const QViewKey *qviewModuleGetKey(const QViewModule *module) {
  return module && module->key ? &*module->key : nullptr;
}

QViewOrigin qviewModuleGetOrigin(const QViewModule *module) {
  return module ? module->origin : QViewOriginCaller;
}

void qviewModuleDestroy(QViewModule *module) { delete module; }

const char *qviewGetVersion(void) { return getVersion(); }
