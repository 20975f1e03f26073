//===- Manifest.cpp - Reads a manifest ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Manifest.h"

#include "JsonCursor.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;
using namespace qview::runtime;

using ArgumentKind = ArgumentSpec::Kind;
using Op = Expression::Op;
using Role = BufferSpec::Role;
using Source = ParameterSpec::Source;

static constexpr int64_t manifestVersion = 1;
static constexpr int64_t maxAlignment = 4096;

template <typename Read>
static auto readEach(const std::vector<JsonCursor> &items, Read read) {
  std::vector<decltype(read(items.front()))> results;
  results.reserve(items.size());
  for (const JsonCursor &item : items)
    results.push_back(read(item));
  return results;
}

static int64_t readInteger(const JsonCursor &json) { return json.integer(); }

static std::optional<int64_t> readExtent(const JsonCursor &json) {
  return json.isNull() ? std::nullopt : std::optional(json.integer());
}

static std::optional<Dim3> readFixedSize(const JsonCursor &json) {
  if (json.isNull())
    return std::nullopt;
  std::vector<int64_t> sizes = readEach(json.items(3), readInteger);
  return Dim3{sizes[0], sizes[1], sizes[2]};
}

static float readScale(const JsonCursor &json) {
  if (!json.isString())
    return json.number();
  return json.oneOf<float>(
      {{"-0", -0.0f}, {"nan", NAN}, {"inf", INFINITY}, {"-inf", -INFINITY}});
}

static int64_t readOrZero(const JsonCursor &json) {
  return json.isNull() ? 0 : json.integer();
}

static bool readFlag(const JsonCursor &json) {
  return !json.isNull() && json.boolean();
}

static MapSpec readMap(const JsonCursor &json) {
  MapSpec map;
  map.element = json["element"].string();
  bool isIm2col =
      json["mode"].oneOf<bool>({{"tiled", false}, {"im2col", true}});
  map.box = readEach(isIm2col ? json["box"].items(2) : json["box"].items(),
                     readInteger);
  if (isIm2col) {
    map.lower = readEach(json["lower"].items(), readInteger);
    map.upper = readEach(json["upper"].items(map.lower.size()), readInteger);
    if (map.lower.empty())
      json["lower"].complain("expected at least one entry");
  }
  map.elementStrides.assign(isIm2col ? map.lower.size() + 2 : map.box.size(),
                            1);
  if (!json["element_strides"].isNull())
    map.elementStrides =
        readEach(json["element_strides"].items(map.rank()), readInteger);
  map.swizzle = readOrZero(json["swizzle"]);
  map.interleave = readOrZero(json["interleave"]);
  map.l2Promotion = readOrZero(json["l2_promotion"]);
  map.fillsNaN =
      !json["fill"].isNull() && json["fill"].oneOf<bool>({{"nan", true}});
  return map;
}

QViewTensorMap MapSpec::describe(const QViewBuffer &array,
                                 QViewIm2col &window) const {
  QViewTensorMap map = {array,   box.data(), nullptr,    elementStrides.data(),
                        swizzle, fillsNaN,   interleave, l2Promotion};
  map.buffer.element = element.c_str();
  if (!lower.empty()) {
    window = {lower.data(), upper.data(), /*channels=*/box[1],
              /*pixels=*/box[0]};
    map.box = nullptr;
    map.im2col = &window;
  }
  return map;
}

static Scheme readScheme(const JsonCursor &json, size_t rank) {
  Scheme scheme;
  scheme.element = json["element"].string();
  scheme.scale = json["scale"].string();
  if (!json["global"].isNull())
    scheme.global = json["global"].oneOf<QViewGlobalLevel>(
        {{"mul", QViewGlobalMultiplies}, {"div", QViewGlobalDivides}});
  for (const JsonCursor &extent : json["block"].items(rank))
    scheme.block.push_back(readExtent(extent).value_or(0));
  scheme.storesZeros = readFlag(json["stores_zeros"]);
  scheme.zeroBias = readOrZero(json["zero_bias"]);
  if (!json["offset"].isNull())
    scheme.offset = json["offset"].string();
  if (!json["table"].isNull()) {
    unsigned bits = Element::parse(scheme.element).value_or(Element()).bits;
    scheme.table =
        readEach(json["table"].items(1U << std::min(bits, 8U)), readScale);
  }
  if (!json["scale_scheme"].isNull())
    scheme.scaleScheme.push_back(readScheme(json["scale_scheme"], rank));
  return scheme;
}

namespace {
/// Reads a signature, and then whatever refers to its arguments.
class SignatureReader {
public:
  SignatureReader(const JsonCursor &json, Signature &signature, bool isKernel);

  std::vector<ParameterSpec> parameters(const JsonCursor &json,
                                        size_t numMaps) const;
  Variant variant(const JsonCursor &json, ArrayRef<KernelSpec> kernels) const;

private:
  void declareArgument(const JsonCursor &json);
  void declareBuffer(const JsonCursor &json, const ArgumentSpec &argument);

  std::optional<unsigned> findBuffer(const JsonCursor &argument,
                                     StringRef name) const;
  Expression expression(const JsonCursor &json) const;
  std::vector<Expression> expressions(const JsonCursor &json,
                                      size_t count) const;
  std::vector<Assumption> assumptions(const JsonCursor &json) const;
  ParameterSpec parameter(const JsonCursor &json, size_t numMaps) const;
  TensorMapSpec tensorMap(const JsonCursor &json) const;

  Signature &signature;
  bool knowsSizes = false;
  /// Layouts may refer to later arguments, so they wait until all are known.
  std::vector<std::pair<size_t, JsonCursor>> pendingLayouts;
};
} // namespace

SignatureReader::SignatureReader(const JsonCursor &json, Signature &signature,
                                 bool isKernel)
    : signature(signature) {
  signature.name = json["name"].string();
  for (const JsonCursor &argument : json["arguments"].items())
    declareArgument(argument);
  for (const auto &[index, layout] : pendingLayouts) {
    BufferSpec &buffer = signature.buffers[index];
    buffer.shape = expressions(layout["shape"], buffer.rank);
    for (const JsonCursor &stride : layout["strides"].items(buffer.rank))
      buffer.strides.push_back(
          stride.isNull() ? std::nullopt : std::optional(expression(stride)));
  }
  if (!json["workspaces"].isNull() && !isKernel)
    signature.workspaces =
        expressions(json["workspaces"], json["workspaces"].items().size());
  knowsSizes = isKernel;
  signature.assumptions = assumptions(json["assumptions"]);
  knowsSizes = false;
}

void SignatureReader::declareArgument(const JsonCursor &json) {
  ArgumentSpec argument;
  argument.kind = json["kind"].oneOf<ArgumentKind>(
      {{"scalar", ArgumentKind::Scalar},
       {"memref", ArgumentKind::Memref},
       {"quantized_view", ArgumentKind::QuantizedView},
       {"tensor_map", ArgumentKind::TensorMap}});
  argument.type = json["type"].string();

  if (argument.kind == ArgumentKind::TensorMap) {
    argument.map = readMap(json);
    argument.shape.resize(argument.map.rank());
    BufferSpec &buffer = signature.buffers.emplace_back();
    buffer.role = Role::Map;
    buffer.argument = signature.arguments.size();
    buffer.name = "data";
    buffer.element = argument.map.element;
    buffer.rank = argument.map.rank();
    buffer.written = readFlag(json["written"]);
  } else if (argument.kind != ArgumentKind::Scalar) {
    argument.shape = readEach(json["shape"].items(), readExtent);
    if (!json["layouts"].isNull())
      for (const JsonCursor &layout : json["layouts"].items())
        argument.layouts.push_back(
            {layout["kind"].string().str(),
             readEach(layout["numbers"].items(), readExtent)});
    JsonCursor buffers = json["buffers"];
    for (const JsonCursor &buffer : argument.kind == ArgumentKind::Memref
                                        ? buffers.items(1)
                                        : buffers.items())
      declareBuffer(buffer, argument);
  }

  if (argument.kind == ArgumentKind::QuantizedView) {
    argument.scheme = readScheme(json["scheme"], argument.shape.size());
    argument.knownScale =
        json["known_scale"].oneOf<KnownScale>({{"none", KnownScale::None},
                                               {"global", KnownScale::Global},
                                               {"whole", KnownScale::Whole}});
    if (!json["constant_scale"].isNull())
      argument.constantScale = readScale(json["constant_scale"]);
  }
  signature.arguments.push_back(std::move(argument));
}

void SignatureReader::declareBuffer(const JsonCursor &json,
                                    const ArgumentSpec &argument) {
  pendingLayouts.emplace_back(signature.buffers.size(), json);
  BufferSpec &buffer = signature.buffers.emplace_back();
  buffer.argument = signature.arguments.size();
  buffer.name = json["name"].string();
  if (argument.kind == ArgumentKind::Memref) {
    buffer.role = json["name"].oneOf<Role>({{"data", Role::Data}});
  } else if (!json["layout"].isNull()) {
    buffer.role = Role::Indices;
    buffer.layout =
        json["layout"].indexBelow(argument.layouts.size()).value_or(0);
  } else {
    buffer.role =
        json["name"].oneOf<Role>({{"values", Role::Values},
                                  {"scales", Role::Scales},
                                  {"zeros", Role::Zeros},
                                  {"offsets", Role::Offsets},
                                  {"scale_scales", Role::ScaleScales},
                                  {"scale_zeros", Role::ScaleZeros},
                                  {"scale_offsets", Role::ScaleOffsets},
                                  {"global", Role::Global}});
  }
  buffer.element = json["element"].string();
  buffer.rank = json["shape"].items().size();
  buffer.alignment = json["alignment"].indexBelow(maxAlignment + 1).value_or(1);
  if (!isPowerOf2_32(buffer.alignment))
    json["alignment"].complain("expected a power of two");
  buffer.written = json["written"].boolean();
  buffer.unchanging = json["unchanging"].boolean();
  buffer.atLeast = readFlag(json["at_least"]);
  buffer.wholeWords = readFlag(json["whole_words"]);
  if (buffer.atLeast && buffer.rank != 1)
    json["shape"].complain("expected one entry, the number of bytes");
}

std::optional<unsigned> SignatureReader::findBuffer(const JsonCursor &argument,
                                                    StringRef name) const {
  for (auto [index, buffer] : enumerate(signature.buffers))
    if (buffer.argument == argument.integer() && buffer.name == name)
      return index;
  argument.complain("this argument has no buffer called '" + name + "'");
  return std::nullopt;
}

Expression SignatureReader::expression(const JsonCursor &json) const {
  Expression result;
  if (!json.isArray() || json.items().empty()) {
    result.constant = json.integer();
    return result;
  }
  result.op = json.items()[0].oneOf<Op>({{"scalar", Op::Scalar},
                                         {"dim", Op::Dim},
                                         {"stride", Op::Stride},
                                         {"layout", Op::Layout},
                                         {"grid", Op::Grid},
                                         {"block", Op::Block},
                                         {"+", Op::Add},
                                         {"-", Op::Subtract},
                                         {"*", Op::Multiply},
                                         {"floordiv", Op::FloorDiv},
                                         {"ceildiv", Op::CeilDiv},
                                         {"mod", Op::Mod},
                                         {"min", Op::Min},
                                         {"max", Op::Max},
                                         {"==", Op::Equal},
                                         {"!=", Op::NotEqual},
                                         {"<", Op::Less},
                                         {"<=", Op::LessOrEqual}});
  if (result.op == Op::Stride) {
    std::vector<JsonCursor> items = json.items(4);
    if (auto buffer = findBuffer(items[1], items[2].string())) {
      result.index = *buffer;
      result.axis =
          items[3].indexBelow(signature.buffers[*buffer].rank).value_or(0);
    }
  } else if (result.op == Op::Layout) {
    std::vector<JsonCursor> items = json.items(4);
    if (auto index = items[1].indexBelow(signature.arguments.size())) {
      ArrayRef<LayoutSpec> layouts = signature.arguments[*index].layouts;
      result.index = *index;
      if (auto layout = items[2].indexBelow(layouts.size())) {
        result.axis = *layout;
        result.constant =
            items[3].indexBelow(layouts[*layout].numbers.size()).value_or(0);
      }
    }
  } else if (result.op == Op::Grid || result.op == Op::Block) {
    result.axis = json.items(2)[1].indexBelow(3).value_or(0);
    if (!knowsSizes)
      json.complain("only a kernel's assumptions may use the launch's sizes");
  } else if (result.op == Op::Dim || result.op == Op::Scalar) {
    std::vector<JsonCursor> items = json.items(result.op == Op::Dim ? 3 : 2);
    if (auto index = items[1].indexBelow(signature.arguments.size())) {
      const ArgumentSpec &argument = signature.arguments[*index];
      result.index = *index;
      if (result.op == Op::Dim)
        result.axis = items[2].indexBelow(argument.shape.size()).value_or(0);
      else if (argument.kind != ArgumentKind::Scalar)
        items[1].complain("this argument is not a scalar");
    }
  } else {
    std::vector<JsonCursor> items = json.items(3);
    result.operands.push_back(expression(items[1]));
    result.operands.push_back(expression(items[2]));
  }
  return result;
}

std::vector<Expression> SignatureReader::expressions(const JsonCursor &json,
                                                     size_t count) const {
  return readEach(json.items(count),
                  [&](const JsonCursor &item) { return expression(item); });
}

std::vector<Assumption>
SignatureReader::assumptions(const JsonCursor &json) const {
  return readEach(json.items(), [&](const JsonCursor &item) {
    return Assumption{expression(item["holds"]),
                      item["message"].string().str()};
  });
}

ParameterSpec SignatureReader::parameter(const JsonCursor &json,
                                         size_t numMaps) const {
  ParameterSpec result;
  result.type = json["type"].string();
  result.bytes = json["type"].oneOf<unsigned>({{"pointer", 8},
                                               {"tensor_map", 128},
                                               {"i1", 1},
                                               {"i8", 1},
                                               {"i16", 2},
                                               {"i32", 4},
                                               {"i64", 8},
                                               {"f4E2M1FN", 1},
                                               {"f6E2M3FN", 1},
                                               {"f6E3M2FN", 1},
                                               {"f8E4M3FN", 1},
                                               {"f8E5M2", 1},
                                               {"tf32", 4},
                                               {"f16", 2},
                                               {"bf16", 2},
                                               {"f32", 4},
                                               {"f64", 8}});
  JsonCursor argument = json["argument"];
  if (result.type == "pointer" && !json["workspace"].isNull()) {
    result.source = Source::Workspace;
    result.index =
        json["workspace"].indexBelow(signature.workspaces.size()).value_or(0);
  } else if (result.type == "pointer") {
    result.source = Source::Pointer;
    result.index = findBuffer(argument, json["buffer"].string()).value_or(0);
  } else if (result.type == "tensor_map" && argument.isNull()) {
    result.source = Source::VariantMap;
    result.index = json["tensor_map"].indexBelow(numMaps).value_or(0);
  } else if (result.type == "tensor_map") {
    result.source = Source::ArgumentMap;
    std::optional<unsigned> buffer = findBuffer(argument, "data");
    if (buffer && signature.buffers[*buffer].role != Role::Map)
      argument.complain("this argument is not a tensor map");
    result.index = buffer.value_or(0);
  } else if (result.type.starts_with("i")) {
    result.source = Source::Integer;
    result.value = expression(json["value"]);
  } else if (argument.isNull()) {
    result.source = Source::RealConstant;
    result.value.constant = json["bits"].integer();
  } else {
    result.source = Source::Real;
    result.index = argument.indexBelow(signature.arguments.size()).value_or(0);
  }
  return result;
}

std::vector<ParameterSpec> SignatureReader::parameters(const JsonCursor &json,
                                                       size_t numMaps) const {
  return readEach(json.items(), [&](const JsonCursor &item) {
    return parameter(item, numMaps);
  });
}

TensorMapSpec SignatureReader::tensorMap(const JsonCursor &json) const {
  TensorMapSpec map;
  if (json["workspace"].isNull())
    map.buffer =
        findBuffer(json["argument"], json["buffer"].string()).value_or(0);
  else
    map.workspace = json["workspace"].indexBelow(signature.workspaces.size());
  map.type = readMap(json);
  map.shape = expressions(json["shape"], map.type.rank());
  map.strides = expressions(json["strides"], map.type.rank());
  return map;
}

Variant SignatureReader::variant(const JsonCursor &json,
                                 ArrayRef<KernelSpec> kernels) const {
  Variant variant;
  variant.name = json["name"].string();
  variant.assumptions = assumptions(json["assumptions"]);
  for (const JsonCursor &map : json["tensor_maps"].items())
    variant.tensorMaps.push_back(tensorMap(map));
  for (const JsonCursor &item : json["launches"].items()) {
    LaunchSpec &launch = variant.launches.emplace_back();
    const KernelSpec *kernel = find_if(kernels, [&](const KernelSpec &kernel) {
      return kernel.signature.name == item["kernel"].string();
    });
    if (kernel == kernels.end())
      item["kernel"].complain("the manifest has no such kernel");
    launch.kernel = kernel - kernels.begin();
    launch.grid = expressions(item["grid"], 3);
    launch.block = expressions(item["block"], 3);
    launch.parameters =
        parameters(item["parameters"], variant.tensorMaps.size());
  }
  return variant;
}

static KernelSpec readKernel(const JsonCursor &json) {
  KernelSpec kernel;
  SignatureReader reader(json, kernel.signature, /*isKernel=*/true);
  kernel.generated = json["generated"].boolean();
  kernel.parameters = reader.parameters(json["parameters"], /*numMaps=*/0);
  kernel.dynamicSharedBytes =
      json["dynamic_shared_bytes"].indexBelow(INT32_MAX).value_or(0);
  kernel.grid = readFixedSize(json["grid"]);
  kernel.block = readFixedSize(json["block"]);
  return kernel;
}

static FunctionSpec readFunction(const JsonCursor &json,
                                 ArrayRef<KernelSpec> kernels) {
  FunctionSpec function;
  SignatureReader reader(json, function.signature, /*isKernel=*/false);
  for (const JsonCursor &step : json["steps"].items())
    function.steps.push_back(
        readEach(step["variants"].items(), [&](const JsonCursor &variant) {
          return reader.variant(variant, kernels);
        }));
  return function;
}

Expected<Manifest> Manifest::parse(StringRef text) {
  Expected<json::Value> document = json::parse(text);
  if (!document)
    return refuse("the manifest is not JSON: {0}",
                  toString(document.takeError()));
  std::string problem;
  JsonCursor json(&*document, problem);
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
  for (const JsonCursor &function : json["functions"].items())
    manifest.functions.push_back(readFunction(function, manifest.kernels));
  if (!problem.empty())
    return refuse("the manifest is wrong at {0}", problem);
  return manifest;
}

Expected<Entry> Manifest::find(StringRef name) const {
  if (name.empty() && functions.size() == 1)
    return Entry{nullptr, &functions.front()};
  if (name.empty() && functions.empty() && kernels.size() == 1)
    return Entry{&kernels.front(), nullptr};
  for (const FunctionSpec &function : functions)
    if (function.signature.name == name)
      return Entry{nullptr, &function};
  for (const KernelSpec &kernel : kernels)
    if (kernel.signature.name == name)
      return Entry{&kernel, nullptr};

  SmallVector<StringRef> names;
  for (const FunctionSpec &function : functions)
    names.push_back(function.signature.name);
  for (const KernelSpec &kernel : kernels)
    if (!kernel.generated)
      names.push_back(kernel.signature.name);
  if (names.empty())
    return refuse("the module has no kernel and no function to run");
  if (name.empty())
    return refuse("name the kernel or function to run: {0}", join(names, ", "));
  return refuse("the module has nothing called '{0}'; it has {1}", name,
                join(names, ", "));
}
