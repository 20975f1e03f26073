// RUN: qview-opt %s --split-input-file --qview-pipeline=keep-host --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=qview
// test/python/test_launch_func.py runs such programs.

// A function that receives a view takes its fields, and the host's own ops stay as they are.
// CHECK: llvm.func @k(%{{.*}}: !llvm.ptr {{.*}}, %{{.*}}: !llvm.ptr {{.*}}, %{{.*}}: f32, %{{.*}}: i64)
// CHECK: memref.global @kept
// CHECK: func.func @f(%[[VALUES:.*]]: !llvm.ptr, %[[SCALES:.*]]: !llvm.ptr, %[[GLOBAL:.*]]: f32, %[[N:.*]]: index)
// CHECK:   arith.truncf %{{.*}} : f32 to f8E4M3FN
// CHECK:   call @outside
// CHECK:   %[[WIDE:.*]] = arith.index_cast %[[N]] : index to i64
// CHECK:   args(%[[VALUES]] : !llvm.ptr, %[[SCALES]] : !llvm.ptr, %[[GLOBAL]] : f32, %[[WIDE]] : i64)
#nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
!w = !qview.quantized_view<?xf32, #nvfp4, #qview.known_scale<global>>
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%w: !w) kernel { gpu.return } }
  memref.global @kept : memref<f32> = dense<1.0>
  func.func private @outside(f8E4M3FN)
  func.func @f(%w: !w) {
    %c1 = arith.constant 1 : index
    %kept = memref.get_global @kept : memref<f32>
    %wide = memref.load %kept[] : memref<f32>
    %narrow = arith.truncf %wide : f32 to f8E4M3FN
    call @outside(%narrow) : (f8E4M3FN) -> ()
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%w : !w)
    return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 16xi8>
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%map: !map) kernel { gpu.return } }
  func.func @f(%x: memref<?xi8>) {
    %c1 = arith.constant 1 : index
    %map = qview.tensor_map_create %x : memref<?xi8> -> !map
    // expected-error @+1 {{add the option 'cp-async' and use qview.tensor_map_create}}
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%map : !map)
    return
  }
}

// -----
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%x: tf32) kernel { gpu.return } }
  func.func @f(%x: tf32) {
    %c1 = arith.constant 1 : index
    // expected-error @+1 {{upstream cannot lower a host's 'tf32'; pass an f32}}
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%x : tf32)
    return
  }
}

// -----
!w = !qview.quantized_view<8xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
gpu.module @m { gpu.func @k() kernel { gpu.return } }
func.func @f(%w: !w, %i: index) -> f32 {
  // expected-error @+1 {{'qview.quantized_read' op runs on the GPU; move it into a kernel}}
  %x = qview.quantized_read %w[%i] : !w -> f32
  return %x : f32
}

// -----
gpu.module @m { gpu.func @k() kernel { gpu.return } }
func.func @f(%fits: i1, %x: memref<i1>) {
  qview.variants ["first", "second"] {
    // expected-error @+1 {{comes before an assertion of its variant}}
    memref.store %fits, %x[] : memref<i1>
    cf.assert %fits, "it fits"
  }, {
  }
  return
}

// -----
!v = !qview.view<memref<4xf32>>
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k(%v: !v) kernel { gpu.return } }
  func.func @f(%i: index) {
    %v = builtin.unrealized_conversion_cast %i : index to !v
    // expected-error @+1 {{comes from an op that QView does not know}}
    gpu.launch_func @m::@k blocks in (%i, %i, %i) threads in (%i, %i, %i) args(%v : !v)
    return
  }
}

// -----
// The host's tensors, constants and private functions are its own.
// CHECK: func.func private @unused(%{{.*}}: tensor<4xf32>) -> tensor<4xf32>
// CHECK:   memref.get_global @table
gpu.module @m { gpu.func @k() kernel { gpu.return } }
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>
func.func private @unused(%x: tensor<4xf32>) -> tensor<4xf32> {
  %table = memref.get_global @table : memref<2xf32>
  return %x : tensor<4xf32>
}

// -----
func.func @f(%codes: tensor<8xi8>, %scale: f32, %out: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{bufferize first, as --qview-bufferize-functions does, or remove 'keep-host'}}
  %y = qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%codes : tensor<8xi8>)
         known(%scale) into %out : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----
!w = !qview.quantized_view<8xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @f(%w: !w) {
  // expected-warning @+1 {{'memref.alloc' gives host memory, but 'qview.dequantize' uses it on the GPU}}
  %host = memref.alloc() : memref<2x4xf32>
  %flat = memref.collapse_shape %host [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  qview.dequantize %w into %flat : !w into memref<8xf32>

  %shared = memref.alloc() : memref<8xf32>
  %unranked = memref.cast %shared : memref<8xf32> to memref<*xf32>
  gpu.host_register %unranked : memref<*xf32>
  qview.dequantize %w into %shared : !w into memref<8xf32>
  return
}

// -----
func.func @f(%n: index) {
  // expected-error @+1 {{must become a kernel first; run upstream's --gpu-kernel-outlining}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
             threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    gpu.terminator
  }
  return
}

// -----
// expected-error @+1 {{run QView's pipeline before --gpu-module-to-binary}}
gpu.binary @b [#gpu.object<#nvvm.target, "">]

// -----
!w = !qview.quantized_view<8x8xtf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @f(%x: memref<1x8xtf32>, %w: !w, %y: memref<1x8xf32>) {
  // expected-error @+1 {{upstream cannot lower a host's 'memref<1x8xtf32>'; hold its elements as f32}}
  qview.matmul %x, %w into %y : memref<1x8xtf32>, !w into memref<1x8xf32>
  return
}
