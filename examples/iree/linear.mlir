// What QView compiles: y = x · wᵀ, for 128 rows of MXFP6 weights.

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!weights = !qview.quantized_view<128x?xf16, #mxfp6, #qview.known_scale<none>>

func.func @linear(%x: memref<?x?xf16>, %w: !weights, %y: memref<?x128xf16>) {
  qview.matmul %x, %w into %y : memref<?x?xf16>, !weights into memref<?x128xf16>
  return
}
