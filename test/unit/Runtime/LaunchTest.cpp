//===- LaunchTest.cpp - Launches, on both devices -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include <cstring>
#include <thread>

using namespace qview::runtime;
using namespace qview::runtime::test;

namespace {
class Launch : public Fixture,
               public testing::WithParamInterface<const char *> {
protected:
  Launch() { use(GetParam()); }
};
} // namespace

INSTANTIATE_TEST_SUITE_P(, Launch, testing::Values("sim", "cuda"),
                         [](auto info) { return info.param; });

TEST_P(Launch, RunsAKernelAndLeavesUnwrittenElementsAlone) {
  ASSERT_EQ(launch("add", {Words(&in, {4}), integer(-10), Words(&out, {4})},
                   /*threads=*/3),
            ok);
  EXPECT_THAT(firstOut(5), ElementsAre(-10, -9, -8, -1, -1));
}

TEST_P(Launch, WritesAReversedStridedOutput) {
  ASSERT_EQ(launch("add",
                   {Words(&in, {3}), integer(7), Words(&out[4], {3}, {-2})}, 3),
            ok);
  EXPECT_THAT(firstOut(6), ElementsAre(9, -1, 8, -1, 7, -1));
}

TEST_P(Launch, StagesMisalignedHostArrays) {
  // `inspect` loads and stores 16 bytes at once.
  Nvfp4 w;
  alignas(16) std::array<uint8_t, 41> shifted = {0, 1, 2, 3, 4};
  w.values.buffer.data = &shifted[1];
  ASSERT_EQ(launch("inspect", {pass(w.tensor), Words(&out[1], {4})}), ok);
  EXPECT_THAT(firstOut(6),
              ElementsAre(-1, 0x04030201, 56, 0x3FC00000, 0x40000000, -1));
}

TEST_P(Launch, KeepsOverlappingArraysTogether) {
  // The second step reads what the first wrote, through another argument.
  ASSERT_EQ(call("twice", {Words(&in[1], {2}), Words(&in[1], {2})}), ok);
  EXPECT_THAT(std::vector(&in[0], &in[4]), ElementsAre(0, 12, 13, 3));
}

TEST_P(Launch, RoundsScalarsAndGetsLargeSharedMemory) {
  Nvfp4 w;
  // Rounding this through f32 would give 0x3C00.
  double aboveTie = 1 + 0x1p-11 + 0x1p-40;
  ASSERT_EQ(call("scalars", {pass(w.tensor), real(aboveTie), integer(-2),
                             integer(1), Words(&out, {4})}),
            ok);
  EXPECT_THAT(firstOut(4), ElementsAre(0x3FC00000, 0x3C01, 0xC000, 1));
}

TEST_P(Launch, PassesATensorMapOverPaddedRows) {
  Words matrix(&in[1], {2, 6}, {8, 1});
  int64_t box[] = {2, 4};
  QViewTensorMap map = {};
  map.buffer = matrix.buffer;
  map.box = box;
  ASSERT_EQ(launch("fetch", {pass(map), Words(&out, {8})}), ok);
  EXPECT_THAT(firstOut(8), ElementsAre(13, 14, 0, 0, 0, 0, 0, 0));
}

TEST_P(Launch, TakesTheFirstVariantThatFits) {
  ASSERT_EQ(call("tile", {Words(&in, {3, 8}), Words(&out, {8})}), ok);
  EXPECT_THAT(trace.variants, ElementsAre("tma"));
  EXPECT_THAT(firstOut(8), ElementsAre(12, 13, 14, 15, 20, 21, 22, 23));

  ASSERT_EQ(call("tile", {Words(&in, {1, 8}), Words(&out, {8})}), ok);
  EXPECT_THAT(trace.variants, ElementsAre("direct"));
  EXPECT_THAT(firstOut(3), ElementsAre(100, 101, 102));
}

TEST_P(Launch, PassesOverAVariantWhoseTensorMapIsIllegal) {
  ASSERT_EQ(call("tile", {Words(&in, {3, 9}), Words(&out, {8})}), ok);
  EXPECT_THAT(trace.variants, ElementsAre("direct"));
}

TEST_P(Launch, ForcesAVariant) {
  options.variant = "direct";
  ASSERT_EQ(call("tile", {Words(&in, {3, 8}), Words(&out, {8})}), ok);
  EXPECT_EQ(out[0], 100);

  options.variant = "tma";
  EXPECT_EQ(call("tile", {Words(&in, {1, 8}), Words(&out, {8})}),
            "@tile: variant 'tma' does not fit: there must be several rows, "
            "but argument 0 has shape [1, 8]");
  EXPECT_THAT(
      call("tile", {Words(&in, {3, 9}), Words(&out, {8})}),
      HasSubstr("multiples of 16 bytes, from 0 and below 2^40, got 36"));
  options.variant = "fast";
  EXPECT_EQ(call("tile", {Words(&in, {3, 8}), Words(&out, {8})}),
            "@tile: there is no variant 'fast'; the function has tma, direct");
}

TEST_P(Launch, RunsNothingIfALaterStepDoesNotFit) {
  EXPECT_EQ(call("twice", {Words(&in, {101}), Words(&out, {101})}),
            "@twice: there must be at most 100 elements, but argument 0 has "
            "shape [101]");
  EXPECT_EQ(out[0], -1);
}

TEST_P(Launch, ComputesGridsAndSkipsEmptyOnes) {
  ASSERT_EQ(call("twice", {Words(&in, {65}), Words(&out, {65})}), ok);
  ASSERT_EQ(trace.launches.size(), 2u);
  EXPECT_THAT(trace.launches[0].grid, ElementsAre(3, 1, 1));
  EXPECT_EQ(out[64], 64 + 10);

  ASSERT_EQ(call("twice", {Words(nullptr, {0}), Words(nullptr, {0})}), ok);
  EXPECT_TRUE(trace.launches.empty());
}

TEST_P(Launch, RunsRawPtx) {
  uint32_t count = 2;
  QViewArgument bytes = {.kind = QViewArgumentBytes, .bytes = {&count, 4}};
  ASSERT_EQ(launchRaw("add",
                      {Words(&in, {2}), real(1.0), Words(&out, {2}), integer(1),
                       bytes},
                      32),
            ok);
  EXPECT_THAT(firstOut(3), ElementsAre(0x3F800000, 0x3F800001, -1));
}

TEST_P(Launch, RefusesRawArgumentsOfTheWrongSize) {
  Words x(&in, {2}), y(&out, {2});
  EXPECT_EQ(launchRaw("add", {x}), "add has 5 parameters, got 1 argument");
  EXPECT_EQ(launchRaw("add", {x, x, y, integer(1), integer(1)}),
            "argument 1: expected 4 bytes, got 8 (an array)");
  EXPECT_EQ(launchRaw("add", {x, integer(1L << 32), y, integer(1), integer(1)}),
            "argument 1: expected a number that fits 4 bytes, got 4294967296");
  EXPECT_THAT(launchRaw("sub", {}), HasSubstr("no kernel called 'sub'"));
}

TEST_P(Launch, RefusesAManifestThatDisagreesWithItsPtx) {
  std::string ptx = readInput("kernels.ptx");
  ptx.replace(ptx.find(".u32 count"), 4, ".u64");
  module = cantFail(Module::create(ptx, readInput("manifest.json")));
  EXPECT_THAT(launch("add", {Words(&in, {4}), integer(0), Words(&out, {4})}),
              HasSubstr("has parameters of [8, 4, 8, 8, 8] bytes, but its "
                        "manifest gives [8, 4, 8, 8, 4]"));
}

TEST_P(Launch, SharesAModuleBetweenThreads) {
  setSizes(1);
  std::vector<std::jthread> threads;
  for (int index = 0; index < 8; ++index)
    threads.emplace_back([&, index] {
      EXPECT_EQ(
          toString(module->launch(
              "add", {Words(&in, {1}), integer(index), Words(&out[index], {1})},
              options, nullptr)),
          ok);
    });
  threads.clear();
  EXPECT_THAT(firstOut(8), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

using Simulated = Fixture;

TEST_F(Simulated, ReportsAFaultWithItsLine) {
  setSizes(3);
  llvm::Error error = module->launchRaw(
      "add",
      {Words(&in, {3}), integer(0), Words(&out, {2}), integer(1), integer(3)},
      options, nullptr);
  ASSERT_TRUE(error.isA<RuntimeError>());
  handleAllErrors(std::move(error), [](const RuntimeError &fault) {
    EXPECT_EQ(fault.kind, QViewErrorSimulation);
    EXPECT_EQ(fault.reports.at(0).kind, qview::sim::ReportKind::InvalidAccess);
    EXPECT_EQ(fault.reports.at(0).ptxLine, 33u);
  });
}

TEST_F(Simulated, ProfilesSectors) {
  options.simulator.counters = true;
  ASSERT_EQ(
      launch("add", {Words(&in, {4}), integer(0), Words(&out, {4}, {8})}, 4),
      ok);
  // Four words, each in a sector of its own.
  EXPECT_THAT(trace.toProfile(),
              testing::ContainsRegex("store +argument 2 +4 +16 +112\n"));
  EXPECT_THAT(trace.toProfile(), HasSubstr("an estimate"));
  EXPECT_THAT(trace.toJson(), HasSubstr(R"("buffer":"argument 2")"));
}
