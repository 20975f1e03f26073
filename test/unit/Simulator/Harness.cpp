//===- Harness.cpp - Runs small PTX kernels in tests ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <cstring>
#include <numeric>

namespace qview::sim::test {

std::string kernelAround(std::string_view body, std::string_view preamble) {
  return std::string(".version 8.8\n.target sm_90a\n.address_size 64\n.file 1 "
                     "\"kernel.mlir\"\n")
             .append(preamble) +
         R"(
.visible .entry k(.param .u64 data, .param .align 64 .b8 map[128]) {
.reg .pred %p<8>, %first;
.reg .b16 %h<8>;
.reg .b32 %r<16>, %t, %smem, %bar, %slot;
.reg .b64 %rd<8>, %data, %map, %mine;
.shared .align 1024 .b8 tile[4096];
.shared .align 8 .b64 barriers[2];
.loc 1 7 1
ld.param.u64 %data, [data];
mov.b64 %map, map;
cvta.param.u64 %map, %map;
mov.u32 %t, %tid.x;
mov.u32 %smem, tile;
mov.u32 %bar, barriers;
setp.eq.u32 %first, %t, 0;
mad.wide.u32 %mine, %t, 4, %data;
mad.lo.u32 %slot, %t, 4, %smem;
)" + std::string(body) +
         "\n}\n";
}

unsigned lineOf(std::string_view text, std::string_view needle) {
  size_t position = text.find(needle);
  EXPECT_NE(position, text.npos) << needle;
  return 1 + std::ranges::count(text.substr(0, position), '\n');
}

std::string mutate(std::string text, std::string_view from,
                   std::string_view to) {
  size_t position = text.find(from);
  EXPECT_TRUE(position != text.npos && position == text.rfind(from))
      << from << " must occur once";
  return text.replace(position, from.size(), to);
}

Machine::Machine() {
  std::iota(data.begin(), data.end(), 0);
  TensorDescription tensor;
  tensor.element = TensorElement::UInt32;
  tensor.base = data.data();
  tensor.dims = {16, 64};
  tensor.strides = {64};
  map = std::get<TensorMapBytes>(encodeTiledMap(tensor, {16, 8}));
  launch.block = {32, 1, 1};
  launch.buffers = {{data.data(), sizeof(data), true, "data"}};
}

Result Machine::run(const std::string &ptx) {
  std::variant<Program, Report> parsed = Program::parse(ptx);
  if (const auto *report = std::get_if<Report>(&parsed))
    return {{*report}, {}, {}};
  void *pointer = data.data();
  launch.parameters.resize(192);
  std::memcpy(launch.parameters.data(), &pointer, sizeof(pointer));
  std::memcpy(launch.parameters.data() + 64, map.data(), map.size());
  return std::get<Program>(parsed).launch("k", launch, options);
}

std::string describe(const Result &result) {
  std::string text;
  for (const Report &report : result.errors)
    text += "\nerror: " + report.str();
  for (const Report &report : result.warnings)
    text += "\nwarning: " + report.str();
  return text;
}

} // namespace qview::sim::test
