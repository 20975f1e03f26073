//===- Passes.td - Lowerings out of the dialect ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSES_TD
#define QVIEW_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ChipOption : Option<"chip", "chip", "std::string", [{"sm_90a"}],
                        "The GPU to compile for">;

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
