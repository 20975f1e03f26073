// RUN: qview-opt %s --qview-to-gpu=chip=sm_90a | FileCheck %s --check-prefixes=CHECK,TMA
// RUN: qview-opt %s --qview-to-gpu="chip=sm_90a cp-async" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,OLD --implicit-check-not=tensor_map
// RUN: qview-opt %s --qview-to-gpu=chip=sm_80 | FileCheck %s --check-prefixes=CHECK,OLD

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
!ragged = !qview.quantized_view<?x50xf16, #mxfp4, #qview.known_scale<none>>
!gptq = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>,
                              values = <layout = #qview.digits<[32], [8: 4, ?*32]>>>
!m = memref<?x?xf16>

// TMA-LABEL: gpu.func @any_wgmma256
// TMA: qview.roles [8, 1] registers [232, 40]
// TMA: scf.for
// TMA: qview.mma_start
// TMA: qview.barrier_wait
// TMA-COUNT-2: qview.decode
// TMA: qview.mma_wait
// TMA: qview.barrier_release
// TMA-COUNT-2: qview.tensor_map_load

// CHECK-LABEL: gpu.func @any_mma16
// CHECK: scf.while
// CHECK: nvvm.cp.async.shared.global
// CHECK: qview.read_block
// CHECK: qview.decode {{.*}} {small_scales}
// CHECK: qview.mma
// CHECK: scf.while
// CHECK-NOT: small_scales

// CHECK-LABEL: func.func @any(
// TMA: qview.variants ["wgmma256", "wgmma128", "mma64", "mma32", "mma16", "general"]
// OLD: qview.variants ["mma128", "mma64", "mma32", "mma16", "general"]
func.func @any(%x: !m, %w: !w, %y: !m) {
  qview.matmul %x, %w into %y : !m, !w into !m
  return
}

// CHECK-LABEL: func.func @forty
// CHECK: qview.variants ["mma64", "general"]
func.func @forty(%x: memref<40x?xf16>, %w: !w, %y: memref<40x?xf16>) {
  qview.matmul %x, %w into %y : memref<40x?xf16>, !w into memref<40x?xf16>
  return
}

// CHECK-LABEL: func.func @ragged
// CHECK: qview.variants ["general"]
func.func @ragged(%x: !m, %w: !ragged, %y: !m) {
  qview.matmul %x, %w into %y : !m, !ragged into !m
  return
}

// CHECK-LABEL: func.func @packed
// CHECK: qview.variants ["direct64", "direct16", "general"]
// CHECK-NOT: memref.alloc
func.func @packed(%x: !m, %w: !gptq, %y: !m, %room: memref<?xi8>) {
  qview.matmul %x, %w into %y workspace(%room : memref<?xi8>) : !m, !gptq into !m
  return
}
