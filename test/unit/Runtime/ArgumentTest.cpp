//===- ArgumentTest.cpp - What is refused, and in which words -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace qview::runtime;
using namespace qview::runtime::test;

namespace {
class Arguments : public Fixture {
protected:
  std::string add(const QViewArgument &x, const QViewArgument &y) {
    return launch("add", {x, integer(1), y});
  }
  std::string inspect() {
    return launch("inspect", {pass(w.tensor), Words(&out, {4})});
  }

  Nvfp4 w;
};
} // namespace

TEST_F(Arguments, NameCountAndKind) {
  EXPECT_EQ(call("", {}), "name the kernel or function to run: twice, tile, "
                          "add, inspect, scalars, fetch");
  EXPECT_THAT(call("sub", {}),
              StartsWith("the module has nothing called 'sub'"));
  EXPECT_EQ(launch("add", {}), "@add: expected 3 arguments (memref<?xi32>, "
                               "i32, memref<?xi32, strided<[?]>>), got 0");
  EXPECT_EQ(add(integer(1), Words(&out, {4})),
            "@add: argument 0: expected an array for memref<?xi32>, got an "
            "integer");
}

TEST_F(Arguments, Scalars) {
  Words x(&in, {4}), y(&out, {4});
  EXPECT_EQ(launch("add", {x, real(1.5), y}),
            "@add: argument 1: expected an integer for i32, got a real number");
  EXPECT_EQ(launch("add", {x, integer(UINT32_MAX), y}), ok);
  EXPECT_EQ(launch("add", {x, integer(INT32_MIN - 1L), y}),
            "@add: argument 1: expected a number that fits i32, got "
            "-2147483649");
}

TEST_F(Arguments, ElementShapeAndStrides) {
  Words y(&out, {4});
  EXPECT_EQ(add(Words(&in, {4}, {}, "ui32"), y), ok);
  EXPECT_EQ(add(Words(&in, {4}, {}, "f32"), y),
            "@add: argument 0: expected elements of type i32, got f32");
  EXPECT_EQ(add(Words(&in, {2, 2}), y),
            "@add: argument 0: expected shape [?], got [2, 2]");
  EXPECT_EQ(add(Words(&in, {5}), y), "@add: argument 2: expected shape [5], "
                                     "got [4]");
  EXPECT_EQ(add(Words(&in, {4}, {2}), y),
            "@add: argument 0: expected strides [1], got [2]; pass a "
            "contiguous copy");
  EXPECT_EQ(add(Words(&in, {1}, {77}), Words(&out, {1})), ok);
  EXPECT_THAT(add(Words(&in, {4}), Words(&out, {4}, {0})),
              HasSubstr("can hold a result in each element"));
  EXPECT_THAT(add(Words(&in, {4}), Words(&out, {4}, {INT64_MAX})),
              HasSubstr("does not fit in 64 bits"));
  EXPECT_THAT(add(Words(nullptr, {4}), y), HasSubstr("got null"));
}

TEST_F(Arguments, ReadOnlyOutput) {
  Words y(&out, {4});
  y.buffer.readOnly = true;
  EXPECT_EQ(add(Words(&in, {4}), y),
            "@add: argument 2: expected a writable array, got a read-only one");
}

TEST_F(Arguments, ParameterThatDoesNotFitItsType) {
  int64_t count = 1L << 32;
  EXPECT_THAT(add(Words(&in, {count}), Words(&out, {count})),
              HasSubstr("4294967296, which does not fit i32"));
}

TEST_F(Arguments, GridAndBlock) {
  Words x(&in, {4}), y(&out, {4});
  EXPECT_THAT(call("add", {x, integer(1), y}),
              HasSubstr("does not fix its grid"));
  EXPECT_THAT(launch("add", {x, integer(1), y}, 1025),
              HasSubstr("to [1024, 1024, 64], got [1025, 1, 1]"));
  llvm::copy(Dim3{64, 32, 1}, options.block);
  EXPECT_THAT(call("add", {x, integer(1), y}), HasSubstr("at most 1024"));
  options.grid[1] = 65536;
  EXPECT_THAT(call("add", {x, integer(1), y}), HasSubstr("got [1, 65536, 1]"));
  EXPECT_THAT(
      launch("scalars", {pass(w.tensor), real(0), real(0), integer(0), y}, 2),
      HasSubstr("expected the block [1, 1, 1], which the kernel is compiled "
                "for, got [2, 1, 1]"));
  EXPECT_EQ(launch("inspect", {pass(w.tensor), y}, 2),
            "@inspect: there must be one thread, but the grid is [1, 1, 1] and "
            "the block is [2, 1, 1]");
  EXPECT_THAT(launch("twice", {x, y}), HasSubstr("chooses its own grid"));
}

TEST_F(Arguments, Scheme) {
  w.block = {0, 16};
  EXPECT_EQ(inspect(), "@inspect: argument 0: expected a scheme with blocks of "
                       "[1, 16], got [2, 16]");
  w.tensor.globalLevel = QViewGlobalDivides;
  EXPECT_THAT(inspect(), HasSubstr("got one with a global scale that divides"));
  w.tensor.scale = "f8E8M0FNU";
  EXPECT_THAT(inspect(), HasSubstr("with f8E4M3FN scales, got f8E8M0FNU"));
  w.tensor.element = "si4";
  EXPECT_THAT(inspect(), HasSubstr("with f4E2M1FN elements, got si4"));
}

TEST_F(Arguments, ViewBuffers) {
  w.scales.shape[1] = 2;
  EXPECT_EQ(inspect(), "@inspect: argument 0 (scales): expected shape [2, 3], "
                       "got [2, 2]");
  w.values.shape[1] = 19;
  EXPECT_EQ(inspect(), "@inspect: argument 0 (values): expected shape [2, 20], "
                       "got [2, 19]");
  w.tensor.globalScale = nullptr;
  EXPECT_EQ(inspect(), "@inspect: argument 0 (global): expected an array of "
                       "f32, got none");
}

TEST_F(Arguments, WholeScaleIsNeverIgnored) {
  float scale = 2;
  w.tensor.wholeScale = &scale;
  EXPECT_THAT(inspect(), HasSubstr("only known_scale<whole> uses"));
}

TEST_F(Arguments, ConstantScaleMustMatch) {
  std::string manifest = readInput("manifest.json");
  std::string known = R"("known_scale": "global", "constant_scale": null)";
  manifest.replace(manifest.find(known) + known.size() - 4, 4, "1.5");
  module = cantFail(Module::create(readInput("kernels.ptx"), manifest));
  Words y(&out, {4});
  std::vector<QViewArgument> arguments = {pass(w.tensor), real(0), real(0),
                                          integer(0), y};
  EXPECT_EQ(call("scalars", arguments), ok);
  w.globalScale = 2;
  EXPECT_THAT(call("scalars", arguments), HasSubstr("which the type fixes"));
}

TEST_F(Arguments, UnchangingInputMustNotOverlapAnOutput) {
  w.values.buffer.data = &out;
  EXPECT_EQ(inspect(), "@inspect: argument 0 (values) must not change during "
                       "the call, but shares memory with argument 1, which is "
                       "written");
}

TEST_F(Arguments, TensorMapMustMatchItsType) {
  Words matrix(&in, {4, 8}), y(&out, {8});
  int64_t box[] = {2, 4};
  QViewTensorMap map = {};
  map.buffer = matrix.buffer;
  map.box = box;
  map.swizzleBytes = 32;
  EXPECT_THAT(launch("fetch", {pass(map), y}), HasSubstr("with no swizzle"));
  box[0] = 4;
  EXPECT_EQ(launch("fetch", {pass(map), y}),
            "@fetch: argument 0: expected a tensor map with box [2, 4], got "
            "[4, 4]");
}

TEST(Overlap, NeverMissesACommonByte) {
  // Every pair of small windows on one matrix, against a count of their cells.
  constexpr int side = 4;
  std::array<int32_t, side * side> matrix;
  struct Window {
    std::unique_ptr<Words> words;
    Buffer buffer;
    unsigned cells = 0;
  };
  std::vector<Window> windows;
  for (int first = 0; first < side * side; ++first)
    for (int rows = 1; first / side + rows <= side; ++rows)
      for (int columns = 1; first % side + columns <= side; ++columns) {
        Window &window = windows.emplace_back();
        window.words.reset(
            new Words(&matrix[first], {rows, columns}, {side, 1}));
        cantFail(window.buffer.describe(window.words->buffer));
        for (int row = 0; row < rows; ++row)
          window.cells |= ((1u << columns) - 1) << (first + row * side);
      }
  for (const Window &lhs : windows)
    for (const Window &rhs : windows)
      ASSERT_EQ(mayOverlap(lhs.buffer, rhs.buffer),
                (lhs.cells & rhs.cells) != 0);
}
