//===- ReadSignature.cpp - A manifest's arguments -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Element.h"
#include "Reader.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;
using namespace qview::runtime;

using ArgumentKind = ArgumentSpec::Kind;
using Role = BufferSpec::Role;

static constexpr int64_t maxAlignment = 4096;

static float readScale(const JsonCursor &json) {
  if (!json.isString())
    return json.number();
  return json.oneOf<float>(
      {{"-0", -0.0f}, {"nan", NAN}, {"inf", INFINITY}, {"-inf", -INFINITY}});
}

MapSpec qview::runtime::readMap(const JsonCursor &json) {
  MapSpec map;
  map.element = json["element"].string();
  bool isIm2col =
      json["mode"].oneOf<bool>({{"tiled", false}, {"im2col", true}});
  map.box = readEach(isIm2col ? json["box"].items(2) : json["box"].items(),
                     &JsonCursor::integer);
  if (isIm2col) {
    map.lower = readEach(json["lower"].items(), &JsonCursor::integer);
    map.upper =
        readEach(json["upper"].items(map.lower.size()), &JsonCursor::integer);
    if (map.lower.empty())
      json["lower"].complain("expected at least one entry");
  }
  map.elementStrides.assign(isIm2col ? map.lower.size() + 2 : map.box.size(),
                            1);
  if (!json["element_strides"].isNull())
    map.elementStrides = readEach(json["element_strides"].items(map.rank()),
                                  &JsonCursor::integer);
  map.swizzle = json["swizzle"].countOrZero();
  map.interleave = json["interleave"].countOrZero();
  map.l2Promotion = json["l2_promotion"].countOrZero();
  map.fillsNaN =
      !json["fill"].isNull() && json["fill"].oneOf<bool>({{"nan", true}});
  return map;
}

static Scheme readScheme(const JsonCursor &json, size_t rank,
                         bool isInner = false) {
  Scheme scheme;
  scheme.element = json["element"].string();
  scheme.scale = json["scale"].string();
  if (!json["global"].isNull())
    scheme.global = json["global"].oneOf<QViewGlobalLevel>(
        {{"mul", QViewGlobalMultiplies}, {"div", QViewGlobalDivides}});
  for (const JsonCursor &extent : json["block"].items(rank))
    scheme.block.push_back(extent.integerOrNone().value_or(0));
  scheme.storesZeros = json["stores_zeros"].flag();
  scheme.zeroBias = json["zero_bias"].integerOrNone().value_or(0);
  if (!json["offset"].isNull())
    scheme.offset = json["offset"].string();
  if (!json["table"].isNull()) {
    unsigned bits = Element::parse(scheme.element).value_or(Element()).bits;
    scheme.table =
        readEach(json["table"].items(1U << std::min(bits, 8U)), readScale);
  }
  JsonCursor inner = json["scale_scheme"];
  if (!inner.isNull() && isInner)
    inner.complain("no scheme has a third level");
  else if (!inner.isNull())
    scheme.scaleScheme.push_back(readScheme(inner, rank, /*isInner=*/true));
  return scheme;
}

static void readView(const JsonCursor &json, ArgumentSpec &argument) {
  if (!json["layouts"].isNull())
    for (const JsonCursor &layout : json["layouts"].items())
      argument.layouts.push_back(
          {layout["kind"].string().str(),
           readEach(layout["numbers"].items(), &JsonCursor::integerOrNone)});
  argument.scheme = readScheme(json["scheme"], argument.shape.size());
  argument.knownScale =
      json["known_scale"].oneOf<KnownScale>({{"none", KnownScale::None},
                                             {"global", KnownScale::Global},
                                             {"whole", KnownScale::Whole}});
  if (!json["constant_scale"].isNull())
    argument.constantScale = readScale(json["constant_scale"]);
}

static ArgumentSpec readArgument(const JsonCursor &json) {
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
  } else if (argument.kind != ArgumentKind::Scalar) {
    argument.shape =
        readEach(json["shape"].items(), &JsonCursor::integerOrNone);
  }
  if (argument.kind == ArgumentKind::QuantizedView)
    readView(json, argument);
  return argument;
}

/// All but its shape and strides.
static BufferSpec readBuffer(const JsonCursor &json,
                             const ArgumentSpec &argument) {
  BufferSpec buffer;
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
  buffer.atLeast = json["at_least"].flag();
  buffer.wholeWords = json["whole_words"].flag();
  if (buffer.atLeast && buffer.rank != 1)
    json["shape"].complain("expected one entry, the number of bytes");
  if (buffer.role == Role::Global && buffer.rank != 0)
    json["shape"].complain("expected no entry, for one number");
  return buffer;
}

static BufferSpec readMapBuffer(const JsonCursor &json, const MapSpec &map) {
  BufferSpec buffer;
  buffer.role = Role::Map;
  buffer.name = "data";
  buffer.element = map.element;
  buffer.rank = map.rank();
  buffer.written = json["written"].flag();
  return buffer;
}

Signature qview::runtime::readSignature(const JsonCursor &json, bool isKernel) {
  Signature signature;
  signature.name = json["name"].string();
  // A buffer's layout may refer to later arguments, so it waits for them all.
  std::vector<std::pair<size_t, JsonCursor>> layouts;
  for (auto [index, item] : enumerate(json["arguments"].items())) {
    const ArgumentSpec &argument =
        signature.arguments.emplace_back(readArgument(item));
    if (argument.kind == ArgumentKind::TensorMap) {
      signature.buffers.emplace_back(readMapBuffer(item, argument.map))
          .argument = index;
    } else if (argument.kind != ArgumentKind::Scalar) {
      for (const JsonCursor &buffer : argument.kind == ArgumentKind::Memref
                                          ? item["buffers"].items(1)
                                          : item["buffers"].items()) {
        layouts.emplace_back(signature.buffers.size(), buffer);
        signature.buffers.emplace_back(readBuffer(buffer, argument)).argument =
            index;
      }
    }
  }

  ExpressionReader reader(signature);
  for (const auto &[index, layout] : layouts) {
    BufferSpec &buffer = signature.buffers[index];
    buffer.shape = reader.expressions(layout["shape"], buffer.rank);
    for (const JsonCursor &stride : layout["strides"].items(buffer.rank))
      buffer.strides.push_back(stride.isNull()
                                   ? std::nullopt
                                   : std::optional(reader.expression(stride)));
  }
  if (!isKernel && !json["workspaces"].isNull())
    for (const JsonCursor &bytes : json["workspaces"].items())
      signature.workspaces.push_back(reader.expression(bytes));
  signature.assumptions = ExpressionReader(signature, /*knowsSizes=*/isKernel)
                              .assumptions(json["assumptions"]);
  return signature;
}
