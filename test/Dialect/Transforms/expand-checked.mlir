// RUN: qview-opt %s --qview-expand-views \
// RUN:   | FileCheck %s --implicit-check-not=qview.decode

#int4 = #qview.scheme<si4, block = [32], scale = f16>
!even = !qview.quantized_view<?xf16, #int4, #qview.known_scale<none>, multiple_of = [4]>

// CHECK-LABEL: @all_or_nothing
// CHECK: %[[ZERO:.*]] = arith.constant dense<0.000000e+00> : vector<4xf16>
// CHECK: arith.cmpi ult
// CHECK: qview.decode {{.*}} -> vector<4xf16>
// CHECK: else
// CHECK-NEXT: scf.yield %[[ZERO]]
func.func @all_or_nothing(%w: !even, %n: index) -> vector<4xf16> {
  %c4 = arith.constant 4 : index
  %i = arith.muli %n, %c4 : index
  %x = qview.quantized_read %w[%i] checked : !even -> vector<4xf16>
  return %x : vector<4xf16>
}

// CHECK-LABEL: @in_pieces
// CHECK: qview.decode {{.*}} -> vector<8xf16>
// CHECK: else
// CHECK-NEXT: vector.to_elements %arg4
// CHECK-COUNT-2: qview.decode {{.*}} -> vector<4xf16>
func.func @in_pieces(%w: !even, %n: index, %fallback: vector<8xf16>) -> vector<8xf16> {
  %c8 = arith.constant 8 : index
  %i = arith.muli %n, %c8 : index
  %x = qview.quantized_read %w[%i] masked(%fallback) : !even -> vector<8xf16>
  return %x : vector<8xf16>
}
