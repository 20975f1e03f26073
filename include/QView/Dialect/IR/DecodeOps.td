//===- DecodeOps.td - Ops on codes in registers ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_DECODEOPS_TD
#define QVIEW_DIALECT_IR_DECODEOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_FromBitsOp : QView_Op<"from_bits", [Pure]> {
  let summary = "Takes 32-bit words as packed codes";
  let description = [{
    The words are just enough to hold the codes, and the first code is in the lowest
    bits of the first word. Bits past the last code are ignored.

    ```mlir
    func.func @example(%words: vector<3xi32>) {
      %codes = qview.from_bits %words : vector<3xi32> -> !qview.packed<16 x f6E2M3FN>
      return
    }
    ```
  }];
  let arguments = (ins FixedVectorOfRankAndType<[1], [I32]>:$words);
  let results = (outs QView_PackedType:$codes);
  let assemblyFormat = [{
    $words attr-dict `:` type($words) `->` qualified(type($codes))
  }];
  let hasVerifier = 1;
}

def QView_DecodeOp : QView_Op<"decode", [Pure]> {
  let summary = "Turns packed codes into floats";
  let description = [{
    Each lane is `decode(code) × scale`, computed in f32 and rounded once, to nearest
    even, to `f16`, `bf16` or `f32`. Every read ends in this op.

    The scales share one of a scheme's scale types. They split the lanes into equal
    runs, so their number divides the number of codes. Without any, the scale is 1.

    ```mlir
    !codes = !qview.packed<32 x f4E2M1FN>
    func.func @example(%codes: !codes, %first: f32, %second: f32) {
      %x = qview.decode %codes scales(%first, %second : f32) : !codes -> vector<32xf16>
      return
    }
    ```
  }];
  let arguments = (ins QView_PackedType:$codes, Variadic<AnyFloat>:$scales);
  let results = (outs FixedVectorOfRankAndType<[1], [F16, BF16, F32]>:$result);
  let assemblyFormat = [{
    $codes `` custom<Scales>($scales, type($scales)) attr-dict `:`
    qualified(type($codes)) `->` type($result)
  }];
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_DECODEOPS_TD
