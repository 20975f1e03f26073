//===- Passes.td - Lowerings out of the dialect ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSES_TD
#define QVIEW_CONVERSION_PASSES_TD

include "QView/Chip/ChipOption.td"

def QViewToGPUPass : Pass<"qview-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Expand tensor-level ops into kernels and their launches";
  let description = [{
    The kernels are made of the thread-level ops that a user would write. Each op
    becomes a `qview.variants` with one region for each schedule that the chip and
    the types allow.
  }];
  let options = [ChipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def QViewToNVGPUPass : Pass<"qview-to-nvgpu"> {
  let summary = "Lower TMA copies and barriers to nvgpu and nvvm";
  let description = [{
    Elects the issuing thread, counts bytes, carries phases and places fences.
  }];
  let options = [ChipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def QViewToArithPass : Pass<"qview-to-arith"> {
  let summary = "Lower decodes to portable arith and vector ops";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::vector::VectorDialect"
  ];
}

def QViewToNVVMPass : Pass<"qview-to-nvvm"> {
  let summary = "Lower decodes to the fastest exact recipe for a chip";
  let options = [ChipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::vector::VectorDialect"
  ];
}

#endif // QVIEW_CONVERSION_PASSES_TD
