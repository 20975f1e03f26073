//===- Pipeline.cpp - The order of the passes -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/Passes.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "QView/Target/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace qview;

/// Ends with all that the manifest tells known, and the views' types still in
/// place.
static void addPlanningPasses(OpPassManager &passes,
                              const CompileOptions &options, HostCode host) {
  const std::string &chip = options.chip;
  bool keepsHost = host == HostCode::Kept;
  auto allButKeptCode = [&]() -> OpPassManager & {
    return keepsHost ? passes.nest<gpu::GPUModuleOp>() : passes;
  };
  if (!keepsHost)
    passes.addPass(createBufferizeFunctionsPass());
  passes.addPass(createCheckInputPass({chip, options.cpAsync, keepsHost}));
  allButKeptCode().addPass(createRaiseCastsPass());
  passes.addPass(createQViewToGPUPass({chip, options.cpAsync, keepsHost}));
  passes.addPass(createGatherKernelsPass());
  allButKeptCode().addPass(createInlineCallsPass());
  allButKeptCode().addPass(createSymbolDCEPass());

  OpPassManager &device = passes.nest<gpu::GPUModuleOp>();
  device.addPass(createLowerAffinePass());
  device.addPass(createExpandFragmentsPass());
  device.addPass(createCheckBarriersPass());
  device.addPass(createAllocateSharedPass({chip}));
  device.addPass(createCheckAlignmentPass());
  device.addPass(createChooseMapParametersPass({options.cpAsync}));
  if (!keepsHost)
    passes.addPass(createWriteManifestPass({chip}));
}

static void addQViewLowerings(OpPassManager &device,
                              const CompileOptions &options) {
  device.addPass(createSpecializePass());
  device.addPass(createExpandViewsPass());
  device.addPass(createQViewToNVGPUPass({options.chip, options.cpAsync}));
  device.addPass(options.portable ? createQViewToArithPass()
                                  : createQViewToNVVMPass({options.chip}));
  device.addPass(createLowerMmaPass());
  device.addPass(createUnwrapPackedPass());
  device.addPass(createLowerScalarsPass({options.chip, options.portable}));
}

static void addUpstreamLowerings(OpPassManager &device) {
  // Each access was expanded alone, so a large kernel repeats itself.
  device.addPass(createCSEPass());
  device.addPass(createConvertVectorToSCFPass(
      VectorTransferToSCFOptions().enableFullUnroll()));
  device.addPass(createSimplifyVectorsPass());
  device.addPass(memref::createExpandStridedMetadataPass());
  device.addPass(createLowerAffinePass());
  device.addPass(createLowerKernelAbiPass());
  device.addPass(createUnwrapHandlesPass());
  device.addPass(createConvertNVGPUToNVVMPass());
  device.addPass(createSCFToControlFlowPass());
  device.addPass(createConvertGpuOpsToNVVMOps());
  device.addPass(createConvertNVVMToLLVMPass());
  device.addPass(createReconcileUnrealizedCastsPass());
}

void qview::buildPipeline(OpPassManager &passes, const CompileOptions &options,
                          HostCode host) {
  addPlanningPasses(passes, options, host);
  OpPassManager &device = passes.nest<gpu::GPUModuleOp>();
  addQViewLowerings(device, options);
  addUpstreamLowerings(device);
  device.addPass(createSealModulePass({options.chip}));
  if (host == HostCode::Kept) {
    passes.addPass(createExpandViewsPass());
    passes.addPass(createLowerLaunchesPass({options.cpAsync}));
  }
  if (options.lineInfo)
    passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
        {LLVM::DIEmissionKind::DebugDirectivesOnly}));
}
