//===- Fragments.h - Matrices spread over a warp ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_INSTRUCTIONS_FRAGMENTS_H
#define QVIEW_LIB_SIMULATOR_INSTRUCTIONS_FRAGMENTS_H

#include "Instructions/Decoder.h"
#include "Machine/Block.h"

namespace qview::sim {

struct MatrixShape {
  unsigned m = 0, n = 0, k = 0;
};

/// Takes `.sync.aligned`.
void expectAligned(Decoder &decoder);
Type expectInputType(Decoder &decoder, Type result);
/// Takes a modifier such as `m16n8k16`.
MatrixShape expectShape(Decoder &decoder);

/// The longest K of any shape.
inline constexpr unsigned maxDepth = 32;

/// A row of A or a column of B. A float holds every input type exactly.
using MatrixLine = std::array<float, maxDepth>;

float decodeElement(uint32_t bits, Type type);

/// Unpacks a warp's 16 rows of A.
void gatherRows(Warp &warp, std::span<const Operand> registers, Type type,
                std::span<MatrixLine> rows);

/// D = A x B + C for one warp's 16 rows. C is taken as zero if it has no
/// registers.
void multiplyAccumulate(Warp &warp, std::span<const MatrixLine> rows,
                        std::span<const MatrixLine> columns, unsigned depth,
                        std::span<const Operand> d, Type dType,
                        std::span<const Operand> c, Type cType, bool saturates);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_INSTRUCTIONS_FRAGMENTS_H
