//===- SpecialRegisters.cpp - %tid and its kind ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/SpecialRegisters.h"
#include "Machine/Block.h"

namespace qview::sim {

#define VALUE(expression)                                                      \
  [](const Warp &warp, unsigned lane, unsigned axis) -> uint32_t {             \
    return expression;                                                         \
  }

std::optional<SpecialSlot> findSpecialRegister(std::string_view name,
                                               std::string_view component) {
  // Every cluster is one block.
  static const std::map<std::string_view, SpecialValue> vectors = {
      {"%tid", VALUE(warp.threadIndices[lane][axis])},
      {"%ntid", VALUE(warp.block.grid.launch.block[axis])},
      {"%ctaid", VALUE(warp.block.index[axis])},
      {"%nctaid", VALUE(warp.block.grid.launch.grid[axis])},
      {"%clusterid", VALUE(warp.block.index[axis])},
      {"%nclusterid", VALUE(warp.block.grid.launch.grid[axis])},
      {"%cluster_ctaid", VALUE(0)},
      {"%cluster_nctaid", VALUE(1)},
  };
  static const std::map<std::string_view, SpecialValue> scalars = {
      {"%laneid", VALUE(lane)},
      {"%warpid", VALUE(warp.index)},
      {"%lanemask_eq", VALUE(laneBit(lane))},
      {"%lanemask_lt", VALUE(laneBit(lane) - 1)},
      {"%lanemask_le", VALUE(laneBit(lane) * 2 - 1)},
      {"%lanemask_ge", VALUE(-laneBit(lane))},
      {"%lanemask_gt", VALUE(-(laneBit(lane) * 2))},
      {"%cluster_ctarank", VALUE(0)},
      {"%cluster_nctarank", VALUE(1)},
      // Time stands still. libcu++ reads it only to back off while it waits.
      {"%globaltimer", VALUE(0)},
      {"%dynamic_smem_size", VALUE(warp.block.grid.launch.dynamicSharedBytes)},
  };
  bool isAxis = component == ".x" || component == ".y" || component == ".z";
  if (!isAxis && !component.empty())
    return std::nullopt;
  const auto &table = isAxis ? vectors : scalars;
  auto found = table.find(name);
  if (found == table.end())
    return std::nullopt;
  return SpecialSlot{
      {}, found->second, isAxis ? unsigned(component[1] - 'x') : 0};
}

} // namespace qview::sim
