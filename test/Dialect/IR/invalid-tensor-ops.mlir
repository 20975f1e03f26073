// RUN: qview-opt %s --split-input-file --verify-diagnostics

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
func.func @short_rows(%v: tensor<8x32xi8>, %s: tensor<8x2xi8>, %o: tensor<8x64xf16>) {
  // expected-error @+1 {{needs 'values' that fit 'tensor<8x48xi8>' or 'tensor<8x64xf6E2M3FN>', got 'tensor<8x32xi8>'}}
  qview.tensor_dequantize #mxfp6 values(%v : tensor<8x32xi8>) scales(%s : tensor<8x2xi8>) into %o : tensor<8x64xf16>
  return
}

// -----

func.func @no_scales(%v: tensor<8xi8>, %o: tensor<8xf16>) {
  // expected-error @+1 {{needs 'scales', or the whole scale as 'known'}}
  qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%v : tensor<8xi8>) into %o : tensor<8xf16>
  return
}

// -----

#nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
func.func @no_global_scale(%v: tensor<8xi8>, %s: tensor<1xi8>, %o: tensor<16xf16>) {
  // expected-error @+1 {{needs the global scale as 'known'}}
  qview.tensor_dequantize #nvfp4 values(%v : tensor<8xi8>) scales(%s : tensor<1xi8>) into %o : tensor<16xf16>
  return
}

// -----

func.func @no_zeros(%v: tensor<8xi8>, %s: f32, %o: tensor<8xf16>) {
  // expected-error @+1 {{needs 'zeros' for}}
  qview.tensor_dequantize #qview.scheme<si8, scale = f32, zero = f16> values(%v : tensor<8xi8>) known(%s) into %o : tensor<8xf16>
  return
}

// -----

func.func @rank_0(%v: tensor<i8>, %s: f32, %o: tensor<f16>) {
  // expected-error @+1 {{rank}}
  qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%v : tensor<i8>) known(%s) into %o : tensor<f16>
  return
}

// -----

func.func @whole_scale(%v: tensor<8xi8>, %s: f32, %x: tensor<8xf16>) {
  // expected-error @+1 {{cannot choose a whole scale; add 'keep_scales'}}
  qview.tensor_quantize %x into #qview.scheme<si8, scale = f32> values(%v : tensor<8xi8>) known(%s) : tensor<8xf16>
  return
}

// -----

func.func @single_codes(%v: tensor<8xi4>, %s: f32, %x: tensor<8xf16>) {
  // expected-error @+1 {{writes codes only packed into i8}}
  qview.tensor_quantize %x into #qview.scheme<si4, scale = f32> values(%v : tensor<8xi4>) known(%s) keep_scales : tensor<8xf16>
  return
}

// -----

func.func @rows(%v: tensor<4x8xi8>, %s: f32, %x: tensor<2x8xf16>, %y: tensor<3x4xf16>) {
  // expected-error @+1 {{needs an output with the rows of 'tensor<2x8xf16>'}}
  qview.tensor_matmul %x, #qview.scheme<si8, scale = f32> values(%v : tensor<4x8xi8>) known(%s) into %y : tensor<2x8xf16> into tensor<3x4xf16>
  return
}

// -----

// expected-error @+1 {{a scheme with float zero points cannot be written}}
func.func private @writable(!qview.quantized_view<8xf16, #qview.scheme<si8, scale = f32, zero = f16>, #qview.known_scale<none>, writable = true>)
