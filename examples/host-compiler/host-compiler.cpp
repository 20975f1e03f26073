//===- host-compiler.cpp - QView inside another compiler ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Adds the layout `#host.roll` to QView's views, and compiles a file to PTX.
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Passes.h"
#include "QView/Target/Registration.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

#include "HostDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "HostAttrs.h.inc"

#include "HostDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "HostAttrs.cpp.inc"

using namespace mlir;
using namespace host;

void HostDialect::initialize() { addAttributes<RollAttr>(); }

SmallVector<qview::LayoutNumber> RollAttr::getNumbers() const {
  return {qview::LayoutNumber{getShift()}};
}

LogicalResult
RollAttr::verifySource(function_ref<InFlightDiagnostic()> emitError,
                       ArrayRef<int64_t> source) const {
  if (source.empty())
    return emitError() << "needs an axis to rotate";
  return success();
}

SmallVector<AffineExpr> RollAttr::mapShape(ArrayRef<AffineExpr> source,
                                           ArrayRef<AffineExpr>) const {
  return llvm::to_vector(source);
}

SmallVector<AffineExpr>
RollAttr::mapPosition(ArrayRef<AffineExpr> position,
                      ArrayRef<AffineExpr> source,
                      ArrayRef<AffineExpr> numbers) const {
  SmallVector<AffineExpr> mapped(position);
  mapped.back() = (position.back() - numbers.front()) % source.back();
  return mapped;
}

bool RollAttr::mayLeaveSource(unsigned, ArrayRef<AffineExpr>,
                              ArrayRef<AffineExpr>) const {
  return false;
}

int main(int argc, char **argv) {
  llvm::cl::opt<std::string> input(llvm::cl::Positional, llvm::cl::Required,
                                   llvm::cl::desc("<file.mlir>"));
  llvm::cl::ParseCommandLineOptions(argc, argv);

  DialectRegistry registry;
  registry.insert<HostDialect>();
  qview::registerDialects(registry);
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(input, sources, &context);
  if (!module)
    return EXIT_FAILURE;

  PassManager passes(&context);
  qview::buildPipeline(passes, {.chip = "sm_90a"});
  if (failed(passes.run(*module)))
    return EXIT_FAILURE;
  FailureOr<std::string> ptx = qview::emitPtx(*module);
  if (failed(ptx))
    return EXIT_FAILURE;
  llvm::outs() << *ptx;
  return EXIT_SUCCESS;
}
