//===- QViewTypes.td - Views, tensor maps and barriers -----*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWTYPES_TD
#define QVIEW_DIALECT_IR_QVIEWTYPES_TD

include "QView/Dialect/IR/QViewAttrs.td"

class QView_Type<string name, string typeMnemonic>
    : TypeDef<QView_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def QView_ViewType : QView_Type<"View", "view"> {
  let summary = "memory under a chain of layouts";
  let description = [{
    A strided memref of rank 1 to 5, in global or workgroup memory, or a tensor map, and
    then any layouts. A view over a map serves only copies, whose coordinates it maps.
    Each layout takes the result of the one before it, and the last gives the view's
    shape. Only a `writable` view can be written. A `swizzle` of 32, 64 or 128 bytes
    undoes that of the TMA copy that filled the memref.

    ```mlir
    !transposed = !qview.view<memref<?x64xf32> to #qview.permute<1, 0>, writable>
    !tile = !qview.view<memref<64x64xf16, #gpu.address_space<workgroup>>, swizzle = 128>
    ```
  }];
  let parameters = (ins
    "::mlir::Type":$storage,
    ArrayRefParameter<"LayoutAttrInterface">:$layouts,
    "bool":$writable,
    "int64_t":$swizzle);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<int64_t> getStoredShape() const;
    ::mlir::Type getElementType() const;
  }];
}

def QView_QuantizedViewType : QView_Type<"QuantizedView", "quantized_view"> {
  let summary = "view of a quantized tensor";
  let description = [{
    The logical shape (rank 1 to 5), the result type (`f16`, `bf16`, `tf32`, `f32` or
    `f64`), the scheme and the known scale. Positions count elements. Optional
    parameters follow:

    - `layout` gives the shape of the stored tensor and the layouts over it, as
      `#qview.chain` does. Blocks and buffers belong to the stored tensor.
    - `multiple_of` promises, for each stored axis, a number that divides its extent.
      With dynamic rows it is what lets a read use wide loads.
    - `values`, `scales`, `zeros` and `offsets` describe the buffers, as
      `#qview.buffer` does.
    - `writable = true` allows writes.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>,
                                     multiple_of = [1, 32]>
    !tile = !qview.quantized_view<64x128xf16, #mxfp4, #qview.known_scale<whole>,
                                  values = <space = workgroup>>
    !transposed = !qview.quantized_view<64x?xf16, #mxfp4, #qview.known_scale<none>,
                                        layout = <?x64 to #qview.permute<1, 0>>>
    ```
  }];
  defvar buffer = DefaultValuedParameter<"BufferAttr", "BufferAttr::get($_ctxt)">;
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$shape,
    "::mlir::Type":$resultType,
    "SchemeAttr":$scheme,
    "KnownScaleAttr":$knownScale,
    OptionalParameter<"::mlir::DenseI64ArrayAttr">:$multiple_of,
    buffer:$values,
    buffer:$scales,
    buffer:$zeros,
    buffer:$offsets,
    DefaultValuedParameter<"bool", "false">:$writable,
    OptionalParameter<"ChainAttr">:$layout);
  let assemblyFormat = [{
    `<` custom<ShapeAndType>($shape, $resultType) `,` qualified($scheme) `,`
    qualified($knownScale)
    (`,` struct($multiple_of, $values, $scales, $zeros, $offsets,
                custom<Flag>($writable), $layout)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return getShape().size(); }
    ::llvm::ArrayRef<int64_t> getStoredShape() const {
      return getLayout() ? getLayout().getStoredShape() : getShape();
    }
    /// The block's extent on a stored axis; `kDynamic` if one block spans it.
    int64_t getBlockExtent(unsigned axis) const {
      return getScheme().getBlockExtent(axis, getStoredShape().size());
    }
    /// Whether it has no layouts, and dense buffers without a swizzle.
    bool isDense() const;
    bool liesInGlobalMemory() const;
    /// Whether its values have the layout `#qview.fragments`.
    bool isRepacked() const;

    /// Whether the block scales, and the global scale, lie in memory.
    bool loadsScales() const;
    bool loadsGlobalScale() const;
    /// Whether the view carries a known scale that is not a constant.
    bool carriesScale() const;
  }];
}

def QView_AnyView : AnyTypeOf<[QView_ViewType, QView_QuantizedViewType]>;

def QView_PackedType : QView_Type<"Packed", "packed"> {
  let summary = "codes held in 32-bit registers";
  let description = [{
    From 1 to 256 codes of a scheme's element type, as a little-endian bit stream.

    ```mlir
    !codes = !qview.packed<16 x f6E2M3FN>
    ```
  }];
  let parameters = (ins "int64_t":$count, "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "int64_t":$count,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), count, elementType);
    }]>
  ];
  let assemblyFormat = "`<` custom<CountAndType>($count, $elementType) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    unsigned getCodeBits() const {
      return getElementType().getIntOrFloatBitWidth();
    }
    /// The `vector<Wxi32>` that holds the codes.
    ::mlir::VectorType getWordsType() const;
  }];
}

def QView_TensorMapType : QView_Type<"TensorMap", "tensor_map"> {
  let summary = "TMA descriptor";
  let description = [{
    A descriptor that a kernel takes by value. Every list has the outermost axis first.
    Elements are integers or floats of 8 to 64 bits, so packed codes are copied as `i8`.
    A load of `tf32` rounds f32 data to nearest even.

    - A `tiled` map has rank 1 to 5, and one copy moves its box. The extents are from 1
      to 256, and rows are a multiple of 16 bytes.
    - An `im2col` map describes images of rank 3 to 5, batch first and channels last.
      Its box is up to 1024 pixels by 256 channels. `lower` and `upper` move the corners
      of the range that the pixels walk, on each spatial axis: for a convolution they are
      `-padding` and `padding - (taps - 1) × dilation`.

    | Option | Meaning |
    |---|---|
    | `swizzle` | 32, 64 or 128: permutes the 16-byte chunks of a tile, whose rows then have that many bytes. A box's rows may be shorter. |
    | `element_strides` | 1 to 8 for each axis, and 1 for the last: takes every n-th element of the box |
    | `fill` | What a load gives outside the tensor: `zero`, or for floats of 16 bits or more `nan` |
    | `interleave` | 16 or 32: the last axis is one group of channels with that many bytes, as in NC/8HWC8. Needs rank 3 or more, and 32 needs `swizzle = 32`. |
    | `l2_promotion` | 0, 64, 128 (the default) or 256: the bytes that L2 fetches at a time, for a map that `tensor_map_create` makes |

    ```mlir
    !map = !qview.tensor_map<tiled, box = 64x96xi8>
    !swizzled = !qview.tensor_map<tiled, box = 64x64xf16, swizzle = 128, fill = nan>
    !images = !qview.tensor_map<im2col, box = 64x8xf16, lower = [-1, -1], upper = [-1, -1]>
    ```
  }];
  defvar numbers = OptionalParameter<"::mlir::DenseI64ArrayAttr">;
  let parameters = (ins
    EnumParameter<QView_TensorMapMode>:$mode,
    ArrayRefParameter<"int64_t">:$box,
    "::mlir::Type":$elementType,
    numbers:$lower,
    numbers:$upper,
    DefaultValuedParameter<"int64_t", "0">:$swizzle,
    numbers:$element_strides,
    DefaultValuedParameter<"TensorMapFill", "TensorMapFill::Zero">:$fill,
    DefaultValuedParameter<"int64_t", "0">:$interleave,
    DefaultValuedParameter<"int64_t", "128">:$l2_promotion);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<int64_t>":$box,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), TensorMapMode::Tiled, box, elementType,
                   nullptr, nullptr, 0, nullptr, TensorMapFill::Zero, 0, 128);
    }]>
  ];
  let assemblyFormat = [{
    `<` $mode `,` `box` `=` custom<ShapeAndType>($box, $elementType)
    (`,` struct($lower, $upper, $swizzle, $element_strides, $fill, $interleave,
                $l2_promotion)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isIm2col() const { return getMode() == TensorMapMode::Im2col; }
    /// Of the tensor.
    int64_t getRank() const {
      return isIm2col() ? getLower().size() + 2 : getBox().size();
    }
    int64_t getElementStride(unsigned axis) const {
      return getElementStrides() ? getElementStrides()[axis] : 1;
    }
    int64_t getElementBytes() const;
    /// Of the elements that one copy moves, and their size.
    ::llvm::SmallVector<int64_t> getCopyShape() const;
    int64_t getCopyBytes() const;
    /// The same, with rows as long as the swizzle.
    ::llvm::SmallVector<int64_t> getTileShape() const;
    /// A memref that can stand for any array that the map describes.
    ::mlir::MemRefType getArrayType() const;
    TensorMapType withElementType(::mlir::Type element) const;
  }];
}

def QView_ViewOrMap : AnyTypeOf<[QView_ViewType, QView_TensorMapType]>;
def QView_AnyShaped
    : AnyTypeOf<[QView_ViewType, QView_QuantizedViewType, QView_TensorMapType]>;

def QView_BarrierType : QView_Type<"Barrier", "barrier"> {
  let summary = "mbarrier, or a ring of them";
  let description = [{
    Tells the threads of a block when copies have arrived. A ring has from 2 to 32
    slots, each of which works as one barrier. Ops name a slot as `%ring[%i of 4]`,
    where `%i` is taken modulo the ring's size, so it can be a loop counter.

    ```mlir
    !one = !qview.barrier
    !ring = !qview.barrier<4>
    ```
  }];
  let parameters = (ins DefaultValuedParameter<"int64_t", "1">:$slots);
  let assemblyFormat = "(`<` $slots^ `>`)?";
  let genVerifyDecl = 1;
}

#endif // QVIEW_DIALECT_IR_QVIEWTYPES_TD
