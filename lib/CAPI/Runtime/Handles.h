//===- Handles.h - What the C interface's handles point to ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CAPI_RUNTIME_HANDLES_H
#define QVIEW_LIB_CAPI_RUNTIME_HANDLES_H

#include "QView-c/Launch.h"
#include "QView/Runtime/Module.h"
#include "QView/Target/CompileKey.h"

struct QViewError {
  struct Finding {
    std::string message;
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
    std::string kind = {};
    uint32_t ptxLine = 0;
    std::optional<qview::sim::ThreadPosition> position = {};
  };

  QViewErrorKind kind;
  std::string message;
  std::vector<Finding> findings;
};

struct QViewKey {
  qview::CompileKey key;
};

struct QViewModule {
  /// Shared with the memory cache, and so is what it has loaded on devices.
  std::shared_ptr<const qview::runtime::Module> module;
  std::optional<QViewKey> key;
  QViewOrigin origin;
};

namespace qview::capi {

/// Null for success.
QViewError *wrap(llvm::Error error);
QViewError *wrap(const CompileResult &failure);

} // namespace qview::capi

#endif // QVIEW_LIB_CAPI_RUNTIME_HANDLES_H
