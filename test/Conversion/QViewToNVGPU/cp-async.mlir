// RUN: qview-opt %s --qview-pipeline="chip=sm_80 cp-async" --emit=ptx \
// RUN:   | FileCheck %s --implicit-check-not=cp.async.bulk

!map = !qview.tensor_map<tiled, box = 8x16xf32>
!tile = memref<8x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK: cp.async.cg.shared.global
  // CHECK: cp.async.mbarrier.arrive
  // CHECK: mbarrier.test_wait
  gpu.func @load(%map: !map, %i: index) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %map[%i, %c0] into %tile signal %full : !map, !tile
    qview.barrier_commit %full
    qview.barrier_wait %full
    gpu.return
  }
}
