//===- Fragments.cpp - Matrices spread over a warp ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Fragments.h"
#include "Machine/Floats.h"

#include <algorithm>
#include <cstdio>

namespace qview::sim {

void expectAligned(Decoder &decoder) {
  decoder.expect("sync");
  decoder.expect("aligned");
  decoder.instruction.convergence = Convergence::Aligned;
}

Type expectInputType(Decoder &decoder, Type result) {
  return result == Type::S32 ? decoder.type({Type::S8, Type::U8})
                             : decoder.type({Type::F16, Type::BF16, Type::TF32,
                                             Type::E4M3, Type::E5M2});
}

MatrixShape expectShape(Decoder &decoder) {
  MatrixShape shape;
  std::string text(decoder.acceptPrefixed("m").value_or(""));
  std::sscanf(text.c_str(), "m%3un%3uk%3u", &shape.m, &shape.n, &shape.k);
  if (text != concat("m", shape.m, "n", shape.n, "k", shape.k))
    decoder.refuse("expected a shape such as .m16n8k16");
  return shape;
}

float decodeElement(uint32_t bits, Type type) {
  static const auto e4m3 = [] {
    std::array<float, 256> values;
    for (unsigned code = 0; code < values.size(); ++code)
      values[code] = decodeFloat(code, formatOf(Type::E4M3));
    return values;
  }();
  switch (type) {
  case Type::F16:
    return Float16::widen(bits);
  case Type::BF16:
    return BFloat16::widen(bits);
  case Type::E4M3:
    return e4m3[bits & 0xFF];
  case Type::E5M2:
    return Float16::widen(bits << 8);
  case Type::S8:
    return int8_t(bits);
  case Type::U8:
    return uint8_t(bits);
  // Tensor cores drop the bits that tf32 lacks.
  default:
    return std::bit_cast<float>(bits & ~0x1FFFu);
  }
}

void gatherRows(Warp &warp, std::span<const Operand> registers, Type type,
                std::span<MatrixLine> rows) {
  unsigned packed = 32 / bitsOf(type);
  for (unsigned r = 0; r < registers.size(); ++r)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      for (unsigned j = 0; j < packed; ++j)
        rows[lane / 4 + 8 * (r % 2)][packed * (lane % 4 + 4 * (r / 2)) + j] =
            decodeElement(warp.read(registers[r], lane) >> j * bitsOf(type),
                          type);
}

/// Hardware truncates f32 sums, in an order that PTX leaves open. This
/// truncates once.
static uint32_t encodeSum(double sum, Type type, bool saturates) {
  if (type == Type::F16)
    return encodeFloat(sum, formatOf(type), Rounding::Nearest);
  if (type == Type::S32)
    return int64_t(saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX)
                             : sum);
  float rounded = canonical(float(sum));
  return std::bit_cast<uint32_t>(rounded) -
         (std::isfinite(rounded) && std::abs(rounded) > std::abs(sum));
}

void multiplyAccumulate(Warp &warp, std::span<const MatrixLine> rows,
                        std::span<const MatrixLine> columns, unsigned depth,
                        std::span<const Operand> d, Type dType,
                        std::span<const Operand> c, Type cType,
                        bool saturates) {
  auto addend = [&](unsigned i, unsigned lane) -> double {
    if (c.empty())
      return 0;
    if (cType == Type::F16)
      return Float16::widen(warp.read(c[i / 2], lane) >> 16 * (i % 2));
    uint32_t bits = warp.read(c[i], lane);
    return cType == Type::S32 ? double(int32_t(bits))
                              : double(std::bit_cast<float>(bits));
  };
  unsigned count = columns.size() / 2;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    // D may be C's registers in another order.
    uint32_t results[128];
    for (unsigned i = 0; i < count; ++i) {
      const MatrixLine &row = rows[lane / 4 + 8 * (i / 2 % 2)];
      const MatrixLine &column = columns[8 * (i / 4) + 2 * (lane % 4) + i % 2];
      double sums[4] = {addend(i, lane)};
      for (unsigned k = 0; k < depth; k += 4)
        for (unsigned j = 0; j < 4; ++j)
          sums[j] += double(row[k + j]) * column[k + j];
      results[i] = encodeSum((sums[0] + sums[1]) + (sums[2] + sums[3]), dType,
                             saturates);
    }
    for (unsigned r = 0; r < d.size(); ++r)
      warp.write(d[r], lane,
                 dType == Type::F16 ? results[2 * r] | results[2 * r + 1] << 16
                                    : results[r]);
  }
  if (warp.block.profile)
    warp.block.profile->countMatrixProduct(rows.size(), columns.size(), depth);
}

} // namespace qview::sim
