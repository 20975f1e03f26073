//===- Passes.td - Lowerings out of the dialect ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSES_TD
#define QVIEW_CONVERSION_PASSES_TD

include "QView/Conversion/PassOptions.td"

def RaiseCastsPass : Pass<"qview-raise-casts"> {
  let summary = "Turn arith's casts of FP4, FP6, FP8 and tf32 into qview.convert";
  let description = [{
    Runs before anything folds, since upstream's folders do not saturate: they make
    0 of an infinity in FP6.
  }];
  let dependentDialects = ["::qview::QViewDialect"];
}

def UpstreamToQViewPass : Pass<"upstream-to-qview"> {
  let summary = "Raise upstream's ways to dequantize, and fuse them into matmuls";
  let description = [{
    Takes `arith.scaling_extf` with a broadcast scale, `quant.dcast`, and a `linalg.generic`
    that dequantizes in groups. It rewrites one only if every bit of its result is kept,
    and otherwise says why in a remark. A `linalg.matmul` whose second operand is then a
    `qview.tensor_dequantize` becomes a `qview.tensor_matmul`.
  }];
  let options = [
    Option<"allowTf32", "allow-tf32", "bool", "false",
           "Also fuse matmuls of f32, whose operands are then rounded to tf32">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
    "::mlir::vector::VectorDialect", "::qview::QViewDialect"
  ];
}

def QViewToLinalgPass : Pass<"qview-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Lower dequantize, quantize and matmul to linalg, for any target";
  let description = [{
    Takes the ops on tensors and those on views. A function's view argument becomes a
    memref for each buffer, then its known scale and its dynamic numbers.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def QViewToGPUPass : Pass<"qview-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Expand tensor-level ops into kernels and their launches";
  let description = [{
    The kernels are made of the thread-level ops that a user would write. Each op
    becomes a `qview.variants` with one region for each schedule that the chip and
    the types allow. A constant that a host function reads becomes a workspace, which a
    kernel fills; with `keep-host` it stays the host's own.
  }];
  let options = [ChipOption, CpAsyncOption, KeepHostOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::gpu::GPUDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"
  ];
}

def QViewToNVGPUPass : Pass<"qview-to-nvgpu"> {
  let summary = "Lower TMA copies, barriers and roles to nvgpu and nvvm";
  let description = [{
    Elects the issuing thread, counts bytes, carries phases and places fences. Copies
    must take maps, not views: run `--qview-expand-views` first.
  }];
  let options = [ChipOption, CpAsyncOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def QViewToArithPass : Pass<"qview-to-arith"> {
  let summary = "Lower decodes and encodes to portable arith and vector ops";
  let description = [{
    Follows [the definitions](../numerics.md) step by step, a lane at a time, and so runs on
    any target.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def QViewToNVVMPass : Pass<"qview-to-nvvm"> {
  let summary = "Lower decodes to the fastest exact recipe for a chip";
  let description = [{
    The [recipes](../numerics.md#unpacking) give the bits of `--qview-to-arith`, whose code
    is used for encodes, and for decodes that have none.
  }];
  let options = [ChipOption];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def LowerMmaPass : Pass<"qview-lower-mma"> {
  let summary = "Lower products of fragments to mma.sync and wgmma";
  let description = [{
    Runs after the decodes are lowered, and takes their registers as they are.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::vector::VectorDialect"
  ];
}

def LowerScalarsPass : Pass<"qview-lower-scalars"> {
  let summary = "Lower qview.convert, and hold FP4, FP6 and FP8 in i8 and tf32 in f32";
  let description = [{
    Arithmetic on tf32 becomes arithmetic on f32 or f64 that is rounded again.
  }];
  let options = [
    ChipOption,
    Option<"portable", "portable", "bool", "false",
           "Convert with plain arithmetic, not the chip's cvt">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::vector::VectorDialect", "::qview::QViewDialect"
  ];
}

#endif // QVIEW_CONVERSION_PASSES_TD
