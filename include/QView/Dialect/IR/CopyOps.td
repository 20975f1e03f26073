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
    Copies the box whose first element is at `coordinates`, outermost axis first.
    Elements outside the tensor become zero. The tile may be read after the
    `barrier_wait` that follows the barrier's next `barrier_commit`.

    Every thread of the block runs the op with the same operands, and one issues the
    copy. The lowering counts the bytes, and orders the copy after the block's earlier
    accesses to the tile.

    - The tile is contiguous, has the box's shape and element type, and is provably
      aligned to 128 bytes, as each workgroup buffer of a kernel is.
    - The last coordinate is a multiple of 16 bytes.
    - The chip is sm_90a or later.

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
    QView_TensorMapType:$map,
    Variadic<Index>:$coordinates,
    AnyMemRef:$tile,
    QView_BarrierType:$barrier,
    Optional<Index>:$slot);
  let assemblyFormat = [{
    $map `[` $coordinates `]` `into` $tile `signal`
    custom<Barrier>($barrier, $slot, type($barrier)) attr-dict `:`
    qualified(type($map)) `,` type($tile)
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

#endif // QVIEW_DIALECT_IR_COPYOPS_TD
