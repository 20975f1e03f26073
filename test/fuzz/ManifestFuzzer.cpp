//===- ManifestFuzzer.cpp - libFuzzer's entry to the manifest's reader ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Manifest.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::Expected<qview::runtime::Manifest> manifest =
      qview::runtime::Manifest::parse(
          {reinterpret_cast<const char *>(data), size});
  if (!manifest && toString(manifest.takeError()).empty())
    std::abort();
  return 0;
}
