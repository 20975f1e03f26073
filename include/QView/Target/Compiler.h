//===- Compiler.h - MLIR text in, PTX and manifest out ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The whole compiler behind one call, with no MLIR type in sight.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_COMPILER_H
#define QVIEW_TARGET_COMPILER_H

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace qview {

struct CompileOptions {
  std::string chip = "sm_90a";
  /// Decode with plain `arith` instead of the tuned recipes.
  bool portable = false;
  /// Put `.loc` directives in the PTX that name the MLIR source lines.
  bool lineInfo = false;
  /// Copy tiles with cp.async and plain stores, which every chip has, not TMA.
  bool cpAsync = false;
};

struct CompileDiagnostic {
  std::string file;
  /// Counted from 1, or 0 when the error has no place in the source.
  unsigned line = 0;
  unsigned column = 0;
  std::string message;
};

struct CompileResult {
  std::string ptx;
  /// JSON; see docs/manifest.md.
  std::string manifest;
  /// Empty exactly when the compilation succeeded.
  std::vector<CompileDiagnostic> errors;
  /// All diagnostics as a terminal shows them, with notes and source lines.
  std::string log;
};

/// Receives the IR as it stands after the pass named `stage`.
using StageObserver =
    std::function<void(std::string_view stage, std::string_view ir)>;

/// Compiles `source`. Diagnostics call it `sourceName`. Thread safe.
CompileResult compile(std::string_view source, std::string_view sourceName,
                      const CompileOptions &options,
                      const StageObserver &observer = {});

/// Runs `work` on a thread whose stack holds any nesting that `source` can
/// spell, and waits. Returns the cause if MLIR must not read that text, or if
/// LLVM gives up or an exception escapes; what `work` was changing must then be
/// abandoned.
std::optional<std::string> runIsolated(std::string_view source,
                                       const std::function<void()> &work);

/// Drops the mark that some editors put first, which MLIR's parser refuses.
std::string_view withoutByteOrderMark(std::string_view source);

} // namespace qview

#endif // QVIEW_TARGET_COMPILER_H
