//===- Memory.h - What memory instructions share ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_INSTRUCTIONS_MEMORY_H
#define QVIEW_LIB_SIMULATOR_INSTRUCTIONS_MEMORY_H

#include "Instructions/Decoder.h"
#include "Machine/Block.h"

namespace qview::sim {

/// Takes the hints that change only caching. True if one of them brings a cache
/// policy, which `takeCachePolicy` then takes after the other operands.
bool acceptCacheHints(Decoder &decoder);
void takeCachePolicy(Decoder &decoder, bool hasPolicy);

Reduction decodeReduction(Decoder &decoder, bool hasType);

/// Checks the address and that the thread may use the barrier there.
uint32_t locateMbarrier(Warp &warp, unsigned lane, Space space,
                        uint64_t address);

/// Takes a bulk copy's spaces and completion mechanism. True for a store.
bool decodeBulkDirection(Decoder &decoder, bool reduces);
void decodeTensorCopy(Decoder &decoder, bool reduces);
/// Counts a bulk copy as one request and issues it.
void issueBulkCopy(Copy copy, const Instruction &instruction);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_INSTRUCTIONS_MEMORY_H
