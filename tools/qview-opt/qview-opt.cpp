//===- qview-opt.cpp - The compiler's command line ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// mlir-opt with QView's dialect and passes, and `--emit`.
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Compiler.h"
#include "QView/Target/Emit.h"
#include "QView/Target/InlineDecode.h"
#include "QView/Target/Iree.h"
#include "QView/Target/Passes.h"
#include "QView/Target/Registration.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

namespace {
enum class Output { Mlir, Ptx, Cubin, Manifest, CudaHeader, Iree };
} // namespace

static FailureOr<std::string> emit(Output kind, ModuleOp module) {
  switch (kind) {
  case Output::Ptx:
    return qview::emitPtx(module);
  case Output::Cubin:
    return qview::emitCubin(module);
  case Output::Manifest:
    return qview::emitManifest(module);
  case Output::Iree:
    return qview::emitIreeExecutable(module);
  case Output::Mlir:
  case Output::CudaHeader:
    break;
  }
  llvm_unreachable("not an output of a lowered module");
}

namespace {
/// As the last pass, this gets the driver's handling of diagnostics and split
/// input.
class EmitPass : public PassWrapper<EmitPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitPass)

  EmitPass(Output kind, raw_ostream &stream) : kind(kind), stream(stream) {}

  void runOnOperation() override {
    FailureOr<std::string> text = emit(kind, getOperation());
    if (failed(text))
      return signalPassFailure();
    if (kind != Output::Manifest) {
      stream << *text;
    } else if (llvm::Expected<llvm::json::Value> json =
                   llvm::json::parse(*text)) {
      stream << llvm::formatv("{0:2}\n", *json);
    } else {
      emitError(getOperation().getLoc())
          << "the manifest is damaged: " << toString(json.takeError());
      signalPassFailure();
    }
  }

private:
  Output kind;
  raw_ostream &stream;
};
} // namespace

static int fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "qview-opt") << message << '\n';
  return EXIT_FAILURE;
}

/// A header comes from the schemes of the source, which no pass may lower
/// first. So `--qview-pipeline` only gives its options.
static LogicalResult writeHeader(StringRef source, StringRef name,
                                 const MlirOptMainConfig &config,
                                 DialectRegistry &registry,
                                 raw_ostream &stream) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  PassManager passes(&context, ModuleOp::getOperationName(),
                     PassManager::Nesting::Implicit);
  if (failed(config.setupPassPipeline(passes)))
    return failure();
  std::string pipeline;
  llvm::raw_string_ostream printer(pipeline);
  passes.printAsTextualPipeline(printer);

  std::optional<qview::CompileOptions> options;
  OpPassManager ignored(ModuleOp::getOperationName());
  SmallVector<StringRef> found;
  if (llvm::Regex("qview-lower-scalars[{]chip=([^ ]*) portable=(true|false)")
          .match(pipeline, &found)) {
    options = {.chip = found[1].str(), .portable = found[2] == "true"};
    qview::buildPipeline(ignored, *options);
  }
  if (passes.size() != ignored.size()) {
    fail("--emit=cuda-header runs no passes; leave them out, and give "
         "--qview-pipeline only 'chip' and 'portable'");
    return failure();
  }
  std::string header;
  qview::CompileResult result =
      qview::compileCudaHeader(source, name, options, header);
  llvm::errs() << result.log;
  stream << header;
  return success(result.errors.empty());
}

static LogicalResult run(StringRef source, StringRef name, Output kind,
                         DialectRegistry &registry, raw_ostream &stream) {
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (kind == Output::CudaHeader)
    return writeHeader(source, name, config, registry, stream);
  if (kind != Output::Mlir)
    config.setPassPipelineSetupFn([&, requested = config](PassManager &passes) {
      if (failed(requested.setupPassPipeline(passes)))
        return failure();
      passes.addPass(std::make_unique<EmitPass>(kind, stream));
      return success();
    });
  return MlirOptMain(kind == Output::Mlir ? stream : llvm::nulls(),
                     llvm::MemoryBuffer::getMemBufferCopy(
                         qview::withoutByteOrderMark(source), name),
                     registry, config);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::cl::opt<Output> kind(
      "emit", llvm::cl::desc("What to write"), llvm::cl::init(Output::Mlir),
      llvm::cl::values(
          clEnumValN(Output::Mlir, "mlir", "The IR after the passes"),
          clEnumValN(Output::Ptx, "ptx", "PTX text"),
          clEnumValN(Output::Cubin, "cubin", "Machine code, through ptxas"),
          clEnumValN(Output::Manifest, "manifest", "How to launch it, as JSON"),
          clEnumValN(Output::CudaHeader, "cuda-header",
                     "Each scheme's decode as CUDA __device__ functions"),
          clEnumValN(Output::Iree, "iree",
                     "The PTX in a hal.executable.source, for IREE")));
  DialectRegistry registry;
  qview::registerDialects(registry);
  qview::registerPasses();
  auto [inputName, outputName] =
      registerAndParseCLIOptions(argc, argv, "QView compiler\n", registry);
  if (MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
      config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, inputName, outputName, registry));

  std::string problem;
  std::unique_ptr<llvm::MemoryBuffer> input =
      openInputFile(inputName, &problem);
  if (!input)
    return fail(problem);

  // An earlier output stays as it was unless there is a whole new one.
  std::string result;
  llvm::raw_string_ostream stream(result);
  LogicalResult outcome = failure();
  if (std::optional<std::string> cause =
          qview::runIsolated(input->getBuffer(), [&] {
            outcome = run(input->getBuffer(), input->getBufferIdentifier(),
                          kind, registry, stream);
          }))
    return fail(*cause);
  if (failed(outcome))
    return EXIT_FAILURE;
  if (llvm::Error error =
          llvm::writeToOutput(outputName, [&](raw_ostream &output) {
            output << result;
            return llvm::Error::success();
          }))
    return fail(toString(std::move(error)));
  return EXIT_SUCCESS;
}
