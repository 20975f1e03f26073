//===- AccessOps.td - Reads and writes of views ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_ACCESSOPS_TD
#define QVIEW_DIALECT_IR_ACCESSOPS_TD

include "QView/Dialect/IR/QViewTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// A view is not a memref, so these effects name no operand: alias analysis must
// assume that any write may reach the view's buffers.
defvar QView_ReadsMemory = MemoryEffects<[MemRead]>;
defvar QView_WritesMemory = MemoryEffects<[MemRead, MemWrite]>;

class QView_ReadOpBase<string mnemonic, Type viewType> : QView_Op<mnemonic, [
    QView_ReadsMemory, AttrSizedOperandSegments,
    OptionalTypesMatchWith<"the fallback has the type of the result",
                           "result", "fallback", "$_self">]> {
  let arguments = (ins
    viewType:$view,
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
  }];
}

class QView_WriteOpBase<string mnemonic, Type viewType>
    : QView_Op<mnemonic, [QView_WritesMemory]> {
  let arguments = (ins AnyType:$value, viewType:$view, Variadic<Index>:$indices,
                       UnitAttr:$checked);
  let assemblyFormat = [{
    $value `,` $view `[` $indices `]` (`checked` $checked^)? attr-dict `:` type($value)
    `,` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_ReadOp : QView_ReadOpBase<"read", QView_ViewOrMap> {
  let summary = "Reads elements of a plain view";
  let description = [{
    Gives one element, or a vector of up to 256 that runs along the last axis. Any
    position and width is right. A read is fastest where the index arithmetic shows
    that the position is a multiple of the width.

    A plain read promises that every lane is in bounds. Otherwise each lane is tested,
    as by `is_in_bounds`, and a lane that is out of bounds touches no memory. It is 0
    in a `checked` read, and the fallback's lane in a `masked` one.

    ```mlir
    !view = !qview.view<memref<?xf32>>
    func.func @example(%v: !view, %i: index, %fallback: f32) {
      %a = qview.read %v[%i] checked : !view -> vector<4xf32>
      %b = qview.read %v[%i] masked(%fallback) : !view -> f32
      return
    }
    ```
  }];
}

def QView_WriteOp : QView_WriteOpBase<"write", QView_ViewOrMap> {
  let summary = "Writes elements of a plain view";
  let description = [{
    Takes positions and widths as `read` does. A `checked` write leaves out the lanes
    that are out of bounds.

    ```mlir
    !view = !qview.view<memref<?xf32>, writable>
    func.func @example(%x: vector<4xf32>, %v: !view, %i: index) {
      qview.write %x, %v[%i] checked : vector<4xf32>, !view
      return
    }
    ```
  }];
}

def QView_QuantizedReadOp
    : QView_ReadOpBase<"quantized_read", QView_QuantizedViewType> {
  let summary = "Reads dequantized values from a view";
  let description = [{
    Takes positions, widths and bounds as `read` does. A lane that is out of bounds is
    +0 in a `checked` read, whatever the scheme.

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
}

def QView_QuantizedWriteOp
    : QView_WriteOpBase<"quantized_write", QView_QuantizedViewType> {
  let summary = "Encodes values with a view's scales, and stores the codes";
  let description = [{
    Takes positions, widths and bounds as `write` does, and rounds as `encode` does.
    The scales, zero points and offsets are those in the view; `write_scale` sets them.

    Other codes keep their bits, so threads may share a byte. Codes of fewer than 8 bits
    are stored plainly where they provably fill aligned 32-bit words, and elsewhere with
    atomics on those words. The buffer's last word must be there in full.

    ```mlir
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?xf16, #mxfp6, #qview.known_scale<none>, writable = true>
    func.func @example(%x: vector<32xf16>, %w: !view, %i: index) {
      qview.quantized_write %x, %w[%i] : vector<32xf16>, !view
      return
    }
    ```
  }];
}

def QView_WriteScaleOp : QView_Op<"write_scale", [QView_WritesMemory]> {
  let summary = "Chooses and stores the scale of one block";
  let description = [{
    Takes the least and the greatest value of the block that holds the position, which
    must be in bounds. Stores the scale, and the zero point and offset if the scheme
    has them, by the rules in the manual's page on numerics. A NaN or an infinity makes
    the scale NaN. The global scale of a two-level scheme must be in place.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?xf32, #mxfp4, #qview.known_scale<none>, writable = true>
    func.func @example(%x: vector<32xf32>, %w: !view, %i: index) {
      %low = vector.reduction <minimumf>, %x : vector<32xf32> into f32
      %high = vector.reduction <maximumf>, %x : vector<32xf32> into f32
      qview.write_scale %w[%i] range(%low, %high) : !view
      qview.quantized_write %x, %w[%i] : vector<32xf32>, !view
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, Variadic<Index>:$indices,
                       F32:$low, F32:$high);
  let assemblyFormat = [{
    $view `[` $indices `]` `range` `(` $low `,` $high `)` attr-dict `:`
    qualified(type($view))
  }];
  let hasVerifier = 1;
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

def QView_ReadCodesOp : QView_Op<"read_codes", [QView_ReadsMemory]> {
  let summary = "Reads codes of a view without decoding them";
  let description = [{
    The codes run along the last axis, and must be in bounds. With `read_block` and
    `decode` it does the work of `quantized_read` in steps, so that a kernel can load
    well before it decodes.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !view = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
    func.func @example(%w: !view, %i: index) {
      %codes = qview.read_codes %w[%i] : !view -> !qview.packed<32 x f4E2M1FN>
      return
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, Variadic<Index>:$indices);
  let results = (outs QView_PackedType:$codes);
  let assemblyFormat = [{
    $view `[` $indices `]` attr-dict `:` qualified(type($view)) `->`
    qualified(type($codes))
  }];
  let hasVerifier = 1;
}

def QView_ReadBlockOp : QView_Op<"read_block", [
    QView_ReadsMemory, InferTypeOpAdaptor]> {
  let summary = "Reads what `decode` needs of the block that holds a position";
  let description = [{
    Gives the scale, then the zero point and the offset if the scheme stores them. The
    scale has the scheme's type, or is an f32 where it is known, quantized or combined
    with a global scale. `without_global` leaves that last factor out, unless the scale
    is whole. The position must be in bounds.

    ```mlir
    #awq = #qview.scheme<ui4, block = [128], scale = f16, zero = stored>
    !view = !qview.quantized_view<?xf16, #awq, #qview.known_scale<none>>
    func.func @example(%w: !view, %i: index) -> f16 {
      %scale, %zero = qview.read_block %w[%i] : !view
      return %scale : f16
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view, Variadic<Index>:$indices,
                       UnitAttr:$without_global);
  let results = (outs Variadic<AnyType>:$terms);
  let assemblyFormat = [{
    $view `[` $indices `]` (`without_global` $without_global^)? attr-dict `:`
    qualified(type($view))
  }];
  let hasVerifier = 1;
}

def QView_GlobalScaleOp : QView_Op<"global_scale", [QView_ReadsMemory]> {
  let summary = "Gives the second level of a two-level view's scales";
  let description = [{
    ```mlir
    #nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
    !view = !qview.quantized_view<?xf16, #nvfp4, #qview.known_scale<none>>
    func.func @example(%w: !view) -> f32 {
      %global = qview.global_scale %w : !view
      return %global : f32
    }
    ```
  }];
  let arguments = (ins QView_QuantizedViewType:$view);
  let results = (outs F32:$scale);
  let assemblyFormat = "$view attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def QView_IsInBoundsOp : QView_Op<"is_in_bounds", [QView_ReadsMemory]> {
  let summary = "Tells whether a position of a view holds an element";
  let description = [{
    It does if it lies within the view's shape, and each layout maps it to within its
    source's. Coordinates are signed, and negative ones are out of bounds. A vector of
    `i1` tests that many lanes along the last axis.

    ```mlir
    !view = !qview.view<memref<8xf32> to #qview.slice<at [-1] size [10]>>
    func.func @example(%v: !view, %i: index) -> vector<4xi1> {
      %inside = qview.is_in_bounds %v[%i] : !view -> vector<4xi1>
      return %inside : vector<4xi1>
    }
    ```
  }];
  let arguments = (ins QView_AnyView:$view, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $view `[` $indices `]` attr-dict `:` type($view) `->` type($result)
  }];
  let hasVerifier = 1;
}

#endif // QVIEW_DIALECT_IR_ACCESSOPS_TD
