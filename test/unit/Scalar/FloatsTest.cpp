//===- FloatsTest.cpp - e2m3, e3m2 and tf32 in C++ ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Scalar/Floats.h"
#include "QView/Chip/Chip.h"
#include "QView/Scalar/Element.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace qview;

template <typename T>
using Limits = std::numeric_limits<T>;

TEST(Floats, Limits) {
  EXPECT_EQ(double(Limits<E2M3>::max()), 7.5);
  EXPECT_EQ(double(Limits<E2M3>::lowest()), -7.5);
  EXPECT_EQ(double(Limits<E2M3>::min()), 1);
  EXPECT_EQ(double(Limits<E2M3>::denorm_min()), 0.125);
  EXPECT_EQ(double(Limits<E2M3>::epsilon()), 0.125);
  EXPECT_EQ(double(Limits<E3M2>::max()), 28);
  EXPECT_EQ(double(Limits<E3M2>::min()), 0.25);
  EXPECT_EQ(double(Limits<E3M2>::denorm_min()), 0.0625);
  EXPECT_FALSE(Limits<E3M2>::has_infinity);

  using L = Limits<TF32>;
  EXPECT_EQ(L::max().toBits(), 0x7F7FE000U);
  EXPECT_EQ(double(L::min()), 0x1p-126);
  EXPECT_EQ(double(L::epsilon()), 0x1p-10);
  EXPECT_EQ(double(L::infinity()), INFINITY);
  EXPECT_TRUE(std::isnan(double(L::quiet_NaN())));
  EXPECT_EQ(std::tuple(L::digits, L::digits10, L::min_exponent, L::max_exponent,
                       L::min_exponent10, L::max_exponent10),
            std::tuple(11, 3, -125, 128, -37, 38));
}

TEST(Floats, RoundOnce) {
  EXPECT_EQ(double(E2M3(1.0625 + 0x1p-40)), 1.125);
  EXPECT_EQ(double(E2M3(1.0625)), 1);
  EXPECT_EQ(double(E3M2(-1e30)), -28);
  EXPECT_EQ(double(E3M2(NAN)), 28);
  EXPECT_EQ(double(TF32(1 + 0x1p-11)), 1);
  EXPECT_EQ(double(TF32(1 + 0x1p-11 + 0x1p-50)), 1 + 0x1p-10);
  EXPECT_EQ(double(TF32((int64_t{2049} << 50) + 1)), 0x1p50 * 2050);
  EXPECT_EQ(int8_t(TF32(1e9)), 127);
  EXPECT_EQ(unsigned(TF32(-3.5)), 0U);
  EXPECT_EQ(int(E2M3(-2.75)), -2);
}

TEST(Floats, CompareByValue) {
  EXPECT_EQ(E2M3(0.0), E2M3(-0.0));
  EXPECT_NE(E2M3(0.0).toBits(), E2M3(-0.0).toBits());
  EXPECT_LT(E3M2(-2), E3M2(-1));
  EXPECT_LT(E3M2(-1), E3M2());
  EXPECT_NE(TF32(NAN), TF32(NAN));
}

TEST(Floats, Tf32Arithmetic) {
  EXPECT_EQ(TF32(2048) + TF32(1), TF32(2048));
  EXPECT_EQ(TF32(2048) + TF32(3), TF32(2052));
  EXPECT_EQ(double(TF32(1) / TF32(3)), 1365.0 / 4096);
}

TEST(Elements, SizeAndSupport) {
  Element fp6 = *Element::parse("f6E2M3FN"), tf32 = *Element::parse("tf32");
  EXPECT_EQ(std::tuple(fp6.bits, fp6.bytes(), fp6.packing().codes,
                       fp6.packing().bytes),
            std::tuple(6U, 1U, 4U, 3U));
  EXPECT_EQ(std::pair(tf32.bits, tf32.bytes()), std::pair(19U, 4U));
  EXPECT_EQ(fp6.supportOn(*findChip("sm_90a"), Feature::Conversion),
            Support::Emulated);
  EXPECT_EQ(fp6.supportOn(*findChip("sm_100a"), Feature::Conversion),
            Support::Native);
  EXPECT_EQ(fp6.supportOn(*findChip("sm_100a"), Feature::Arithmetic),
            Support::None);
}
