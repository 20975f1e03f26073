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

/// A pointer that the caller must give, and its name in the header.
struct Required {
  const char *name;
  const void *pointer;
  bool isNeeded = true;
};

/// Refuses the first that is null.
llvm::Error require(std::initializer_list<Required> pointers);

using Body = llvm::function_ref<QViewError *()>;

/// Runs the body of a C function, unless a pointer is null. An exception
/// becomes an error of that kind.
QViewError *guard(QViewErrorKind kind, std::initializer_list<Required> pointers,
                  Body body);

/// Within `guard`, for what parses or compiles text: see `runIsolated`.
QViewError *isolate(std::string_view text, Body body);

/// Clears a result, so that a failed call leaves nothing to destroy.
template <typename T>
Required output(const char *name, T **result) {
  if (result)
    *result = nullptr;
  return {name, result};
}

} // namespace qview::capi

#endif // QVIEW_LIB_CAPI_RUNTIME_HANDLES_H
