//===- Compiler.cpp - MLIR text in, PTX and manifest out ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Compiler.h"
#include "Diagnostics.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Passes.h"
#include "QView/Target/Registration.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace qview;

namespace {
struct StageReporter : PassInstrumentation {
  explicit StageReporter(const StageObserver &observer) : observer(observer) {}

  void runAfterPass(Pass *pass, Operation *op) override {
    // The passes that only nest others have no name.
    if (pass->getArgument().empty())
      return;
    std::string text;
    llvm::raw_string_ostream(text) << *op;
    observer(pass->getArgument(), text);
  }

  const StageObserver &observer;
};
} // namespace

std::string_view qview::withoutByteOrderMark(std::string_view source) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return source.substr(source.starts_with(mark) ? mark.size() : 0);
}

static CompileDiagnostic describe(const Diagnostic &diagnostic,
                                  std::string_view sourceName) {
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    return {place.getFilename().str(), place.getLine(), place.getColumn(),
            diagnostic.str()};
  return {std::string(sourceName), 0, 0, diagnostic.str()};
}

static LogicalResult compileInto(std::string &ptx, std::string &manifest,
                                 const llvm::SourceMgr &sources,
                                 MLIRContext &context,
                                 const CompileOptions &options,
                                 const StageObserver &observer) {
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  auto passes = PassManager::on<ModuleOp>(&context);
  buildPipeline(passes, options);
  if (observer)
    passes.addInstrumentation(std::make_unique<StageReporter>(observer));
  if (failed(passes.run(*module)))
    return failure();

  FailureOr<std::string> emitted = emitPtx(*module);
  if (failed(emitted))
    return failure();
  ptx = std::move(*emitted);
  manifest = *emitManifest(*module);
  return success();
}

CompileResult qview::compile(std::string_view source,
                             std::string_view sourceName,
                             const CompileOptions &options,
                             const StageObserver &observer) {
  std::string ptx, manifest;
  CompileResult result = collectDiagnostics(
      source, sourceName,
      [&](const llvm::SourceMgr &sources, MLIRContext &context) {
        return compileInto(ptx, manifest, sources, context, options, observer);
      });
  if (result.errors.empty()) {
    result.ptx = std::move(ptx);
    result.manifest = std::move(manifest);
  }
  return result;
}

CompileResult qview::collectDiagnostics(
    std::string_view source, std::string_view sourceName,
    function_ref<LogicalResult(const llvm::SourceMgr &, MLIRContext &)> work) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(
                                 withoutByteOrderMark(source), sourceName),
                             SMLoc());

  CompileResult result;
  llvm::raw_string_ostream log(result.log);
  SourceMgrDiagnosticHandler printer(sources, &context, log);
  ScopedDiagnosticHandler collector(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      result.errors.push_back(describe(diagnostic, sourceName));
    // Passes it on to the printer.
    return failure();
  });

  if (failed(work(sources, context)) && result.errors.empty())
    emitError(UnknownLoc::get(&context),
              "an upstream pass failed without saying why");
  return result;
}
