//===- ReadManifest.cpp - A manifest's kernels and functions --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"
#include "QView/Simulator/TensorMap.h"
#include "Reader.h"

#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace qview::runtime;

using Source = ParameterSpec::Source;
/// Each name's position in `Manifest::kernels`.
using KernelNumbers = StringMap<unsigned>;

static constexpr int64_t manifestVersion = 1;
static constexpr size_t maxTextBytes = 256 << 20;
static constexpr size_t maxValues = 1 << 23;
/// A launch evaluates expressions by recursion, on its caller's stack.
static constexpr int64_t maxNesting = 256;

/// Comes before LLVM's parser, which has no limits of its own.
static Error checkLimits(StringRef text) {
  if (text.size() > maxTextBytes)
    return refuse("the manifest has {0} bytes, and the limit is {1}",
                  text.size(), maxTextBytes);
  int64_t depth = 0;
  size_t values = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      inString = !inString;
    } else if (!inString) {
      bool opens = text[i] == '[' || text[i] == '{';
      depth += opens - (text[i] == ']' || text[i] == '}');
      values += opens || text[i] == ',';
    }
    if (depth > maxNesting)
      return refuse("the manifest nests more than {0} deep", maxNesting);
    if (values > maxValues)
      return refuse("the manifest has more than {0} values", maxValues);
  }
  return Error::success();
}

static void readPointer(const JsonCursor &json, const ExpressionReader &reader,
                        ParameterSpec &parameter) {
  parameter.bytes = sizeof(uint64_t);
  if (json["workspace"].isNull()) {
    parameter.source = Source::Pointer;
    parameter.index =
        reader.findBuffer(json["argument"], json["buffer"].string())
            .value_or(0);
  } else {
    parameter.source = Source::Workspace;
    parameter.index = json["workspace"]
                          .indexBelow(reader.signature.workspaces.size())
                          .value_or(0);
  }
}

static void readDescriptor(const JsonCursor &json,
                           const ExpressionReader &reader, size_t numMaps,
                           ParameterSpec &parameter) {
  parameter.bytes = sizeof(qview::sim::TensorMapBytes);
  JsonCursor argument = json["argument"];
  if (argument.isNull()) {
    parameter.source = Source::VariantMap;
    parameter.index = json["tensor_map"].indexBelow(numMaps).value_or(0);
  } else if (std::optional<unsigned> buffer =
                 reader.findBuffer(argument, "data")) {
    parameter.source = Source::ArgumentMap;
    parameter.index = *buffer;
    if (reader.signature.buffers[*buffer].role != BufferSpec::Role::Map)
      argument.complain("this argument is not a tensor map");
  }
}

static void readNumber(const JsonCursor &json, const ExpressionReader &reader,
                       ParameterSpec &parameter) {
  std::optional<Element> type = Element::parse(parameter.type);
  if (!type)
    return json["type"].complain("this runtime does not know '" +
                                 parameter.type + "'");
  parameter.bytes = type->bytes();
  if (!type->isFloat()) {
    parameter.source = Source::Integer;
    parameter.value = reader.expression(json["value"]);
  } else if (json["argument"].isNull()) {
    parameter.source = Source::RealConstant;
    parameter.value.constant = json["bits"].bits();
  } else {
    parameter.source = Source::Real;
    parameter.index = json["argument"]
                          .indexBelow(reader.signature.arguments.size())
                          .value_or(0);
    if (!canRoundTo(parameter.type))
      json["type"].complain("an argument cannot be rounded to " +
                            parameter.type);
  }
}

static std::vector<ParameterSpec> readParameters(const JsonCursor &json,
                                                 const ExpressionReader &reader,
                                                 size_t numMaps) {
  return readEach(json.items(), [&](const JsonCursor &item) {
    ParameterSpec parameter;
    parameter.type = item["type"].string();
    if (parameter.type == "pointer")
      readPointer(item, reader, parameter);
    else if (parameter.type == "tensor_map")
      readDescriptor(item, reader, numMaps, parameter);
    else
      readNumber(item, reader, parameter);
    return parameter;
  });
}

static TensorMapSpec readTensorMap(const JsonCursor &json,
                                   const ExpressionReader &reader) {
  TensorMapSpec map;
  if (json["workspace"].isNull())
    map.buffer = reader.findBuffer(json["argument"], json["buffer"].string())
                     .value_or(0);
  else
    map.workspace =
        json["workspace"].indexBelow(reader.signature.workspaces.size());
  map.type = readMap(json);
  map.shape = reader.expressions(json["shape"], map.type.rank());
  map.strides = reader.expressions(json["strides"], map.type.rank());
  return map;
}

static Variant readVariant(const JsonCursor &json,
                           const ExpressionReader &reader,
                           const KernelNumbers &kernels) {
  Variant variant;
  variant.name = json["name"].string();
  variant.assumptions = reader.assumptions(json["assumptions"]);
  for (const JsonCursor &map : json["tensor_maps"].items())
    variant.tensorMaps.push_back(readTensorMap(map, reader));
  for (const JsonCursor &item : json["launches"].items()) {
    StringRef kernel = item["kernel"].string();
    if (!kernels.contains(kernel))
      item["kernel"].complain("the manifest has no such kernel");
    variant.launches.push_back({kernels.lookup(kernel),
                                reader.expressions(item["grid"], 3),
                                reader.expressions(item["block"], 3),
                                readParameters(item["parameters"], reader,
                                               variant.tensorMaps.size())});
  }
  return variant;
}

static FunctionSpec readFunction(const JsonCursor &json,
                                 const KernelNumbers &kernels) {
  FunctionSpec function;
  function.signature = readSignature(json, /*isKernel=*/false);
  ExpressionReader reader(function.signature);
  for (const JsonCursor &step : json["steps"].items())
    function.steps.push_back(
        readEach(step["variants"].items(), [&](const JsonCursor &variant) {
          return readVariant(variant, reader, kernels);
        }));
  return function;
}

static std::optional<Dim3> readFixedSize(const JsonCursor &json) {
  if (json.isNull())
    return std::nullopt;
  std::vector<int64_t> sizes = readEach(json.items(3), &JsonCursor::integer);
  return Dim3{sizes[0], sizes[1], sizes[2]};
}

static KernelSpec readKernel(const JsonCursor &json) {
  KernelSpec kernel;
  kernel.signature = readSignature(json, /*isKernel=*/true);
  kernel.generated = json["generated"].boolean();
  kernel.parameters = readParameters(
      json["parameters"], ExpressionReader(kernel.signature), /*numMaps=*/0);
  kernel.dynamicSharedBytes =
      json["dynamic_shared_bytes"].indexBelow(INT32_MAX).value_or(0);
  kernel.grid = readFixedSize(json["grid"]);
  kernel.block = readFixedSize(json["block"]);
  return kernel;
}

Expected<Manifest> Manifest::parse(StringRef text) {
  if (Error error = checkLimits(text))
    return error;
  Expected<json::Value> document = json::parse(text);
  if (!document)
    return refuse("the manifest is not JSON: {0}",
                  toString(document.takeError()));
  std::string problem;
  JsonCursor json(*document, problem);
  int64_t version = json["version"].integer();
  if (version > manifestVersion)
    return refuse("the manifest has version {0}, and this QView reads up to "
                  "version {1}; upgrade QView",
                  version, manifestVersion);
  if (version != manifestVersion)
    json["version"].complain(
        formatv("expected {0}, got {1}", manifestVersion, version));

  Manifest manifest;
  manifest.chip = json["chip"].string();
  manifest.kernels = readEach(json["kernels"].items(), readKernel);
  KernelNumbers kernels;
  for (auto [index, kernel] : enumerate(manifest.kernels))
    kernels.try_emplace(kernel.signature.name, index);
  for (const JsonCursor &function : json["functions"].items())
    manifest.functions.push_back(readFunction(function, kernels));
  if (!problem.empty())
    return refuse("the manifest is wrong at {0}", problem);
  return manifest;
}
