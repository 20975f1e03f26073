// What IREE compiles, after QView's output: that product, and a ReLU of IREE's own.

util.func public @main(%x: tensor<?x?xf16>, %codes: tensor<128x?xi8>, %scales: tensor<128x?xi8>)
    -> tensor<?x128xf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf16>
  %k = tensor.dim %x, %c1 : tensor<?x?xf16>
  %empty = tensor.empty(%m) : tensor<?x128xf16>
  %y = util.call @linear(%x, %codes, %scales, %k, %empty)
      : (tensor<?x?xf16>, tensor<128x?xi8>, tensor<128x?xi8>, index, tensor<?x128xf16>)
      -> tensor<?x128xf16>

  %zero = arith.constant 0.0 : f16
  %zeros = linalg.fill ins(%zero : f16) outs(%empty : tensor<?x128xf16>) -> tensor<?x128xf16>
  %relu = arith.maximumf %y, %zeros : tensor<?x128xf16>
  util.return %relu : tensor<?x128xf16>
}
