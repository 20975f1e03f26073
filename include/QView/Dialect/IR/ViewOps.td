//===- ViewOps.td - Ops that build and read views ----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_VIEWOPS_TD
#define QVIEW_DIALECT_IR_VIEWOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_MakeQuantizedViewOp
    : QView_Op<"make_quantized_view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Puts a quantized view over memory";
  let description = [{
    Takes exactly the parts that the view's type asks for:

    - `values`: the packed codes, as bytes.
    - `scales`: the block scales, unless the known scale is `whole`. 8-bit scales may
      be given as `i8`.
    - `global`: the global scale of a two-level scheme, if the known scale is `none`.
    - `known`: the known scale, unless it is `none` or a constant.
    - `sizes`: one for each dynamic extent.

    Each memref is contiguous, lies in the memory space that the type names, and has
    the buffer's shape or is flat and large enough. Dynamic extents are not checked.
    The compiler must be able to prove the alignment that the type states.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !tile = memref<64x96xi8, #gpu.address_space<workgroup>>
    !view = !qview.quantized_view<64x128xf16, #mxfp6, #qview.known_scale<none>,
                                  values = <space = workgroup>>
    func.func @example(%tile: !tile, %scales: memref<64x4xi8>) {
      %w = qview.make_quantized_view values(%tile : !tile)
                                     scales(%scales : memref<64x4xi8>) : !view
      return
    }
    ```
  }];
  let arguments = (ins
    MemRefOf<[I8]>:$values,
    Optional<AnyMemRef>:$scales,
    Optional<MemRefRankOf<[F32], [0]>>:$globalScale,
    Optional<F32>:$knownScale,
    Variadic<Index>:$sizes);
  let results = (outs QView_QuantizedViewType:$view);
  let assemblyFormat = [{
    `values` `(` $values `:` type($values) `)`
    oilist(`scales` `(` $scales `:` type($scales) `)`
         | `global` `(` $globalScale `:` type($globalScale) `)`
         | `known` `(` $knownScale `)`
         | `sizes` `(` $sizes `)`)
    attr-dict `:` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_ReinterpretOp : QView_Op<"reinterpret", [Pure]> {
  let summary = "Reads the buffers of a view under another shape";
  let description = [{
    Only the shape, `multiple_of` and the result type may change, and `sizes` gives
    the new dynamic extents. Nothing is moved or checked: the caller promises that the
    buffers hold a tensor of the new shape.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !matrix = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
    !flat = !qview.quantized_view<256xf16, #mxfp4, #qview.known_scale<none>>
    func.func @example(%w: !matrix) {
      %flat = qview.reinterpret %w : !matrix to !flat
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$source, Variadic<Index>:$sizes);
  let results = (outs QView_QuantizedViewType:$view);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? attr-dict `:` qualified(type($source)) `to`
    qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_ShapeOp : QView_Op<"shape", [Pure]> {
  let summary = "Gives the extent of one axis of a view";
  let description = [{
    ```mlir
    !view = !qview.quantized_view<?x?xf32, #qview.scheme<si8, scale = f32>,
                                  #qview.known_scale<none>>
    func.func @example(%w: !view) -> index {
      %columns = qview.shape %w[1] : !view
      return %columns : index
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, I64Attr:$axis);
  let results = (outs Index:$extent);
  let assemblyFormat = "$view `[` $axis `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def QView_ValuesOp : QView_Op<"values", [Pure]> {
  let summary = "Gives the packed codes of a view as flat bytes";
  let description = [{
    The result lies in the view's memory space, and must not be written.

    ```mlir
    !view = !qview.quantized_view<?x?xf32, #qview.scheme<si4, scale = f32>,
                                  #qview.known_scale<none>>
    func.func @example(%w: !view) {
      %bytes = qview.values %w : !view -> memref<?xi8>
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view);
  let results = (outs MemRefRankOf<[I8], [1]>:$bytes);
  let assemblyFormat = [{
    $view attr-dict `:` qualified(type($view)) `->` type($bytes)
  }];
  let hasVerifier = 1;
}

// A view is not a memref, so these effects name no operand: alias analysis must
// assume that any write may reach the view's buffers.
defvar QView_ReadsMemory = MemoryEffects<[MemRead]>;

def QView_QuantizedReadOp : QView_Op<"quantized_read", [
    QView_ReadsMemory, AttrSizedOperandSegments,
    OptionalTypesMatchWith<"the fallback has the type of the result",
                           "result", "fallback", "$_self">]> {
  let summary = "Reads dequantized values from a view";
  let description = [{
    Gives one value, or a vector of up to 256 that runs along the last axis. Any
    position and width is right. A read is fastest where the index arithmetic shows
    that the position is a multiple of the width.

    A plain read promises that every lane is in bounds. Otherwise each lane is tested,
    negative positions are out of bounds, and a lane that is out of bounds touches no
    memory. It is +0 in a `checked` read, and the fallback's lane in a `masked` one.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?xf16, #mxfp6, #qview.known_scale<none>>
    func.func @example(%w: !view, %i: index, %fallback: f16) {
      %a = qview.quantized_read %w[%i] : !view -> vector<32xf16>
      %b = qview.quantized_read %w[%i] checked : !view -> vector<8xf16>
      %c = qview.quantized_read %w[%i] masked(%fallback) : !view -> f16
      return
    }
    ```
  }];
  let arguments = (ins
    QView_QuantizedViewType:$view,
    Variadic<Index>:$indices,
    Optional<AnyType>:$fallback,
    UnitAttr:$checked);
  let results = (outs AnyType:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$view,
                   "::mlir::ValueRange":$indices), [{
      build($_builder, $_state, result, view, indices, /*fallback=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $view `[` $indices `]` (`checked` $checked^)? (`masked` `(` $fallback^ `)`)?
    attr-dict `:` qualified(type($view)) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool testsBounds() { return getChecked() || getFallback(); }
    /// The number of lanes; 1 for a scalar.
    int64_t getWidth();
  }];
}

def QView_EffectiveScaleOp : QView_Op<"effective_scale", [QView_ReadsMemory]> {
  let summary = "Gives the f32 factor that a read at a position applies";
  let description = [{
    All levels of the scale are combined. The position must be in bounds.

    ```mlir
    #nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
    !view = !qview.quantized_view<?xf16, #nvfp4, #qview.known_scale<global>>
    func.func @example(%w: !view, %i: index) -> f32 {
      %scale = qview.effective_scale %w[%i] : !view
      return %scale : f32
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, Variadic<Index>:$indices);
  let results = (outs F32:$scale);
  let assemblyFormat = "$view `[` $indices `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_VIEWOPS_TD
