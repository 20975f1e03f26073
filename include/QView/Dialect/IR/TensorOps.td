//===- TensorOps.td - Ops on builtin tensors ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_TENSOROPS_TD
#define QVIEW_DIALECT_IR_TENSOROPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_FloatTensor : RankedTensorOf<[F16, BF16, F32, F64]>;

// The parts come first, so that those which `tensor_quantize` fills are one range.
class QView_TensorOp<string mnemonic, dag ownArguments>
    : QView_Op<mnemonic, [
        AttrSizedOperandSegments, DestinationStyleOpInterface, InferTypeOpAdaptor, Pure,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>]> {
  let arguments = !con((ins
    QView_SchemeAttr:$scheme,
    AnyRankedTensor:$values,
    Optional<AnyRankedTensor>:$scales,
    Optional<AnyRankedTensor>:$zeros,
    Optional<AnyRankedTensor>:$offsets,
    Optional<F32>:$known), ownArguments);
  string partsFormat = [{
    qualified($scheme) `values` `(` $values `:` type($values) `)`
    oilist(`scales` `(` $scales `:` type($scales) `)`
         | `zeros` `(` $zeros `:` type($zeros) `)`
         | `offsets` `(` $offsets `:` type($offsets) `)`
         | `known` `(` $known `)`)
  }];
  let extraClassDeclaration = [{
    QuantizedOperands getQuantized();
    ::mlir::MutableOperandRange getDpsInitsMutable();
  }];
  let hasVerifier = 1;
}

def QView_TensorDequantizeOp : QView_TensorOp<"tensor_dequantize",
    (ins QView_FloatTensor:$output)> {
  let summary = "Gives the values of a quantized tensor";
  let description = [{
    The form of `dequantize` for hosts that work on tensors. The output gives the shape,
    and each part has its rank:

    | Part | Holds |
    |---|---|
    | `values` | The codes: each row packed into `i8`, or one element of the codes' width for each |
    | `scales` | One for each block. 8-bit scales may be given as `i8`. |
    | `zeros` | One for each block, if the scheme stores them: floats, or held as the codes may be |
    | `offsets` | One for each block, if the scheme has them |
    | `known` | The global scale of a two-level scheme or, in place of `scales`, the whole scale |

    For quantized scales, dequantize them first. Sizes that are dynamic must agree at run
    time. A tile may start anywhere, and is cheapest where it provably starts on a block
    and a byte.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    func.func @expand(%codes: tensor<8x48xi8>, %scales: tensor<8x2xi8>) -> tensor<8x64xf16> {
      %empty = tensor.empty() : tensor<8x64xf16>
      %w = qview.tensor_dequantize #mxfp6 values(%codes : tensor<8x48xi8>)
             scales(%scales : tensor<8x2xi8>) into %empty : tensor<8x64xf16>
      return %w : tensor<8x64xf16>
    }
    ```
  }];
  let results = (outs QView_FloatTensor:$result);
  let assemblyFormat = partsFormat # "`into` $output attr-dict `:` type($output)";
}

def QView_TensorQuantizeOp : QView_TensorOp<"tensor_quantize",
    (ins QView_FloatTensor:$input, UnitAttr:$keep_scales)> {
  let summary = "Gives the codes and scales that stand for a tensor";
  let description = [{
    The form of `quantize` for hosts that work on tensors. The parts are those of
    `tensor_dequantize`, and are the destinations: there is a result for the values, and
    for each of the scales, zero points and offsets. With `keep_scales` those three are
    read instead. A global scale is always given, never chosen.

    A scale depends on its whole block, so the iteration domain counts the smallest tiles
    that hold whole blocks and whole bytes.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !codes = tensor<8x32xi8>
    !scales = tensor<8x2xi8>
    func.func @shrink(%x: tensor<8x64xf32>, %v: !codes, %s: !scales) -> (!codes, !scales) {
      %q:2 = qview.tensor_quantize %x into #mxfp4 values(%v : !codes) scales(%s : !scales)
               : tensor<8x64xf32>
      return %q#0, %q#1 : !codes, !scales
    }
    ```
  }];
  let results = (outs Variadic<AnyRankedTensor>:$parts);
  let assemblyFormat = "$input `into`" # partsFormat # [{
    (`keep_scales` $keep_scales^)? attr-dict `:` type($input)
  }];
}

def QView_TensorMatmulOp : QView_TensorOp<"tensor_matmul", (ins
    RankedTensorOf<[F16, BF16, F32], [HasAnyRankOfPred<[2]>], "matrix">:$activations,
    Optional<RankedTensorOf<[F16, BF16, F32], [HasAnyRankOfPred<[1]>], "1-D tensor">>:$bias,
    RankedTensorOf<[F16, BF16, F32], [HasAnyRankOfPred<[2]>], "matrix">:$output,
    UnitAttr:$transposed)> {
  let summary = "Gives `x · wᵀ` for a quantized tensor `w`";
  let description = [{
    The form of `matmul` for hosts that work on tensors. The weights have the parts of
    `tensor_dequantize`, and are N by K, or with `transposed` K by N. The output's
    values are not read. Tiles split M and N; each takes all of K.

    ```mlir
    #int4 = #qview.scheme<si4, block = [128], scale = f16>
    func.func @linear(%x: tensor<?x256xf16>, %codes: tensor<64x128xi8>, %scales: tensor<64x2xf16>,
                      %out: tensor<?x64xf16>) -> tensor<?x64xf16> {
      %y = qview.tensor_matmul %x, #int4 values(%codes : tensor<64x128xi8>)
             scales(%scales : tensor<64x2xf16>) into %out : tensor<?x256xf16> into tensor<?x64xf16>
      return %y : tensor<?x64xf16>
    }
    ```
  }];
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$activations `,`" # partsFormat # [{
    (`transposed` $transposed^)? `into` $output (`bias` `(` $bias^ `:` type($bias) `)`)?
    attr-dict `:` type($activations) `into` type($output)
  }];
}

#endif // QVIEW_DIALECT_IR_TENSOROPS_TD
