!map = !qview.tensor_map<tiled, box = 8xi32>
!tile = memref<8xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @add(%x: memref<?xi32>, %step: i32, %y: memref<?xi32>) kernel {
    %i = gpu.global_id x
    %value = memref.load %x[%i] : memref<?xi32>
    %sum = arith.addi %value, %step : i32
    memref.store %sum, %y[%i] : memref<?xi32>
    gpu.return
  }

  // A race: the last warp to run wins.
  gpu.func @race(%y: memref<1xi32>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %value = arith.index_cast %t : index to i32
    memref.store %value, %y[%c0] : memref<1xi32>
    gpu.return
  }

  // Reads the tile before the wait too.
  gpu.func @early(%x: !map, %before: memref<8xi32>, %after: memref<8xi32>)
      workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %x[%c0] into %tile signal %full : !map, !tile
    qview.barrier_commit %full
    %first = memref.load %tile[%t] : !tile
    memref.store %first, %before[%t] : memref<8xi32>
    qview.barrier_wait %full
    %second = memref.load %tile[%t] : !tile
    memref.store %second, %after[%t] : memref<8xi32>
    gpu.return
  }
}
