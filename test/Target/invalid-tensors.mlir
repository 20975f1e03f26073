// What the pipeline cannot take of a program on tensors.
// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-pipeline --emit=ptx

func.func @elementwise(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{works on tensors, and becomes no kernel}}
  %y = arith.negf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----
func.func @structured(%q: tensor<8xi8>, %scale: f32, %out: tensor<8xf32>) -> tensor<8xf32> {
  %x = qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%q : tensor<8xi8>)
         known(%scale) into %out : tensor<8xf32>
  // expected-error @+1 {{linalg becomes no kernel}}
  %y = linalg.negf ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----
func.func @sliced(%all: tensor<16xi8>, %scale: f32, %out: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{give each op whole arrays, untiled}}
  %q = tensor.extract_slice %all[8] [8] [1] : tensor<16xi8> to tensor<8xi8>
  %y = qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%q : tensor<8xi8>)
         known(%scale) into %out : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----
func.func private @callee(tensor<8xf32>) -> tensor<8xf32>
func.func @caller(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{run --qview-inline-calls first}}
  %y = call @callee(%x) : (tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}
