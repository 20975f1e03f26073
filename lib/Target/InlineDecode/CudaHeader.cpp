//===- CudaHeader.cpp - Decodes as __device__ functions -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Diagnostics.h"
#include "DecodeKernel.h"
#include "FindSchemes.h"
#include "QView/Target/CompileKey.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

using namespace mlir;
using namespace qview;
using llvm::formatv;

/// Enough to spread the work on a scale, and few enough to stay in registers.
static constexpr int64_t kMostLanes = 32;

/// The chips that a header has code for, the latest first.
static SmallVector<const Chip *> chooseChips(const Chip *named) {
  if (!named)
    return llvm::to_vector(llvm::reverse(llvm::make_pointer_range(allChips())));
  // `nvcc -arch=sm_100a` also compiles for compute_100, which lacks the
  // conversions.
  if (named->convertsMicroscaling())
    return {named, findChipForDecodes(named->sm - 1)};
  return {named};
}

static std::string getCondition(const Chip &chip) {
  if (chip.convertsMicroscaling())
    return formatv("defined(__CUDA_ARCH_FEAT_SM{0}_ALL)", chip.sm);
  return formatv("__CUDA_ARCH__ >= {0}0", chip.sm);
}

/// Whole words, under one scale wherever the block allows.
static DecodeSignature chooseSignature(const FoundScheme &found, Type result) {
  ArrayRef<int64_t> block = found.scheme.getBlock();
  int64_t run = block.empty() || ShapedType::isDynamic(block.back())
                    ? kMostLanes
                    : std::gcd(block.back(), kMostLanes);
  int64_t lanes =
      std::max<int64_t>(run, 32 / std::gcd(found.scheme.getCodeBits(), 32U));
  return {found.scheme, found.knownScale, result, lanes, lanes / run};
}

namespace {
/// How C++ holds a value, and a format that makes it an operand.
struct CudaType {
  const char *name, *operand;
};
} // namespace

static CudaType getCudaType(StringRef mlirName) {
  return llvm::StringSwitch<CudaType>(mlirName)
      .Case("f16", {"__half", "(uint32_t)__half_as_ushort({0})"})
      .Case("bf16", {"__nv_bfloat16", "(uint32_t)__bfloat16_as_ushort({0})"})
      .Case("f32", {"float", "__float_as_uint({0})"})
      .Case("i32", {"uint32_t", "{0}"})
      .EndsWith("i16", {"uint16_t", "(uint32_t){0}"})
      .Default({"uint8_t", "(uint32_t){0}"});
}

static void printAsm(raw_ostream &os, std::string ptx,
                     ArrayRef<std::string> results,
                     ArrayRef<std::string> inputs) {
  llvm::replace(ptx, '$', '%');
  os << "  asm(\n";
  for (StringRef line : llvm::split(ptx, '\n'))
    os << "      \"" << line << "\\n\"\n";
  for (auto [constraint, operands] :
       {std::pair("=r", results), std::pair("r", inputs)}) {
    for (auto [i, operand] : llvm::enumerate(operands)) {
      StringRef separator = i % 4 == 0 ? ",\n        " : ", ";
      os << formatv("{0}\"{1}\"({2})", i == 0 ? "      : " : separator,
                    constraint, operand);
    }
    os << '\n';
  }
  os << "  );\n";
}

/// `decodes` has one for each chip.
static void printFunction(raw_ostream &os, StringRef name,
                          const DecodeSignature &signature,
                          ArrayRef<const Chip *> chips,
                          ArrayRef<InlineDecode> decodes) {
  os << "\n__device__ __forceinline__ void " << name << "(\n";
  SmallVector<std::string> results, inputs;
  for (int64_t i = 0; i < decodes.front().resultRegisters; ++i)
    results.push_back(formatv("bits[{0}]", i));
  for (const InlineDecode::Input &input : decodes.front().inputs) {
    CudaType type = getCudaType(input.type);
    if (input.registers == 1 && input.name != "words") {
      StringRef singular = StringRef(input.name).rtrim('s');
      os << formatv("    {0} {1},\n", type.name, singular);
      inputs.push_back(formatv(type.operand, singular));
      continue;
    }
    os << formatv("    const {0} (&{1})[{2}],\n", type.name, input.name,
                  input.registers);
    for (int64_t i = 0; i < input.registers; ++i)
      inputs.push_back(
          formatv(type.operand, formatv("{0}[{1}]", input.name, i).str()));
  }
  os << formatv("    {0} (&values)[{1}]) {{\n  uint32_t bits[{2}];\n",
                getCudaType(formatv("{0}", signature.result).str()).name,
                signature.lanes, results.size());

  // A chip needs a branch only where the one before it decodes otherwise.
  bool branches = false;
  for (size_t i = 0; i + 1 < chips.size(); ++i) {
    if (!chips[i]->convertsMicroscaling() &&
        decodes[i].ptx == decodes[i + 1].ptx)
      continue;
    os << (std::exchange(branches, true) ? "#elif " : "#if ")
       << getCondition(*chips[i]) << '\n';
    printAsm(os, decodes[i].ptx, results, inputs);
  }
  os << (branches ? "#else\n" : "");
  printAsm(os, decodes.back().ptx, results, inputs);
  os << (branches ? "#endif\n" : "")
     << "  memcpy(values, bits, sizeof bits);\n}\n";
}

static std::string describe(const FoundScheme &found) {
  if (found.knownScale.getKind() == KnownScale::None)
    return formatv("{0}", found.scheme);
  return formatv("{0} with {1}", found.scheme, found.knownScale);
}

static std::string digestOf(StringRef text) {
  return llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true,
                         /*Width=*/16);
}

static std::string nameFunction(const FoundScheme &found) {
  std::string name = found.name;
  if (name.empty())
    name = formatv("{0}_{1}", found.scheme.getElementType(),
                   digestOf(describe(found)).substr(0, 8));
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return "decode_" + name;
}

/// The digest lets two headers hold the same function, or two functions of one
/// name. A call that could mean either of those does not compile.
static LogicalResult printScheme(raw_ostream &os, const FoundScheme &found,
                                 ArrayRef<const Chip *> chips, bool portable) {
  std::string name = nameFunction(found);
  std::string digest = digestOf(name + describe(found));
  os << formatv("\n// {0}\n#ifndef QVIEW_DECODE_{1}\n#define QVIEW_DECODE_{1}\n"
                "namespace qview {{\ninline namespace scheme_{1} {{\n",
                describe(found), digest);
  Builder b(found.loc.getContext());
  for (Type result : {b.getF16Type(), b.getBF16Type(), b.getF32Type()}) {
    DecodeSignature signature = chooseSignature(found, result);
    SmallVector<InlineDecode> decodes;
    for (const Chip *chip : chips) {
      FailureOr<InlineDecode> decode = emitInlineDecode(
          found.loc, signature,
          {.chip = std::string(chip->name), .portable = portable});
      if (failed(decode))
        return failure();
      decodes.push_back(std::move(*decode));
    }
    printFunction(os, name, signature, chips, decodes);
  }
  os << formatv("\n} // namespace scheme_{0}\n} // namespace qview\n#endif\n",
                digest);
  return success();
}

static void printPreamble(raw_ostream &os, ArrayRef<const Chip *> chips) {
  os << formatv(
      R"(// Generated by QView {0}. Needs sm_{1} or later, and has code for {2}.
//
// Each function decodes the codes in `words`, from the lowest bits of the first
// word on, to `values`. An 8-bit scale, a quantized scale and a zero point of
// the codes' type are passed as their bits. Where there is an array of scales,
// they split the values into equal runs.

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < {1}0
#error "these QView decodes need sm_{1} or later; raise nvcc's -arch, or emit them for another chip"
#endif

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#include <string.h>
)",
      getVersion(), chips.back()->sm,
      llvm::join(llvm::map_range(
                     llvm::reverse(chips),
                     [](const Chip *chip) { return StringRef(chip->name); }),
                 ", "));
}

static LogicalResult printHeader(raw_ostream &os,
                                 const llvm::SourceMgr &sources,
                                 MLIRContext &context,
                                 const std::optional<CompileOptions> &options) {
  const Chip *named = options ? findChip(options->chip) : nullptr;
  if (options && !named)
    return emitError(UnknownLoc::get(&context))
           << describeUnknownChip(options->chip)
           << ", or leave --qview-pipeline out to serve them all and later "
              "ones";
  FailureOr<SmallVector<FoundScheme>> schemes = findSchemes(sources, context);
  if (failed(schemes))
    return failure();

  SmallVector<const Chip *> chips = chooseChips(named);
  printPreamble(os, chips);
  llvm::StringSet<> names;
  for (const FoundScheme &found : *schemes) {
    if (std::string name = nameFunction(found); !names.insert(name).second)
      return emitError(found.loc) << "two decodes would be called '" << name
                                  << "'; rename this alias";
    if (failed(printScheme(os, found, chips, options && options->portable)))
      return failure();
  }
  return success();
}

CompileResult
qview::compileCudaHeader(std::string_view source, std::string_view sourceName,
                         const std::optional<CompileOptions> &options,
                         std::string &header) {
  std::string text;
  CompileResult result = collectDiagnostics(
      source, sourceName,
      [&](const llvm::SourceMgr &sources, MLIRContext &context) {
        llvm::raw_string_ostream os(text);
        return printHeader(os, sources, context, options);
      });
  header = result.errors.empty() ? std::move(text) : "";
  return result;
}
