// DEFINE: %{check} = FileCheck %s --implicit-check-not=qview.decode --implicit-check-not=arith.mulf --implicit-check-not=cf. --implicit-check-not=scf.
// RUN: qview-opt %s --qview-to-nvvm=chip=sm_90a --cse | %{check} --check-prefixes=CHECK

// Each multiply is listed.

// CHECK-LABEL: @scale_of_the_result_type
// CHECK-NOT: f32
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf16>
func.func @scale_of_the_result_type(%codes: !qview.packed<4 x f8E4M3FN>, %s: f16)
    -> vector<4xf16> {
  %x = qview.decode %codes scales(%s : f16) : !qview.packed<4 x f8E4M3FN> -> vector<4xf16>
  return %x : vector<4xf16>
}

// The two factors also make up the codes' deficit.
// CHECK-LABEL: @e8m0_to_f16
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf16>
func.func @e8m0_to_f16(%codes: !qview.packed<2 x f6E2M3FN>, %s: f8E8M0FNU)
    -> vector<2xf16> {
  %x = qview.decode %codes scales(%s : f8E8M0FNU) : !qview.packed<2 x f6E2M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @e8m0_to_f16_from_e5m2
// CHECK-COUNT-3: arith.mulf {{.*}} : vector<2xf16>
func.func @e8m0_to_f16_from_e5m2(%codes: !qview.packed<2 x f8E5M2>, %s: f8E8M0FNU)
    -> vector<2xf16> {
  %x = qview.decode %codes scales(%s : f8E8M0FNU) : !qview.packed<2 x f8E5M2> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @e8m0_to_bf16
// CHECK: arith.mulf {{.*}} : vector<2xbf16>
func.func @e8m0_to_bf16(%codes: !qview.packed<2 x si4>, %s: f8E8M0FNU) -> vector<2xbf16> {
  %x = qview.decode %codes scales(%s : f8E8M0FNU) : !qview.packed<2 x si4> -> vector<2xbf16>
  return %x : vector<2xbf16>
}

// CHECK-LABEL: @f16_to_bf16
// CHECK: cvt.rn.bf16x2.f32
// CHECK: arith.mulf {{.*}} : f32
// CHECK: %[[SMALL:.*]] = arith.mulf %[[VALUES:.*]], %{{.*}} : vector<2xbf16>
// CHECK: llvm.intr.fma(%[[VALUES]], %{{.*}}, %[[SMALL]])
func.func @f16_to_bf16(%codes: !qview.packed<2 x si4>, %s: f16) -> vector<2xbf16> {
  %x = qview.decode %codes scales(%s : f16) : !qview.packed<2 x si4> -> vector<2xbf16>
  return %x : vector<2xbf16>
}

// An 8-bit code times the scale's small term would round.
// CHECK-LABEL: @f16_to_bf16_from_bytes
// CHECK: arith.mulf {{.*}} : vector<2xf32>
// CHECK: arith.truncf
func.func @f16_to_bf16_from_bytes(%codes: !qview.packed<2 x si8>, %s: f16)
    -> vector<2xbf16> {
  %x = qview.decode %codes scales(%s : f16) : !qview.packed<2 x si8> -> vector<2xbf16>
  return %x : vector<2xbf16>
}

// CHECK-LABEL: @f32
// CHECK-NOT: arith.truncf
// CHECK: arith.mulf {{.*}} : vector<2xf32>
// CHECK: nvvm.convert.f32x2.to.f16x2
func.func @f32(%codes: !qview.packed<2 x f8E4M3FN>, %s: f32) -> vector<2xf16> {
  %x = qview.decode %codes scales(%s : f32) : !qview.packed<2 x f8E4M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @deficit_moves_into_a_small_scale
// CHECK: %[[LIFT:.*]] = arith.constant dense<6.400000e+01> : vector<2xf16>
// CHECK: arith.mulf %{{.*}}, %[[LIFT]] : vector<2xf16>
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf16>
// CHECK-NOT: arith.mulf
// CHECK: return
func.func @deficit_moves_into_a_small_scale(%codes: !qview.packed<4 x f6E2M3FN>, %s: f8E4M3FN)
    -> vector<4xf16> {
  %x = qview.decode %codes scales(%s : f8E4M3FN) : !qview.packed<4 x f6E2M3FN> -> vector<4xf16>
  return %x : vector<4xf16>
}

// CHECK-LABEL: @deficit_stays_out_of_a_large_scale
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf16>
func.func @deficit_stays_out_of_a_large_scale(%codes: !qview.packed<2 x f6E2M3FN>, %s: f16)
    -> vector<2xf16> {
  %x = qview.decode %codes scales(%s : f16) : !qview.packed<2 x f6E2M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @constant
// CHECK: %[[SCALE:.*]] = arith.constant dense<8.000000e+00> : vector<2xf16>
// CHECK: arith.mulf %{{.*}}, %[[SCALE]]
func.func @constant(%codes: !qview.packed<2 x f6E2M3FN>) -> vector<2xf16> {
  %s = arith.constant 0.125 : f32
  %x = qview.decode %codes scales(%s : f32) : !qview.packed<2 x f6E2M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @constant_too_fine_for_the_result
// CHECK: arith.mulf {{.*}} : vector<2xf32>
func.func @constant_too_fine_for_the_result(%codes: !qview.packed<2 x f8E4M3FN>)
    -> vector<2xf16> {
  %s = arith.constant 0.1 : f32
  %x = qview.decode %codes scales(%s : f32) : !qview.packed<2 x f8E4M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @extended_scale
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf16>
func.func @extended_scale(%codes: !qview.packed<2 x f8E4M3FN>, %narrow: f8E8M0FNU)
    -> vector<2xf16> {
  %s = arith.extf %narrow : f8E8M0FNU to f32
  %x = qview.decode %codes scales(%s : f32) : !qview.packed<2 x f8E4M3FN> -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @scale_for_each_lane
// CHECK-SAME: %[[A:arg1]]: f16, %[[B:arg2]]: f16
// CHECK: %[[SCALES:.*]] = vector.from_elements %[[A]], %[[B]]
// CHECK: arith.mulf %{{.*}}, %[[SCALES]]
func.func @scale_for_each_lane(%codes: !qview.packed<2 x si8>, %a: f16, %b: f16)
    -> vector<2xf16> {
  %x = qview.decode %codes scales(%a, %b : f16) : !qview.packed<2 x si8> -> vector<2xf16>
  return %x : vector<2xf16>
}

// Four pairs of magnitudes for each scale, not sixteen pairs of lanes.
// CHECK-LABEL: @two_tables
// CHECK-COUNT-8: arith.mulf {{.*}} : vector<2xf32>
func.func @two_tables(%codes: !qview.packed<32 x f4E2M1FN>, %a: f32, %b: f32)
    -> vector<32xf16> {
  %x = qview.decode %codes scales(%a, %b : f32) : !qview.packed<32 x f4E2M1FN> -> vector<32xf16>
  return %x : vector<32xf16>
}

// CHECK-LABEL: @one_table_for_a_repeated_scale
// CHECK-COUNT-4: arith.mulf {{.*}} : vector<2xf32>
func.func @one_table_for_a_repeated_scale(%codes: !qview.packed<32 x f4E2M1FN>, %s: f32)
    -> vector<32xf16> {
  %x = qview.decode %codes scales(%s, %s, %s, %s : f32)
      : !qview.packed<32 x f4E2M1FN> -> vector<32xf16>
  return %x : vector<32xf16>
}

// CHECK-LABEL: @too_few_lanes_for_a_table
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<2xf32>
func.func @too_few_lanes_for_a_table(%codes: !qview.packed<4 x f4E2M1FN>, %s: f32)
    -> vector<4xf16> {
  %x = qview.decode %codes scales(%s : f32) : !qview.packed<4 x f4E2M1FN> -> vector<4xf16>
  return %x : vector<4xf16>
}
