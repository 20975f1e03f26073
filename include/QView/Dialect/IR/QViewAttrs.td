//===- QViewAttrs.td - Schemes and buffer descriptions -----*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWATTRS_TD
#define QVIEW_DIALECT_IR_QVIEWATTRS_TD

include "QView/Dialect/IR/QViewDialect.td"
include "QView/Dialect/IR/QViewEnums.td"
include "mlir/IR/AttrTypeBase.td"

class QView_Attr<string name, string attrMnemonic>
    : AttrDef<QView_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def QView_SchemeAttr : QView_Attr<"Scheme", "scheme"> {
  let summary = "The arithmetic of a quantized format";
  let description = [{
    A value is `decode(code) × s`, computed in f32 and rounded once to the result
    type. `s` is the scale of the block that holds the code. With `global = mul`
    it is `global × scale`, and with `global = div` it is `scale ÷ global`, where
    `global` is one f32 for the tensor.

    - The element is `f4E2M1FN`, `f6E2M3FN`, `f6E3M2FN`, `f8E4M3FN`, `f8E5M2`, or
      a signed (`si4`) or unsigned (`ui4`) integer of 2, 4 or 8 bits. A signless
      integer is read as signed.
    - `block` gives the block's extents on the trailing axes; on the other axes
      they are 1. `?` spans its axis, so `[1, ?]` is one scale per row. Without
      `block` the tensor has one scale. The last block of an axis may be partial.
    - `scale` is `f8E8M0FNU`, `f8E4M3FN`, `f16`, `bf16` or `f32`.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    #nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
    #per_row = #qview.scheme<si8, block = [1, ?], scale = f32>
    ```
  }];
  let parameters = (ins
    "::mlir::Type":$elementType,
    ArrayRefParameter<"int64_t">:$block,
    "::mlir::Type":$scaleType,
    EnumParameter<QView_GlobalScale>:$global);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    unsigned getCodeBits() const {
      return getElementType().getIntOrFloatBitWidth();
    }
    bool isTwoLevel() const { return getGlobal() != GlobalScale::None; }
  }];
}

def QView_KnownScaleAttr : QView_Attr<"KnownScale", "known_scale"> {
  let summary = "How much of the scale a view holds in a register";
  let description = [{
    - `none`: every level is loaded from memory.
    - `global`: the view holds the global factor of a two-level scheme.
    - `whole`: the view holds the whole scale, and has no scales in memory.

    All three give the same bits. The held value is an f32 that is passed at run
    time, or a constant in the attribute.

    ```mlir
    #loaded = #qview.known_scale<none>
    #passed = #qview.known_scale<whole>
    #fixed = #qview.known_scale<whole = 0.125>
    ```
  }];
  let parameters = (ins
    EnumParameter<QView_KnownScale>:$kind,
    OptionalParameter<"::mlir::FloatAttr">:$constant);
  let assemblyFormat = "`<` $kind `` custom<ScaleConstant>($constant) `>`";
  let genVerifyDecl = 1;
}

def QView_DenseLayoutAttr : QView_Attr<"DenseLayout", "dense"> {
  let summary = "Row-major layout without gaps";
  let description = [{
    Codes form a little-endian bit stream along the last axis, and each row starts
    on a byte: four FP6 codes fill three bytes. Scales are a row-major array with
    one entry per block.
  }];
}

def QView_BufferAttr : QView_Attr<"Buffer", "buffer"> {
  let summary = "Where one buffer of a view lies";
  let description = [{
    The buffer's `layout`, its memory `space` (`global` or `workgroup`) and the
    alignment of its first byte. The defaults are `#qview.dense`, `global` and 16.

    ```mlir
    #tile = #qview.buffer<space = workgroup, align = 128>
    ```
  }];
  let parameters = (ins
    DefaultValuedParameter<"::mlir::Attribute",
                           "DenseLayoutAttr::get($_ctxt)">:$layout,
    DefaultValuedParameter<"MemorySpace", "MemorySpace::Global">:$space,
    DefaultValuedParameter<"int64_t", "16">:$align);
  let builders = [
    AttrBuilder<(ins CArg<"MemorySpace", "MemorySpace::Global">:$space,
                     CArg<"int64_t", "16">:$align), [{
      return $_get($_ctxt, DenseLayoutAttr::get($_ctxt), space, align);
    }]>
  ];
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

#endif // QVIEW_DIALECT_IR_QVIEWATTRS_TD
