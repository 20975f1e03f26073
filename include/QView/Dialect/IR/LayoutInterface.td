//===- LayoutInterface.td - What a layout is ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_LAYOUTINTERFACE_TD
#define QVIEW_DIALECT_IR_LAYOUTINTERFACE_TD

include "mlir/IR/Interfaces.td"

def QView_LayoutAttrInterface : AttrInterface<"LayoutAttrInterface"> {
  let cppNamespace = "::qview";
  let description = [{
    Rearranges the elements of a view, the *source*, without moving them. Any
    dialect's attribute can implement this, and then stand in a view's type.

    The methods work on expressions. `source` is the source's shape, and `numbers`
    stands for what `getNumbers` gives. Both may be multiplied and divided by.
    Index arithmetic is 64 bits wide, and must not overflow.
  }];
  defvar exprs = "::llvm::ArrayRef<::mlir::AffineExpr>";
  let methods = [
    InterfaceMethod<"The layout's parameters. The dynamic ones are operands.",
      "::llvm::SmallVector<::qview::LayoutNumber>", "getNumbers">,
    InterfaceMethod<"Whether the layout applies to a source of that shape.",
      "::llvm::LogicalResult", "verifySource",
      (ins "::llvm::function_ref<::mlir::InFlightDiagnostic()>":$emitError,
           "::llvm::ArrayRef<int64_t>":$source)>,
    InterfaceMethod<"The shape of the result.",
      "::llvm::SmallVector<::mlir::AffineExpr>", "mapShape",
      (ins exprs:$source, exprs:$numbers)>,
    InterfaceMethod<"Where a position of the result lies in the source.",
      "::llvm::SmallVector<::mlir::AffineExpr>", "mapPosition",
      (ins exprs:$position, exprs:$source, exprs:$numbers)>,
    InterfaceMethod<[{
        Whether a position within the result's shape can lie outside the source
        on `axis`. Such a position is out of bounds, and checked accesses test it.
      }], "bool", "mayLeaveSource",
      (ins "unsigned":$axis, exprs:$source, exprs:$numbers), "", "return true;">,
    InterfaceMethod<"Whether `mapPosition` needs the slower, signed division.",
      "bool", "mayDivideNegatives", (ins), "", "return true;">,
    InterfaceMethod<[{
        The source axis, if any, whose mapped coordinate is then looked up in an
        array of i32. The layout's first number is that array's length.
      }], "std::optional<unsigned>", "getIndexedAxis", (ins), "",
      "return std::nullopt;">
  ];
}

#endif // QVIEW_DIALECT_IR_LAYOUTINTERFACE_TD
