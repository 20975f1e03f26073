//===- Reduction.h - An atomic update of memory -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_MACHINE_REDUCTION_H
#define QVIEW_LIB_SIMULATOR_MACHINE_REDUCTION_H

#include "Ptx/Type.h"

#include <cstddef>

namespace qview::sim {

struct Reduction {
  enum Operation : uint8_t {
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap
  };

  Operation operation = Add;
  Type type = Type::U32;

  bool isValid() const;
  /// Atomic among host threads too. Returns the old value.
  uint64_t apply(Space space, std::byte *target, uint64_t value,
                 uint64_t replacement = 0) const;
};

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_MACHINE_REDUCTION_H
