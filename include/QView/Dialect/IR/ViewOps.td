//===- ViewOps.td - Ops that build views -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_VIEWOPS_TD
#define QVIEW_DIALECT_IR_VIEWOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_MakeViewOp : QView_Op<"make_view", [
    Pure, TypesMatchWith<"the operand is the view's storage", "view", "storage",
                         "::llvm::cast<ViewType>($_self).getStorage()">]> {
  let summary = "Puts a plain view over its storage";
  let description = [{
    The result has no layouts; `with_layout` adds them. The memref of a swizzled view
    must be provably aligned to eight times the swizzle's span.

    ```mlir
    func.func @example(%array: memref<?x64xf32>) {
      %v = qview.make_view %array : !qview.view<memref<?x64xf32>, writable>
      return
    }
    ```
  }];
  let arguments = (ins AnyType:$storage);
  let results = (outs QView_ViewType:$view);
  let assemblyFormat = "$storage attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def QView_MakeQuantizedViewOp
    : QView_Op<"make_quantized_view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Puts a quantized view over memory";
  let description = [{
    Takes exactly the parts that the view's type asks for:

    - `values`: the packed codes, as bytes. With digits, it may also be a memref of
      single codes, in which one of less than 8 bits takes a byte.
    - `scales`: the block scales, unless the known scale is `whole`. 8-bit scales may
      be given as `i8`, and quantized ones are bytes.
    - `zeros`, held as the codes are unless they are floats, and `offsets`, if the
      scheme stores them.
    - `inner`: the scales, zero points and offsets of quantized scales.
    - `global`: the global scale of a two-level scheme, if the known scale is `none`.
    - `known`: the known scale, unless it is `none` or a constant.
    - `sizes`: one for each dynamic extent, then each dynamic stride of the buffers.

    Each memref is contiguous, lies in the memory space that the type names, and has
    the buffer's shape or is flat and large enough. Dynamic extents are not checked, nor
    is the size of a buffer with digits, which may always be bytes. The compiler must
    be able to prove the alignment that the type states. The result has no layouts;
    `with_layout` adds them. In a host function, the runtime checks the sizes.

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
    AnyMemRef:$values,
    Optional<AnyMemRef>:$scales,
    Optional<AnyMemRef>:$zeros,
    Optional<AnyMemRef>:$offsets,
    Variadic<AnyMemRef>:$inner,
    Optional<MemRefRankOf<[F32], [0]>>:$globalScale,
    Optional<F32>:$knownScale,
    Variadic<Index>:$sizes);
  let results = (outs QView_QuantizedViewType:$view);
  let builders = [
    // From one operand for each of the view's fields.
    OpBuilder<(ins "QuantizedViewType":$type, "::mlir::ValueRange":$fields)>
  ];
  let assemblyFormat = [{
    `values` `(` $values `:` type($values) `)`
    oilist(`scales` `(` $scales `:` type($scales) `)`
         | `zeros` `(` $zeros `:` type($zeros) `)`
         | `offsets` `(` $offsets `:` type($offsets) `)`
         | `inner` `(` $inner `:` type($inner) `)`
         | `global` `(` $globalScale `:` type($globalScale) `)`
         | `known` `(` $knownScale `)`
         | `sizes` `(` $sizes `)`)
    attr-dict `:` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_WithLayoutOp : QView_Op<"with_layout", [Pure, AttrSizedOperandSegments]> {
  let summary = "Slices, permutes, reshapes or otherwise rearranges a view";
  let description = [{
    The result's type is the source's with further layouts. The op takes a number for
    each `?` in those, in order, and a memref of indices for each gather, whose size is
    that memref's. No data moves. It may also stand in a host function.

    ```mlir
    !array = !qview.view<memref<?x64xf32>>
    !columns = !qview.view<memref<?x64xf32> to #qview.slice<at [?, 0] size [16, 64]>
                                            to #qview.permute<1, 0>>
    !rows = !qview.view<memref<?x64xf32> to #qview.gather<axis 0 size 8>>
    func.func @example(%v: !array, %row: index, %tokens: memref<8xi32>) {
      %a = qview.with_layout %v(%row) : !array to !columns
      %b = qview.with_layout %v indices(%tokens : memref<8xi32>) : !array to !rows
      return
    }
    ```
  }];
  let arguments = (ins QView_AnyView:$source, Variadic<Index>:$numbers,
                       Variadic<MemRefRankOf<[I32], [1]>>:$indices);
  let results = (outs QView_AnyView:$view);
  let builders = [
    // Infers the result's type. The layout must apply.
    OpBuilder<(ins "::mlir::Value":$source, "LayoutAttrInterface":$layout,
                   CArg<"::mlir::ValueRange", "{}">:$numbers,
                   CArg<"::mlir::ValueRange", "{}">:$indices)>
  ];
  let assemblyFormat = [{
    $source (`(` $numbers^ `)`)? (`indices` `(` $indices^ `:` type($indices) `)`)?
    attr-dict `:` type($source) `to` type($view)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// An operand for each field that the result adds to the source's. The size of a
    /// gather has its indices.
    ::llvm::SmallVector<std::pair<ViewField, ::mlir::Value>> getAddedFields();
  }];
}

def QView_WithScaleOp : QView_Op<"with_scale", [
    Pure, TypesMatchWith<"the result has a whole scale", "source", "view",
                         "withWholeScale($_self)">]> {
  let summary = "Gives a view whose whole scale is known";
  let description = [{
    The result reads the same codes, with `scale` in place of every level of scales.
    Its type is the source's with `#qview.known_scale<whole>`.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
    func.func @example(%w: !view, %i: index) {
      %scale = qview.effective_scale %w[%i] : !view
      %block = qview.with_scale %w, %scale : !view
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$source, F32:$scale);
  let results = (outs QView_QuantizedViewType:$view);
  let assemblyFormat = "$source `,` $scale attr-dict `:` qualified(type($source))";
}

def QView_ReinterpretOp : QView_Op<"reinterpret", [Pure]> {
  let summary = "Reads the dense buffers of a view under another shape";
  let description = [{
    Only the shape, `multiple_of` and the result type may change, and `sizes` gives
    the new dynamic extents. Nothing is moved or checked: the caller promises that the
    buffers hold a tensor of the new shape. A repacked view must keep its extents.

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

def QView_TensorMapOfOp : QView_Op<"tensor_map_of", [
    Pure, TypesMatchWith<"the result is the view's storage", "view", "map",
                         "::llvm::cast<ViewType>($_self).getStorage()">]> {
  let summary = "Gives the tensor map under a view";
  let description = [{
    ```mlir
    !view = !qview.view<!qview.tensor_map<tiled, box = 8x16xi8> to #qview.permute<1, 0>>
    func.func @example(%v: !view) {
      %map = qview.tensor_map_of %v : !view
      return
    }
    ```
  }];
  let arguments = (ins QView_ViewType:$view);
  let results = (outs QView_TensorMapType:$map);
  let assemblyFormat = "$view attr-dict `:` qualified(type($view))";
}

def QView_DowncastOp : QView_Op<"downcast", [Pure]> {
  let summary = "Takes a tensor map of f32 as one of tf32, or the reverse";
  let description = [{
    The descriptor stays as it is. A tile of `tf32` is rounded as it is read, and a map
    that was made for `tf32` still rounds as it loads.

    ```mlir
    !f32 = !qview.tensor_map<tiled, box = 8x16xf32>
    !tf32 = !qview.tensor_map<tiled, box = 8x16xtf32>
    func.func @example(%map: !f32) {
      %rounding = qview.downcast %map : !f32 to !tf32
      return
    }
    ```
  }];
  let arguments = (ins QView_TensorMapType:$source);
  let results = (outs QView_TensorMapType:$map);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `to` qualified(type($map))
  }];
  let hasVerifier = 1;
}

def QView_BytesOp : QView_Op<"bytes", [Pure]> {
  let summary = "Gives one buffer of a quantized view as flat bytes";
  let description = [{
    The buffer has no digits. The result lies in its memory space, and may be written
    only if the view may.

    ```mlir
    !view = !qview.quantized_view<?x?xf32, #qview.scheme<si4, scale = f32>,
                                  #qview.known_scale<none>>
    func.func @example(%w: !view) {
      %bytes = qview.bytes values of %w : !view -> memref<?xi8>
      return
    }
    ```
  }];
  let arguments = (ins QView_ViewPartAttr:$part, QView_QuantizedViewType:$view);
  let results = (outs MemRefRankOf<[I8], [1]>:$bytes);
  let assemblyFormat = [{
    $part `of` $view attr-dict `:` qualified(type($view)) `->` type($bytes)
  }];
  let hasVerifier = 1;
}

def QView_LinearSliceOp : QView_Op<"linear_slice", [Pure]> {
  let summary = "Gives the memory from a plain view's first position to its last";
  let description = [{
    Both must be in bounds, unless the view is empty. Whatever lies between them in
    memory is included. For a window of a row, slice the view first. The result may be
    written only if the view may.

    ```mlir
    !row = !qview.view<memref<?x64xf32> to #qview.slice<at [?, 8] size [1, 16]>>
    func.func @example(%v: !row) {
      %window = qview.linear_slice %v : !row -> memref<?xf32, strided<[1], offset: ?>>
      return
    }
    ```
  }];
  let arguments = (ins QView_ViewType:$view);
  let results = (outs AnyMemRef:$elements);
  let assemblyFormat = [{
    $view attr-dict `:` qualified(type($view)) `->` type($elements)
  }];
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_VIEWOPS_TD
