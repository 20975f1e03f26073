//===- Host.td - A dialect with a layout of its own --------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

include "QView/Dialect/IR/LayoutInterface.td"
include "mlir/IR/AttrTypeBase.td"

def Host_Dialect : Dialect {
  let name = "host";
  let cppNamespace = "::host";
  let useDefaultAttributePrinterParser = 1;
}

def Host_RollAttr : AttrDef<Host_Dialect, "Roll", [
    DeclareAttrInterfaceMethods<QView_LayoutAttrInterface, ["mayLeaveSource"]>]> {
  let mnemonic = "roll";
  let summary = "Rotates the last axis of a view, as NumPy's `roll` does";
  let parameters = (ins "int64_t":$shift);
  let assemblyFormat = "`<` $shift `>`";
}
