// RUN: qview-opt %s --qview-pipeline=chip=sm_90a --emit=ptx | FileCheck %s

!map = !qview.tensor_map<tiled, box = 8x16xf32>
!images = !qview.tensor_map<im2col, box = 8x16xf32, lower = [-1], upper = [-1]>
!tile = memref<8x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // The threads' own stores serve the boxes that TMA would damage.
  // CHECK-LABEL: .entry store
  // CHECK: fence.proxy.async
  // CHECK-DAG: cp.async.bulk.tensor.2d.global.shared::cta
  // CHECK-DAG: cp.async.bulk.wait_group
  // CHECK-DAG: st.{{(global.)?}}b32
  gpu.func @store(%map: !map, %i: index, %j: index) workgroup(%tile: !tile) kernel {
    qview.tensor_map_store %tile into %map[%i, %j] : !tile, !map
    gpu.return
  }

  // CHECK-LABEL: .entry im2col
  // CHECK: cp.async.bulk.tensor.3d.shared::cluster.global.im2col
  gpu.func @im2col(%map: !images, %i: index, %tap: index) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %map[%c0, %i, %c0] offsets(%tap) into %tile signal %full : !images, !tile
    qview.barrier_commit %full
    qview.barrier_wait %full
    gpu.return
  }

  // CHECK-LABEL: .entry fetch_early
  // CHECK: prefetch.{{.*}}tensormap
  // CHECK: cp.async.bulk.prefetch.tensor.2d.L2
  gpu.func @fetch_early(%map: !map, %i: index) kernel {
    %c0 = arith.constant 0 : index
    qview.tensor_map_prefetch %map : !map
    qview.tensor_map_prefetch %map[%i, %c0] : !map
    gpu.return
  }
}
