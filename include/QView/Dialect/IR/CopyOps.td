//===- CopyOps.td - TMA copies and their barriers ----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_COPYOPS_TD
#define QVIEW_DIALECT_IR_COPYOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// These ops order the block's memory accesses, so they read and write it all.
class QView_CopyOp<string mnemonic, list<Trait> traits = []>
    : QView_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]> {
  let hasVerifier = 1;
}

def QView_BarrierCreateOp : QView_CopyOp<"barrier_create"> {
  let summary = "Makes a barrier in workgroup memory";
  let description = [{
    Every thread of the block runs this op, once: it must not stand in a loop.

    ```mlir
    func.func @example() {
      %full = qview.barrier_create : !qview.barrier
      %ring = qview.barrier_create : !qview.barrier<4>
      return
    }
    ```
  }];
  let results = (outs QView_BarrierType:$barrier);
  let assemblyFormat = "attr-dict `:` qualified(type($barrier))";
  let hasVerifier = 0;
}

def QView_TensorMapLoadOp
    : QView_CopyOp<"tensor_map_load", [AttrSizedOperandSegments]> {
  let summary = "Starts a TMA copy of one box into workgroup memory";
  let description = [{
    Copies the box whose first element is at `coordinates`, outermost axis first. They
    may be negative or too large: elements outside the tensor become the map's fill. The
    tile may be read after the `barrier_wait` that follows the barrier's next
    `barrier_commit`.

    Every thread of the block runs the op with the same operands, and one issues the
    copy. The lowering counts the bytes, and orders the copy after the block's earlier
    accesses to the tile.

    - The tile is contiguous, and has the box's element type and shape, divided by any
      element strides. The rows of a swizzled tile have as many bytes as the swizzle.
    - The tile is provably aligned to 128 bytes, or to eight times the swizzle, as each
      workgroup buffer of a kernel is.
    - The last coordinate is a multiple of 16 bytes.
    - For an im2col map the coordinates are those of the first pixel, within the
      corners, and `offsets` adds a filter tap to each pixel's spatial coordinates. A tap
      is unsigned, and has 16, 8 or 5 bits at rank 3, 4 or 5.
    - Over a view, the layouts map the coordinates. The box still runs along the map's
      own axes, and only the tensor's edges clip it.
    - The chip is sm_90a or later, or the pipeline has the option `cp-async`.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 64x96xi8>
    !tile = memref<64x96xi8, #gpu.address_space<workgroup>>
    func.func @example(%codes: !map, %row: index, %column: index, %tile: !tile) {
      %full = qview.barrier_create : !qview.barrier
      qview.tensor_map_load %codes[%row, %column] into %tile signal %full : !map, !tile
      qview.barrier_commit %full
      qview.barrier_wait %full
      return
    }
    ```
  }];
  let arguments = (ins
    QView_ViewOrMap:$map,
    Variadic<Index>:$coordinates,
    Variadic<Index>:$offsets,
    AnyMemRef:$tile,
    QView_BarrierType:$barrier,
    Optional<Index>:$slot);
  let assemblyFormat = [{
    $map `[` $coordinates `]` (`offsets` `(` $offsets^ `)`)? `into` $tile `signal`
    custom<Barrier>($barrier, $slot, type($barrier)) attr-dict `:` type($map) `,`
    type($tile)
  }];
}

def QView_TensorMapStoreOp : QView_CopyOp<"tensor_map_store"> {
  let summary = "Copies one box from workgroup memory into a tensor";
  let description = [{
    Takes a tiled map, or a writable view over one, and a tile as `tensor_map_load` does.
    Elements outside the tensor are left out. Every thread of the block runs the op with
    the same operands. The copy sees their earlier writes, and is complete when the op ends.

    Any coordinates are right. TMA cannot start at a negative or unaligned one, and
    overwrites up to 15 bytes past the end of a row. So the threads themselves store a box
    that would do that.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 16x32xf32>
    !tile = memref<16x32xf32, #gpu.address_space<workgroup>>
    func.func @example(%tile: !tile, %out: !map, %row: index, %column: index) {
      qview.tensor_map_store %tile into %out[%row, %column] : !tile, !map
      return
    }
    ```
  }];
  let arguments = (ins AnyMemRef:$tile, QView_ViewOrMap:$map, Variadic<Index>:$coordinates);
  let assemblyFormat = [{
    $tile `into` $map `[` $coordinates `]` attr-dict `:` type($tile) `,` type($map)
  }];
}

def QView_TensorMapPrefetchOp
    : QView_CopyOp<"tensor_map_prefetch", [AttrSizedOperandSegments]> {
  let summary = "Asks for a box, or the descriptor itself, to be cached";
  let description = [{
    Takes coordinates as `tensor_map_load` does. With none, it fetches the descriptor.
    Only the block's first thread acts.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 64x96xi8>
    func.func @example(%codes: !map, %row: index, %column: index) {
      qview.tensor_map_prefetch %codes : !map
      qview.tensor_map_prefetch %codes[%row, %column] : !map
      return
    }
    ```
  }];
  let arguments = (ins QView_ViewOrMap:$map, Variadic<Index>:$coordinates,
                       Variadic<Index>:$offsets);
  let assemblyFormat = [{
    $map (`[` $coordinates^ `]`)? (`offsets` `(` $offsets^ `)`)? attr-dict `:` type($map)
  }];
}

def QView_QuantizedLoadOp : QView_CopyOp<"quantized_load", [AttrSizedOperandSegments]> {
  let summary = "Starts a copy of a quantized tile, with its scales, into workgroup memory";
  let description = [{
    Fills each buffer of `tile` with the part of `source` that starts at `coordinates`, and
    with zero bits outside it. The op is run and awaited as `tensor_map_load` is.

    The codes come through the tensor map, which describes the source's codes as bytes.
    The block's threads copy the scales, zero points and offsets, so those may have any
    row pitch. Without a map they copy the codes too.

    - The two views have one scheme, with plain scales, and no layouts. The tile has a
      static shape, and dense buffers in workgroup memory, which may be swizzled.
    - The coordinates provably start a block, or else a tile within one. With a map they
      also start on 16 bytes of codes.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
    !tile = !qview.quantized_view<16x128xf16, #mxfp4, #qview.known_scale<none>,
        values = <space = workgroup, align = 128>, scales = <space = workgroup>>
    !map = !qview.tensor_map<tiled, box = 16x64xi8>
    func.func @example(%w: !weights, %codes: !map, %tile: !tile, %row: index,
                       %full: !qview.barrier) {
      %c0 = arith.constant 0 : index
      qview.quantized_load %w[%row, %c0] through(%codes : !map) into %tile signal %full
          : !weights, !tile
      return
    }
    ```
  }];
  let arguments = (ins
    QView_QuantizedViewType:$source,
    Variadic<Index>:$coordinates,
    Optional<QView_TensorMapType>:$map,
    QView_QuantizedViewType:$tile,
    QView_BarrierType:$barrier,
    Optional<Index>:$slot);
  let assemblyFormat = [{
    $source `[` $coordinates `]` (`through` `(` $map^ `:` qualified(type($map)) `)`)?
    `into` $tile `signal` custom<Barrier>($barrier, $slot, type($barrier)) attr-dict `:`
    qualified(type($source)) `,` qualified(type($tile))
  }];
}

class QView_BarrierOp<string mnemonic> : QView_CopyOp<mnemonic> {
  let arguments = (ins QView_BarrierType:$barrier, Optional<Index>:$slot);
  let assemblyFormat = "custom<Barrier>($barrier, $slot, type($barrier)) attr-dict";
}

def QView_BarrierCommitOp : QView_BarrierOp<"barrier_commit"> {
  let summary = "Closes the group of copies that signal a barrier";
  let description = [{
    Every thread of the block runs this op. One `barrier_wait` must follow before the
    same barrier, or slot of a ring, takes another copy or commit.

    ```mlir
    func.func @example(%ring: !qview.barrier<4>, %step: index) {
      qview.barrier_commit %ring[%step of 4]
      return
    }
    ```
  }];
}

def QView_BarrierWaitOp : QView_BarrierOp<"barrier_wait"> {
  let summary = "Waits for the committed copies of a barrier";
  let description = [{
    Every thread of the block runs this op, once for each commit. The lowering keeps
    track of the barrier's phase.

    ```mlir
    func.func @example(%ring: !qview.barrier<4>, %step: index) {
      qview.barrier_wait %ring[%step of 4]
      return
    }
    ```
  }];
}

def QView_BarrierReleaseOp : QView_BarrierOp<"barrier_release"> {
  let summary = "Tells another role that this one is done with a tile";
  let description = [{
    Every thread of one role runs this op. Once they all have, a `barrier_wait` for the
    same slot ends. A barrier that is released takes no copies and no commits, and one
    wait must follow before the slot's next release.

    ```mlir
    func.func @example(%free: !qview.barrier<4>, %step: index) {
      qview.barrier_release %free[%step of 4]
      return
    }
    ```
  }];
}

def QView_RolesOp : QView_Op<"roles", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Gives different warps of a block different work";
  let description = [{
    Each region is run by that many warps, and starts at the next multiple of four warps.
    The kernel's known block size is what they cover together, along x. Within a role,
    loads, commits, waits and `gpu.barrier` concern its own threads. Nothing waits at the
    end of the op.

    `registers` gives each role's threads a limit: a multiple of 8, from 24 to 256.
    Together they may have no more than the block starts with.

    ```mlir
    func.func @example() {
      qview.roles [8, 1] registers [232, 40] {
        // Threads 0 to 255 multiply.
      }, {
        // Threads 256 to 287 copy.
      }
      return
    }
    ```
  }];
  let arguments = (ins DenseI64ArrayAttr:$warps,
                       OptionalAttr<DenseI64ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat = "$warps (`registers` $registers^)? $roles attr-dict";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The role after the last starts at the block's size.
    int64_t getFirstThread(unsigned role);
    /// Of each thread, when the kernel starts.
    int64_t getInitialRegisters();
  }];
}

#endif // QVIEW_DIALECT_IR_COPYOPS_TD
