//===- QViewAttrs.td - Schemes and buffer descriptions -----*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWATTRS_TD
#define QVIEW_DIALECT_IR_QVIEWATTRS_TD

include "QView/Dialect/IR/Layouts.td"
include "QView/Dialect/IR/QViewEnums.td"

def QView_SchemeAttr : QView_Attr<"Scheme", "scheme"> {
  let summary = "The arithmetic of a quantized format";
  let description = [{
    A value is `(decode(code) − zero) × s + offset`, each step in f32, rounded once to
    the result type. `s` is the scale of the block that holds the code. With
    `global = mul` it is `global × scale`, and with `global = div` it is
    `scale ÷ global`, where `global` is one f32 for the tensor.

    - The element is `f4E2M1FN`, `f6E2M3FN`, `f6E3M2FN`, `f8E4M3FN`, `f8E5M2`, or
      a signed (`si4`) or unsigned (`ui4`) integer of 2, 4, 8 or 16 bits. A signless
      integer is read as signed.
    - `block` gives the block's extents on the trailing axes; on the other axes
      they are 1. `?` spans its axis, so `[1, ?]` is one scale per row. Without
      `block` the tensor has one scale. The last block of an axis may be partial.
    - `scale` is `f8E8M0FNU`, `f8E4M3FN`, `f16`, `bf16` or `f32`. It may also be a
      scheme, whose f32 values are then the scales.
    - `zero = stored` gives each block a zero point of the element type. `zero = 8` is
      a constant, and `zero = stored + 1` their sum. With `zero = f16`, `bf16` or `f32`
      each block's is a float, and the format can be read but not written.
    - `offset` gives each block an offset in `f16`, `bf16` or `f32`.
    - `table` lists `decode(code)` for each code of an unsigned element.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    #nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
    #per_row = #qview.scheme<si8, block = [1, ?], scale = f32>
    #awq = #qview.scheme<ui4, block = [128], scale = f16, zero = stored>
    #q4_1 = #qview.scheme<ui4, block = [32], scale = f16, offset = f16>
    #nested = #qview.scheme<ui2, block = [64], table = [-1.0, -0.25, 0.25, 1.0],
                            scale = #qview.scheme<ui8, block = [256], scale = f32>>
    ```
  }];
  let parameters = (ins
    "::mlir::Type":$elementType,
    ArrayRefParameter<"int64_t">:$block,
    "::mlir::Type":$scaleType,
    EnumParameter<QView_GlobalScale>:$global,
    OptionalParameter<"::mlir::Attribute">:$innerScheme,
    "bool":$storesZeros,
    "int64_t":$zeroBias,
    OptionalParameter<"::mlir::Type">:$offsetType,
    OptionalParameter<"::mlir::DenseF32ArrayAttr">:$table,
    OptionalParameter<"::mlir::Type">:$floatZeroType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    unsigned getCodeBits() const {
      return getElementType().getIntOrFloatBitWidth();
    }
    /// Of a stored zero point; null if there are none.
    ::mlir::Type getZeroType() const {
      return getStoresZeros() ? getElementType() : getFloatZeroType();
    }
    bool isTwoLevel() const { return getGlobal() != GlobalScale::None; }
    /// The scheme of the scales, if they are quantized.
    SchemeAttr getScaleScheme() const;
    /// The least and the greatest `decode(code)`, less a constant zero point.
    std::pair<double, double> getDecodedRange() const;
    /// Whether a block's codes span its values from the least to the greatest,
    /// rather than lie around zero.
    bool spansRange() const;
    /// What a chosen scale maps to that span, or else to the largest magnitude.
    double getScaledExtent() const;
    /// The block's extent on one axis of a tensor; `kDynamic` if it spans the axis.
    int64_t getBlockExtent(unsigned axis, unsigned rank) const;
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

def QView_ViewPartAttr : EnumAttr<QView_Dialect, QView_ViewPart, "part">;

def QView_BufferAttr : QView_Attr<"Buffer", "buffer"> {
  let summary = "Where one buffer of a view lies";
  let description = [{
    The buffer's `layout` (`#qview.dense`, `#qview.digits` or `#qview.fragments`), its
    memory `space` (`global` or `workgroup`) and the alignment of its first byte. The
    defaults are dense, global and 16. A `swizzle` of 32, 64 or 128 bytes undoes that of
    a TMA copy.

    ```mlir
    #tile = #qview.buffer<space = workgroup, align = 1024, swizzle = 128>
    ```
  }];
  let parameters = (ins
    DefaultValuedParameter<"::mlir::Attribute",
                           "DenseLayoutAttr::get($_ctxt)">:$layout,
    DefaultValuedParameter<"MemorySpace", "MemorySpace::Global">:$space,
    DefaultValuedParameter<"int64_t", "16">:$align,
    DefaultValuedParameter<"int64_t", "0">:$swizzle);
  let builders = [
    AttrBuilder<(ins CArg<"MemorySpace", "MemorySpace::Global">:$space,
                     CArg<"int64_t", "16">:$align), [{
      return $_get($_ctxt, DenseLayoutAttr::get($_ctxt), space, align, 0);
    }]>
  ];
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether two entries of that many bits may lie in one byte.
    bool sharesBytes(int64_t bits) const;
  }];
}

def QView_ScheduleAttr : QView_Attr<"Schedule", "schedule"> {
  let summary = "How a matmul's work is split";
  let description = [{
    Names one kernel, in place of those that the cost model would choose from. The
    compiler fills in what is 0 or left out.

    | Field | Meaning |
    |---|---|
    | kind | `wgmma`, `mma`, `direct` or `general` |
    | `tokens` | Rows of the activations in a block's tile: a power of two from 8 to 256 |
    | `rows` | Rows of the weights in it: 64, 128 or 256 |
    | `stages` | Slots in the ring of tiles, from 2 to 8, for `wgmma` and `mma` |
    | `splits` | The most blocks that share one tile's sum over K, up to 1024 |

    ```mlir
    #narrow = #qview.schedule<mma, tokens = 16, stages = 4, splits = 2>
    ```
  }];
  defvar number = DefaultValuedParameter<"int64_t", "0">;
  let parameters = (ins EnumParameter<QView_ScheduleKind>:$kind, number:$tokens,
                        number:$rows, number:$stages, number:$splits);
  let assemblyFormat = "`<` $kind (`,` struct($tokens, $rows, $stages, $splits)^)? `>`";
  let genVerifyDecl = 1;
}

#endif // QVIEW_DIALECT_IR_QVIEWATTRS_TD
