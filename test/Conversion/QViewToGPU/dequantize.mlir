// RUN: qview-opt %s --qview-to-gpu=chip=sm_90a | FileCheck %s --check-prefixes=CHECK,TMA
// RUN: qview-opt %s --qview-to-gpu=chip=sm_89 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,OLD --implicit-check-not=tensor_map

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!weights = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>>
!ragged = !qview.quantized_view<4x50xf16, #mxfp6, #qview.known_scale<none>>
!strided = memref<?x?xf16, strided<[?, ?], offset: ?>>

// TMA-LABEL: gpu.func @expand_tma
// TMA-SAME: !qview.tensor_map<tiled, box = 192xi64>
// TMA: qview.barrier_create : !qview.barrier<4>
// TMA-COUNT-8: qview.tensor_map_load
// TMA: scf.for
// TMA-COUNT-4: qview.effective_scale
// TMA: qview.barrier_wait
// TMA-COUNT-4: qview.quantized_read
// TMA: qview.tensor_map_load
// CHECK-LABEL: gpu.func @expand_direct
// CHECK-LABEL: gpu.func @expand_general

// CHECK-LABEL: func.func @expand(
// CHECK: cf.assert {{.*}} "the output has the view's extent on axis 1"
// TMA: qview.variants ["tma", "direct", "general"]
// OLD: qview.variants ["direct", "general"]
// CHECK: cf.assert {{.*}} "the last extent is a multiple of 32"
// TMA: cf.assert {{.*}} "the number of bytes of codes is a multiple of 8"
// TMA: qview.tensor_map_create
func.func @expand(%w: !weights, %out: memref<?x?xf16>) {
  qview.dequantize %w into %out : !weights into memref<?x?xf16>
  return
}

// CHECK-LABEL: func.func @ragged
// CHECK: qview.variants ["general"]
func.func @ragged(%w: !ragged, %out: memref<4x50xf16>) {
  qview.dequantize %w into %out : !ragged into memref<4x50xf16>
  return
}

// CHECK-LABEL: func.func @"2 strides"
// CHECK: qview.variants ["general"]
// CHECK: gpu.launch_func @generated::@_2_strides_general
// CHECK: gpu.launch_func @generated::@_2_strides_general_2
func.func @"2 strides"(%w: !weights, %out: !strided) {
  qview.dequantize %w into %out : !weights into !strided
  qview.dequantize %w into %out : !weights into !strided
  return
}
