//===- LaunchTest.cpp - Launches, scheduling and counters -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <span>
#include <thread>

namespace qview::sim::test {
namespace {

using enum ReportKind;

TEST(Launch, RefusesWhatAGpuWould) {
  auto run = [](auto change, std::string_view tuning = "") {
    Machine machine;
    change(machine.launch);
    return machine.run(mutate(kernelAround(""), "map[128])",
                              std::string("map[128]) ").append(tuning)));
  };
  EXPECT_THAT(run([](Launch &launch) { launch.grid[1] = 65536; }),
              FailsWith(InvalidLaunch, "1 x 65536 x 1"));
  EXPECT_THAT(run([](Launch &launch) { launch.block = {0, 1, 1}; }),
              FailsWith(InvalidLaunch, "0 x 1 x 1"));
  EXPECT_THAT(run([](Launch &launch) { launch.block = {64, 32, 1}; }),
              FailsWith(InvalidLaunch, "2048 threads"));
  EXPECT_THAT(
      run([](Launch &launch) { launch.dynamicSharedBytes = 227 << 10; }),
      FailsWith(InvalidLaunch, "shared memory"));
  EXPECT_THAT(run([](Launch &) {}, ".reqntid 64"),
              FailsWith(InvalidLaunch, "requires 64 x 1 x 1"));
  EXPECT_THAT(run([](Launch &) {}, ".maxntid 16"),
              FailsWith(InvalidLaunch, "allows 16"));
  EXPECT_THAT(Machine().run(mutate(kernelAround(""), "entry k", "entry j")),
              FailsWith(InvalidLaunch, "the program has 'j'"));
  EXPECT_THAT(Machine().run(mutate(kernelAround(""), "map[128]", "map[64]")),
              FailsWith(InvalidLaunch, "takes 128 bytes"));
}

TEST(Launch, ProtectsTheHost) {
  Machine machine;
  machine.options.hazards = false;
  EXPECT_THAT(machine.run(kernelAround("ld.global.u32 %r0, [%data+-4];")),
              FailsWith(InvalidAccess, "byte -4 of buffer 'data'"));
  EXPECT_THAT(machine.run(kernelAround("ld.global.u32 %r0, [0];")),
              FailsWith(InvalidAccess, "in no buffer"));
  EXPECT_THAT(machine.run(kernelAround("st.u32 [%map], 0;")),
              FailsWith(InvalidAccess, "read-only"));
  EXPECT_THAT(machine.run(kernelAround("st.local.u32 [0], 0;")),
              FailsWith(InvalidAccess, "local memory"));
  machine.launch.buffers[0].writable = false;
  EXPECT_THAT(machine.run(kernelAround("st.global.u32 [%data], 7;")),
              FailsWith(InvalidAccess, "read-only"));
  EXPECT_EQ(machine.data[0], 0u);
}

TEST(Launch, NumbersThreadsAndBlocksInThreeDimensions) {
  Machine machine;
  machine.launch.block = {5, 3, 3};
  machine.launch.grid = {2, 3, 2};
  std::string body = "mov.u32 %r0, 0;";
  for (auto [index, extent] :
       {std::pair("ctaid", "nctaid"), std::pair("tid", "ntid")})
    for (char axis : {'z', 'y', 'x'})
      body += std::string("mad.lo.u32 %r0, %r0, %") + extent + '.' + axis +
              ", %" + index + '.' + axis + ';';
  EXPECT_THAT(
      machine.run(kernelAround(
          body + "mad.wide.u32 %rd0, %r0, 4, %data; st.u32 [%rd0], %laneid;")),
      IsClean());
  for (unsigned i = 0; i < 12 * 45; ++i)
    ASSERT_EQ(machine.data[i], i % 45 % 32);
}

TEST(Launch, ReportsTheFirstFailingBlockOnAnyNumberOfThreads) {
  for (unsigned threads : {1, 2, 7}) {
    Machine machine;
    machine.launch.grid[0] = 500;
    machine.options.threads = threads;
    Result result =
        machine.run(kernelAround("setp.ge.u32 %p0, %ctaid.x, 123; @%p0 trap;"));
    ASSERT_THAT(result, FailsWith(Trap, "trap"));
    EXPECT_EQ(result.errors[0].position->block[0], 123u);
  }
}

TEST(Launch, ARunawayLoopMeetsTheStepLimit) {
  Machine machine;
  machine.options.stepLimit = 100000;
  std::string ptx = kernelAround("FOREVER: bra FOREVER;");
  Result result = machine.run(ptx);
  ASSERT_THAT(result, FailsWith(StepLimit, "100000"));
  EXPECT_EQ(result.errors[0].ptxLine, lineOf(ptx, "FOREVER"));
}

TEST(Launch, CanBeInterrupted) {
  Machine machine;
  machine.launch.grid[0] = 1000;
  machine.options.stepLimit = UINT64_MAX;
  machine.options.interrupted = [caller = std::this_thread::get_id()] {
    return std::this_thread::get_id() == caller;
  };
  EXPECT_THAT(machine.run(kernelAround("FOREVER: bra FOREVER;")),
              FailsWith(Interrupted, "interrupted"));
}

TEST(Schedule, ASeedPicksOneOrderOfWarps) {
  auto order = [](uint64_t seed) {
    Machine machine;
    machine.launch.block[0] = 256;
    machine.options.schedule = Schedule::Random;
    machine.options.seed = seed;
    EXPECT_THAT(
        machine.run(kernelAround(
            "atom.inc.u32 %r0, [%data+4000], -1; st.u32 [%mine], %r0;")),
        IsClean());
    return machine.data;
  };
  EXPECT_EQ(order(1), order(1));
  EXPECT_NE(order(1), order(2));
}

TEST(Schedule, AWaitThatMayGiveUpIsNoDeadlock) {
  Machine machine;
  machine.launch.block[0] = 1;
  EXPECT_THAT(machine.run(kernelAround(R"(
mbarrier.init.shared.b64 [%bar], 1;
mbarrier.test_wait.parity.shared.b64 %p0, [%bar], 0;
mbarrier.arrive.shared.b64 _, [%bar];
mbarrier.test_wait.parity.shared.b64 %p1, [%bar], 0;
selp.u32 %r0, 5, 6, %p0; selp.u32 %r1, 5, 6, %p1; st.v2.u32 [%data], {%r0, %r1};)")),
              IsClean());
  EXPECT_EQ(machine.data[0], 6u);
  EXPECT_EQ(machine.data[1], 5u);
}

TEST(Schedule, LanesMeetAgainAfterAColdBlock) {
  Machine machine;
  EXPECT_THAT(machine.run(kernelAround(R"(
mov.u32 %r0, 0; mov.u32 %r2, -1;
LOOP: setp.eq.u32 %p0, %t, %r0; @%p0 bra COLD;
JOIN: activemask.b32 %r1; and.b32 %r2, %r2, %r1;
add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 4; @%p0 bra LOOP;
st.u32 [%mine], %r2;
ret;
COLD: bra JOIN;)")),
              IsClean());
  EXPECT_THAT(std::span(machine.data).first(32), testing::Each(0xFFFFFFFF));
}

Counters count(std::string_view body, unsigned blocks = 1) {
  Machine machine;
  machine.options.counters = true;
  machine.options.hazards = false;
  machine.launch.grid[0] = blocks;
  Result result = machine.run(kernelAround(body));
  EXPECT_THAT(result, IsClean());
  return result.counters;
}

TEST(Counters, InstructionsByClass) {
  Counters none = count("", 3),
           some = count("add.f32 %r0, %r0, %r0; mul.f16x2 %r0, %r0, %r0; "
                        "mul.f16 %h0, %h0, %h0; bar.sync 0;",
                        3);
  none.instructions["float"] += 3;
  none.instructions["half"] += 6;
  none.instructions["sync"] += 3;
  EXPECT_EQ(some.instructions, none.instructions);
  EXPECT_EQ(some.instructions["control"], 3u);
}

TEST(Counters, Sectors) {
  auto sectorsAndBytes = [](std::string_view body) {
    GlobalTraffic traffic = count(body).globalTraffic.at(0);
    return std::pair<int, int>(traffic.sectors, traffic.usedBytes);
  };
  EXPECT_EQ(sectorsAndBytes("ld.u32 %r0, [%mine];"), std::pair(4, 128));
  EXPECT_EQ(sectorsAndBytes("ld.u32 %r0, [%mine+4];"), std::pair(5, 128));
  EXPECT_EQ(sectorsAndBytes("ld.u8 %r0, [%mine];"), std::pair(4, 32));
  EXPECT_EQ(sectorsAndBytes("ld.u32 %r0, [%data];"), std::pair(1, 4));
  EXPECT_EQ(sectorsAndBytes(
                "mad.wide.u32 %rd0, %t, 64, %data; st.v2.u32 [%rd0], {0, 0};"),
            std::pair(32, 256));

  GlobalTraffic traffic =
      count("mad.wide.u32 %rd0, %ctaid.x, 16, %mine; ld.u32 %r0, [%rd0];", 4)
          .globalTraffic.at(0);
  EXPECT_EQ(traffic.requests, 4u);
  EXPECT_EQ(traffic.sectors, 4u + 5 + 4 + 5);
  EXPECT_EQ(traffic.worstSectors, 5u);
  EXPECT_FALSE(traffic.isStore);
}

TEST(Counters, BankConflicts) {
  auto conflicts = [](int stride, std::string load) {
    return count("mad.lo.u32 %r0, %t, " + std::to_string(stride) +
                 ", %smem; ld.shared." + load + ", [%r0];")
        .bankConflicts;
  };
  EXPECT_EQ(conflicts(0, "u32 %r1"), 0u);
  EXPECT_EQ(conflicts(1, "u8 %r1"), 0u);
  EXPECT_EQ(conflicts(12, "u32 %r1"), 0u);
  EXPECT_EQ(conflicts(8, "u32 %r1"), 1u);
  EXPECT_EQ(conflicts(128, "u32 %r1"), 31u);
  EXPECT_EQ(conflicts(16, "v2.u64 {%rd0, %rd1}"), 0u);
  EXPECT_EQ(conflicts(32, "v2.u64 {%rd0, %rd1}"), 4u);
}

TEST(Counters, BytesInFlightAndMatrixOperations) {
  Counters counters = count(R"(
cp.async.ca.shared.global [%slot], [%mine], 4;
cp.async.ca.shared.global [%slot+128], [%mine], 4;
cp.async.wait_all;
cp.async.ca.shared.global [%slot], [%mine], 4;
mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {%t, %t}, {%t}, {%t, %t};)");
  EXPECT_EQ(counters.peakBytesInFlight, 256u);
  EXPECT_EQ(counters.matrixOperations, 2u * 16 * 8 * 8);
}

} // namespace
} // namespace qview::sim::test
