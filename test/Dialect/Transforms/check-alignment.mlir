// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-check-alignment

!map = !qview.tensor_map<tiled, box = 2x32xi8>
!stages = memref<4x2x32xi8, #gpu.address_space<workgroup>>
!stage = memref<2x32xi8, strided<[32, 1], offset: ?>, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @small_stages(%m: !map, %i: index) workgroup(%all: !stages) kernel {
    %b = qview.barrier_create : !qview.barrier
    %t = memref.subview %all[%i, 0, 0] [1, 2, 32] [1, 1, 1] : !stages to !stage
    // expected-error @+1 {{aligned to 128 bytes, but only 64 can be proved}}
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !stage
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!stages = memref<4x2x32xi8, #gpu.address_space<workgroup>>
!stage = memref<2x32xi8, strided<[32, 1], offset: ?>, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @even_stages(%m: !map, %i: index) workgroup(%all: !stages) kernel {
    %b = qview.barrier_create : !qview.barrier
    %c2 = arith.constant 2 : index
    %even = arith.muli %i, %c2 : index
    %t = memref.subview %all[%even, 0, 0] [1, 2, 32] [1, 1, 1] : !stages to !stage
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !stage
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @odd_column(%m: !map) workgroup(%t: !tile) kernel {
    %b = qview.barrier_create : !qview.barrier
    %i = arith.constant 24 : index
    // expected-error @+1 {{the last coordinate is 24; use a multiple of 16}}
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    gpu.return
  }
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
gpu.module @kernels {
  gpu.func @sliced_values(%all: memref<?xi8>, %s: f32, %n: index) kernel {
    %c4 = arith.constant 4 : index
    %v = memref.view %all[%c4][%n] : memref<?xi8> to memref<?xi8>
    // expected-error @+1 {{aligned to 16 bytes, but only 4 can be proved; write 'values = <align = 4>'}}
    %w = qview.make_quantized_view values(%v : memref<?xi8>) known(%s) sizes(%n) : !whole
    gpu.return
  }
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
!bytes = memref<128xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @swaps(%m: !map, %i: index) workgroup(%x: !tile, %y: !tile, %z: !bytes) kernel {
    %b = qview.barrier_create : !qview.barrier
    scf.for %j = %i to %i step %i iter_args(%t = %x, %next = %y) -> (!tile, !tile) {
      qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
      scf.yield %next, %t : !tile, !tile
    }
    %c64 = arith.constant 64 : index
    %half = memref.view %z[%c64][] : !bytes to !tile
    scf.for %j = %i to %i step %i iter_args(%t = %x, %next = %half) -> (!tile, !tile) {
      // expected-error @+1 {{but only 64 can be proved}}
      qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
      scf.yield %next, %t : !tile, !tile
    }
    gpu.return
  }
}
