//===- HazardTest.cpp - Each detector, by mutation ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each kernel here is correct and must run clean on every schedule. Each
// mutation breaks it in one place and must be caught, as the right kind, at the
// right line.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <bit>

namespace qview::sim::test {
namespace {

using enum ReportKind;

struct Mutation {
  std::string_view from, to;
  ReportKind kind;
  /// Part of the message, and of the line that is blamed.
  std::string_view message, culprit;
};

struct Subject {
  std::string body;
  unsigned threads;
  unsigned blocks = 1;

  Result run(const std::string &ptx, Schedule schedule, uint64_t seed,
             Machine &machine) const {
    machine.launch.block[0] = threads;
    machine.launch.grid[0] = blocks;
    machine.options.schedule = schedule;
    machine.options.seed = seed;
    return machine.run(ptx);
  }

  template <typename Check>
  void onEverySchedule(const std::string &ptx, Check check) const {
    for (uint64_t seed = 0; seed < 10; ++seed) {
      SCOPED_TRACE(seed);
      Machine machine;
      check(run(ptx,
                seed == 0   ? Schedule::Late
                : seed == 1 ? Schedule::Eager
                            : Schedule::Random,
                seed, machine),
            machine);
    }
  }

  void expectCorrect(unsigned index, uint32_t value) const {
    onEverySchedule(kernelAround(body),
                    [&](const Result &result, Machine &machine) {
                      EXPECT_THAT(result, IsClean());
                      EXPECT_EQ(machine.data[index], value);
                    });
  }

  void expectCaught(std::initializer_list<Mutation> mutations) const {
    for (const Mutation &mutation : mutations) {
      SCOPED_TRACE(testing::Message()
                   << mutation.from << " -> " << mutation.to);
      std::string ptx = mutate(kernelAround(body), mutation.from, mutation.to);
      Machine machine;
      Result late = run(ptx, Schedule::Late, 0, machine);
      EXPECT_THAT(late, FailsWith(mutation.kind, mutation.message));
      for (const Report &report : late.errors) {
        EXPECT_EQ(report.ptxLine, lineOf(ptx, mutation.culprit))
            << report.str();
        EXPECT_EQ(report.sourceFile, "kernel.mlir");
        EXPECT_EQ(report.sourceLine, 7u);
        EXPECT_TRUE(report.position);
      }
      // Another schedule may trip over another symptom first, but not miss them
      // all.
      onEverySchedule(ptx, [](const Result &result, Machine &) {
        EXPECT_FALSE(result.succeeded());
      });
    }
  }
};

const Subject tensorLoad = {R"(
@%first mbarrier.init.shared.b64 [%bar], 1;
@%first fence.mbarrier_init.release.cluster;
bar.sync 0;
@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 512;
@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%smem], [%map, {0, 8}], [%bar];
WAIT: mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0; @!%p0 bra WAIT;
ld.shared.u32 %r0, [%slot];
st.global.u32 [%mine], %r0;
)",
                            64};

TEST(Hazards, TensorLoad) {
  tensorLoad.expectCorrect(63, 128 + 63);
  tensorLoad.expectCaught({
      {"mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0; @!%p0 bra WAIT;",
       "", UnfinishedCopy, "bulk copy's write", "ld.shared"},
      {"[%bar], 0;", "[%bar], 1;", UnfinishedCopy,
       "before this thread has seen the end", "ld.shared"},
      {"WAIT: mbarrier", "WAIT: setp.ne.u32 %p0, %t, 0; @%first mbarrier",
       UnfinishedCopy, "byte 4 of shared", "ld.shared"},
      {"WAIT:", "ret; WAIT:", UnfinishedCopy, "the block exits", "cp.async"},
      {"512", "528", BarrierMisuse, "16 bytes too many", "WAIT:"},
      {"512", "496", BarrierMisuse, "16 bytes too few", "WAIT:"},
      {"[%bar], 1;", "[%bar], 2;", Deadlock, "1 of 2 arrivals", "WAIT:"},
      {"@%first mbarrier.arrive", "mbarrier.arrive", BarrierMisuse,
       "too many arrivals", "expect_tx"},
      {"@%first mbarrier.init.shared.b64 [%bar], 1;", "", BarrierMisuse,
       "not initialized", "expect_tx"},
      {"bar.sync 0;", "", BarrierMisuse, "may not be initialized yet", "WAIT:"},
      {"[%slot];", "[%bar];", BarrierMisuse, "mbarrier.inval", "ld.shared"},
      {"[%slot];", "[%slot+512];", InvalidAccess, "uninitialized", "ld.shared"},
      {"[%slot];", "[%slot+2];", InvalidAccess, "multiple of 4", "ld.shared"},
      {"[%slot];", "[%slot+8192];", InvalidAccess, "out-of-bounds read",
       "ld.shared"},
      {"[%mine]", "[%mine+3900]", InvalidAccess, "byte 4096 of buffer 'data'",
       "st.global"},
      {"[%smem],", "[%smem+64],", InvalidAccess, "multiple of 128", "cp.async"},
      {"{0, 8}", "{1, 8}", InvalidAccess, "multiple of 16 bytes", "cp.async"},
      {"[%map,", "[%data,", InvalidAccess, "no tensor map", "cp.async"},
  });
}

TEST(Hazards, AnUnfencedInitOnlyWarns) {
  Machine machine;
  Result result =
      machine.run(mutate(kernelAround(tensorLoad.body),
                         "@%first fence.mbarrier_init.release.cluster;", ""));
  EXPECT_TRUE(result.succeeded());
  ASSERT_EQ(result.warnings.size(), 1u);
  EXPECT_EQ(result.warnings[0].kind, MissingFence);
}

TEST(Hazards, WithoutChecksALateCopyGivesWrongData) {
  Machine machine;
  machine.options.hazards = false;
  EXPECT_THAT(machine.run(mutate(kernelAround(tensorLoad.body), "[%bar], 0;",
                                 "[%bar], 1;")),
              IsClean());
  EXPECT_EQ(machine.data[0], 0xCDCDCDCD);
}

/// Warp 0 feeds four tiles through one stage to warp 1, which sums them.
const Subject ring = {R"(
@%first mbarrier.init.shared.b64 [%bar], 1;
@%first mbarrier.init.shared.b64 [%bar+8], 1;
@%first fence.proxy.async;
bar.sync 0;
mov.u32 %r0, 0; mov.u32 %r1, 0;
setp.ge.u32 %p1, %t, 32; @%p1 bra CONSUME;
@!%first ret;
PRODUCE: and.b32 %r2, %r0, 1; xor.b32 %r2, %r2, 1;
EMPTY: mbarrier.try_wait.parity.shared.b64 %p0, [%bar+8], %r2; @!%p0 bra EMPTY;
fence.proxy.async.shared::cta;
mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 256;
mad.wide.u32 %rd0, %r0, 256, %data;
cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%smem], [%rd0+1024], 128, [%bar];
cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%smem+128], [%rd0+1152], 128, [%bar];
add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 4; @%p0 bra PRODUCE;
ret;
CONSUME: and.b32 %r3, %r0, 1;
FULL: mbarrier.try_wait.parity.shared.b64 %p0, [%bar], %r3; @!%p0 bra FULL;
ld.shared.u32 %r4, [%slot]; add.u32 %r1, %r1, %r4;
bar.warp.sync -1;
elect.sync _|%p2, -1;
@%p2 mbarrier.arrive.shared.b64 _, [%bar+8];
add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, 3; @%p0 bra CONSUME;
st.global.u32 [%mine], %r1;
)",
                      64};

TEST(Hazards, Ring) {
  ring.expectCorrect(40, 4 * (256 + 40) + 64 * 6);
  ring.expectCaught({
      {"bar.warp.sync -1;", "", Race, "races with the read", "[%smem+128]"},
      {"@%p2 mbarrier.arrive.shared.b64 _, [%bar+8];", "", Deadlock,
       "warp 1, lanes 0xffffffff", "EMPTY:"},
      {"@%p2 mbarrier.arrive", "mbarrier.arrive", BarrierMisuse,
       "too many arrivals", "_, [%bar+8]"},
      {"xor.b32 %r2, %r2, 1;", "", Deadlock, "phase 0", "EMPTY:"},
      {"and.b32 %r3, %r0, 1;", "mov.b32 %r3, 0;", BarrierMisuse, "missing wait",
       "_, [%bar+8]"},
      {"[%bar], 256;", "[%bar], 128;", BarrierMisuse, "too few bytes",
       "[%smem+128]"},
      {"mbarrier.try_wait.parity.shared.b64 %p0, [%bar+8], %r2; @!%p0 bra "
       "EMPTY;",
       "", BarrierMisuse, "too many arrivals", "expect_tx"},
  });
}

TEST(Hazards, ARefillWithoutAFenceOnlyWarns) {
  Machine machine;
  machine.launch.block[0] = 64;
  Result result = machine.run(
      mutate(kernelAround(ring.body), "fence.proxy.async.shared::cta;", ""));
  EXPECT_TRUE(result.succeeded()) << describe(result);
  ASSERT_EQ(result.warnings.size(), 1u);
  EXPECT_EQ(result.warnings[0].kind, MissingFence);
}

TEST(Hazards, AWaiterTwoPhasesBehind) {
  Subject subject = {R"(
@%first mbarrier.init.shared.b64 [%bar], 1;
bar.sync 0;
@!%first bra JOIN;
mbarrier.arrive.shared.b64 %rd0, [%bar];
OWN: mbarrier.test_wait.shared.b64 %p0, [%bar], %rd0; @!%p0 bra OWN;
// again
JOIN: bar.sync 0;
LATE: mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0; @!%p0 bra LATE;
)",
                     64};
  subject.expectCorrect(0, 0);
  subject.expectCaught({{"// again", "mbarrier.arrive.shared.b64 _, [%bar];",
                         BarrierMisuse, "two phases behind", "LATE:"}});
}

const Subject tensorStore = {R"(
add.u32 %r0, %t, 1000;
st.shared.u32 [%slot], %r0;
fence.proxy.async;
bar.sync 0;
@%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, 8}], [%smem];
@%first cp.async.bulk.commit_group;
@%first cp.async.bulk.wait_group.read 0;
bar.sync 1;
st.shared.u32 [%slot], %t;
@%first cp.async.bulk.wait_group 0;
bar.sync 2;
ld.global.u32 %r1, [%mine+512];
st.global.u32 [%mine], %r1;
)",
                             128};

TEST(Hazards, TensorStore) {
  tensorStore.expectCorrect(100, 1100);
  tensorStore.expectCaught({
      {"fence.proxy.async;", "", MissingFence, "fence.proxy.async",
       "tensor.2d"},
      {"fence.proxy.async;", "@%first fence.proxy.async;", MissingFence,
       "thread (1, 0, 0)", "tensor.2d"},
      {"bar.sync 0;", "", Race, "races with the write", "tensor.2d"},
      {"@%first cp.async.bulk.wait_group.read 0;", "", BusyOperand,
       "bulk copy's read", "[%slot], %t"},
      {"@%first cp.async.bulk.commit_group;", "", BusyOperand,
       "bulk copy's read", "[%slot], %t"},
      {"read 0", "read 1", BusyOperand, "bulk copy's read", "[%slot], %t"},
      {"bar.sync 1;", "", BusyOperand, "bulk copy's read", "[%slot], %t"},
      {"@%first cp.async.bulk.commit_group;", "ret;", BusyOperand,
       "the block exits", "tensor.2d"},
      {"@%first cp.async.bulk.wait_group 0;", "", UnfinishedCopy,
       "buffer 'data'", "ld.global"},
      {"{0, 8}", "{0, -1}", InvalidAccess, "at least 0", "tensor.2d"},
  });
}

TEST(Hazards, AStoreWithARaggedTail) {
  Machine machine;
  TensorDescription tensor;
  tensor.element = TensorElement::UInt32;
  tensor.base = machine.data.data();
  tensor.dims = {13, 64};
  tensor.strides = {64};
  machine.map = std::get<TensorMapBytes>(encodeTiledMap(tensor, {16, 8}));
  machine.launch.block[0] = 128;
  EXPECT_THAT(machine.run(kernelAround(tensorStore.body)),
              FailsWith(InvalidAccess, "12 bytes past the end of a row"));
}

TEST(Hazards, AsyncCopy) {
  Subject subject = {R"(
cp.async.ca.shared.global [%slot], [%mine+1024], 4;
cp.async.commit_group;
cp.async.commit_group; // empty
cp.async.wait_group 1;
bar.sync 0;
xor.b32 %r0, %slot, 128;
ld.shared.u32 %r1, [%r0];
st.global.u32 [%mine], %r1;
)",
                     64};
  subject.expectCorrect(1, 256 + 33);
  subject.expectCaught({
      {"cp.async.wait_group 1;", "", UnfinishedCopy, "cp.async write",
       "ld.shared"},
      {"cp.async.commit_group; // empty", "", UnfinishedCopy, "cp.async write",
       "ld.shared"},
      {"bar.sync 0;", "bar.warp.sync -1;", UnfinishedCopy, "cp.async write",
       "ld.shared"},
  });
}

/// Multiplies matrices of ones, so every element of D is 16.
const Subject warpgroupProduct = {R"(
mad.lo.u32 %r8, %t, 16, %smem;
mov.b32 %r9, 0x3C003C00;
st.shared.v4.b32 [%r8], {%r9, %r9, %r9, %r9};
fence.proxy.async;
bar.sync 0;
shr.u32 %r10, %smem, 4; cvt.u64.u32 %rd0, %r10; or.b64 %rd0, %rd0, 0x1000080000;
wgmma.fence.sync.aligned; // first
wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, %rd0, %rd0, 0, 1, 1, 0, 0;
wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 0;
add.f32 %r0, %r0, %r1;
wgmma.fence.sync.aligned; // second
wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, {%r9, %r9, %r9, %r9}, %rd0, 1, 1, 1, 0;
wgmma.commit_group.sync.aligned; // busy
wgmma.wait_group.sync.aligned 0; // last
bar.sync 1;
st.shared.b32 [%r8], %t;
st.global.b32 [%mine], %r0;
)",
                                  128};

TEST(Hazards, WarpgroupProduct) {
  warpgroupProduct.expectCorrect(127, std::bit_cast<uint32_t>(48.0f));
  warpgroupProduct.expectCaught({
      {"wgmma.fence.sync.aligned; // first", "", MissingFence, "first wgmma",
       "%rd0, %rd0, 0,"},
      {"wgmma.fence.sync.aligned; // second", "", MissingFence,
       "no wgmma.fence", "%r9}, %rd0"},
      {"fence.proxy.async;", "", MissingFence, "fence.proxy.async",
       "%rd0, %rd0, 0,"},
      {"bar.sync 0;", "", Race, "wgmma's read", "%rd0, %rd0, 0,"},
      {"aligned 0;\nadd", "aligned 1;\nadd", BusyOperand, "register",
       "add.f32"},
      {"wgmma.wait_group.sync.aligned 0; // last",
       "st.shared.b32 [%smem+4], %t;", BusyOperand, "wgmma's read",
       "[%smem+4]"},
      {"// busy", "not.b32 %r9, %r9;", BusyOperand, "writes a register",
       "not.b32"},
      {"// busy", "mov.b32 %r5, %r0; neg.f32 %r6, %r5;", BusyOperand,
       "reads a register", "neg.f32"},
      {"shr.u32 %r10, %smem, 4;", "shr.u32 %r10, %r8, 4;", Race,
       "same descriptors", "%rd0, %rd0, 0,"},
      {"// first", "setp.ge.u32 %p0, %t, 96; @%p0 ret;", Deadlock,
       "rest of its warpgroup", "%rd0, %rd0, 0,"},
  });
}

TEST(Hazards, SharedMemoryAndWarps) {
  Subject subject = {R"(
st.shared.u32 [%smem+1024], 5;
st.shared.u32 [%slot], %t;
bar.sync 1, 64;
xor.b32 %r0, %slot, 128; ld.shared.u32 %r1, [%r0];
bar.sync 2;
st.shared.u32 [%slot], %r1;
bar.warp.sync -1;
xor.b32 %r0, %slot, 4; ld.shared.u32 %r2, [%r0];
shfl.sync.bfly.b32 %r3, %r2, 2, 31, -1;
st.global.u32 [%mine], %r3;
)",
                     64};
  subject.expectCorrect(0, 35);
  subject.expectCaught({
      {"1024], 5", "1024], %t", Race, "by thread (0, 0, 0)", "1024]"},
      {"bar.sync 2;", "", Race, "races with the write", "%r1, [%r0]"},
      {"bar.warp.sync -1;", "", Race, "by thread (1, 0, 0)", "%r2, [%r0]"},
      {"bar.sync 1, 64;", "bar.sync 1, 96;", Deadlock, "2 of 3 warps",
       "bar.sync 1"},
      {"bar.sync 1, 64;", "bar.sync 1, 48;", BarrierMisuse, "multiple of 32",
       "bar.sync 1"},
      {"bar.sync 2;", "@%first bar.sync 2; @!%first bar.sync 2;", Race,
       "diverged", "bar.sync 2"},
      {"shfl.sync", "@%first ret; shfl.sync", Race, "reads lane 0", "shfl"},
      {"31, -1", "31, 0xFFFF", Race, "not in its own member mask", "shfl"},
  });
}

TEST(Hazards, Blocks) {
  Subject subject = {R"(
mov.u32 %r0, %ctaid.x;
mad.wide.u32 %rd0, %r0, 128, %mine;
ld.global.u32 %r1, [%rd0];
add.u32 %r1, %r1, %r0;
st.global.u32 [%rd0], %r1;
st.global.u32 [%data+4000], 1;
)",
                     32, 4};
  subject.expectCorrect(97, 100);
  subject.expectCaught({
      {"4000], 1", "4000], %r0", Race, "another block's write", "4000]"},
      {"ld.global.u32 %r1, [%rd0];",
       "ld.global.u32 %r1, [%mine]; st.global.u32 [%rd0], 0; ret;", Race,
       "another block's", "ld.global"},
  });
}

TEST(Hazards, ABlocksOwnAccessDoesNotHideAnothers) {
  for (std::string first :
       {"ld.global.u32 %r1, [%mine];", "st.global.u32 [%mine], 7;"}) {
    Machine machine;
    // So block 0 has ended before block 1 starts.
    machine.options.threads = 1;
    Subject subject = {first + R"(
mov.u32 %r0, %ctaid.x;
setp.eq.u32 %p0, %r0, 1;
@%p0 st.global.u32 [%mine], 1000;
)",
                       32, 2};
    EXPECT_THAT(
        subject.run(kernelAround(subject.body), Schedule::Late, 0, machine),
        FailsWith(Race, "another block's"))
        << first;
  }
}

} // namespace
} // namespace qview::sim::test
