// RUN: qview-opt %s --qview-expand-views --canonicalize --cse | FileCheck %s

!array = !qview.view<memref<64x64xf32>>

// The chain's divisions cancel, and one wide load is left.
// CHECK-LABEL: @there_and_back
// CHECK-NOT: {{div|rem|scf.if}}
// CHECK: load {{.*}}vector<4x
// CHECK-NOT: load
!same = !qview.view<memref<64x64xf32> to #qview.permute<1, 0> to #qview.permute<1, 0>
                    to #qview.reshape<4096> to #qview.tile<16>>
gpu.module @kernels {
  gpu.func @there_and_back(%a: !array, %i: index, %out: memref<4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %v = qview.with_layout %a : !array to !same
    %x = qview.read %v[%i, %c4] : !same -> vector<4xf32>
    vector.store %x, %out[%c0] : memref<4xf32>, vector<4xf32>
    gpu.return
  }
}

// CHECK-LABEL: @transposed
// CHECK-COUNT-4: load
// CHECK-NOT: load
!columns = !qview.view<memref<64x64xf32> to #qview.permute<1, 0>>
func.func @transposed(%v: !columns, %i: index, %j: index) -> vector<4xf32> {
  %x = qview.read %v[%i, %j] : !columns -> vector<4xf32>
  return %x : vector<4xf32>
}

// CHECK-LABEL: @swizzled
// CHECK: arith.xori
!tile = !qview.view<memref<8x32xf32, #gpu.address_space<workgroup>>, swizzle = 128>
func.func @swizzled(%v: !tile, %i: index, %j: index) -> f32 {
  %x = qview.read %v[%i, %j] : !tile -> f32
  return %x : f32
}

!codes = !qview.quantized_view<?xf32, #qview.scheme<si4, block = [32], scale = f16>,
                               #qview.known_scale<none>, writable = true>

// CHECK-LABEL: @whole_words
// CHECK: qview.encode
// CHECK-NOT: atomic
// CHECK: store
// CHECK-NOT: atomic
func.func @whole_words(%x: vector<8xf32>, %w: !codes, %n: index) {
  %c8 = arith.constant 8 : index
  %i = arith.muli %n, %c8 : index
  qview.quantized_write %x, %w[%i] : vector<8xf32>, !codes
  return
}

// CHECK-LABEL: @half_a_byte
// CHECK: qview.encode
// CHECK-NOT: store
// CHECK: atomic
func.func @half_a_byte(%x: f32, %w: !codes, %i: index) {
  qview.quantized_write %x, %w[%i] : f32, !codes
  return
}
