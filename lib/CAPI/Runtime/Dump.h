//===- Dump.h - Writes a compilation to QVIEW_DUMP --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CAPI_RUNTIME_DUMP_H
#define QVIEW_LIB_CAPI_RUNTIME_DUMP_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <string>

namespace qview::capi {

/// The folder of one compilation.
class Dump {
public:
  /// Does nothing unless `QVIEW_DUMP` is set.
  explicit Dump(llvm::StringRef digest);

  static bool isRequested();

  void write(const llvm::Twine &fileName, llvm::StringRef text);
  /// Numbers the files, so that they sort in the order of the passes.
  void writeStage(llvm::StringRef stage, llvm::StringRef ir);
  /// Says whether every file was written.
  llvm::Error finish() const;

private:
  std::string folder;
  unsigned stages = 0;
  std::error_code failed;
};

} // namespace qview::capi

#endif // QVIEW_LIB_CAPI_RUNTIME_DUMP_H
