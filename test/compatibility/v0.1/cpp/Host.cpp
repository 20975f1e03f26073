//===- Host.cpp - A compiler written against version 0.1 ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Uses each public C++ function. The build fails if this stops compiling.
//
//===----------------------------------------------------------------------===//

#include "QView/Chip/Chip.h"
#include "QView/Conversion/Passes.h"
#include "QView/Conversion/QViewToArith.h"
#include "QView/Conversion/QViewToLinalg.h"
#include "QView/Conversion/QViewToNVVM.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "QView/Scalar/Element.h"
#include "QView/Scalar/Floats.h"
#include "QView/Target/Emit.h"
#include "QView/Target/Passes.h"
#include "QView/Target/Registration.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

void addPatterns(RewritePatternSet &patterns, TypeConverter &converter,
                 ConversionTarget &target) {
  qview::populateViewExpansionPatterns(converter, patterns, target);
  qview::populateQViewToArithPatterns(patterns);
  qview::populateQViewToNVVMPatterns(patterns, *qview::findChip("sm_90a"));
  qview::populateQViewToLinalgPatterns(patterns);
  qview::populateUpstreamToQViewPatterns(patterns);
  qview::populateUpstreamToQViewPatterns(patterns, /*allowTf32=*/true);
}

void addPasses(DialectRegistry &registry, PassManager &passes) {
  qview::registerDialects(registry);
  qview::registerPasses();
  passes.addPass(qview::createQViewToGPUPass({.chip = "sm_80"}));
  passes.addPass(qview::createExpandViewsPass());
  qview::buildPipeline(passes, {});
  qview::buildPipeline(
      passes,
      {.chip = "sm_80", .portable = true, .lineInfo = true, .cpAsync = true},
      qview::HostCode::Kept);
}

std::vector<FailureOr<std::string>> emit(ModuleOp module) {
  return {qview::emitPtx(module), qview::emitManifest(module),
          qview::emitCubin(module)};
}

Type getCodeType(qview::QuantizedReadOp read) {
  qview::QuantizedViewType view = read.getView().getType();
  return view.getScheme().getElementType();
}

double useScalars() {
  qview::Element element =
      qview::Element::parse("f6E2M3FN").value_or(qview::Element());
  bool isNative =
      element.supportOn(*qview::findChip("sm_90a"),
                        qview::Feature::Conversion) == qview::Support::Native;
  qview::TF32 sum = qview::TF32(qview::E2M3(1.5)) +
                    qview::TF32(std::numeric_limits<qview::E3M2>::max());
  return static_cast<double>(sum) + qview::E2M3::fromBits(1).toBits() +
         element.bits + element.bytes() + element.packing().codes + isNative;
}
