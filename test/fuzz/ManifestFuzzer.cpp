//===- ManifestFuzzer.cpp - libFuzzer's entry to the manifest's reader ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Manifest.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <random>

namespace json = llvm::json;

static void gather(json::Value &value, std::vector<json::Value *> &nodes) {
  nodes.push_back(&value);
  if (json::Array *array = value.getAsArray())
    for (json::Value &element : *array)
      gather(element, nodes);
  if (json::Object *object = value.getAsObject())
    for (auto &field : *object)
      gather(field.second, nodes);
}

/// Replaces one value, since few changes of bytes would leave it JSON.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t capacity, unsigned seed) {
  llvm::Expected<json::Value> root =
      json::parse({reinterpret_cast<const char *>(data), size});
  if (!root) {
    consumeError(root.takeError());
    return size;
  }
  json::Value extremes = {nullptr,
                          true,
                          "",
                          -1,
                          0,
                          1,
                          2,
                          6,
                          0.5,
                          1e300,
                          INT64_MAX,
                          INT64_MIN,
                          int64_t{1} << 32,
                          json::Array(),
                          json::Object()};
  std::vector<json::Value *> nodes, others;
  std::mt19937 random(seed);
  gather(*root, nodes);
  gather(random() % 2 ? *root : extremes, others);
  json::Value other = *others[random() % others.size()];
  *nodes[random() % nodes.size()] = std::move(other);
  std::string text = llvm::formatv("{0}", *root);
  return text.size() > capacity ? size : llvm::copy(text, data) - data;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::Expected<qview::runtime::Manifest> manifest =
      qview::runtime::Manifest::parse(
          {reinterpret_cast<const char *>(data), size});
  if (!manifest && toString(manifest.takeError()).empty())
    std::abort();
  return 0;
}
