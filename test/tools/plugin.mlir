// Stock mlir-opt lowers to the same PTX as qview-opt.
// RUN: mlir-opt %s --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(qview-pipeline{chip=sm_90a})' -o %t.mlir
// RUN: qview-opt %t.mlir --emit=ptx -o %t.plugin.ptx
// RUN: qview-opt %s --qview-pipeline=chip=sm_90a --emit=ptx -o %t.ptx
// RUN: diff %t.ptx %t.plugin.ptx

// Upstream's serializer also takes the result.
// RUN: mlir-opt %s --load-dialect-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(qview-pipeline{chip=sm_90a},gpu-module-to-binary{format=isa})' \
// RUN:   | FileCheck %s

// CHECK: gpu.binary
// CHECK-SAME: .target sm_90a
// CHECK-SAME: mma.sync

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>>
!m = memref<?x?xf16>

func.func @dequantize(%w: !w, %y: !m) {
  qview.dequantize %w into %y : !w into !m
  return
}

func.func @linear(%x: !m, %w: !w, %y: !m) {
  qview.matmul %x, %w into %y {schedule = #qview.schedule<mma>} : !m, !w into !m
  return
}
