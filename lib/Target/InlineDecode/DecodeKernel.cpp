//===- DecodeKernel.cpp - One decode, compiled alone ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The kernel has no parameters. It moves its inputs from, and its results to,
// operands that only the host's inline assembly will define. LLVM keeps those
// moves in order, so the kernel's body is that assembly.
//
//===----------------------------------------------------------------------===//

#include "DecodeKernel.h"

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/ScaleRules.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;

/// Stands for the `$` of the host's operands while LLVM has its own.
static constexpr StringLiteral kOperand = "QVIEW_OPERAND_";

namespace {
/// Builds the kernel's body, and lists its operands in `decode`.
class BodyBuilder {
public:
  BodyBuilder(IndexBuilder &b, const DecodeSignature &signature,
              InlineDecode &decode)
      : b(b), signature(signature), decode(decode) {}

  void build();

private:
  Value move(const std::string &text, StringRef constraint, TypeRange result,
             ValueRange operand);
  SmallVector<Value> takeWords(const Twine &name, Type type, int64_t count);
  SmallVector<Value> takeFloats(const Twine &name, Type type, int64_t count);
  /// One code for each run.
  Value takeCodes(const Twine &name, Type element);
  Value takeKnownScale(StringRef name);
  SmallVector<Value> takeScales();
  Value pack(ValueRange words, PackedType type);
  Value buildDecode(SchemeAttr scheme, StringRef prefix, Value codes,
                    ValueRange scales, Type result);

  IndexBuilder &b;
  const DecodeSignature &signature;
  InlineDecode &decode;
  int64_t nextOperand = 0;
};
} // namespace

Value BodyBuilder::move(const std::string &text, StringRef constraint,
                        TypeRange result, ValueRange operand) {
  return LLVM::InlineAsmOp::create(
             b, result, operand, text, constraint,
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/{}, /*operand_attrs=*/{})
      .getRes();
}

SmallVector<Value> BodyBuilder::takeWords(const Twine &name, Type type,
                                          int64_t count) {
  decode.inputs.push_back({name.str(), llvm::formatv("{0}", type), count});
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t) {
    return move(llvm::formatv("mov.b32 $0, {0}{1};", kOperand, nextOperand++),
                "=r", b.getI32Type(), {});
  });
}

SmallVector<Value> BodyBuilder::takeFloats(const Twine &name, Type type,
                                           int64_t count) {
  Type bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  return llvm::map_to_vector(takeWords(name, type, count),
                             [&](Value word) -> Value {
                               if (word.getType() != bits)
                                 word = arith::TruncIOp::create(b, bits, word);
                               return arith::BitcastOp::create(b, type, word);
                             });
}

Value BodyBuilder::pack(ValueRange words, PackedType type) {
  return FromBitsOp::create(
      b, type, vector::FromElementsOp::create(b, type.getWordsType(), words));
}

Value BodyBuilder::takeCodes(const Twine &name, Type element) {
  int64_t bits = element.getIntOrFloatBitWidth();
  SmallVector<int64_t> from;
  for (int64_t run = 0; run < signature.runs; ++run)
    llvm::append_range(from, llvm::seq(32 * run, 32 * run + bits));
  return pack(b.gatherBits(takeWords(name, element, signature.runs), from),
              PackedType::get(signature.runs, element));
}

Value BodyBuilder::takeKnownScale(StringRef name) {
  if (FloatAttr constant = signature.knownScale.getConstant())
    return arith::ConstantOp::create(b, constant);
  return takeFloats(name, b.getF32Type(), 1).front();
}

SmallVector<Value> BodyBuilder::takeScales() {
  if (signature.knownScale.getKind() == KnownScale::Whole)
    return {takeKnownScale("whole_scale")};
  SchemeAttr scheme = signature.scheme;
  SmallVector<Value> scales;
  if (SchemeAttr inner = scheme.getScaleScheme()) {
    Value codes = takeCodes("scales", inner.getElementType());
    scales = takeFloats("scale_scales", inner.getScaleType(), signature.runs);
    Value decoded = buildDecode(inner, "scale_", codes, scales, b.getF32Type());
    scales = vector::ToElementsOp::create(b, decoded).getElements();
  } else {
    scales = takeFloats("scales", scheme.getScaleType(), signature.runs);
  }
  if (scheme.isTwoLevel()) {
    Value global = takeKnownScale("global_scale");
    for (Value &scale : scales)
      scale = combineScales(b, scheme, scale, global);
  }
  return scales;
}

Value BodyBuilder::buildDecode(SchemeAttr scheme, StringRef prefix, Value codes,
                               ValueRange scales, Type result) {
  Value zeros;
  if (scheme.getStoresZeros())
    zeros = takeCodes(prefix + "zeros", scheme.getElementType());
  SmallVector<Value> floatZeros, offsets;
  if (Type type = scheme.getFloatZeroType())
    floatZeros = takeFloats(prefix + "zeros", type, signature.runs);
  if (Type type = scheme.getOffsetType())
    offsets = takeFloats(prefix + "offsets", type, signature.runs);
  int64_t count = cast<PackedType>(codes.getType()).getCount();
  return DecodeOp::create(b, VectorType::get(count, result), codes, scales,
                          zeros, offsets, scheme.getZeroBias(),
                          scheme.getTable(), /*small_scales=*/false,
                          floatZeros);
}

void BodyBuilder::build() {
  nextOperand = decode.resultRegisters =
      signature.lanes * signature.result.getIntOrFloatBitWidth() / 32;
  auto packed =
      PackedType::get(signature.lanes, signature.scheme.getElementType());
  Value codes = pack(takeWords("words", b.getI32Type(),
                               packed.getWordsType().getNumElements()),
                     packed);
  Value values =
      buildDecode(signature.scheme, "", codes, takeScales(), signature.result);
  Value words = vector::BitCastOp::create(
      b, VectorType::get(decode.resultRegisters, b.getI32Type()), values);
  for (int64_t i = 0; i < decode.resultRegisters; ++i)
    move(llvm::formatv("mov.b32 {0}{1}, $0;", kOperand, i), "r", {},
         vector::ExtractOp::create(b, words, i).getResult());
}

static OwningOpRef<ModuleOp> buildModule(Location loc,
                                         const DecodeSignature &signature,
                                         InlineDecode &decode) {
  loc.getContext()->loadDialect<LLVM::LLVMDialect, vector::VectorDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  IndexBuilder b(loc, loc.getContext());
  b.setInsertionPointToStart(module->getBody());
  b.setInsertionPointToStart(gpu::GPUModuleOp::create(b, "kernels").getBody());
  auto kernel = gpu::GPUFuncOp::create(b, "decode", b.getFunctionType({}, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  b.setInsertionPointToStart(&kernel.front());
  BodyBuilder(b, signature, decode).build();
  gpu::ReturnOp::create(b);
  return module;
}

/// The kernel's statements, and the tables that they read, as one scope. Its
/// registers get new names, so that they hide none of the host's.
static std::optional<std::string> cutOutBody(StringRef ptx) {
  auto [declarations, kernel] = ptx.split(".entry");
  auto [statements, rest] = kernel.split('{').second.split("\tret;");
  if (rest.contains(';') || declarations.contains(".func"))
    return std::nullopt;
  SmallVector<StringRef> lines;
  for (StringRef line : llvm::split(declarations, '\n'))
    if (line.starts_with(".global"))
      lines.push_back(line);
  llvm::append_range(lines, llvm::split(statements, '\n'));

  std::string body = "{\n";
  for (StringRef line : lines) {
    line = line.split("//").first.trim();
    if (line.empty())
      continue;
    for (; !line.empty(); line = line.drop_front()) {
      if (line.consume_front(kOperand))
        body += '$';
      if (line.front() == '%' || line.front() == '$')
        body += "qview_";
      else if (!llvm::isSpace(line.front()))
        body += line.front();
      else if (body.back() != ' ')
        body += ' ';
    }
    body += '\n';
  }
  return body + "}";
}

FailureOr<InlineDecode>
qview::emitInlineDecode(Location loc, const DecodeSignature &signature,
                        const CompileOptions &options) {
  InlineDecode decode;
  OwningOpRef<ModuleOp> module = buildModule(loc, signature, decode);
  auto passes = PassManager::on<ModuleOp>(loc.getContext());
  buildPipeline(passes, {.chip = options.chip, .portable = options.portable});
  if (failed(passes.run(*module)))
    return failure();
  FailureOr<std::string> ptx = emitPtx(*module);
  if (failed(ptx))
    return failure();
  std::optional<std::string> body = cutOutBody(*ptx);
  if (!body)
    return emitError(loc) << "the decode of " << signature.scheme
                          << " calls or returns, which inline assembly cannot; "
                             "read a view in a kernel, and use --emit=ptx";
  decode.ptx = std::move(*body);
  return decode;
}

const Chip *qview::findChipForDecodes(unsigned sm) {
  // The conversions from FP4 and FP6 do not carry over to later chips.
  for (const Chip &chip : llvm::reverse(allChips()))
    if (chip.convertsMicroscaling() ? chip.sm == sm : chip.sm <= sm)
      return &chip;
  return nullptr;
}
