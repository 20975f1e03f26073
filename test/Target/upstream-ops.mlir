// What kernels commonly use around their reads reaches machine code on each chip.

// RUN: qview-opt %s --qview-pipeline=chip=sm_80 --emit=cubin -o %t.cubin
// RUN: qview-opt %s --qview-pipeline=chip=sm_89 --emit=cubin -o %t.cubin
// RUN: qview-opt %s --qview-pipeline=chip=sm_100a --emit=cubin -o %t.cubin
// RUN: qview-opt %s --qview-pipeline="chip=sm_120a portable line-info" --emit=cubin -o %t.cubin
// RUN: qview-opt %s --qview-pipeline=chip=sm_90a --emit=ptx | FileCheck %s

!view = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
!large = memref<16384xf32, #gpu.address_space<workgroup>>

// CHECK: .extern .shared .align 128 .b8 large_shared[];
gpu.module @first {
  func.func @sum(%w: !view, %i: index) -> f32 {
    %x = qview.quantized_read %w[%i] : !view -> vector<8xf32>
    %sum = vector.reduction <add>, %x : vector<8xf32> into f32
    return %sum : f32
  }

  // CHECK-LABEL: .entry reduces
  // CHECK-NOT: call
  // CHECK: shfl.sync
  // CHECK: bar.sync
  // CHECK: sqrt.rn.f32
  gpu.func @reduces(%a: !view, %b: !view, %pick: i1, %out: memref<f32>) kernel {
    %i = gpu.thread_id x
    %w = arith.select %pick, %a, %b : !view
    %own = func.call @sum(%w, %i) : (!view, index) -> f32
    %warp = gpu.subgroup_reduce add %own : (f32) -> f32
    %block = gpu.all_reduce add %warp uniform {} : (f32) -> f32
    %root = math.sqrt %block : f32
    memref.store %root, %out[] : memref<f32>
    gpu.return
  }
}

gpu.module @second {
  // The same name as in the other module, and two ways out.
  func.func @sum(%x: f32, %pick: i1) -> f32 {
    cf.cond_br %pick, ^same, ^exponential
  ^same:
    return %x : f32
  ^exponential:
    %y = math.exp %x : f32
    return %y : f32
  }

  // CHECK-LABEL: .entry large
  // CHECK: ex2
  gpu.func @large(%pick: i1, %out: memref<?x?xf32>) workgroup(%buffer: !large) kernel {
    %i = gpu.thread_id x
    affine.for %j = 0 to 4 {
      %x = memref.load %buffer[%j] : !large
      %y = func.call @sum(%x, %pick) : (f32, i1) -> f32
      %tile = vector.broadcast %y : f32 to vector<2x4xf32>
      vector.transfer_write %tile, %out[%i, %j] : vector<2x4xf32>, memref<?x?xf32>
    }
    gpu.return
  }
}

gpu.module @third {
  // CHECK-LABEL: .entry words
  // CHECK: ld.global.b64
  // CHECK: st.global.b64
  gpu.func @words(%in: memref<?xindex>, %out: memref<?xindex>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %in[%i] : memref<?xindex>
    memref.store %x, %out[%i] : memref<?xindex>
    gpu.return
  }
}
