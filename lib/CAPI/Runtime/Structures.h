//===- Structures.h - Checks on what C callers fill in ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime compares these with a kernel's signature, and takes for granted
// that it can follow their pointers.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CAPI_RUNTIME_STRUCTURES_H
#define QVIEW_LIB_CAPI_RUNTIME_STRUCTURES_H

#include "QView-c/Launch.h"

#include "llvm/Support/Error.h"

namespace qview::capi {

/// `options` may be null.
llvm::Error checkWellFormed(const QViewCompileOptions *options);
llvm::Error checkWellFormed(const QViewTensorMap &map);
llvm::Error checkWellFormed(const QViewArgument &argument);
llvm::Error checkWellFormed(const QViewLaunchOptions &options);

} // namespace qview::capi

#endif // QVIEW_LIB_CAPI_RUNTIME_STRUCTURES_H
