//===- Cache.cpp - The cache on disk --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An entry is the file NAME.v1.qview: a line with a checksum of the name and
// the text, then the text. Its modification time says when it was last used.
// Its writer holds a lock on it until it has that name.
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Cache.h"

#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <utime.h>

using namespace llvm;
using namespace qview::runtime;
namespace fs = llvm::sys::fs;

/// Raise the version with any change to what an entry holds. Versions then
/// never read or replace each other's entries, and share only the capacity.
static constexpr StringLiteral extension = ".v1.qview";
static constexpr StringLiteral unfinishedMark = ".unfinished-";
static constexpr size_t nameLength = 64;
/// However short, a file takes this much of the disk.
static constexpr uint64_t fileBlockBytes = 4096;

static std::string checksumOf(StringRef name, StringRef text) {
  BLAKE3 hasher;
  hasher.update(name);
  hasher.update(text);
  return toHex(hasher.final<16>(), /*LowerCase=*/true);
}

/// Whether the file is an entry of any version, finished or not. The folder may
/// hold the user's own files too.
static bool isOurs(StringRef fileName) {
  StringRef kind = fileName.substr(nameLength).split(unfinishedMark).first;
  if (kind.consume_front(".v"))
    kind = kind.drop_while(isDigit);
  return kind == ".qview" &&
         all_of(fileName.take_front(nameLength), isHexDigit);
}

/// Whether the writer of an unfinished file is gone.
static bool isAbandoned(const std::string &path,
                        const fs::basic_file_status &status) {
  if (status.getLastModificationTime() <
      std::chrono::system_clock::now() - std::chrono::hours(1))
    return true;
  // A writer takes its lock after it has made the file, and before it writes.
  if (status.getSize() == 0)
    return false;
  int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool isUnlocked = flock(file, LOCK_SH | LOCK_NB) == 0;
  close(file);
  return isUnlocked;
}

Expected<DiskCache> DiskCache::fromEnvironment() {
  uint64_t capacity = defaultCapacity;
  StringRef bytes = std::getenv("QVIEW_CACHE_BYTES");
  if (!bytes.empty() && bytes.trim().getAsInteger(10, capacity))
    return refuse("QVIEW_CACHE_BYTES: expected a number of bytes, got '{0}'",
                  bytes);

  SmallString<128> folder;
  StringRef chosen = std::getenv("QVIEW_CACHE_DIR");
  StringRef xdg = std::getenv("XDG_CACHE_HOME");
  if (!chosen.empty())
    fs::expand_tilde(chosen, folder);
  // The XDG specification says to ignore an empty or relative path.
  else if (sys::path::is_absolute(xdg))
    sys::path::append(folder, xdg, "qview");
  else if (sys::path::home_directory(folder))
    sys::path::append(folder, ".cache", "qview");
  return DiskCache(folder.str().str(), capacity);
}

std::string DiskCache::pathOf(StringRef name) const {
  return (folder + "/" + name + extension).str();
}

std::optional<std::string> DiskCache::find(StringRef name) const {
  if (!isEnabled())
    return std::nullopt;
  std::string path = pathOf(name);
  // Volatile, so that it is read: a mapped file that shrinks raises SIGBUS.
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/true,
                                    /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [checksum, text] = (*file)->getBuffer().split('\n');
  if (checksum != checksumOf(name, text))
    return std::nullopt;
  utime(path.c_str(), nullptr);
  return text.str();
}

void DiskCache::insert(StringRef name, StringRef text) const {
  if (!isEnabled() || fs::create_directories(folder))
    return;
  // LLVM's helpers for this would take over the host program's signals.
  SmallString<16> suffix;
  fs::createUniquePath("%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  std::string path = pathOf(name);
  std::string unfinished = (path + unfinishedMark + suffix).str();
  int file = -1;
  if (fs::openFileForWrite(unfinished, file, fs::CD_CreateNew))
    return;
  // Not LLVM's locks, which the threads of one process would share.
  flock(file, LOCK_EX | LOCK_NB);
  raw_fd_ostream os(file, /*shouldClose=*/true);
  os << checksumOf(name, text) << '\n' << text;
  os.flush();
  if (os.has_error() || fs::rename(unfinished, path))
    (void)fs::remove(unfinished);
  os.close();
  os.clear_error();
}

void DiskCache::prune() const {
  if (!isEnabled())
    return;
  struct File {
    sys::TimePoint<> used;
    uint64_t bytes;
    std::string path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code failed;
  for (fs::directory_iterator file(folder, failed), end; !failed && file != end;
       file.increment(failed)) {
    StringRef fileName = sys::path::filename(file->path());
    if (!isOurs(fileName))
      continue;
    ErrorOr<fs::basic_file_status> status = file->status();
    if (!status)
      continue;
    if (!fileName.contains(unfinishedMark)) {
      files.push_back({status->getLastModificationTime(),
                       alignTo(status->getSize(), fileBlockBytes),
                       file->path()});
      total += files.back().bytes;
    } else if (isAbandoned(file->path(), *status)) {
      (void)fs::remove(file->path());
    }
  }

  sort(files, [](const File &a, const File &b) { return a.used < b.used; });
  for (const File &file : files) {
    if (total <= capacity)
      break;
    (void)fs::remove(file.path);
    total -= file.bytes;
  }
}
