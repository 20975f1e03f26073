//===- Trace.cpp - Prints what a call did ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Trace.h"

#include "QView/Runtime/Buffer.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace qview;
using namespace qview::runtime;

static json::Value warningToJson(const sim::Report &report) {
  json::Object object{{"kind", std::string(sim::nameOf(report.kind))},
                      {"message", report.message},
                      {"ptx_line", report.ptxLine},
                      {"file", report.sourceFile},
                      {"line", report.sourceLine},
                      {"block", nullptr},
                      {"thread", nullptr},
                      {"text", report.str()}};
  if (report.position) {
    object["block"] = json::Array(report.position->block);
    object["thread"] = json::Array(report.position->thread);
  }
  return object;
}

static json::Value countersToJson(const LaunchRecord &launch) {
  if (!launch.counters)
    return nullptr;
  const sim::Counters &counters = *launch.counters;
  json::Object instructions;
  for (const auto &[name, count] : counters.instructions)
    instructions[name] = count;
  json::Array traffic;
  for (const sim::GlobalTraffic &line : counters.globalTraffic)
    traffic.push_back(json::Object{{"ptx_line", line.ptxLine},
                                   {"buffer", launch.bufferNames[line.buffer]},
                                   {"store", line.isStore},
                                   {"requests", line.requests},
                                   {"sectors", line.sectors},
                                   {"used_bytes", line.usedBytes},
                                   {"worst_sectors", line.worstSectors},
                                   {"worst_used_bytes", line.worstUsedBytes}});
  return json::Object{{"instructions", std::move(instructions)},
                      {"global_traffic", std::move(traffic)},
                      {"shared_requests", counters.sharedRequests},
                      {"bank_conflicts", counters.bankConflicts},
                      {"peak_bytes_in_flight", counters.peakBytesInFlight},
                      {"matrix_operations", counters.matrixOperations}};
}

std::string Trace::toJson() const {
  json::Array records;
  for (const LaunchRecord &launch : launches)
    records.push_back(json::Object{
        {"kernel", launch.kernel},
        {"grid", json::Array(launch.grid)},
        {"block", json::Array(launch.block)},
        {"warnings", json::Array(map_range(launch.warnings, warningToJson))},
        {"counters", countersToJson(launch)}});
  return formatv("{0}",
                 json::Value(json::Object{{"device", device},
                                          {"variants", variants},
                                          {"launches", std::move(records)}}));
}

/// Returns their total.
static uint64_t printInstructions(raw_ostream &os,
                                  const sim::Counters &counters) {
  uint64_t total = 0;
  os << "  Warp-wide PTX instructions\n";
  for (const auto &[name, count] : counters.instructions) {
    if (count)
      os << formatv("    {0,-34}{1,14:N}\n", name, count);
    total += count;
  }
  os << formatv("    {0,-34}{1,14:N}\n", "total", total);
  return total;
}

/// Returns the bytes in all the sectors touched.
static uint64_t printTraffic(raw_ostream &os, const LaunchRecord &launch) {
  struct Sum {
    uint64_t sectors = 0;
    uint64_t usedBytes = 0;
  };
  std::map<std::pair<unsigned, bool>, Sum> sums;
  for (const sim::GlobalTraffic &line : launch.counters->globalTraffic) {
    Sum &sum = sums[{line.buffer, line.isStore}];
    sum.sectors += line.sectors;
    sum.usedBytes += line.usedBytes;
  }
  os << formatv("  {0,-36}{1,14}{2,14}{3,14}\n", "Global memory", "sectors",
                "bytes used", "bytes wasted");
  uint64_t total = 0;
  for (const auto &[way, sum] : sums) {
    uint64_t bytes = sum.sectors * sim::sectorBytes;
    os << formatv("    {0,-6}{1,-28}{2,14:N}{3,14:N}{4,14:N}\n",
                  way.second ? "store" : "load", launch.bufferNames[way.first],
                  sum.sectors, sum.usedBytes, bytes - sum.usedBytes);
    total += bytes;
  }
  return total;
}

static void printRoofline(raw_ostream &os, uint64_t bytes,
                          uint64_t instructions, uint64_t matrixOperations) {
  struct Limit {
    StringRef name;
    double microseconds;
    StringRef basis;
  };
  const Limit limits[] = {
      {"memory", bytes / 3.0e6, "every sector, uncached, at 3.0 TB/s"},
      {"issue", instructions / (132 * 4 * 1.75e3),
       "one slot for each PTX instruction; 132 SMs x 4 at 1.75 GHz"},
      {"matrix", matrixOperations / 798e6, "798 TFLOP/s, as for bf16"}};
  os << "  Roofline for an H100: an estimate from these counts, not a "
        "measurement\n";
  for (const Limit &limit : limits)
    os << formatv("    {0,-8}{1,12:F3} us   {2}\n", limit.name,
                  limit.microseconds, limit.basis);
  const Limit *slowest =
      max_element(limits, [](const Limit &a, const Limit &b) {
        return a.microseconds < b.microseconds;
      });
  os << formatv("    estimate{0,12:F3} us   {1} bound, without the launch\n",
                slowest->microseconds, slowest->name);
}

std::string Trace::toProfile() const {
  std::string text;
  raw_string_ostream os(text);
  for (const LaunchRecord &launch : launches) {
    os << formatv("Kernel {0}, grid {1}, block {2}\n", launch.kernel,
                  formatList(launch.grid), formatList(launch.block));
    if (!launch.counters) {
      os << "  No counters: only the simulator counts, and only when asked\n";
      continue;
    }
    const sim::Counters &counters = *launch.counters;
    uint64_t instructions = printInstructions(os, counters);
    uint64_t bytes = printTraffic(os, launch);
    for (auto [name, count] :
         {std::pair("Shared-memory requests", counters.sharedRequests),
          std::pair("Bank conflicts", counters.bankConflicts),
          std::pair("Most bytes in flight in one block",
                    counters.peakBytesInFlight)})
      os << formatv("  {0,-36}{1,14:N}\n", name, count);
    printRoofline(os, bytes, instructions, counters.matrixOperations);
  }
  return text;
}
