//===- Dump.cpp - Writes a compilation to QVIEW_DUMP ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dump.h"

#include "QView/Runtime/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace qview::capi;

static StringRef requestedFolder() { return std::getenv("QVIEW_DUMP"); }

bool Dump::isRequested() { return !requestedFolder().empty(); }

Dump::Dump(StringRef digest) {
  if (!isRequested())
    return;
  SmallString<128> path;
  sys::fs::expand_tilde(requestedFolder(), path);
  sys::path::append(path, digest.take_front(12));
  folder = path.str();
  failed = sys::fs::create_directories(folder);
}

void Dump::write(const Twine &fileName, StringRef text) {
  if (folder.empty() || failed)
    return;
  raw_fd_ostream os((folder + "/" + fileName).str(), failed);
  if (failed)
    return;
  os << text;
  os.close();
  failed = os.error();
  os.clear_error();
}

void Dump::writeStage(StringRef stage, StringRef ir) {
  std::string name = stage.str();
  std::ranges::replace_if(name, [](char c) { return !isAlnum(c); }, '-');
  write(formatv("{0,0+2}-{1}.mlir", stages++, name), ir);
}

Error Dump::finish() const {
  if (!failed)
    return Error::success();
  return runtime::refuse("QVIEW_DUMP: cannot write to '{0}': {1}", folder,
                         failed.message());
}
