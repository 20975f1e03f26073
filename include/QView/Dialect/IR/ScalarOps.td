//===- ScalarOps.td - Ops on FP4 to FP8 and tf32 -----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_SCALAROPS_TD
#define QVIEW_DIALECT_IR_SCALAROPS_TD

include "QView/Dialect/IR/QViewDialect.td"
include "QView/Dialect/IR/QViewEnums.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def QView_Number : AnyTypeOf<[
  AnyFloat, AnySignlessInteger, FixedVectorOfAnyRank<[AnyFloat, AnySignlessInteger]>]>;

def QView_ConvertOp : QView_Op<"convert", [Pure]> {
  let summary = "Converts numbers with one rounding";
  let description = [{
    Converts each lane between two float types, or between a float type and an
    integer of up to 128 bits, which is signed unless the op says `unsigned`. It
    rounds once, to nearest even, and folds to the bits that it computes.

    | Result | Beyond its range | NaN | Other rounding |
    |---|---|---|---|
    | FP4, FP6 | The largest magnitude | The largest value | |
    | FP8 | The largest finite magnitude | NaN | |
    | `tf32` | Infinity | NaN | `to_nearest_away`, `toward_zero` |
    | `f16`, `bf16`, `f32`, `f64` | Infinity | NaN | |
    | Integer | The nearest limit | 0 | `toward_zero` |

    `f8E8M0FNU` can only be the source.

    ```mlir
    func.func @example(%x: vector<4xf32>, %n: i64) {
      %codes = qview.convert %x : vector<4xf32> to vector<4x!qview.e2m3>
      %bytes = qview.convert %x unsigned : vector<4xf32> to vector<4xi8>
      %y = qview.convert %n to_nearest_away : i64 to !qview.tf32
      return
    }
    ```
  }];
  let arguments = (ins
    QView_Number:$source,
    UnitAttr:$is_unsigned,
    DefaultValuedAttr<QView_Rounding, "::qview::Rounding::NearestEven">:$rounding);
  let results = (outs QView_Number:$result);
  let assemblyFormat = [{
    $source (`unsigned` $is_unsigned^)? ($rounding^)? attr-dict `:` type($source)
    `to` type($result)
  }];
  let extraClassDeclaration = [{
    /// Whether the op can convert elements so. If not, fails saying why.
    static ::llvm::LogicalResult
    verifyElements(ErrorEmitter emitError, ::mlir::Type from, ::mlir::Type to,
                   Rounding rounding);
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def QView_RealVector : FixedVectorOfRankAndType<[1], [F16, BF16, TF32, F32]>;

def QView_MagnitudeOp : QView_Op<"magnitude", [Pure,
    TypesMatchWith<"the result has the vector's element type", "source", "result",
                   "::llvm::cast<::mlir::VectorType>($_self).getElementType()">]> {
  let summary = "Gives a vector's Euclidean length";
  let description = [{
    Computes in f64 and rounds once, so no square overflows or vanishes.

    ```mlir
    func.func @example(%x: vector<4x!qview.tf32>) {
      %length = qview.magnitude %x : vector<4x!qview.tf32>
      return
    }
    ```
  }];
  let arguments = (ins QView_RealVector:$source);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def QView_NormalizeOp : QView_Op<"normalize", [Pure, SameOperandsAndResultType]> {
  let summary = "Divides a vector by its Euclidean length";
  let description = [{
    Computes in f64 and rounds each lane once. A vector of zeros gives NaNs.

    ```mlir
    func.func @example(%x: vector<4x!qview.tf32>) {
      %unit = qview.normalize %x : vector<4x!qview.tf32>
      return
    }
    ```
  }];
  let arguments = (ins QView_RealVector:$source);
  let results = (outs QView_RealVector:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

#endif // QVIEW_DIALECT_IR_SCALAROPS_TD
