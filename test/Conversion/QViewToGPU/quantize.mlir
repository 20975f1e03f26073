// RUN: qview-opt %s --qview-to-gpu=chip=sm_90a --split-input-file | FileCheck %s

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>, writable = true>

// CHECK-DAG: qview.variants
// CHECK-DAG: qview.write_scale
// CHECK-DAG: qview.quantized_write
func.func @choose(%x: memref<?x?xf16>, %w: !weights) {
  qview.quantize %x into %w : memref<?x?xf16> into !weights
  return
}

// CHECK: -----
// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>, writable = true>

// CHECK-NOT: qview.write_scale
// CHECK: qview.quantized_write
// CHECK-NOT: qview.write_scale
func.func @keep(%x: memref<?x?xf16>, %w: !weights) {
  qview.quantize %x into %w keep_scales : memref<?x?xf16> into !weights
  return
}
