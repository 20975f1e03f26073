// RUN: qview-opt %s --qview-to-arith | FileCheck %s --implicit-check-not=qview.decode \
// RUN:   --implicit-check-not=qview.from_bits --implicit-check-not=llvm. --implicit-check-not=nvvm.

// The sixth code straddles the words.
// CHECK-LABEL: @from_words
// CHECK-SAME: %[[WORDS:.*]]: vector<2xi32>
// CHECK-NOT: unrealized_conversion_cast
// CHECK: arith.constant dense<[0, 6, 12, 18, 24, 30, 4]>
// CHECK: vector.shuffle %[[WORDS]], %{{.*}} [0, 0, 0, 0, 0, 0, 1]
// CHECK: vector.shuffle %[[WORDS]], %{{.*}} [0, 0, 0, 0, 0, 1, 1]
// CHECK-NOT: arith.truncf
func.func @from_words(%words: vector<2xi32>) -> vector<7xf32> {
  %codes = qview.from_bits %words : vector<2xi32> -> !qview.packed<7 x f6E2M3FN>
  %x = qview.decode %codes : !qview.packed<7 x f6E2M3FN> -> vector<7xf32>
  return %x : vector<7xf32>
}

// CHECK-LABEL: @rounds_once
// CHECK: arith.shrsi
// CHECK: %[[VALUES:.*]] = arith.sitofp
// CHECK: %[[SCALES:.*]] = vector.from_elements %arg1, %arg1, %arg2, %arg2
// CHECK: %[[PRODUCT:.*]] = arith.mulf %[[VALUES]], %[[SCALES]] : vector<4xf32>
// CHECK: %[[RESULT:.*]] = arith.truncf %[[PRODUCT]] : vector<4xf32> to vector<4xbf16>
// CHECK: return %[[RESULT]]
func.func @rounds_once(%codes: !qview.packed<4 x si4>, %a: f32, %b: f32)
    -> vector<4xbf16> {
  %x = qview.decode %codes scales(%a, %b : f32) : !qview.packed<4 x si4> -> vector<4xbf16>
  return %x : vector<4xbf16>
}

// CHECK-LABEL: @unsigned_and_unscaled
// CHECK-NOT: arith.shrsi
// CHECK: arith.sitofp
// CHECK-NEXT: arith.truncf
func.func @unsigned_and_unscaled(%codes: !qview.packed<4 x ui8>) -> vector<4xf16> {
  %x = qview.decode %codes : !qview.packed<4 x ui8> -> vector<4xf16>
  return %x : vector<4xf16>
}

// CHECK-LABEL: @infinity_and_nan
// CHECK-DAG: arith.constant dense<0x7F800000> : vector<2xf32>
// CHECK-DAG: arith.constant dense<0x7FC00000> : vector<2xf32>
func.func @infinity_and_nan(%codes: !qview.packed<2 x f8E5M2>) -> vector<2xf32> {
  %x = qview.decode %codes : !qview.packed<2 x f8E5M2> -> vector<2xf32>
  return %x : vector<2xf32>
}

// CHECK-LABEL: @e8m0
// CHECK-DAG: arith.constant 5.87747175E-39 : f32
// CHECK-DAG: arith.constant 0x7FC00000 : f32
// CHECK-NOT: arith.extf
func.func @e8m0(%byte: i8) -> f32 {
  %scale = arith.bitcast %byte : i8 to f8E8M0FNU
  %x = arith.extf %scale : f8E8M0FNU to f32
  return %x : f32
}

// CHECK-LABEL: @e4m3
// CHECK-NOT: arith.extf
// CHECK: arith.negf
func.func @e4m3(%byte: i8) -> f32 {
  %scale = arith.bitcast %byte : i8 to f8E4M3FN
  %x = arith.extf %scale : f8E4M3FN to f32
  return %x : f32
}

// Folded as upstream does, this would be infinity.
// CHECK-LABEL: @constant_nan
// CHECK-NOT: 0x7F800000
// CHECK: arith.constant 0x7FC00000 : f32
func.func @constant_nan() -> f32 {
  %scale = arith.constant 0xFF : f8E8M0FNU
  %x = arith.extf %scale : f8E8M0FNU to f32
  return %x : f32
}
