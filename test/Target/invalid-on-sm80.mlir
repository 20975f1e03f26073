// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-pipeline=chip=sm_80

!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @tma(%m: !map, %i: index) workgroup(%t: !tile) kernel {
    // expected-error @+1 {{needs TMA, which sm_80 lacks; compile for sm_90a or sm_100a or sm_120a}}
    %b = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !tile
    qview.barrier_commit %b
    qview.barrier_wait %b
    gpu.return
  }
}

// -----
gpu.module @kernels {
  gpu.func @elects() kernel {
    // expected-error @+1 {{needs an instruction that sm_80 lacks}}
    %leader = nvvm.elect.sync -> i1
    gpu.return
  }
}

// -----
gpu.module @kernels {
  // expected-error @+1 {{needs 200000 bytes of workgroup memory, but sm_80 gives a block 166912}}
  gpu.func @too_much_memory() workgroup(%t: memref<200000xi8, #gpu.address_space<workgroup>>) kernel {
    gpu.return
  }
}
