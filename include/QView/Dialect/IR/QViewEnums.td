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

def QView_ViewPart : QView_Enum<"ViewPart", "buffer of a quantized view", [
  I32EnumCase<"Values", 0, "values">,
  I32EnumCase<"Scales", 1, "scales">,
  I32EnumCase<"Zeros", 2, "zeros">,
  I32EnumCase<"Offsets", 3, "offsets">,
  I32EnumCase<"ScaleScales", 4, "scale_scales">,
  I32EnumCase<"ScaleZeros", 5, "scale_zeros">,
  I32EnumCase<"ScaleOffsets", 6, "scale_offsets">,
  I32EnumCase<"Global", 7, "global">
]>;

def QView_ScheduleKind : QView_Enum<"ScheduleKind", "kind of matmul kernel", [
  I32EnumCase<"Wgmma", 0, "wgmma">,
  I32EnumCase<"Mma", 1, "mma">,
  I32EnumCase<"Direct", 2, "direct">,
  I32EnumCase<"General", 3, "general">
]>;

def QView_Rounding : I32EnumAttr<"Rounding", "rounding mode", [
  I32EnumAttrCase<"NearestEven", 0, "to_nearest_even">,
  I32EnumAttrCase<"NearestAway", 1, "to_nearest_away">,
  I32EnumAttrCase<"TowardZero", 2, "toward_zero">
]> {
  let cppNamespace = "::qview";
}

def QView_TensorMapMode : QView_Enum<"TensorMapMode", "tensor map mode", [
  I32EnumCase<"Tiled", 0, "tiled">,
  I32EnumCase<"Im2col", 1, "im2col">
]>;

def QView_TensorMapFill : QView_Enum<"TensorMapFill", "fill of a tensor map", [
  I32EnumCase<"Zero", 0, "zero">,
  I32EnumCase<"NaN", 1, "nan">
]>;

#endif // QVIEW_DIALECT_IR_QVIEWENUMS_TD
