// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-to-gpu=chip=sm_90a

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<8x100xf16, #mxfp4, #qview.known_scale<none>>
func.func @columns(%x: memref<?x100xf16>, %w: !w, %y: memref<?x8xf16>) {
  // expected-error @+1 {{it requires that K is a multiple of 32}}
  qview.matmul %x, %w into %y {schedule = #qview.schedule<direct>}
      : memref<?x100xf16>, !w into memref<?x8xf16>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<8x256xf16, #mxfp4, #qview.known_scale<none>>
!x = memref<?x256xf16, strided<[257, 1]>>
func.func @stride(%x: !x, %w: !w, %y: memref<?x8xf16>) {
  // expected-error @+1 {{it requires that the activations' stride is a multiple of 8}}
  qview.matmul %x, %w into %y {schedule = #qview.schedule<mma>} : !x, !w into memref<?x8xf16>
  return
}
