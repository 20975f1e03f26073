//===- FatalErrors.h - Survives LLVM's fatal errors -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_FATALERRORS_H
#define QVIEW_LIB_TARGET_FATALERRORS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>

namespace qview {

/// Runs `work`, and returns the message if LLVM gives up in it, as its back end
/// does on an instruction that the chip lacks. No destructor runs in that case,
/// and whatever `work` was changing must be abandoned.
std::optional<std::string> catchFatalError(llvm::function_ref<void()> work);

} // namespace qview

#endif // QVIEW_LIB_TARGET_FATALERRORS_H
