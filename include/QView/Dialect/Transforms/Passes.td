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

def ExpandFragmentsPass : Pass<"qview-expand-fragments"> {
  let summary = "Turn a warp's reads and writes of fragments into each thread's own";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def SpecializePass : Pass<"qview-specialize"> {
  let summary = "Load a scale once for all the reads that share it";
  let description = [{
    Where plain reads provably lie in one block, throughout a loop or in one stretch of
    code, they become reads of a view with `#qview.known_scale<whole>`, and one
    `qview.effective_scale` comes before them all. The scales must not change
    meanwhile: the view is a read-only kernel argument, or nothing is written.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect"];
}

def ExpandViewsPass : Pass<"qview-expand-views"> {
  let summary = "Turn views into their fields, and accesses into loads and stores";
  let description = [{
    Folds each chain of layouts into one address. Accesses are as wide, and scales and
    bounds tests as few, as the view's type and the index arithmetic prove safe. The
    signature of a kernel stays, with a cast from each view to its fields.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def BufferizeFunctionsPass : Pass<"qview-bufferize-functions", "::mlir::ModuleOp"> {
  let summary = "Turn host functions on tensors into ones on memrefs";
  let description = [{
    Runs One-Shot Bufferize, with identity layouts. A result that was computed into an
    argument stays in that argument, and each other result becomes a further one.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::memref::MemRefDialect"
  ];
}

def UnwrapPackedPass : Pass<"qview-unwrap-packed"> {
  let summary = "Carry packed codes through control flow as vectors of words";
}

#endif // QVIEW_DIALECT_TRANSFORMS_PASSES_TD
