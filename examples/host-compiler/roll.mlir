#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!stored = !qview.quantized_view<96xf32, #mxfp4, #qview.known_scale<none>>
!rolled = !qview.quantized_view<96xf32, #mxfp4, #qview.known_scale<none>,
                                layout = #qview.chain<96 to #host.roll<5>>>

gpu.module @kernels {
  gpu.func @roll(%w: !stored, %out: memref<96xf32>) kernel {
    %rolled = qview.with_layout %w : !stored to !rolled
    %i = gpu.thread_id x
    %x = qview.quantized_read %rolled[%i] : !rolled -> f32
    memref.store %x, %out[%i] : memref<96xf32>
    gpu.return
  }
}
