//===- Reduction.cpp - An atomic update of memory -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Reduction.h"
#include "Machine/Floats.h"

#include <atomic>

namespace qview::sim {

template <typename Format>
static uint64_t combineHalves(Reduction reduction, uint64_t old, uint64_t value,
                              unsigned bits) {
  uint64_t result = 0;
  for (unsigned shift = 0; shift < bits; shift += 16) {
    float a = Format::widen(old >> shift), b = Format::widen(value >> shift);
    result |=
        uint64_t(Format::narrow(
            reduction.operation == Reduction::Add
                ? a + b
                : minOrMax(a, b, reduction.operation == Reduction::Max, false)))
        << shift;
  }
  return result;
}

static uint64_t combine(Reduction reduction, Space space, uint64_t old,
                        uint64_t value, uint64_t replacement) {
  Type type = reduction.type;
  if (type == Type::F16 || type == Type::F16x2)
    return combineHalves<Float16>(reduction, old, value, bitsOf(type));
  if (isHalf(type))
    return combineHalves<BFloat16>(reduction, old, value, bitsOf(type));
  if (type == Type::F64)
    return std::bit_cast<uint64_t>(std::bit_cast<double>(old) +
                                   std::bit_cast<double>(value));
  if (type == Type::F32) {
    // The adder in L2 flushes subnormals, and the one for shared memory does
    // not.
    auto flush = [&](float number) {
      return space == Space::Global ? flushSubnormal(number) : number;
    };
    return std::bit_cast<uint32_t>(
        canonical(flush(flush(std::bit_cast<float>(uint32_t(old))) +
                        flush(std::bit_cast<float>(uint32_t(value))))));
  }
  uint64_t bias = isSigned(type) ? uint64_t(1) << (bitsOf(type) - 1) : 0;
  bool isLess = (old ^ bias) < (value ^ bias);
  switch (reduction.operation) {
  case Reduction::Add:
    return old + value;
  case Reduction::Min:
    return isLess ? old : value;
  case Reduction::Max:
    return isLess ? value : old;
  case Reduction::Increment:
    return isLess ? old + 1 : 0;
  case Reduction::Decrement:
    return old == 0 || old > value ? value : old - 1;
  case Reduction::And:
    return old & value;
  case Reduction::Or:
    return old | value;
  case Reduction::Xor:
    return old ^ value;
  case Reduction::Exchange:
    return value;
  case Reduction::CompareAndSwap:
    return old == value ? replacement : old;
  }
  return old;
}

bool Reduction::isValid() const {
  if (isHalf(type))
    return operation <= Max;
  if (type == Type::F32 || type == Type::F64)
    return operation == Add;
  return (isInteger(type) || isUntyped(type)) &&
         bitsOf(type) >= (operation == CompareAndSwap ? 16 : 32);
}

uint64_t Reduction::apply(Space space, std::byte *target, uint64_t value,
                          uint64_t replacement) const {
  auto update = [&]<typename T>(T) -> uint64_t {
    std::atomic_ref<T> word(*reinterpret_cast<T *>(target));
    T old = word.load();
    while (!word.compare_exchange_weak(
        old, combine(*this, space, old, value, replacement)))
      ;
    return old;
  };
  return bitsOf(type) == 16   ? update(uint16_t())
         : bitsOf(type) == 32 ? update(uint32_t())
                              : update(uint64_t());
}

} // namespace qview::sim
