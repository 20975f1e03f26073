// DEFINE: %{check} = FileCheck %s --implicit-check-not=f8E --implicit-check-not=cvt.
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_80 --cse | %{check} --check-prefixes=CHECK,NOFP8,NOMX
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_90a --cse | %{check} --check-prefixes=CHECK,FP8,NOMX
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_100a --cse | %{check} --check-prefixes=CHECK,FP8,MX

// CHECK-LABEL: @e8m0
// NOMX: arith.maxui
// NOMX: llvm.intr.fma
// MX: cvt.rn.bf16x2.ue8m0x2
func.func @e8m0(%byte: i8) -> f32 {
  %scale = arith.bitcast %byte : i8 to f8E8M0FNU
  %x = arith.extf %scale : f8E8M0FNU to f32
  return %x : f32
}

// CHECK-LABEL: @e4m3
// NOFP8: nvvm.prmt
// FP8: cvt.rn.f16x2.e4m3x2
// CHECK: arith.extf {{.*}} : f16 to f32
func.func @e4m3(%byte: i8) -> f32 {
  %scale = arith.bitcast %byte : i8 to f8E4M3FN
  %x = arith.extf %scale : f8E4M3FN to f32
  return %x : f32
}

// CHECK-LABEL: @neighbours_share_a_conversion
// NOFP8: nvvm.prmt
// FP8: cvt.rn.f16x2.e4m3x2
// CHECK-NOT: nvvm.prmt
// CHECK: vector.extract %[[PAIR:[0-9]+]][0]
// CHECK: vector.extract %[[PAIR]][1]
func.func @neighbours_share_a_conversion(%bytes: i16) -> (f32, f32) {
  %c8 = arith.constant 8 : i16
  %shifted = arith.shrui %bytes, %c8 : i16
  %low = arith.trunci %bytes : i16 to i8
  %high = arith.trunci %shifted : i16 to i8
  %a = arith.bitcast %low : i8 to f8E4M3FN
  %b = arith.bitcast %high : i8 to f8E4M3FN
  %x = arith.extf %a : f8E4M3FN to f32
  %y = arith.extf %b : f8E4M3FN to f32
  return %x, %y : f32, f32
}
