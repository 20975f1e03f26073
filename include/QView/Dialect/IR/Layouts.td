//===- Layouts.td - Layouts of views and buffers -----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_LAYOUTS_TD
#define QVIEW_DIALECT_IR_LAYOUTS_TD

include "QView/Dialect/IR/LayoutInterface.td"
include "QView/Dialect/IR/QViewDialect.td"

def QView_Numbers : ArrayRefParameter<"::qview::LayoutNumber">;

class QView_Layout<string name, string mnemonic, list<string> methods = []>
    : QView_Attr<name, mnemonic, [
        DeclareAttrInterfaceMethods<QView_LayoutAttrInterface, methods>]>;

def QView_SliceAttr : QView_Layout<"Slice", "slice", ["mayLeaveSource"]> {
  let summary = "Takes a window of a view";
  let description = [{
    Position `p` is the source's `at + p × step`. A step may be negative or zero.
    The window may stick out of the source, on either side: that is how to pad.

    In all layouts a number is a constant, `?` for an operand, or `?*32` for 32 times
    an operand.

    ```mlir
    #rows = #qview.slice<at [?, 0] size [16, 64]>
    #padded = #qview.slice<at [-1, -1] size [10, 10]>
    #reversed = #qview.slice<at [63] size [64] step [-1]>
    ```
  }];
  let parameters = (ins QView_Numbers:$offsets, QView_Numbers:$sizes,
                        OptionalArrayRefParameter<"::qview::LayoutNumber">:$steps);
  let assemblyFormat = [{
    `<` `at` ` ` `[` $offsets `]` `size` ` ` `[` $sizes `]`
    (`step` ` ` `[` $steps^ `]`)? `>`
  }];
}

def QView_PermuteAttr : QView_Layout<"Permute", "permute", ["mayLeaveSource"]> {
  let summary = "Reorders the axes of a view";
  let description = [{
    Lists the source's axis for each axis of the result, as NumPy's `transpose` does.

    ```mlir
    #transposed = #qview.permute<1, 0>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$axes);
  let assemblyFormat = "`<` $axes `>`";
}

def QView_ReshapeAttr
    : QView_Layout<"Reshape", "reshape", ["mayLeaveSource", "mayDivideNegatives"]> {
  let summary = "Gives a view another shape, in row-major order";
  let description = [{
    If dynamic extents give the result more elements than the source, the rest are out
    of bounds.

    ```mlir
    #blocks = #qview.reshape<?, 32>
    ```
  }];
  let parameters = (ins QView_Numbers:$sizes);
  let assemblyFormat = "`<` $sizes `>`";
}

def QView_TileAttr : QView_Layout<"Tile", "tile", ["mayLeaveSource"]> {
  let summary = "Cuts the trailing axes of a view into tiles";
  let description = [{
    The result's axes are the untouched ones, then those that count tiles, then those
    within a tile: `<16, 32>` turns `100x64` into `7x2x16x32`. What a partial tile
    lacks is out of bounds.

    ```mlir
    #tiles = #qview.tile<16, 32>
    ```
  }];
  let parameters = (ins QView_Numbers:$sizes);
  let assemblyFormat = "`<` $sizes `>`";
}

def QView_BroadcastAttr
    : QView_Layout<"Broadcast", "broadcast", ["mayLeaveSource"]> {
  let summary = "Repeats a view along new axes, and along axes of extent 1";
  let description = [{
    The rules are NumPy's, except that only a static extent of 1 is repeated.

    ```mlir
    #rows = #qview.broadcast<8, 64>
    ```
  }];
  let parameters = (ins QView_Numbers:$sizes);
  let assemblyFormat = "`<` $sizes `>`";
}

def QView_StridedAttr : QView_Layout<"Strided", "strided"> {
  let summary = "Lays a shape with strides over a view of rank 1";
  let description = [{
    Position `p` is the source's `at + Σ p × stride`, counted in elements.

    ```mlir
    #pitched = #qview.strided<at 0 size [?, 60] stride [64, 1]>
    ```
  }];
  let parameters = (ins "::qview::LayoutNumber":$offset, QView_Numbers:$sizes,
                        QView_Numbers:$strides);
  let assemblyFormat = [{
    `<` `at` $offset `size` ` ` `[` $sizes `]` `stride` ` ` `[` $strides `]` `>`
  }];
}

def QView_AffineAttr : QView_Layout<"Affine", "affine"> {
  let summary = "Maps positions with an affine map";
  let description = [{
    The map takes a position of the result to one of the source. Each of its symbols
    is an operand, after those of the sizes.

    ```mlir
    #diagonal = #qview.affine<size [?] affine_map<(i) -> (i, i)>>
    #windows = #qview.affine<size [64, 3] affine_map<(i, k)[pad] -> (i + k - pad)>>
    ```
  }];
  let parameters = (ins QView_Numbers:$sizes, "::mlir::AffineMapAttr":$map);
  let assemblyFormat = "`<` `size` ` ` `[` $sizes `]` $map `>`";
}

def QView_GatherAttr
    : QView_Layout<"Gather", "gather", ["mayLeaveSource", "getIndexedAxis"]> {
  let summary = "Looks up one coordinate in an array";
  let description = [{
    On `axis`, position `p` is the source's `indices[p]`. The indices are a contiguous
    memref of `size` i32 values in global memory. An index that is negative or too
    large is out of bounds.

    ```mlir
    #tokens = #qview.gather<axis 0 size ?>
    ```
  }];
  let parameters = (ins "int64_t":$axis, "::qview::LayoutNumber":$size);
  let assemblyFormat = "`<` `axis` $axis `size` $size `>`";
}

def QView_ChainAttr : QView_Attr<"Chain", "chain"> {
  let summary = "The shape of a stored tensor, and the layouts over it";
  let description = [{
    Each layout takes the result of the one before it.

    ```mlir
    #corner = #qview.chain<?x64 to #qview.permute<1, 0> to #qview.slice<at [0, 0] size [8, 8]>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$storedShape,
                        ArrayRefParameter<"LayoutAttrInterface">:$layouts);
  let assemblyFormat = [{
    `<` custom<StoredShape>($storedShape) `` custom<Layouts>($layouts) `>`
  }];
  let genVerifyDecl = 1;
}

def QView_DenseLayoutAttr : QView_Attr<"DenseLayout", "dense"> {
  let summary = "Row-major buffer without gaps";
  let description = [{
    Codes and zero points form a little-endian bit stream along the last axis, and
    each row starts on a byte: four FP6 codes fill three bytes. Scales and offsets are
    row-major arrays with one entry per block.
  }];
}

def QView_DigitsAttr : QView_Attr<"Digits", "digits"> {
  let summary = "Buffer with a bit stride for each digit of each coordinate";
  let description = [{
    Each axis lists its digits, fastest first, as `extent: stride`. The last digit has
    only a stride. An entry's first bit is `offset + Σ digit × stride`, counted from
    the lowest bit of the buffer's first byte. A stride may be negative if its digit
    has an extent and the offset makes up for it.

    ```mlir
    // 4-bit codes [n, k], packed along k into i32 words [k / 8, n].
    #gptq = #qview.digits<[32], [8: 4, ?*32]>
    // Records of 18 bytes: an f16, then code j and code j + 16 in byte j.
    #q4_0 = #qview.digits<[?*16], [16: 8, 2: 4, 144], offset 16>
    // The high nibble first.
    #nf4 = #qview.digits<[2: -4, 8], offset 4>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"::qview::Digit">:$digits,
                        "int64_t":$offset);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const;
    /// Each digit's extent and stride, and then the offset.
    ::llvm::SmallVector<LayoutNumber> getNumbers() const;
  }];
}

def QView_FragmentsAttr : QView_Attr<"Fragments", "fragments"> {
  let summary = "Codes in the order that tensor cores take them";
  let description = [{
    A layout for the `values` of a tensor of rank 2 or more, which `qview.repack` writes.
    The codes lie in tiles of 16 rows, and their bits where they are cheapest to decode
    to the given type, `f16` or `bf16`. Any read is right, of any result type. The
    manual's page on matmul gives the place of each bit.

    ```mlir
    #repacked = #qview.buffer<layout = #qview.fragments<bf16>>
    ```
  }];
  let parameters = (ins "::mlir::Type":$half);
  let assemblyFormat = "`<` $half `>`";
  let genVerifyDecl = 1;
}

#endif // QVIEW_DIALECT_IR_LAYOUTS_TD
