//===- FragmentOps.td - Ops on tensor-core fragments -------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_FRAGMENTOPS_TD
#define QVIEW_DIALECT_IR_FRAGMENTOPS_TD

include "QView/Dialect/IR/AccessOps.td"

// A warp works on a tile together. Lane 4g + t holds a part of the rows g, g + 8,
// g + 16 and so on, as the rows of a 2-D vector.
def QView_Operands : FixedVectorOfRankAndType<[2], [F16, BF16, TF32, F32]>;
def QView_Sums : FixedVectorOfRankAndType<[2], [F32]>;

def QView_FragmentReadOp : QView_Op<"fragment_read", [QView_ReadsMemory]> {
  let summary = "Reads a warp's tile of a view, as tensor cores take it";
  let description = [{
    The view is plain or quantized, and the indices give the tile's corner on its last two
    axes. A result of `R` by `L` lanes is one thread's share of `8R` rows and `4L`
    columns. Lane `4g + t` of the warp gets the rows `g + 8r`, and of each the `L` columns
    from `t × L` on. So with `L` as long as a block, a thread needs one scale for a row.

    That is not the tensor cores' order of columns, but `mma` only needs both operands
    to agree. `mma_start` does need it, and `interleaved` gives it: the four threads take
    turns, with 32 bits of results each.

    A `checked` read gives 0 out of bounds.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
    func.func @example(%w: !view, %row: index, %column: index) {
      %tile = qview.fragment_read %w[%row, %column] : !view -> vector<2x32xf16>
      return
    }
    ```
  }];
  let arguments = (ins QView_AnyView:$view, Variadic<Index>:$indices, UnitAttr:$checked,
                       UnitAttr:$interleaved);
  let results = (outs QView_Operands:$result);
  let assemblyFormat = [{
    $view `[` $indices `]` oilist(`checked` $checked | `interleaved` $interleaved)
    attr-dict `:` type($view) `->` type($result)
  }];
  let hasVerifier = 1;
}

def QView_FragmentWriteOp : QView_Op<"fragment_write", [QView_WritesMemory]> {
  let summary = "Writes a warp's sums to a plain view";
  let description = [{
    Takes a vector that is laid out as the result of `mma`, in the view's element type.
    The view's last two axes are those of `x · wᵀ`, and the indices give the tile's corner.
    A `checked` write leaves out what is out of bounds.

    ```mlir
    !view = !qview.view<memref<?x?xf32>, writable>
    func.func @example(%sums: vector<2x4xf32>, %y: !view, %token: index, %row: index) {
      qview.fragment_write %sums, %y[%token, %row] checked : vector<2x4xf32>, !view
      return
    }
    ```
  }];
  let arguments = (ins QView_Operands:$value, QView_ViewType:$view,
                       Variadic<Index>:$indices, UnitAttr:$checked);
  let assemblyFormat = [{
    $value `,` $view `[` $indices `]` (`checked` $checked^)? attr-dict `:` type($value)
    `,` qualified(type($view))
  }];
  let hasVerifier = 1;
}

// These have effects so that nothing moves them to where the warp has parted.
def QView_MmaOp : QView_Op<"mma", [AllTypesMatch<["sums", "result"]>]> {
  let summary = "Multiplies two fragments on the tensor cores";
  let description = [{
    Adds `x · wᵀ` to the sums. Every thread of the warp runs the op. Both fragments have
    one element type and `L` columns, which fill a multiple of 8 bytes; f32 is rounded to
    tf32. The weights have an even number `R` of rows, and the activations any number `T`.

    The sums are `R` by `2T`. Element `[r, c]` of lane `4g + t` belongs to row `g + 8r` of
    the weights and row `8 × (c ÷ 2) + 2t + c mod 2` of the activations.

    ```mlir
    func.func @example(%w: vector<2x32xf16>, %x: vector<1x32xf16>, %sums: vector<2x2xf32>) {
      %next = qview.mma %w, %x, %sums : vector<2x32xf16>, vector<1x32xf16>, vector<2x2xf32>
      return
    }
    ```
  }];
  let arguments = (ins QView_Operands:$weights, QView_Operands:$activations,
                       QView_Sums:$sums);
  let results = (outs QView_Sums:$result);
  let assemblyFormat = [{
    $weights `,` $activations `,` $sums attr-dict `:` type($weights) `,`
    type($activations) `,` type($sums)
  }];
  let hasVerifier = 1;
}

def QView_MmaStartOp : QView_Op<"mma_start", [AllTypesMatch<["sums", "pending"]>]> {
  let summary = "Starts a warpgroup's product of fragments and a tile";
  let description = [{
    Does what `mma` does, with `wgmma`, on sm_90a. Four warps, from a multiple of four on,
    run the op together. Each brings 16 rows by 64 columns of weights, `interleaved`. They
    share the activations: a tile of 8 to 256 rows in workgroup memory, as a copy with
    `swizzle = 128` leaves it. If threads wrote it, they must fence it for the async proxy.

    The only use of the result is an `mma_wait` in the same block of code. Until then the
    tile must not change, and other work overlaps with the product.

    ```mlir
    !tile = memref<16x64xf16, #gpu.address_space<workgroup>>
    func.func @example(%w: vector<2x16xf16>, %x: !tile, %sums: vector<2x4xf32>) {
      %pending = qview.mma_start %w, %x, %sums : vector<2x16xf16>, !tile, vector<2x4xf32>
      %next = qview.mma_wait %pending : vector<2x4xf32>
      return
    }
    ```
  }];
  let arguments = (ins FixedVectorOfRankAndType<[2], [F16, BF16]>:$weights,
                       MemRefRankOf<[F16, BF16], [2]>:$tile, QView_Sums:$sums);
  let results = (outs QView_Sums:$pending);
  let assemblyFormat = [{
    $weights `,` $tile `,` $sums attr-dict `:` type($weights) `,` type($tile) `,`
    type($sums)
  }];
  let hasVerifier = 1;
}

def QView_MmaWaitOp : QView_Op<"mma_wait", [AllTypesMatch<["pending", "result"]>]> {
  let summary = "Waits for the sums of an `mma_start`";
  let arguments = (ins QView_Sums:$pending);
  let results = (outs QView_Sums:$result);
  let assemblyFormat = "$pending attr-dict `:` type($pending)";
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_FRAGMENTOPS_TD
