//===- Formats.h - Whether an argument means what a type says ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_FORMATS_H
#define QVIEW_LIB_RUNTIME_FORMATS_H

#include "QView/Runtime/Manifest.h"

namespace qview::runtime {

/// Compares the scheme and the kinds of the layouts. The ranks must be equal.
llvm::Error checkFormat(const ArgumentSpec &spec, const QViewQuantized &tensor);

/// The scale that the kernel takes in a register, or 0 if it takes none.
llvm::Expected<float> findKnownScale(const ArgumentSpec &spec,
                                     const QViewQuantized &tensor);

llvm::Error checkTensorMap(const MapSpec &spec, const QViewTensorMap &map);

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_FORMATS_H
