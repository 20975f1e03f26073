// program.mlirbc is its bytecode, from version 0.1.

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<?xf16, #mxfp6, #qview.known_scale<none>>
!weights = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>>
!map = !qview.tensor_map<tiled, box = 64x96xi8>
!tile = memref<64x96xi8, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @read(%w: !view, %out: memref<?xf16>) kernel {
    %c32 = arith.constant 32 : index
    %t = gpu.global_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !view -> vector<32xf16>
    vector.store %x, %out[%i] {alignment = 16} : memref<?xf16>, vector<32xf16>
    gpu.return
  }

  gpu.func @fetch(%codes: !map, %row: index, %col: index, %out: memref<96xi8>)
      workgroup(%tile: !tile) kernel {
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %codes[%row, %col] into %tile signal %full : !map, !tile
    qview.barrier_commit %full
    qview.barrier_wait %full
    %last = arith.constant 63 : index
    %t = gpu.thread_id x
    %x = memref.load %tile[%last, %t] : !tile
    memref.store %x, %out[%t] : memref<96xi8>
    gpu.return
  }
}

func.func @expand(%w: !weights, %out: memref<?x?xf16>) {
  qview.dequantize %w into %out : !weights into memref<?x?xf16>
  return
}

func.func @linear(%x: memref<16x?xf16>, %w: !weights, %y: memref<16x?xf16>) {
  qview.matmul %x, %w into %y : memref<16x?xf16>, !weights into memref<16x?xf16>
  return
}
