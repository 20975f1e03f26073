//===- QViewEnums.td - Enumerations ------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWENUMS_TD
#define QVIEW_DIALECT_IR_QVIEWENUMS_TD

include "mlir/IR/EnumAttr.td"

class QView_Enum<string name, string summary, list<EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::qview";
}

def QView_GlobalScale : QView_Enum<"GlobalScale", "use of a global scale", [
  I32EnumCase<"None", 0, "none">,
  I32EnumCase<"Mul", 1, "mul">,
  I32EnumCase<"Div", 2, "div">
]>;

def QView_KnownScale : QView_Enum<"KnownScale", "known part of the scale", [
  I32EnumCase<"None", 0, "none">,
  I32EnumCase<"Global", 1, "global">,
  I32EnumCase<"Whole", 2, "whole">
]>;

def QView_MemorySpace : QView_Enum<"MemorySpace", "memory space", [
  I32EnumCase<"Global", 0, "global">,
  I32EnumCase<"Workgroup", 1, "workgroup">
]>;

def QView_TensorMapMode : QView_Enum<"TensorMapMode", "tensor map mode", [
  I32EnumCase<"Tiled", 0, "tiled">
]>;

#endif // QVIEW_DIALECT_IR_QVIEWENUMS_TD
