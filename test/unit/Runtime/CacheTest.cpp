//===- CacheTest.cpp - The caches in memory and on disk -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Cache.h"

#include "llvm/Support/FileSystem.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

using namespace qview::runtime;
namespace fs = std::filesystem;

static std::string name(char digit) { return std::string(64, digit); }

/// Runs `body` in a child process, whose exit status is what it returns.
static pid_t startProcess(const std::function<int()> &body) {
  pid_t child = fork();
  if (child == 0)
    _exit(body());
  return child;
}

static int waitFor(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// From now on, a write past `bytes` fails and calls `handler`.
static void limitFileSize(rlim_t bytes, void (*handler)(int)) {
  rlimit limit = {bytes, bytes};
  setrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, handler);
}

namespace {
class Disk : public testing::Test {
protected:
  Disk() {
    llvm::SmallString<128> path;
    EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("qview cache %", path));
    folder = path.str().str();
  }
  ~Disk() override { fs::remove_all(folder); }

  fs::path fileOf(char digit) const {
    return folder / (name(digit) + ".v1.qview");
  }
  std::vector<fs::path> listFiles() const {
    return {fs::directory_iterator(folder), {}};
  }
  static void age(const fs::path &path, int hours) {
    fs::last_write_time(path, fs::file_time_type::clock::now() -
                                  std::chrono::hours(hours));
  }

  fs::path folder;
};
} // namespace

TEST_F(Disk, MissesWhateverIsDamaged) {
  DiskCache cache(folder, 1 << 20);
  std::string text("two\nlines\0", 10);
  cache.insert(name('a'), text);
  ASSERT_EQ(cache.find(name('a')), text);

  fs::copy(fileOf('a'), fileOf('b'));
  EXPECT_EQ(cache.find(name('b')), std::nullopt);
  for (size_t at = 0, size = fs::file_size(fileOf('a')); at < size; ++at) {
    cache.insert(name('a'), text);
    std::fstream(fileOf('a')).seekp(at).put('#');
    EXPECT_EQ(cache.find(name('a')), std::nullopt) << "changed byte " << at;
    cache.insert(name('a'), text);
    fs::resize_file(fileOf('a'), at);
    EXPECT_EQ(cache.find(name('a')), std::nullopt) << "cut at " << at;
  }
}

TEST_F(Disk, DropsWhatWasUsedLongestAgoAndNothingElse) {
  DiskCache cache(folder, 2 * 4096);
  for (char digit : {'1', '2', '3'}) {
    cache.insert(name(digit), "text");
    age(fileOf(digit), '9' - digit);
  }
  fs::path notes = folder / "notes.qview";
  fs::path abandoned = fileOf('4').concat(".unfinished-0");
  fs::path inProgress = fileOf('5').concat(".unfinished-0");
  fs::path justMade = fileOf('6').concat(".unfinished-0");
  for (const fs::path &path : {notes, inProgress})
    std::ofstream(path) << "text";
  for (const fs::path &path : {abandoned, justMade})
    std::ofstream(path).close();
  int writer = open(inProgress.c_str(), O_WRONLY);
  ASSERT_EQ(flock(writer, LOCK_EX), 0);
  age(notes, 100);
  age(abandoned, 2);

  ASSERT_TRUE(cache.find(name('1')));
  cache.prune();
  close(writer);
  EXPECT_THAT(listFiles(),
              testing::UnorderedElementsAre(fileOf('1'), fileOf('3'), notes,
                                            inProgress, justMade));
}

TEST_F(Disk, LeavesAnEntryOfANewerVersionToItsOwner) {
  DiskCache cache(folder, 2 * 4096);
  fs::path newer = folder / (name('a') + ".v2.qview");
  cache.insert(name('a'), "theirs");
  fs::rename(fileOf('a'), newer);
  uintmax_t size = fs::file_size(newer);
  age(newer, 1);

  EXPECT_EQ(cache.find(name('a')), std::nullopt);
  cache.insert(name('a'), "ours");
  cache.prune();
  EXPECT_EQ(cache.find(name('a')), "ours");
  EXPECT_EQ(fs::file_size(newer), size);

  // The capacity is the folder's, whoever fills it.
  cache.insert(name('b'), "ours");
  cache.prune();
  EXPECT_THAT(listFiles(),
              testing::UnorderedElementsAre(fileOf('a'), fileOf('b')));
}

TEST_F(Disk, ReadersSeeWholeEntriesWhileOthersWrite) {
  DiskCache cache(folder, 1 << 20);
  cache.insert(name('a'), std::string(50000, '0'));
  std::vector<std::jthread> threads;
  for (char fill : {'1', '2', '3', '4'})
    threads.emplace_back([&, fill] {
      for (int round = 0; round < 50; ++round) {
        cache.insert(name('a'), std::string(50000, fill));
        cache.prune();
        std::string seen = cache.find(name('a')).value_or("missing");
        ASSERT_TRUE(seen == std::string(50000, seen[0]));
      }
    });
}

TEST_F(Disk, AFolderThatCannotBeWrittenOnlyMisses) {
  std::ofstream(folder / "file") << "text";
  DiskCache cache(folder / "file" / "cache", 1 << 20);
  cache.insert(name('a'), "text");
  cache.prune();
  EXPECT_EQ(cache.find(name('a')), std::nullopt);
}

TEST_F(Disk, AFailedWriteKeepsTheOldEntry) {
  DiskCache cache(folder, 1 << 20);
  cache.insert(name('a'), "old");
  for (rlim_t room : {0, 10, 1000, 50000}) {
    pid_t writer = startProcess([&] {
      limitFileSize(room, SIG_IGN);
      cache.insert(name('a'), std::string(50000, 'x'));
      return 0;
    });
    EXPECT_EQ(waitFor(writer), 0);
    EXPECT_EQ(cache.find(name('a')), "old");
    EXPECT_THAT(listFiles(), testing::ElementsAre(fileOf('a')));
  }
}

TEST_F(Disk, AWriterKilledAtAnyByteLeavesTheOldEntryAndNoLitter) {
  DiskCache cache(folder, 1 << 20);
  cache.insert(name('a'), "old");
  for (rlim_t at = 1, size = fs::file_size(fileOf('a')); at < size; ++at) {
    pid_t writer = startProcess([&] {
      limitFileSize(at, [](int) { raise(SIGKILL); });
      cache.insert(name('a'), "new");
      return 0;
    });
    ASSERT_TRUE(testing::KilledBySignal(SIGKILL)(waitFor(writer)));
    EXPECT_EQ(cache.find(name('a')), "old");
    ASSERT_EQ(listFiles().size(), 2u);
    cache.prune();
    ASSERT_THAT(listFiles(), testing::ElementsAre(fileOf('a')));
  }
}

TEST_F(Disk, EightProcessesLoseNothing) {
  DiskCache cache(folder, 1 << 20);
  std::vector<pid_t> children;
  for (char own : std::string_view("01234567"))
    children.push_back(startProcess([&] {
      for (int round = 0; round < 40; ++round) {
        std::string text = std::string(50000, own) + std::to_string(round);
        cache.insert(name(own), text);
        cache.insert(name('a'), std::string(50000, own));
        cache.prune();
        std::string shared = cache.find(name('a')).value_or("missing");
        if (cache.find(name(own)) != text ||
            shared != std::string(50000, shared[0]))
          return 1;
      }
      return 0;
    }));
  for (pid_t child : children)
    EXPECT_EQ(waitFor(child), 0);
  EXPECT_EQ(listFiles().size(), 9u);
}

TEST_F(Disk, FollowsTheEnvironment) {
  auto insert = [](char digit) {
    cantFail(DiskCache::fromEnvironment()).insert(name(digit), "text");
  };
  unsetenv("QVIEW_CACHE_DIR");
  unsetenv("QVIEW_CACHE_BYTES");
  setenv("HOME", folder.c_str(), 1);
  setenv("XDG_CACHE_HOME", "", 1);
  insert('1');
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  insert('2');
  setenv("QVIEW_CACHE_DIR", folder.c_str(), 1);
  insert('3');
  setenv("QVIEW_CACHE_BYTES", "0", 1);
  insert('4');
  EXPECT_TRUE(fs::exists(folder / ".cache/qview" / fileOf('1').filename()));
  EXPECT_TRUE(fs::exists(folder / "qview" / fileOf('2').filename()));
  EXPECT_TRUE(fs::exists(fileOf('3')));
  EXPECT_FALSE(fs::exists(fileOf('4')));

  setenv("QVIEW_CACHE_BYTES", "1 GB", 1);
  EXPECT_EQ(toString(DiskCache::fromEnvironment().takeError()),
            "QVIEW_CACHE_BYTES: expected a number of bytes, got '1 GB'");
  unsetenv("QVIEW_CACHE_BYTES");
}

TEST(Memory, DropsWhatWasUsedLongestAgo) {
  MemoryCache<int> cache(2);
  cache.insert("a", 1);
  cache.insert("b", 2);
  EXPECT_EQ(cache.find("a"), 1);
  cache.insert("c", 3);
  EXPECT_EQ(cache.find("b"), std::nullopt);
  EXPECT_EQ(cache.find("a"), 1);
  EXPECT_EQ(cache.find("c"), 3);
}
