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

    With `order`, bit `i` of that stream is instead bit `order[i]` of any number of
    words. A `decode` of the result takes the bits from where they lie.

    ```mlir
    func.func @example(%words: vector<3xi32>) {
      %codes = qview.from_bits %words : vector<3xi32> -> !qview.packed<16 x f6E2M3FN>
      return
    }
    ```
  }];
  let arguments = (ins FixedVectorOfRankAndType<[1], [I32]>:$words,
                       OptionalAttr<DenseI64ArrayAttr>:$order);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$codes, "::mlir::Value":$words), [{
      build($_builder, $_state, codes, words, /*order=*/nullptr);
    }]>
  ];
  let results = (outs QView_PackedType:$codes);
  let assemblyFormat = [{
    $words attr-dict `:` type($words) `->` qualified(type($codes))
  }];
  let hasVerifier = 1;
}

def QView_ToBitsOp : QView_Op<"to_bits", [Pure]> {
  let summary = "Gives the 32-bit words that hold packed codes";
  let description = [{
    Undoes `from_bits`. Bits past the last code may be anything.

    ```mlir
    func.func @example(%codes: !qview.packed<16 x f6E2M3FN>) {
      %words = qview.to_bits %codes : !qview.packed<16 x f6E2M3FN> -> vector<3xi32>
      return
    }
    ```
  }];
  let arguments = (ins QView_PackedType:$codes);
  let results = (outs FixedVectorOfRankAndType<[1], [I32]>:$words);
  let assemblyFormat = [{
    $codes attr-dict `:` qualified(type($codes)) `->` type($words)
  }];
  let hasVerifier = 1;
}

// What decode and encode know of the codes' blocks.
class QView_CodecOp<string mnemonic>
    : QView_Op<mnemonic, [Pure, AttrSizedOperandSegments]> {
  dag blockArguments = (ins
    Variadic<AnyFloat>:$scales,
    Optional<QView_PackedType>:$zeros,
    Variadic<AnyTypeOf<[F16, BF16, F32]>>:$offsets,
    DefaultValuedOptionalAttr<I64Attr, "0">:$zero_bias,
    OptionalAttr<DenseF32ArrayAttr>:$table);
  string blockFormat = [{
    `` custom<Factors>("\"scales\"", $scales, type($scales))
    (`zeros` `(` $zeros^ `:` qualified(type($zeros)) `)`)?
    `` custom<Factors>("\"offsets\"", $offsets, type($offsets)) attr-dict `:`
  }];
  let hasVerifier = 1;
}

def QView_DecodeOp : QView_CodecOp<"decode"> {
  let summary = "Turns packed codes into floats";
  let description = [{
    Each lane is `(decode(code) − (zero + zero_bias)) × scale + offset`, each step in
    f32, rounded once, to nearest even, to `f16`, `bf16` or `f32`. A step without its
    operand is left out. With a `table`, `decode(code)` is its entry. Every read ends
    in this op.

    The scales share one of a scheme's scale types. They split the lanes into equal
    runs, so their number divides the number of codes. The same holds for the offsets,
    and for the zero points: `zeros`, which have the codes' type, or `float_zeros`.

    The attribute `small_scales` promises that every scale is from -1 to 1, and lets a
    product below the result type's smallest subnormal be 0. FP4 and FP6 with E8M0
    scales then take one multiplication instead of two.

    ```mlir
    !codes = !qview.packed<32 x ui4>
    func.func @example(%codes: !codes, %first: f32, %second: f32, %zero: !qview.packed<1 x ui4>) {
      %x = qview.decode %codes scales(%first, %second : f32) : !codes -> vector<32xf16>
      %y = qview.decode %codes zeros(%zero : !qview.packed<1 x ui4>) : !codes -> vector<32xf16>
      return
    }
    ```
  }];
  let arguments = !con((ins QView_PackedType:$codes), blockArguments,
                       (ins UnitAttr:$small_scales,
                            Variadic<AnyTypeOf<[F16, BF16, F32]>>:$float_zeros));
  let results = (outs FixedVectorOfRankAndType<[1], [F16, BF16, F32]>:$result);
  let assemblyFormat = [{
    $codes `` custom<Factors>("\"float_zeros\"", $float_zeros, type($float_zeros))
  }] # blockFormat # "qualified(type($codes)) `->` type($result)";
}

def QView_EncodeOp : QView_CodecOp<"encode"> {
  let summary = "Turns floats into packed codes";
  let description = [{
    Takes the operands of `decode`, and goes the other way. The quotient
    `(x − offset) ÷ scale` is taken in f32, and is 0 where the scale is.

    - An integer code is the quotient rounded to nearest even, plus the zero point,
      saturated. NaN gives the zero point.
    - A float code is the quotient plus the zero point, narrowed as `convert` does.
    - With a `table`, the code is that of the nearest entry. Of two, it is the lower.

    ```mlir
    func.func @example(%x: vector<32xf16>, %scale: f32) {
      %codes = qview.encode %x scales(%scale : f32) : vector<32xf16> -> !qview.packed<32 x si4>
      return
    }
    ```
  }];
  let arguments = !con((ins FixedVectorOfRankAndType<[1], [F16, BF16, F32]>:$values),
                       blockArguments);
  let results = (outs QView_PackedType:$codes);
  let assemblyFormat =
      "$values" # blockFormat # "type($values) `->` qualified(type($codes))";
}

#endif // QVIEW_DIALECT_IR_DECODEOPS_TD
