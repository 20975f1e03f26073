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

def QView_QuantizedViewType : QView_Type<"QuantizedView", "quantized_view"> {
  let summary = "read-only view of a quantized tensor";
  let description = [{
    The logical shape (rank 1 to 5), the result type (`f16`, `bf16` or `f32`), the
    scheme and the known scale. Positions count elements. Optional parameters follow:

    - `multiple_of` promises, for each axis, a number that divides its extent. With
      dynamic rows it is what lets a read use wide loads.
    - `values` and `scales` describe the two buffers, as `#qview.buffer` does.

    ```mlir
    #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
    !weights = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>,
                                     multiple_of = [1, 32]>
    !tile = !qview.quantized_view<64x128xf16, #mxfp4, #qview.known_scale<whole>,
                                  values = <space = workgroup>>
    ```
  }];
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$shape,
    "::mlir::Type":$resultType,
    "SchemeAttr":$scheme,
    "KnownScaleAttr":$knownScale,
    OptionalParameter<"::mlir::DenseI64ArrayAttr">:$multiple_of,
    DefaultValuedParameter<"BufferAttr", "BufferAttr::get($_ctxt)">:$values,
    DefaultValuedParameter<"BufferAttr", "BufferAttr::get($_ctxt)">:$scales);
  let assemblyFormat = [{
    `<` custom<ShapeAndType>($shape, $resultType) `,` qualified($scheme) `,`
    qualified($knownScale) (`,` struct($multiple_of, $values, $scales)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return getShape().size(); }
    int64_t getNumDynamicDims() const;

    /// A number known to divide the extent of `axis`.
    int64_t getExtentDivisor(unsigned axis) const;
    /// The block's extent on `axis`; `kDynamic` if one block spans the axis.
    int64_t getBlockExtent(unsigned axis) const;
    /// The shapes of the buffers, in bytes and in scales.
    ::llvm::SmallVector<int64_t> getValuesShape() const;
    ::llvm::SmallVector<int64_t> getScalesShape() const;

    /// Whether the block scales, and the global scale, lie in memory.
    bool loadsScales() const;
    bool loadsGlobalScale() const;
    /// Whether the view carries a known scale that is not a constant.
    bool carriesScale() const;
  }];
}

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
    A descriptor that a kernel takes by value. The box is the tile that one copy
    moves, outermost axis first. It has rank 1 to 5, extents from 1 to 256, and rows
    that are a multiple of 16 bytes. Packed codes are copied as `i8`.

    ```mlir
    !map = !qview.tensor_map<tiled, box = 64x96xi8>
    ```
  }];
  let parameters = (ins
    EnumParameter<QView_TensorMapMode>:$mode,
    ArrayRefParameter<"int64_t">:$box,
    "::mlir::Type":$elementType);
  let assemblyFormat = [{
    `<` $mode `,` `box` `=` custom<ShapeAndType>($box, $elementType) `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return getBox().size(); }
    int64_t getElementBytes() const {
      return getElementType().getIntOrFloatBitWidth() / 8;
    }
    int64_t getBoxBytes() const;
  }];
}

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
