// For IREE's CPU backend: dequantizes two rows of MXFP4.

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>

func.func @main(%codes: tensor<2x16xi8>, %scales: tensor<2x1xi8>) -> tensor<2x32xf32> {
  %empty = tensor.empty() : tensor<2x32xf32>
  %w = qview.tensor_dequantize #mxfp4 values(%codes : tensor<2x16xi8>)
         scales(%scales : tensor<2x1xi8>) into %empty : tensor<2x32xf32>
  return %w : tensor<2x32xf32>
}
