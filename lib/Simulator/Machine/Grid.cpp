//===- Grid.cpp - What all the blocks of a launch share -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Machine/Grid.h"
#include "Failure.h"

#include <algorithm>

namespace qview::sim {

static std::vector<std::byte> initialize(const DataSegment &segment) {
  std::vector<std::byte> data(segment.size);
  for (const auto &[start, bytes] : segment.initialValues)
    std::ranges::copy(bytes, data.begin() + start);
  return data;
}

Grid::Grid(const Module &module, const Kernel &kernel, const Launch &launch,
           const Options &options)
    : module(module), kernel(kernel), launch(launch), options(options),
      parameters(launch.parameters), globalData(initialize(kernel.globalData)),
      constantData(initialize(kernel.constantData)) {
  for (const Buffer &buffer : launch.buffers)
    regions.push_back({reinterpret_cast<uintptr_t>(buffer.data), buffer.size,
                       static_cast<std::byte *>(buffer.data), buffer.writable,
                       buffer.name.empty()
                           ? concat("buffer ", regions.size())
                           : concat("buffer '", buffer.name, "'")});
  regions.push_back({window::parameters, parameters.size(), parameters.data(),
                     false, "the kernel's parameters"});
  regions.push_back({window::globals, globalData.size(), globalData.data(),
                     true, "the .global variables"});
  regions.push_back({window::constants, constantData.size(),
                     constantData.data(), false, "the .const variables"});
}

const Region *Grid::findRegion(uint64_t address, uint64_t size,
                               bool isWrite) const {
  for (const Region &region : regions)
    if (region.holds(address, size) && (region.writable || !isWrite))
      return &region;
  return nullptr;
}

const Region *Grid::nearestRegion(uint64_t address) const {
  auto distance = [&](const Region &region) -> uint64_t {
    if (address < region.address)
      return region.address - address;
    uint64_t offset = address - region.address;
    return offset < region.size ? 0 : offset - region.size + 1;
  };
  const Region &nearest = *std::ranges::min_element(regions, {}, distance);
  return distance(nearest) < window::size ? &nearest : nullptr;
}

std::string Grid::describe(uint64_t address) const {
  const Region *region = nearestRegion(address);
  if (!region)
    return "address " + hex(address);
  return concat("byte ", int64_t(address - region->address), " of ",
                region->name);
}

std::string Grid::explainFault(uint64_t address, uint64_t size,
                               bool isWrite) const {
  std::string access = concat(isWrite ? "write" : "read", " of ", size,
                              " bytes at ", describe(address));
  const Region *region = nearestRegion(address);
  if (!region)
    return "out-of-bounds " + access + ", which is in no buffer";
  if (region->holds(address, size))
    return access + ", which is read-only";
  return concat("out-of-bounds ", access, ", which has ", region->size,
                " bytes");
}

} // namespace qview::sim
