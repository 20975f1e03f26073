//===- AttributeFuzzer.cpp - libFuzzer's entry to attributes and types ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each input gets an error, or prints as text that means the same.
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

/// A context keeps all that it has ever made, so it is replaced now and then.
static MLIRContext &getContext() {
  static std::unique_ptr<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 10000 == 0) {
    context = std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED);
    context->loadDialect<qview::QViewDialect>();
  }
  return *context;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef text(reinterpret_cast<const char *>(data), size);
  if (!text.starts_with("#qview.") && !text.starts_with("!qview."))
    return -1;
  MLIRContext &context = getContext();
  bool hasError = false;
  ScopedDiagnosticHandler handler(&context,
                                  [&](Diagnostic &) { hasError = true; });
  Attribute parsed = parseAttribute(text, &context);
  if (parsed ? parseAttribute(debugString(parsed), &context) != parsed
             : !hasError)
    std::abort();
  return 0;
}
