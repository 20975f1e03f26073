// DEFINE: %{check} = FileCheck %s --implicit-check-not=qview.decode --implicit-check-not=cvt. --implicit-check-not=nvvm.prmt
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_80 --cse | %{check} --check-prefixes=CHECK,NOFP8,NOMX
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_89 --cse | %{check} --check-prefixes=CHECK,FP8,NOMX,ONLYFP8
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_90a --cse | %{check} --check-prefixes=CHECK,FP8,NOMX,ONLYFP8
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_100a --cse | %{check} --check-prefixes=CHECK,FP8,MX
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_120a --cse | %{check} --check-prefixes=CHECK,FP8,MX

// Each `cvt` and `prmt` is listed, so no recipe can hold part of another.

// In f16 the magnitudes' low bytes are zero, and need no look-up.
// CHECK-LABEL: @e2m1
// NOMX-COUNT-2: nvvm.prmt
// NOMX: lop3.b32
// NOMX-COUNT-2: nvvm.prmt
// MX: cvt.rn.f16x2.e2m1x2 $0, c0
// MX: cvt.rn.f16x2.e2m1x2 $0, c1
// CHECK-NOT: arith.mulf
func.func @e2m1(%codes: !qview.packed<4 x f4E2M1FN>) -> vector<4xf16> {
  %x = qview.decode %codes : !qview.packed<4 x f4E2M1FN> -> vector<4xf16>
  return %x : vector<4xf16>
}

// CHECK-LABEL: @e2m3
// NOFP8: %[[LIFT:.*]] = arith.constant dense<1.638400e+04> : vector<2xf16>
// ONLYFP8: %[[LIFT:.*]] = arith.constant dense<6.400000e+01> : vector<2xf16>
// CHECK: nvvm.prmt
// ONLYFP8: cvt.rn.f16x2.e4m3x2
// NOMX: arith.mulf %{{.*}}, %[[LIFT]]
// MX: cvt.rn.f16x2.e2m3x2
// CHECK-NOT: arith.mulf
func.func @e2m3(%codes: !qview.packed<2 x f6E2M3FN>) -> vector<2xf16> {
  %x = qview.decode %codes : !qview.packed<2 x f6E2M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @e3m2_to_bf16
// CHECK: nvvm.prmt
// NOMX-NOT: xf16>
// NOMX: arith.mulf {{.*}} : vector<2xbf16>
// MX: cvt.rn.f16x2.e3m2x2
// MX: arith.truncf {{.*}} to vector<2xbf16>
func.func @e3m2_to_bf16(%codes: !qview.packed<2 x f6E3M2FN>) -> vector<2xbf16> {
  %x = qview.decode %codes : !qview.packed<2 x f6E3M2FN> -> vector<2xbf16>
  return %x : vector<2xbf16>
}

// CHECK-LABEL: @e4m3
// NOFP8-COUNT-2: nvvm.prmt
// FP8: cvt.rn.f16x2.e4m3x2 $0, c0
// FP8: cvt.rn.f16x2.e4m3x2 $0, c1
func.func @e4m3(%codes: !qview.packed<4 x f8E4M3FN>) -> vector<4xf16> {
  %x = qview.decode %codes : !qview.packed<4 x f8E4M3FN> -> vector<4xf16>
  return %x : vector<4xf16>
}

// CHECK-LABEL: @e5m2
// NOFP8: nvvm.prmt
// FP8: cvt.rn.f16x2.e5m2x2
// CHECK-NOT: arith.mulf
func.func @e5m2(%codes: !qview.packed<2 x f8E5M2>) -> vector<2xf16> {
  %x = qview.decode %codes : !qview.packed<2 x f8E5M2> -> vector<2xf16>
  return %x : vector<2xf16>
}

// The second code stays in bits 4 to 7, which count in ones in the mantissa of 64.
// CHECK-LABEL: @si4
// CHECK: %[[ZERO:.*]] = arith.constant dense<[1.032000e+03, 7.200000e+01]>
// CHECK: nvvm.prmt
// CHECK: lop3.b32
// CHECK: arith.subf %{{.*}}, %[[ZERO]]
func.func @si4(%codes: !qview.packed<2 x si4>, %s: f16) -> vector<2xf16> {
  %x = qview.decode %codes scales(%s : f16) : !qview.packed<2 x si4> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @ui2
// CHECK: arith.constant dense<[1.280000e+02, 3.200000e+01]> : vector<2xbf16>
// CHECK: nvvm.prmt
// CHECK: lop3.b32
// CHECK: arith.subf
func.func @ui2(%codes: !qview.packed<2 x ui2>) -> vector<2xbf16> {
  %x = qview.decode %codes : !qview.packed<2 x ui2> -> vector<2xbf16>
  return %x : vector<2xbf16>
}

// CHECK-LABEL: @si8
// CHECK: arith.constant dense<1.152000e+03> : vector<2xf16>
// CHECK: arith.xori
// CHECK: nvvm.prmt
// CHECK: arith.subf
func.func @si8(%codes: !qview.packed<2 x si8>) -> vector<2xf16> {
  %x = qview.decode %codes : !qview.packed<2 x si8> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @odd_count
// CHECK-COUNT-2: nvvm.prmt
// CHECK: vector.from_elements {{.*}} : vector<3xf16>
func.func @odd_count(%codes: !qview.packed<3 x ui8>) -> vector<3xf16> {
  %x = qview.decode %codes : !qview.packed<3 x ui8> -> vector<3xf16>
  return %x : vector<3xf16>
}
