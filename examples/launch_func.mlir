// A host that compiles its own code makes a view, and passes it to a kernel. docs/mlir.md has
// the commands.

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<?xf32, #mxfp6, #qview.known_scale<none>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @read(%w: !view, %out: memref<?xf32>) kernel {
      %i = gpu.global_id x
      %x = qview.quantized_read %w[%i] : !view -> f32
      memref.store %x, %out[%i] : memref<?xf32>
      gpu.return
    }
  }

  // The memrefs are in device memory, and each block of 32 values takes one thread block.
  func.func @expand(%codes: memref<?xi8>, %scales: memref<?xi8>, %out: memref<?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %blocks = memref.dim %scales, %c0 : memref<?xi8>
    %n = memref.dim %out, %c0 : memref<?xf32>
    %w = qview.make_quantized_view values(%codes : memref<?xi8>) scales(%scales : memref<?xi8>)
                                   sizes(%n) : !view
    gpu.launch_func @kernels::@read blocks in (%blocks, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%w : !view, %out : memref<?xf32>)
    return
  }
}
