//===- OrderCopies.h - Fences before TMA copies -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ORDERCOPIES_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ORDERCOPIES_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace qview {

/// Inserts a proxy fence and a block barrier before each copy or commit that
/// may follow a memory access or a wait. One thread issues these for all, so
/// the others must be done with the tile, and have seen the barrier's last
/// phase.
void orderCopies(mlir::FunctionOpInterface function, bool usesTma);

/// Orders what every thread has done before a copy that follows.
void orderBeforeCopy(mlir::ImplicitLocOpBuilder &b, bool usesTma);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ORDERCOPIES_H
