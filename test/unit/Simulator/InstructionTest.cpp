//===- InstructionTest.cpp - Corners of single instructions ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// test/peers checks what other compilers emit. These are the forms that they do
// not, with results worked out from the PTX manual.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <span>

namespace qview::sim::test {
namespace {

TEST(Instructions, GiveWhatTheManualSays) {
  const std::pair<std::string_view, uint32_t> cases[] = {
      {"shl.b32 %r0, 1, 32;", 0},
      {"shr.s32 %r0, -8, 99;", 0xFFFFFFFF},
      {"bfe.s32 %r0, 0x80, 4, 4;", 0xFFFFFFF8},
      {"bfe.s32 %r0, 0x80000000, 30, 8;", 0xFFFFFFFE},
      {"bfe.s32 %r0, -1, 3, 0;", 0},
      {"bfi.b32 %r0, 0xFF, 1, 28, 8;", 0xF0000001},
      {"bfind.s32 %r0, -5;", 2},
      {"bfind.shiftamt.u32 %r0, 0;", 0xFFFFFFFF},
      {"szext.clamp.s32 %r0, 0x1F8, 8;", 0xFFFFFFF8},
      {"shf.l.clamp.b32 %r0, 7, 9, 40;", 7},
      {"prmt.b32 %r0, 0x80017F02, 0x55, 0xB940;", 0xFF005502},
      {"mov.b32 %r1, 0x8C4B; prmt.b32 %r0, 0x80017F02, 0xF5, %r1;", 0x00FFF5FF},
      {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1;", 0x44332211},
      {"lop3.b32 %r0, 0xF0F0, 0xCCCC, 0xAAAA, 0x1B;", 0xFFFF1B1B},
      {"add.sat.s32 %r0, 0x7FFFFFFF, 1;", 0x7FFFFFFF},
      {"div.s32 %r0, 0x80000000, -1;", 0x80000000},
      {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 10;", 14},
      {"cvt.sat.s8.s32 %r0, -300;", 0xFFFFFF80},
      {"cvt.sat.u16.s32 %r0, -1;", 0},
      {"cvt.s8.u32 %r0, 0x180;", 0xFFFFFF80},
      {"cvt.rna.tf32.f32 %r0, 0f3F801000;", 0x3F802000},
      {"cvt.rn.tf32.f32 %r0, 0f3F801000;", 0x3F800000},
      {"cvt.rn.relu.satfinite.f16x2.f32 %r0, 1e9, -1.0;", 0x7BFF0000},
      {"cvt.rn.satfinite.relu.e4m3x2.f32 %h0, -2.0, 1.0; cvt.u32.u16 %r0, %h0;",
       0x0038},
      {"{ .reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, 0x7200; cvt.rn.f16x2.e2m1x2 "
       "%r0, b1; }",
       0x46003C00},
      {"add.ftz.f32 %r0, 0f80000001, 0f80000000;", 0x80000000},
      {"mul.rn.f32 %r0, 0f7F800000, 0f00000000;", 0x7FFFFFFF},
      {"min.NaN.f32 %r0, 1.0, 0fFFC00000;", 0x7FFFFFFF},
      {"max.f32 %r0, 1.0, 2.0, 4.0;", 0x40800000},
      {"mul.rn.f32x2 %rd0, 0x4000000040400000, 0x4080000040A00000; mov.b64 {_, "
       "%r0}, %rd0;",
       0x41000000},
      {"mul.rn.f32x2 %rd0, 0x4000000040400000, 0x4080000040A00000; mov.b64 "
       "{%r0, _}, %rd0;",
       0x41700000},
      {"mul.rn.ftz.f16x2 %r0, 0x00013C00, 0x78004000;", 0x00004000},
      {"fma.rn.relu.bf16x2 %r0, 0xBF803F80, 0x40004000, 0;", 0x00004000},
      // 1.5 x 1.001 is a tie in f16, which only the tiny addend breaks.
      {"fma.rn.f16x2 %r0, 0x3E003E00, 0x3C013C01, 0x00008001;", 0x3E023E01},
      {"setp.lt.and.s32 %p0|%p1, 2, 1, %first; selp.u32 %r0, 1, 2, %p1;", 1},
      {"set.lo.u32.u32 %r0, 1, -1;", 0xFFFFFFFF},
      {"slct.u32.s32 %r0, 1, 2, -1;", 2},
      {"testp.subnormal.f32 %p0, 0f00000001; selp.u32 %r0, 1, 2, %p0;", 1},
      {"st.u8 [%data+8], 0x80; ld.s8 %r0, [%data+8];", 0xFFFFFF80},
      {"ld.global.nc.v8.b32 {_, _, _, _, _, _, _, %r0}, [%data+32];", 15},
      {"st.global.v4.b64 [%data+32], {1, 2, 3, 4}; ld.u32 %r0, [%data+56];", 4},
      {"atom.dec.u32 %r1, [%data], 9; ld.u32 %r0, [%data];", 9},
      {"cvta.shared.u64 %rd0, tile; isspacep.shared %p0, %rd0; selp.u32 %r0, "
       "1, 2, %p0;",
       1},
  };
  for (auto [statement, expected] : cases) {
    Machine machine;
    machine.launch.block[0] = 1;
    EXPECT_THAT(machine.run(kernelAround(std::string(statement) +
                                         " st.u32 [%data], %r0;")),
                IsClean())
        << statement;
    EXPECT_EQ(machine.data[0], expected) << statement;
  }
}

TEST(Instructions, MovmatrixTransposes) {
  Machine machine;
  EXPECT_THAT(machine.run(kernelAround("mad.lo.u32 %r0, %t, 0x20002, 0x10000; "
                                       "movmatrix.sync.aligned.m8n8.trans.b16 "
                                       "%r0, %r0; st.u32 [%mine], %r0;")),
              IsClean());
  // Lane 9 holds row 2, columns 2 and 3, of a matrix that counted along its
  // rows.
  EXPECT_EQ(machine.data[9], (3 * 8 + 2u) << 16 | (2 * 8 + 2));
}

/// The 128 words of shared memory after one load, which must bring `bytes`.
std::vector<uint32_t> loadTile(const TensorDescription &description,
                               const std::vector<uint32_t> &box,
                               std::string_view coordinates, int bytes) {
  Machine machine;
  TensorDescription tensor = description;
  tensor.base = machine.data.data();
  machine.data[0] = 0x3F801000;
  machine.data[1] = 0x3F803000;
  machine.map = std::get<TensorMapBytes>(encodeTiledMap(tensor, box));
  machine.launch.block[0] = 128;
  EXPECT_THAT(
      machine.run(kernelAround(
          "st.shared.u32 [%slot], -1; @%first mbarrier.init.shared.b64 [%bar], "
          "1; fence.proxy.async; bar.sync 0;"
          "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], " +
          std::to_string(bytes) +
          ";"
          "@%first "
          "cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier::complete_"
          "tx::bytes [%smem], [%map, " +
          std::string(coordinates) +
          "], [%bar];"
          "L: mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0; @!%p0 bra L;"
          "ld.shared.u32 %r0, [%slot]; st.u32 [%mine], %r0;")),
      IsClean());
  return {machine.data.begin(), machine.data.begin() + 128};
}

TensorDescription rowsOf16() {
  TensorDescription tensor;
  tensor.element = TensorElement::Float32;
  tensor.dims = {16, 64};
  tensor.strides = {64};
  return tensor;
}

TEST(TensorMap, NegativeCoordinatesAndElementStrides) {
  TensorDescription tensor = rowsOf16();
  tensor.elementStrides = {1, 3};
  std::vector<uint32_t> tile = loadTile(tensor, {8, 6}, "{-4, -1}", 64);
  EXPECT_THAT(std::span(tile).first(17),
              testing::ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32, 33,
                                   34, 35, ~0u));
}

TEST(TensorMap, ANarrowRowTakesAWholeSwizzleSpan) {
  TensorDescription tensor = rowsOf16();
  tensor.swizzle = TensorSwizzle::Bytes128;
  std::vector<uint32_t> tile = loadTile(tensor, {4, 4}, "{4, 0}", 64);
  for (unsigned row = 0; row < 4; ++row)
    EXPECT_EQ(tile[32 * row + 4 * row], 16 * row + 4);
}

TEST(TensorMap, Tf32RoundsToEven) {
  TensorDescription tensor = rowsOf16();
  tensor.element = TensorElement::TFloat32;
  std::vector<uint32_t> tile = loadTile(tensor, {4, 1}, "{0, 0}", 16);
  EXPECT_EQ(tile[0], 0x3F800000u);
  EXPECT_EQ(tile[1], 0x3F804000u);
}

TEST(TensorMap, NamesTheLimitThatWasBroken) {
  auto error = [](auto change, const std::vector<uint32_t> &box = {16, 8}) {
    TensorDescription tensor = rowsOf16();
    change(tensor);
    auto encoded = encodeTiledMap(tensor, box);
    return std::holds_alternative<std::string>(encoded)
               ? std::get<std::string>(encoded)
               : "no error";
  };
  auto asIs = [](TensorDescription &) {};
  using testing::HasSubstr;
  EXPECT_EQ(error(asIs), "no error");
  EXPECT_THAT(error(asIs, {16, 257}),
              HasSubstr("257, but must be from 1 to 256"));
  EXPECT_THAT(error(asIs, {3, 8}),
              HasSubstr("12 bytes, but need a multiple of 16"));
  EXPECT_THAT(error(asIs, {16}), HasSubstr("the box has rank 1"));
  EXPECT_THAT(error([](auto &tensor) { tensor.strides = {90}; }),
              HasSubstr("90 bytes, but must be a multiple of 16"));
  EXPECT_THAT(error([](auto &tensor) { tensor.dims[1] = 0; }),
              HasSubstr("extent in dimension 1 is 0"));
  EXPECT_THAT(error([](auto &tensor) { tensor.dims.resize(6); }),
              HasSubstr("rank is 6"));
  EXPECT_THAT(
      error([](auto &tensor) { tensor.base = reinterpret_cast<void *>(8); }),
      HasSubstr("base address"));
  EXPECT_THAT(
      error([](auto &tensor) { tensor.swizzle = TensorSwizzle::Bytes32; }),
      HasSubstr("spans only 32"));
  EXPECT_THAT(error([](auto &tensor) { tensor.elementStrides = {1, 9}; }),
              HasSubstr("from 1 to 8"));
}

} // namespace
} // namespace qview::sim::test
