// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-pipeline --emit=ptx

// expected-error @+1 {{there is nothing to compile}}
module {}

// -----
// expected-error @+1 {{cannot stand at the top level}}
memref.global @table : memref<4xf32>

// -----
gpu.module @kernels {
  // expected-error @+1 {{is not marked 'kernel'}}
  gpu.func @f() {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{needs a name that PTX allows, got "a; b"}}
  gpu.func @"a; b"() kernel {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{which PTX reserves}}
  gpu.func @A7() kernel {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{a block has 1 to 1024 threads}}
  gpu.func @block() kernel attributes {known_block_size = array<i32: 64, 32, 1>} {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{an argument cannot have the type 'vector<4xf32>'}}
  gpu.func @vector_argument(%v: vector<4xf32>) kernel {
    gpu.return
  }
}

// -----
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // expected-error @+1 {{an argument lies in global memory}}
  gpu.func @shared_argument(%t: !tile) kernel {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{hold packed codes as i8}}
  gpu.func @nibbles(%m: memref<?xi4>) kernel {
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @tensor() kernel {
    // expected-error @+1 {{bufferize first}}
    %t = arith.constant dense<0.0> : tensor<4xf32>
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @narrows(%x: f6E2M3FN) kernel {
    // expected-error @+1 {{cannot compute on 'f6E2M3FN'; extend it with arith.extf}}
    %y = arith.addf %x, %x : f6E2M3FN
    gpu.return
  }
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
gpu.module @kernels {
  gpu.func @host_op(%w: !row, %out: memref<?xf16>) kernel {
    // expected-error @+1 {{runs on the host, but stands in a gpu.module}}
    qview.dequantize %w into %out : !row into memref<?xf16>
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @allocates() kernel {
    // expected-error @+1 {{is not supported in a kernel}}
    %m = memref.alloc() : memref<4xf32>
    gpu.return
  }
}

// -----
gpu.module @kernels {
  func.func private @f()
  gpu.func @undefined() kernel {
    // expected-error @+1 {{calls @f, which has no body}}
    func.call @f() : () -> ()
    gpu.return
  }
}

// -----
gpu.module @kernels {
  llvm.func @f()
  gpu.func @undefined_in_llvm() kernel {
    // expected-error @+1 {{'f' is used but never defined}}
    llvm.call @f() : () -> ()
    gpu.return
  }
}

// -----
gpu.module @kernels {
  func.func @f() {
    // expected-error @+1 {{calls @f recursively}}
    func.call @f() : () -> ()
    return
  }
  gpu.func @recursive() kernel {
    func.call @f() : () -> ()
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @prints(%x: f32) kernel {
    // expected-error @+1 {{prints on the host only; use gpu.printf}}
    vector.print %x : f32
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @no_lowering(%x: i32, %out: memref<i32>) kernel {
    // expected-error @+1 {{'math.ipowi' cannot be lowered to PTX}}
    %y = math.ipowi %x, %x : i32
    memref.store %y, %out[] : memref<i32>
    gpu.return
  }
}

// -----
// LLVM gives up on this one with a fatal error.
// expected-error @+1 {{LLVM cannot compile this for sm_90a}}
gpu.module @kernels {
  gpu.func @too_wide(%x: i64, %out: memref<f32>) kernel {
    %wide = arith.extui %x : i64 to i128
    %square = arith.muli %wide, %wide : i128
    %y = arith.uitofp %square : i128 to f32
    memref.store %y, %out[] : memref<f32>
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-note @+1 {{the other kernel is here}}
  gpu.func @twice() kernel {
    gpu.return
  }
}
gpu.module @more {
  // expected-error @+1 {{repeats the kernel name 'twice'}}
  gpu.func @twice() kernel {
    gpu.return
  }
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @reads_on_the_host(%w: !row, %out: memref<?xf16>, %i: index) {
  qview.dequantize %w into %out : !row into memref<?xf16>
  // expected-error @+1 {{cannot be part of a launch plan}}
  %x = qview.quantized_read %w[%i] : !row -> f16
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
// expected-error @+1 {{where a function returns nothing}}
func.func @returns(%w: !row, %out: memref<?xf16>, %i: index) -> index {
  qview.dequantize %w into %out : !row into memref<?xf16>
  return %i : index
}

// -----
!map = !qview.tensor_map<tiled, box = 4x8xf32>
!window = !qview.view<!map to #qview.slice<at [0, 1] size [8, 64]> to #qview.tile<4, 8>>
gpu.module @kernels {
  gpu.func @unaligned_window(%window: !window, %i: index) kernel {
    %c0 = arith.constant 0 : index
    // expected-error @+1 {{the layouts make the last coordinate 1 past an aligned one}}
    qview.tensor_map_prefetch %window[%i, %i, %c0, %c0] : !window
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @wide() kernel {
    // expected-error @+1 {{a vector has at most 4096 elements}}
    %zeros = arith.constant dense<0.0> : vector<65x64xf32>
    gpu.return
  }
}

// -----
!w = !qview.quantized_view<?x?xf16, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
!x = memref<33554432x33554432xf16>
func.func @vast(%x: !x, %w: !w, %y: memref<?x?xf16>) {
  // expected-error @+1 {{a memref has at most 2^48 elements}}
  qview.matmul %x, %w into %y : !x, !w into memref<?x?xf16>
  return
}

// -----
// expected-error @+1 {{a block extent is from 1 to 2^48}}
#least = #qview.scheme<si4, block = [-9223372036854775808], scale = f32>

// -----
gpu.module @kernels {
  gpu.func @casts_an_array(%x: memref<4xi32>) kernel {
    // expected-error @+1 {{cannot cast a memref; cast the loaded values}}
    %y = arith.index_cast %x : memref<4xi32> to memref<4xindex>
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @constant_array() kernel {
    // expected-error @+1 {{cannot make a memref; use a constant memref.global}}
    %x = arith.constant dense<1> : memref<4xi32>
    gpu.return
  }
}

// -----
gpu.module @kernels { gpu.func @idle() kernel { gpu.return } }
func.func @casts_an_array_on_the_host(%x: memref<4xi32>) {
  // expected-error @+1 {{it casts an array; cast the loaded values in a kernel}}
  %y = arith.index_cast %x : memref<4xi32> to memref<4xindex>
  return
}

// -----
gpu.module @kernels { gpu.func @idle() kernel { gpu.return } }
func.func @constant_array_on_the_host() {
  // expected-error @+1 {{it makes a memref; use a private constant memref.global}}
  %x = arith.constant dense<1> : memref<4xi32>
  return
}

// -----
!slice = memref<4xf32, strided<[1], offset: ?>>
!view = !qview.view<memref<4xf32>>
module attributes {gpu.container_module} {
  gpu.module @kernels { gpu.func @aligned(%x: !view) kernel { gpu.return } }
  func.func @view_of_a_slice(%x: !slice, %n: index) {
    %whole = memref.cast %x : !slice to memref<4xf32>
    %view = qview.make_view %whole : !view
    // expected-error @+1 {{to be aligned to 16 bytes, but only 4 are promised}}
    gpu.launch_func @kernels::@aligned blocks in (%n, %n, %n) threads in (%n, %n, %n)
        args(%view : !view)
    return
  }
}
