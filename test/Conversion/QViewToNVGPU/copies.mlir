// RUN: qview-opt %s --qview-to-nvgpu=chip=sm_90a | FileCheck %s --check-prefixes=CHECK,CLUSTER \
// RUN:   --implicit-check-not=gpu.barrier --implicit-check-not=fence
// RUN: qview-opt %s --qview-to-nvgpu=chip=sm_120a | FileCheck %s --check-prefixes=CHECK,CTA

!map = !qview.tensor_map<tiled, box = 64x48xf16>
!tile = memref<64x48xf16, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK-LABEL: @once
  // CHECK-SAME: %[[ROW:[a-z0-9]+]]: index, %[[COLUMN:[a-z0-9]+]]: index
  // CHECK: nvgpu.mbarrier.init
  // CHECK: nvvm.fence.proxy
  // CHECK: gpu.barrier
  // CHECK: scf.if
  // CHECK: %[[BYTES:.*]] = arith.constant 6144 : i32
  // CHECK: nvvm.mbarrier.expect_tx %{{.*}}, %[[BYTES]]
  // CHECK: arith.minsi %[[COLUMN]]
  // CHECK: %[[X:.*]] = arith.maxsi
  // CHECK: arith.minsi %[[ROW]]
  // CHECK: %[[Y:.*]] = arith.maxsi
  // CLUSTER: nvgpu.tma.async.load %{{.*}}[%[[X]], %[[Y]]]
  // CTA: nvvm.cp.async.bulk.tensor{{.*}}isCTAOnly = true
  // CHECK: scf.if
  // CHECK-NEXT: nvgpu.mbarrier.arrive
  // CHECK: nvgpu.mbarrier.try_wait.parity
  gpu.func @once(%map: !map, %row: index, %column: index) workgroup(%tile: !tile) kernel {
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %map[%row, %column] into %tile signal %full : !map, !tile
    qview.barrier_commit %full
    qview.barrier_wait %full
    gpu.return
  }

  // Each round waits for the threads that may still be in the one before. The fence
  // covers global memory too, which they may have written; the simulator cannot tell.
  // CHECK-LABEL: @repeatedly
  // CHECK-COUNT-2: nvgpu.mbarrier.init
  // CHECK: nvvm.fence.proxy
  // CHECK: gpu.barrier
  // CHECK: scf.for
  // CHECK-NEXT: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
  // CHECK-NEXT: gpu.barrier
  // CHECK: nvgpu.mbarrier.try_wait.parity
  // CHECK: arith.xori
  gpu.func @repeatedly(%map: !map, %n: index) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %ring = qview.barrier_create : !qview.barrier<2>
    scf.for %i = %c0 to %n step %c1 {
      qview.tensor_map_load %map[%i, %c0] into %tile signal %ring[%i of 2] : !map, !tile
      qview.barrier_commit %ring[%i of 2]
      qview.barrier_wait %ring[%i of 2]
    }
    gpu.return
  }
}
