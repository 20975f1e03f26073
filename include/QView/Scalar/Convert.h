//===- Convert.h - qview.convert on the host --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The conversions round once. FP4, FP6 and FP8 saturate, and NaN becomes their
// largest value where they have none. The folder, the runtime and Python all
// use these, so they agree with each other.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_SCALAR_CONVERT_H
#define QVIEW_SCALAR_CONVERT_H

#include "llvm/ADT/APFloat.h"

namespace qview {

/// `to` is not E8M0.
llvm::APFloat
convertFloat(llvm::APFloat value, const llvm::fltSemantics &to,
             llvm::RoundingMode mode = llvm::RoundingMode::NearestTiesToEven);

llvm::APFloat convertFromInteger(
    const llvm::APInt &value, bool isSigned, const llvm::fltSemantics &to,
    llvm::RoundingMode mode = llvm::RoundingMode::NearestTiesToEven);

/// Saturates, and turns NaN into 0.
llvm::APInt convertToInteger(const llvm::APFloat &value, unsigned bits,
                             bool isSigned, llvm::RoundingMode mode);

/// The bits as memory holds them: FP4 and FP6 in the low bits of a byte, and
/// tf32 as the f32 of the same value.
uint64_t toStorageBits(const llvm::APFloat &value);

/// Ignores the spare bits of a byte, and rounds an f32 that is no tf32.
llvm::APFloat fromStorageBits(uint64_t bits, const llvm::fltSemantics &type);

} // namespace qview

#endif // QVIEW_SCALAR_CONVERT_H
