// What stored.ptx and stored.json were compiled from, for sm_90a.

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?xf32, #mxfp4, #qview.known_scale<none>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @read(%w: !w, %out: memref<?xf32>) kernel {
      %c8 = arith.constant 8 : index
      %t = gpu.global_id x
      %i = arith.muli %t, %c8 : index
      %x = qview.quantized_read %w[%i] : !w -> vector<8xf32>
      vector.store %x, %out[%i] : memref<?xf32>, vector<8xf32>
      gpu.return
    }
    gpu.func @times(%x: memref<?xf32>, %factor: f32, %out: memref<?xf32>) kernel {
      %i = gpu.global_id x
      %value = memref.load %x[%i] : memref<?xf32>
      %product = arith.mulf %value, %factor : f32
      memref.store %product, %out[%i] : memref<?xf32>
      gpu.return
    }
  }

  func.func @triple(%w: !w, %out: memref<?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %three = arith.constant 3.0 : f32
    %n = memref.dim %out, %c0 : memref<?xf32>
    %blocks = arith.divui %n, %c32 : index
    %between = memref.alloc(%n) : memref<?xf32>
    qview.dequantize %w into %between : !w into memref<?xf32>
    gpu.launch_func @kernels::@times blocks in (%blocks, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%between : memref<?xf32>, %three : f32, %out : memref<?xf32>)
    return
  }
}
