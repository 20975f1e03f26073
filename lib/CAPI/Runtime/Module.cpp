//===- Module.cpp - The C interface to modules and keys -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Handles.h"

using namespace qview;

const char *qviewKeyGetDigest(const QViewKey *key) {
  return key ? key->key.getDigest().c_str() : "";
}

const char *qviewKeyGetDescription(const QViewKey *key) {
  return key ? key->key.getDescription().c_str() : "";
}

void qviewKeyDestroy(QViewKey *key) { delete key; }

QViewError *qviewModuleLoad(const char *ptx, size_t length,
                            const char *manifest, QViewModule **module) {
  auto body = [&]() -> QViewError * {
    auto loaded = runtime::Module::create(
        std::string(ptx, length),
        manifest ? std::optional<std::string>(manifest) : std::nullopt);
    if (!loaded)
      return capi::wrap(loaded.takeError());
    *module =
        new QViewModule{std::move(*loaded), std::nullopt, QViewOriginCaller};
    return nullptr;
  };
  // JSON is read by recursion, too deep for a small stack.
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
