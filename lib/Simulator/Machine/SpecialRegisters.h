//===- SpecialRegisters.h - %tid and its kind -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_SPECIALREGISTERS_H
#define QVIEW_LIB_SIMULATOR_MACHINE_SPECIALREGISTERS_H

#include "Ptx/Module.h"

namespace qview::sim {

/// The result's `operand` is left for the caller to fill in.
std::optional<SpecialSlot> findSpecialRegister(std::string_view name,
                                               std::string_view component);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_SPECIALREGISTERS_H
