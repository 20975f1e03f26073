//===- Element.h - Numbers as arguments -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_ELEMENT_H
#define QVIEW_RUNTIME_ELEMENT_H

#include "QView/Scalar/Element.h"

namespace qview::runtime {

using qview::Element;

/// Whether an array of `given` elements may stand for one of `expected`.
bool canStandFor(llvm::StringRef given, llvm::StringRef expected);

/// Whether it is a float type that holds any kind of number, not only scales.
bool canRoundTo(llvm::StringRef type);

/// The bits of `value`, if it can be rounded to that type.
std::optional<uint64_t> roundToBits(double value, llvm::StringRef type);

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_ELEMENT_H
