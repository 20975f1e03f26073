//===- CompileKey.cpp - What decides the compiled code --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/CompileKey.h"

#include "CompilerVersion.inc"
#include "QView/Target/Registration.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace qview;

static std::string describeSettings(const CompileOptions &options) {
  // Naming every field here stops the build when a new option is left out.
  const auto &[chip, portable, lineInfo, cpAsync] = options;
  return llvm::formatv(
      "chip: {0}\nportable: {1}\nline_info: {2}\ncp_async: {3}\n"
      "compiler: QView " QVIEW_VERSION " (sources " QVIEW_SOURCE_DIGEST
      "), LLVM " LLVM_VERSION_STRING,
      chip, portable, lineInfo, cpAsync);
}

static std::string digestOf(ArrayRef<StringRef> fields) {
  llvm::BLAKE3 hasher;
  for (StringRef field : fields) {
    hasher.update(std::to_string(field.size()) + ":");
    hasher.update(field);
  }
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}

std::optional<CompileKey> CompileKey::create(std::string_view source,
                                             std::string_view sourceName,
                                             const CompileOptions &options) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
      std::string(withoutByteOrderMark(source)), &context, sourceName);
  if (!module)
    return std::nullopt;

  // The generic form shows every attribute, and numbers the values afresh.
  std::string canonical;
  llvm::raw_string_ostream canonicalStream(canonical);
  module->print(
      canonicalStream,
      OpPrintingFlags().printGenericOpForm().enableDebugInfo(options.lineInfo));

  std::string description = describeSettings(options);
  std::string digest = digestOf({"key", description, canonical});
  llvm::raw_string_ostream os(description);
  module->walk([&](FunctionOpInterface function) {
    os << "\n@" << function.getName() << '(';
    llvm::interleaveComma(function.getArgumentTypes(), os);
    os << ')';
  });
  os << "\ndigest: " << digest;
  return CompileKey(std::move(digest), std::move(description));
}

uint64_t CompileKey::hash() const {
  uint64_t value = 0;
  (void)StringRef(digest).take_front(16).getAsInteger(16, value);
  return value;
}

std::string qview::digestText(std::string_view source,
                              std::string_view sourceName,
                              const CompileOptions &options) {
  return digestOf({"text", describeSettings(options),
                   options.lineInfo ? sourceName : "", source});
}

const char *qview::getVersion() { return QVIEW_VERSION; }
