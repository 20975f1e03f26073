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

#include <sys/resource.h>

using namespace qview::runtime;
namespace fs = std::filesystem;

static std::string name(char digit) { return std::string(64, digit); }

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
    return folder / (name(digit) + ".qview");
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
  for (const fs::path &path : {notes, abandoned, inProgress})
    std::ofstream(path) << "text";
  age(notes, 100);
  age(abandoned, 2);

  ASSERT_TRUE(cache.find(name('1')));
  cache.prune();
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(folder), {}),
              testing::UnorderedElementsAre(fileOf('1'), fileOf('3'), notes,
                                            inProgress));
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
  auto writeToAFullDisk = [&] {
    rlimit limit = {1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    cache.insert(name('a'), std::string(50000, 'x'));
    _exit(0);
  };
  EXPECT_EXIT(writeToAFullDisk(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(cache.find(name('a')), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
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
