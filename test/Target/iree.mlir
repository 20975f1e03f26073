// RUN: qview-opt %s --split-input-file --qview-pipeline --emit=iree --verify-diagnostics \
// RUN:   | FileCheck %s
// RUN: not qview-opt %S/../../examples/launch_func.mlir --qview-pipeline=keep-host --emit=iree 2>&1 \
// RUN:   | FileCheck %s --check-prefix=KEPT
// KEPT: add --qview-pipeline, without the option 'keep-host'
// test/peers/test_iree_cuda.py runs this output with IREE.

// CHECK: hal.executable.source private @k_kernels
// CHECK: .entry k(
// CHECK-SAME: .param .u64 .ptr .align 1 k_param_2,\0A\09.param .u32 k_param_3,
// CHECK: hal.executable.export public @k ordinal(0) layout({{.*}}constants = 7
// CHECK-NEXT: storage_buffer, ReadOnly>, // binding 0: arg1_values, i8, aligned to 16
// CHECK-NEXT: storage_buffer, ReadOnly>, // binding 1: arg1_scales, f8E4M3FN, aligned to 16
// CHECK-NEXT: storage_buffer> // binding 2: arg2, f32, aligned to 4
// CHECK-NEXT: constant 0: arg0, i16
// CHECK-NEXT: constant 1: arg1_scale, f32
// CHECK-NEXT: constant 2: arg1_dim0, i64, low half
// CHECK-NEXT: constant 3: arg1_dim0, i64, high half
// CHECK-NEXT: constant 4: arg2_stride0, i64, low half
// CHECK-NEXT: constant 5: arg2_stride0, i64, high half
// CHECK-NEXT: constant 6: arg3, f16
// CHECK: workgroup_size = [32 : index, 2 : index, 1 : index]
// CHECK: util.func private @k(%arg0: i16, %arg1_values: tensor<?xi8>, %arg1_scales: tensor<?xi8>,
// CHECK-SAME: %arg1_scale: f32, %arg1_dim0: index, %arg2: tensor<8xf32>, %arg3: i16,
// CHECK-SAME: %grid0: index, %grid1: index, %grid2: index) -> (tensor<8xf32>)
#nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
!w = !qview.quantized_view<?xf32, #nvfp4, #qview.known_scale<global>>
!out = memref<8xf32, strided<[?], offset: ?>>
gpu.module @m {
  gpu.func @k(%n: i16, %w: !w, %out: !out, %h: f16) kernel
      attributes {known_block_size = array<i32: 32, 2, 1>} {
    %i = gpu.thread_id x
    %x = qview.quantized_read %w[%i] : !w -> f32
    memref.store %x, %out[%i] : !out
    gpu.return
  }
}

// -----
// A user's text stays text.
// CHECK: util.func private @"a\22b"(
// CHECK: cf.assert %{{.*}}, "QView requires that \22\0A{0}"
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k() kernel { gpu.return } }
  func.func @"a\"b"(%fits: i1) {
    %c1 = arith.constant 1 : index
    cf.assert %fits, "\"\n{0}"
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
}

// -----
gpu.module @m {
  // expected-error @+1 {{IREE cannot run 'k': it fixes a kernel's block size; add 'attributes}}
  gpu.func @k() kernel { gpu.return }
}

// -----
// expected-error @+1 {{IREE cannot run 'f': it fixes a kernel's block size, so launch 'k' with}}
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k() kernel { gpu.return } }
  func.func @f(%n: index) {
    gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----
// expected-error @+1 {{so always launch 'k' with the same one}}
module attributes {gpu.container_module} {
  gpu.module @m { gpu.func @k() kernel { gpu.return } }
  func.func @f() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c2, %c1, %c1)
    return
  }
}

// -----
// expected-error @+1 {{'k' is given twice an array that it writes}}
module attributes {gpu.container_module} {
  gpu.module @m {
    gpu.func @k(%x: memref<f32>, %y: memref<f32>) kernel {
      %value = memref.load %x[] : memref<f32>
      memref.store %value, %y[] : memref<f32>
      gpu.return
    }
  }
  func.func @f(%x: memref<f32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%x : memref<f32>, %x : memref<f32>)
    return
  }
}

// -----
gpu.module @m {
  // expected-error @+1 {{IREE passes no descriptor by value; add the option 'cp-async'}}
  gpu.func @k(%map: !qview.tensor_map<tiled, box = 16xi8>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
}

// -----
!m = memref<f32>
gpu.module @m {
  // expected-error @+1 {{needs 17 bindings, and IREE passes at most 16}}
  gpu.func @k(%a: !m, %b: !m, %c: !m, %d: !m, %e: !m, %f: !m, %g: !m, %h: !m, %i: !m, %j: !m,
              %k: !m, %l: !m, %m: !m, %n: !m, %o: !m, %p: !m, %q: !m) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
}

// -----
!m = memref<?x?x?x?xf32, strided<[?, ?, ?, ?]>>
gpu.module @m {
  // expected-error @+1 {{needs 65 constants, and IREE passes at most 64}}
  gpu.func @k(%a: !m, %b: !m, %c: !m, %d: !m, %e: i8) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
}

// -----
gpu.module @m {
  // expected-error @+1 {{no tensors meet its condition that arg0 has the strides of a tensor}}
  gpu.func @k(%x: memref<4x4xf32, strided<[1, 4]>>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
}

// -----
module {
  gpu.module @m {
    // expected-error @+1 {{the kernel 'k' has the name of a function}}
    gpu.func @k() kernel attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
  }
  func.func @k() { return }
}
