//===- ParserTest.cpp - Well-formed and malformed PTX ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

namespace qview::sim::test {
namespace {

using enum ReportKind;

TEST(Parser, RefusesWhatItDoesNotKnowAtItsLine) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"frobnicate.b32 %r0;",
       "'frobnicate.b32': the simulator does not know this instruction"},
      {"add.u32.quick %r0, %r0, 1;", "the modifier '.quick'"},
      {"add.rn.rz.f32 %r0, %r0, %r0;", "the modifier '.rz'"},
      {"add.u8 %r0, %r0, 1;", "the type '.u8'"},
      {"add.u32 %r0, %r0;", "more than 2 operands"},
      {"add.u32 %r0, %r0, 1, 2;", "expected 3 operands, found 4"},
      {"add.u32 %r0, %r16, 1;", "'%r16' is not a declared register"},
      {"add.u32 %r0, %rd0, 1;", "'%rd0' has 64 bits"},
      {"add.u32 1, %r0, 1;", "expected a register"},
      {"mov.u32 %tid.x, 1;", "cannot be written"},
      {"mov.u32 %r0, 99999999999999999999;", "fits in 64 bits"},
      {"mov.u32 %r0, %clock;", "'%clock' is not a declared register"},
      {"@%r0 ret;", "but .pred needs 1"},
      {"bra NOWHERE;", "label 'NOWHERE' is not defined"},
      {"{ INNER: } bra INNER;", "label 'INNER' is not defined"},
      {"NEAR: bra NEAR+8;", "expected only the name of a label"},
      {"call 8;", "expected only the name of a function"},
      {"setmaxnreg.inc.sync.aligned.u32 100;", "a multiple of 8 registers"},
      {"TWICE: TWICE:", "defined twice"},
      {"ld.global.v4.u32 {%r0, %r1}, [%data];", "expected 4 values"},
      {"ld.global.u32 %r0, [tile];", "another state space"},
      {"cvt.rn.e4m3x2.f32 %h0, %r0, %r1;", "only with .satfinite"},
      {"cvt.f16.f32 %h0, %r0;", "one of .rn"},
      {"call missing;", "'missing' is not a device function"},
      {".shared .b8 huge[300000]; mov.u32 %r0, huge;", "past the limit"},
      {".local .align 3 .b8 odd[4];", "not a power of two"},
      {"mov.u32 %r0, 1 ret;", "expected ';', found 'ret'"},
      {"mov.u32 %r0, \xE2\x88\x92"
       "1;",
       "unexpected byte 0xe2"},
      {"/* open", "never ends"},
      {".pragma \"open;", "never ends"},
  };
  for (auto [statement, message] : cases) {
    std::string ptx = kernelAround(statement);
    Result result = Machine().run(ptx);
    ASSERT_THAT(result, FailsWith(InvalidPtx, message)) << statement;
    EXPECT_EQ(result.errors[0].ptxLine, lineOf(ptx, statement)) << statement;
  }
}

TEST(Parser, RefusesInputPastItsLimits) {
  EXPECT_THAT(Machine().run(""), FailsWith(InvalidPtx, "expected '.version'"));
  EXPECT_THAT(Machine().run(std::string((64 << 20) + 1, ' ')),
              FailsWith(InvalidPtx, "the limit is"));
  EXPECT_THAT(Machine().run(kernelAround(std::string(100000, '{'))),
              FailsWith(InvalidPtx, "nest"));
  EXPECT_THAT(
      Machine().run(kernelAround("mov.b32 " + std::string(100000, '{'))),
      FailsWith(InvalidPtx, "expected an operand"));
  EXPECT_THAT(Machine().run(kernelAround("call f;", ".func f() { call f; }")),
              FailsWith(InvalidPtx, "recursive"));
}

TEST(Parser, ReadsTextAsEditorsSaveIt) {
  std::string ptx = kernelAround("// caf\xC3\xA9\n/* two\nlines */ trap;");
  for (std::string_view newline : {"\n", "\r\n", "\r"}) {
    std::string saved = "\xEF\xBB\xBF";
    for (char c : ptx)
      saved += c == '\n' ? newline : std::string_view(&c, 1);
    Result result = Machine().run(saved + '\0');
    ASSERT_THAT(result, FailsWith(Trap, "trap"));
    EXPECT_EQ(result.errors[0].ptxLine, lineOf(ptx, "trap"));
  }
}

TEST(Parser, ScopesHideNames) {
  Machine machine;
  EXPECT_THAT(machine.run(kernelAround(R"(
mov.u32 %r0, 1;
{ .reg .b32 x, %r<1>; mov.u32 %r0, 5; mov.u32 x, 0x10; bra DONE; mov.u32 x, 0; DONE: add.u32 %r1, x, %r0; }
{ .reg .pred x; setp.eq.u32 x, %r0, 1; @x bra DONE; mov.u32 %r1, 0; DONE: add.u32 %r1, %r1, 010; }
st.u32 [%mine], %r1;)")),
              IsClean());
  EXPECT_EQ(machine.data[0], 16u + 5 + 8);
}

TEST(Parser, DecodesFileNames) {
  Result result = Machine().run(kernelAround(
      ".loc 2 9 1\ntrap;", R"(.file 2 "caf\303\251 \"a\\b\".mlir")"));
  ASSERT_THAT(result, FailsWith(Trap, "trap"));
  EXPECT_THAT(
      result.errors[0].str(),
      testing::StartsWith("caf\xC3\xA9 \"a\\b\".mlir:9: trap at PTX line"));
}

TEST(Parser, LaysOutParameters) {
  auto parsed = Program::parse(
      ".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u8 a, "
      ".param .u64 .ptr .global .align 16 b, .param .align 64 .b8 c[128], "
      ".param .f32 d) {}");
  const KernelInfo &kernel = *std::get<Program>(parsed).findKernel("k");
  std::vector<uint32_t> offsets;
  for (const Parameter &parameter : kernel.parameters)
    offsets.push_back(parameter.offset);
  EXPECT_THAT(offsets, testing::ElementsAre(0, 8, 64, 192));
  EXPECT_EQ(kernel.parameterBytes, 196u);
}

TEST(Parser, EveryTruncationIsAnErrorWithALine) {
  std::string ptx =
      kernelAround("{ .reg .b8 b<2>; mov.b16 {b0, b1}, %h0; } L: @!%first bra "
                   "L; st.v2.u32 [%data+-8], {1, %t};");
  for (size_t size = ptx.find(".visible") + 1; size < ptx.rfind('}'); ++size) {
    auto parsed = Program::parse(std::string_view(ptx).substr(0, size));
    ASSERT_TRUE(std::holds_alternative<Report>(parsed)) << size;
    EXPECT_GT(std::get<Report>(parsed).ptxLine, 0u);
  }
}

} // namespace
} // namespace qview::sim::test
