//===- HostOps.td - Ops of host functions ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_HOSTOPS_TD
#define QVIEW_DIALECT_IR_HOSTOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_DequantizeOp
    : QView_Op<"dequantize", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Writes all values of a view to memory";
  let description = [{
    Stands in a host function, and becomes launches of generated kernels. The output
    has the view's shape and result type and any strides. Both lie in global memory,
    and they must not overlap. Where a layout leaves the stored tensor, the output is +0.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>>
    func.func @expand(%w: !weights, %out: memref<?x?xf16>) {
      qview.dequantize %w into %out : !weights into memref<?x?xf16>
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, AnyStridedMemRef:$output);
  let assemblyFormat = [{
    $view `into` $output attr-dict `:` qualified(type($view)) `into` type($output)
  }];
  let hasVerifier = 1;
}

def QView_QuantizeOp : QView_Op<"quantize", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Fills a view with the codes that stand for an array";
  let description = [{
    Stands in a host function, and becomes launches of generated kernels. The input has
    the view's shape and result type and any strides, and the view is writable.

    The op chooses and stores each block's scale, zero point and offset, as
    `write_scale` does, and the global scale unless that is known. With `keep_scales`
    it uses those that the view holds, and writes only codes. Views with layouts,
    quantized scales or a whole scale need that.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>, writable = true>
    func.func @shrink(%x: memref<?x?xf16>, %w: !weights) {
      qview.quantize %x into %w : memref<?x?xf16> into !weights
      return
    }
    ```
  }];
  let arguments = (ins AnyStridedMemRef:$input, QView_QuantizedViewType:$view,
                       UnitAttr:$keep_scales);
  let assemblyFormat = [{
    $input `into` $view (`keep_scales` $keep_scales^)? attr-dict `:` type($input) `into`
    qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_MatmulOp : QView_Op<"matmul", [
    AttrSizedOperandSegments, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Computes `x · wᵀ` on the tensor cores";
  let description = [{
    Stands in a host function, and becomes launches of generated kernels. The activations
    are M by K and the weights N by K, of one type: f16, bf16, or f32 or tf32, which are
    both rounded to tf32. The output is M by N, in f16, bf16 or f32, and overlaps no other
    operand. Both memrefs may have any strides.

    | Operand | Meaning |
    |---|---|
    | `bias` | N numbers that are added to each row, or E by N with experts |
    | `experts` | E + 1 rising offsets. The weights are E by N by K, and expert `e` makes the output's rows from `offsets[e]` to `offsets[e + 1]`. No other row is written. |
    | `tokens` | For each row of the output, its row of the activations. One that is out of bounds stands for zeros. |
    | `expert_scales` | A further global scale for each expert. It divides if the scheme's does. |
    | `workspace` | Bytes for partial sums, in place of those that the runtime would allocate. K is split only as far as they allow. |

    The attribute `schedule` replaces the cost model's choice of kernels.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
    !matrix = memref<16x?xf16>
    func.func @linear(%x: !matrix, %w: !weights, %bias: memref<?xf16>, %y: !matrix) {
      qview.matmul %x, %w into %y bias(%bias : memref<?xf16>) : !matrix, !weights into !matrix
      return
    }
    ```
  }];
  let arguments = (ins
    AnyStridedMemRef:$activations,
    QView_QuantizedViewType:$weights,
    AnyStridedMemRef:$output,
    Optional<AnyStridedMemRef>:$bias,
    Optional<AnyStridedMemRef>:$experts,
    Optional<AnyStridedMemRef>:$tokens,
    Optional<AnyStridedMemRef>:$expert_scales,
    Optional<AnyStridedMemRef>:$workspace,
    OptionalAttr<QView_ScheduleAttr>:$schedule);
  let assemblyFormat = [{
    $activations `,` $weights `into` $output
    oilist(`bias` `(` $bias `:` type($bias) `)`
         | `experts` `(` $experts `:` type($experts) `)`
         | `tokens` `(` $tokens `:` type($tokens) `)`
         | `expert_scales` `(` $expert_scales `:` type($expert_scales) `)`
         | `workspace` `(` $workspace `:` type($workspace) `)`)
    attr-dict `:` type($activations) `,` qualified(type($weights)) `into` type($output)
  }];
  let hasVerifier = 1;
}

def QView_RepackOp : QView_Op<"repack", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Copies a view's codes into another arrangement";
  let description = [{
    Stands in a host function, and becomes a launch of a generated kernel. The views have
    one shape and scheme, and no layouts. The target is writable, and its values are dense
    or `#qview.fragments`. Only codes are copied, so the two may share their scales.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !stored = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
    !repacked = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>,
                                      values = <layout = #qview.fragments<f16>>, writable = true>
    func.func @example(%from: !stored, %to: !repacked) {
      qview.repack %from into %to : !stored into !repacked
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$source, QView_QuantizedViewType:$target);
  let assemblyFormat = [{
    $source `into` $target attr-dict `:` qualified(type($source)) `into`
    qualified(type($target))
  }];
  let hasVerifier = 1;
}

def QView_TensorMapCreateOp : QView_Op<"tensor_map_create", [Pure]> {
  let summary = "Describes a memref to the TMA unit";
  let description = [{
    Stands in a host function; the runtime encodes the descriptor and checks the
    driver's limits. The memref has the map's rank and element type, or f32 for tf32,
    and its last stride is 1.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 16x128xi8>
    func.func @example(%codes: memref<?x128xi8>) {
      %map = qview.tensor_map_create %codes : memref<?x128xi8> -> !map
      return
    }
    ```
  }];
  let arguments = (ins AnyStridedMemRef:$source);
  let results = (outs QView_TensorMapType:$map);
  let assemblyFormat = [{
    $source attr-dict `:` type($source) `->` qualified(type($map))
  }];
  let hasVerifier = 1;
}

def QView_VariantsOp : QView_Op<"variants", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs the first of several launch sequences that fits";
  let description = [{
    Stands in a host function. A region fits when each `cf.assert` in it holds and the
    arguments meet the assumptions of the kernels that it launches. If none fits, the
    runtime refuses the whole call.

    ```mlir
    func.func @example(%aligned: i1) {
      qview.variants ["fast", "general"] {
        cf.assert %aligned, "the rows are aligned"
      }, {
      }
      return
    }
    ```
  }];
  let arguments = (ins StrArrayAttr:$names);
  let regions = (region VariadicRegion<SizedRegion<1>>:$variants);
  let assemblyFormat = "$names $variants attr-dict";
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_HOSTOPS_TD
