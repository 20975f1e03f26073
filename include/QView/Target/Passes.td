//===- Passes.td - Passes on the way to PTX ----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_PASSES_TD
#define QVIEW_TARGET_PASSES_TD

include "QView/Conversion/PassOptions.td"

def CheckInputPass : Pass<"qview-check-input", "::mlir::ModuleOp"> {
  let summary = "Refuse what cannot become PTX for the chip";
  let description = [{
    Runs first, while each op still has the user's location and nothing is folded.
  }];
  let options = [ChipOption, CpAsyncOption, KeepHostOption];
}

def GatherKernelsPass : Pass<"qview-gather-kernels", "::mlir::ModuleOp"> {
  let summary = "Merge all gpu.modules into one, whose only public symbols are kernels";
  let description = [{
    Kernels keep their names, so two of one name are an error. Other symbols are renamed
    where they clash, and launches follow their kernels.
  }];
}

def InlineCallsPass : Pass<"qview-inline-calls"> {
  let summary = "Inline every func.call, so that later passes see whole kernels";
  let description = [{
    Unlike upstream's inliner, it also takes the calls that stand directly in a `gpu.func`.
    Recursion is an error.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def ChooseMapParametersPass : Pass<"qview-choose-map-parameters", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Mark the kernels that need more of a tensor map than its descriptor";
  let description = [{
    A descriptor is opaque. A kernel that asks about a map, puts a view over it, stores
    through it or copies without TMA also takes the tensor's address, shape and strides.
  }];
  let options = [CpAsyncOption];
  let dependentDialects = ["::qview::QViewDialect"];
}

def AllocateSharedPass : Pass<"qview-allocate-shared", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Place each kernel's workgroup buffers in shared memory";
  let description = [{
    Each buffer is aligned for TMA and the kernel's widest swizzle. Past 48 KiB they go in dynamic shared memory.
  }];
  let options = [ChipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::memref::MemRefDialect", "::qview::QViewDialect"
  ];
}

def WriteManifestPass : Pass<"qview-write-manifest", "::mlir::ModuleOp"> {
  let summary = "Describe the kernels, and replace host functions with launch plans";
  let description = [{
    The JSON goes in the module's `qview.manifest` attribute.
  }];
  let options = [ChipOption];
  let dependentDialects = ["::qview::QViewDialect"];
}

def LowerKernelAbiPass : Pass<"qview-lower-kernel-abi", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Give kernels the parameters that the manifest lists";
  let description = [{
    Each argument becomes the pointers, extents and strides of the
    [calling convention](../language.md#kernel-parameters). Run `--qview-expand-views` first.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::NVVM::NVVMDialect"
  ];
}

def UnwrapHandlesPass : Pass<"qview-unwrap-handles", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Carry nvgpu's barriers and descriptors through control flow as addresses";
  let description = [{
    Upstream's `convert-nvgpu-to-nvvm` does not follow them through branches or selects.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def LowerLaunchesPass : Pass<"qview-lower-launches", "::mlir::ModuleOp"> {
  let summary = "Give each gpu.launch_func the parameters of its lowered kernel";
  let description = [{
    For a host that compiles its own code. Variants become branches, and only upstream's
    ops and types remain. Lower the kernels and run `--qview-expand-views` first.
  }];
  let options = [CpAsyncOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"
  ];
}

def SimplifyVectorsPass : Pass<"qview-simplify-vectors"> {
  let summary = "Rewrite vector ops into those that convert to LLVM directly";
  let description = [{
    Upstream does this inside `convert-vector-to-llvm`, which does not know the GPU's memory
    spaces. Subgroup reductions, rounded divisions and `math.clampf` are expanded too.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"
  ];
}

def SealModulePass : Pass<"qview-seal-module", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Check that only LLVM and NVVM ops remain, and attach the target";
  let description = [{
    The target names the chip, and the PTX version that QView's instructions need on it.
  }];
  let options = [ChipOption];
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}

#endif // QVIEW_TARGET_PASSES_TD
