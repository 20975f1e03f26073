//===- Chip.cpp - What each GPU supports ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Chip/Chip.h"

#include <algorithm>

using namespace qview;

// The rates are those of the A100, RTX 4090, H100 SXM, B200 and RTX 5090.
static constexpr Chip chips[] = {
    {.name = "sm_80",
     .sm = 80,
     .ptxVersion = 80,
     .maxSharedBytes = 163 << 10,
     .multiprocessors = 108,
     .memoryBytesPerCycle = 13,
     .productsPerCycle = 1024},
    {.name = "sm_89",
     .sm = 89,
     .ptxVersion = 81,
     .maxSharedBytes = 99 << 10,
     .multiprocessors = 128,
     .memoryBytesPerCycle = 3,
     .productsPerCycle = 256},
    {.name = "sm_90a",
     .sm = 90,
     .ptxVersion = 80,
     .maxSharedBytes = 227 << 10,
     .hasWgmma = true,
     .multiprocessors = 132,
     .memoryBytesPerCycle = 13,
     .productsPerCycle = 1280},
    {.name = "sm_100a",
     .sm = 100,
     .ptxVersion = 86,
     .maxSharedBytes = 227 << 10,
     .hasTcgen05 = true,
     .multiprocessors = 148,
     .memoryBytesPerCycle = 28,
     .productsPerCycle = 1024},
    {.name = "sm_120a",
     .sm = 120,
     .ptxVersion = 87,
     .maxSharedBytes = 99 << 10,
     .emulatesClusterCopies = true,
     .multiprocessors = 170,
     .memoryBytesPerCycle = 4,
     .productsPerCycle = 256},
};

std::span<const Chip> qview::allChips() { return chips; }

const Chip *qview::findChip(std::string_view name) {
  const Chip *chip = std::ranges::find(chips, name, &Chip::name);
  return chip == std::end(chips) ? nullptr : chip;
}

std::string qview::describeUnknownChip(std::string_view name) {
  std::string message = "unknown chip '" + std::string(name) + "'; use one of";
  for (const Chip &chip : chips)
    message.append(&chip == chips ? " " : ", ").append(chip.name);
  return message;
}
