//===- TensorMapTest.cpp - The limits of TMA descriptors ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace qview::runtime;
using namespace qview::runtime::test;

alignas(16) static char memory[32];

static std::string check(const Words &array, std::vector<int64_t> box,
                         std::function<void(QViewTensorMap &)> change = {}) {
  QViewTensorMap map = {};
  map.buffer = array.buffer;
  map.box = box.data();
  if (change)
    change(map);
  return toString(TensorMap::create(map).takeError());
}

TEST(TensorMap, Extents) {
  EXPECT_EQ(check({memory, {2147483392}}, {4}), ok);
  EXPECT_EQ(check({memory, {2147483393}}, {4}),
            "a tensor map's extents must be from 1 to 2147483392, got "
            "2147483393");
  EXPECT_THAT(check({memory, {0, 4}}, {1, 4}), HasSubstr("got [0, 4]"));
  EXPECT_THAT(check({memory, {}}, {}), HasSubstr("rank must be from 1 to 5"));
  EXPECT_THAT(check({memory, {1, 1, 1, 1, 1, 4}}, {1, 1, 1, 1, 1, 4}),
              HasSubstr("rank must be from 1 to 5, got 6"));
}

TEST(TensorMap, RowPitch) {
  EXPECT_THAT(check({memory, {8, 511}, {}, "bf16"}, {8, 8}),
              HasSubstr("multiples of 16 bytes, from 0 and below 2^40, got "
                        "1022 bytes on axis 0"));
  EXPECT_EQ(check({memory, {8, 511}, {512, 1}, "bf16"}, {8, 8}), ok);
  EXPECT_EQ(check({memory, {1, 511}, {}, "bf16"}, {8, 8}), ok);
  EXPECT_THAT(check({memory, {2, 4}, {-4, 1}}, {1, 4}), HasSubstr("got -16"));
  EXPECT_THAT(check({memory, {4, 4}, {1, 4}}, {4, 4}), HasSubstr("stride 1"));
}

TEST(TensorMap, BoxSwizzleAndFill) {
  Words matrix(memory, {64, 64});
  EXPECT_THAT(check(matrix, {257, 4}), HasSubstr("from 1 to 256"));
  EXPECT_THAT(check(matrix, {4, 6}), HasSubstr("multiple of 16 bytes, got 24"));
  EXPECT_THAT(check(matrix, {4, 16}, [](auto &map) { map.swizzleBytes = 32; }),
              HasSubstr("swizzle of 32 bytes, got 64"));
  EXPECT_THAT(check(matrix, {4, 4}, [](auto &map) { map.swizzleBytes = 16; }),
              HasSubstr("0, 32, 64 or 128"));
  EXPECT_THAT(check(matrix, {4, 4}, [](auto &map) { map.fillNaN = true; }),
              HasSubstr("only for floats"));
}

TEST(TensorMap, OnlyCudaMemoryMustBeAligned) {
  Words shifted(memory + 4, {4});
  EXPECT_EQ(check(shifted, {4}), ok);
  shifted.buffer.memory = QViewMemoryCuda;
  EXPECT_THAT(check(shifted, {4}), HasSubstr("16 bytes, got one that is 4"));
}

TEST(TensorMap, ListsTheInnermostAxisFirst) {
  Words images(memory, {2, 5, 7, 8}, {}, "f16");
  int64_t lower[] = {-1, -2}, upper[] = {0, 3}, steps[] = {1, 2, 3, 1};
  QViewIm2col window = {lower, upper, 8, 16};
  QViewTensorMap description = {images.buffer, nullptr, &window, steps, 0,
                                false,         0,       0,       {}};
  TensorMap map = cantFail(TensorMap::create(description));
  EXPECT_THAT(map.dims, ElementsAre(8, 7, 5, 2, 0));
  EXPECT_THAT(map.strides, ElementsAre(16, 112, 560, 0));
  EXPECT_THAT(map.elementStrides, ElementsAre(1, 3, 2, 1, 1));
  EXPECT_THAT(map.lower, ElementsAre(-2, -1, 0));
  EXPECT_THAT(map.upper, ElementsAre(3, 0, 0));

  upper[0] = 128;
  EXPECT_THAT(toString(TensorMap::create(description).takeError()),
              HasSubstr("from -128 to 127, got [128, 3]"));
}
