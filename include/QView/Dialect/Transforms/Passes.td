//===- Passes.td - Passes within the dialect ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_TRANSFORMS_PASSES_TD
#define QVIEW_DIALECT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckAlignmentPass : Pass<"qview-check-alignment"> {
  let summary = "Prove the alignment that views and TMA copies rely on";
  let description = [{
    Follows each memref back to a kernel argument or an allocation, so calls must
    have been inlined.
  }];
}

def CheckBarriersPass : Pass<"qview-check-barriers"> {
  let summary = "Refuse copies and barriers that would hang or race";
  let description = [{
    Every thread of a block must reach these ops with the same operands, a barrier
    is created once, and it is both committed and awaited. Calls must have been
    inlined.
  }];
}

def SplitCheckedReadsPass : Pass<"qview-split-checked-reads"> {
  let summary = "Turn checked and masked reads into branches around plain reads";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def ExpandViewsPass : Pass<"qview-expand-views"> {
  let summary = "Turn views into their fields, and reads into loads and decodes";
  let description = [{
    Loads are as wide, and scales as few, as the view's type and the index arithmetic
    prove safe. Checked and masked reads must have been split. The signature of a
    kernel stays, with a cast from each view to its fields.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def UnwrapPackedPass : Pass<"qview-unwrap-packed"> {
  let summary = "Carry packed codes through control flow as vectors of words";
}

#endif // QVIEW_DIALECT_TRANSFORMS_PASSES_TD
