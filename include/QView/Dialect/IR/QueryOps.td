//===- QueryOps.td - Ops that ask views and maps -----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QUERYOPS_TD
#define QVIEW_DIALECT_IR_QUERYOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class QView_QueryOp<string mnemonic, Type subject> : QView_Op<mnemonic, [Pure]> {
  let arguments = (ins subject:$view);
  let results = (outs Index:$result);
  let assemblyFormat = "$view attr-dict `:` qualified(type($view))";
}

class QView_AxisQueryOp<string mnemonic, Type subject>
    : QView_QueryOp<mnemonic, subject> {
  let arguments = (ins subject:$view, I64Attr:$axis);
  let assemblyFormat = "$view `[` $axis `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def QView_ShapeOp : QView_AxisQueryOp<"shape", QView_AnyShaped> {
  let summary = "Gives the extent of one axis of a view, or of a map's tensor";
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
  let hasFolder = 1;
}

def QView_RankOp : QView_QueryOp<"rank", QView_AnyShaped> {
  let summary = "Gives the number of axes of a view, or of a map's tensor";
  let description = [{
    ```mlir
    func.func @example(%map: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
      %two = qview.rank %map : !qview.tensor_map<tiled, box = 8x16xi8>
      return %two : index
    }
    ```
  }];
}

def QView_LenOp : QView_QueryOp<"len", QView_AnyShaped> {
  let summary = "Gives the product of the extents of a view, or of a map's tensor";
  let description = [{
    ```mlir
    func.func @example(%v: !qview.view<memref<?x64xf16>>) -> index {
      %elements = qview.len %v : !qview.view<memref<?x64xf16>>
      return %elements : index
    }
    ```
  }];
}

def QView_VectorSizeOp : QView_QueryOp<"vector_size", QView_AnyShaped> {
  let summary = "Gives the width at which a view is best accessed";
  let description = [{
    The largest power of two of lanes that lie side by side in at most 16 bytes, when
    the position is a multiple of it. It is 1 for a transposed view, and for a tensor
    map. The result becomes a constant.

    ```mlir
    func.func @example(%v: !qview.view<memref<?x64xf16>>) -> index {
      %eight = qview.vector_size %v : !qview.view<memref<?x64xf16>>
      return %eight : index
    }
    ```
  }];
}

def QView_StrideOp : QView_AxisQueryOp<"stride", QView_TensorMapType> {
  let summary = "Gives the stride of one axis of a map's tensor, in elements";
  let description = [{
    ```mlir
    func.func @example(%map: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
      %pitch = qview.stride %map[0] : !qview.tensor_map<tiled, box = 8x16xi8>
      return %pitch : index
    }
    ```
  }];
}

def QView_BufferLenOp : QView_QueryOp<"buffer_len", QView_TensorMapType> {
  let summary = "Counts from the first element of a map's tensor to its last, gaps too";
  let description = [{
    ```mlir
    func.func @example(%map: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
      %span = qview.buffer_len %map : !qview.tensor_map<tiled, box = 8x16xi8>
      return %span : index
    }
    ```
  }];
}

def QView_CoordinateOp : QView_AxisQueryOp<"coordinate", QView_TensorMapType> {
  let summary = "Gives one coordinate of the element at an offset in a map's tensor";
  let description = [{
    It is `(offset ÷ stride) mod extent`. For the offset of an element of a tensor without
    gaps, that is the element's coordinate.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 8x16xi8>
    func.func @example(%map: !map, %offset: index) -> index {
      %row = qview.coordinate %map[0] at %offset : !map
      return %row : index
    }
    ```
  }];
  let arguments = (ins QView_TensorMapType:$view, I64Attr:$axis, Index:$offset);
  let assemblyFormat = [{
    $view `[` $axis `]` `at` $offset attr-dict `:` qualified(type($view))
  }];
}

#endif // QVIEW_DIALECT_IR_QUERYOPS_TD
