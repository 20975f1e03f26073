// RUN: qview-opt %s --qview-to-linalg --split-input-file --verify-diagnostics

!w = !qview.quantized_view<4x32xtf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @tf32(%w: !w, %out: memref<4x32xtf32>) {
  // expected-error @+1 {{cannot be lowered to linalg: it works on tf32, which only --qview-pipeline has; use f32}}
  qview.dequantize %w into %out : !w into memref<4x32xtf32>
  return
}

// -----

!w = !qview.quantized_view<4x32xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @read(%w: !w, %i: index) -> vector<4xf32> {
  // expected-error @+1 {{it is not dequantize, quantize or matmul; use --qview-pipeline}}
  %x = qview.quantized_read %w[%i, %i] : !w -> vector<4xf32>
  return %x : vector<4xf32>
}

// -----

!w = !qview.quantized_view<4x32xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @chosen(%first: i1, %v: !w, %w: !w, %out: memref<4x32xf32>) {
  %one = arith.select %first, %v, %w : !w
  // expected-error @+1 {{takes a view whose buffers are not in sight}}
  qview.dequantize %one into %out : !w into memref<4x32xf32>
  return
}

// -----

!w = !qview.quantized_view<4x32xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @caller(%w: !w) {
  // expected-error @+1 {{passes a view on, which cannot be lowered to linalg; inline calls}}
  call @callee(%w) : (!w) -> ()
  return
}
// expected-error @+1 {{takes a view but has no body}}
func.func private @callee(!w)

// -----

!w = !qview.quantized_view<4x32xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @cast(%handle: i64, %out: memref<4x32xf32>) {
  %w = builtin.unrealized_conversion_cast %handle : i64 to !w
  // expected-error @+1 {{takes a view whose buffers are not in sight}}
  qview.dequantize %w into %out : !w into memref<4x32xf32>
  return
}
