// RUN: qview-opt %s --qview-raise-casts --canonicalize | FileCheck %s

// CHECK-LABEL: @casts
// CHECK: qview.convert %{{.*}} : f32 to f6E2M3FN
// CHECK: qview.convert %{{.*}} unsigned : i32 to tf32
// CHECK: arith.truncf %{{.*}} : f32 to f16
func.func @casts(%x: f32, %n: i32) -> (!qview.e2m3, !qview.tf32, f16) {
  %a = arith.truncf %x : f32 to !qview.e2m3
  %b = arith.uitofp %n : i32 to !qview.tf32
  %c = arith.truncf %x : f32 to f16
  return %a, %b, %c : !qview.e2m3, !qview.tf32, f16
}

// An infinity saturates, and a value just above a tie does not round twice.
// CHECK-LABEL: @folds
// CHECK-DAG: arith.constant 7.500000e+00 : f6E2M3FN
// CHECK-DAG: arith.constant 1.125000e+00 : f6E2M3FN
func.func @folds() -> (!qview.e2m3, !qview.e2m3) {
  %infinity = arith.constant 0x7F800000 : f32
  %above = arith.constant 0x3F880008 : f32
  %a = arith.truncf %infinity : f32 to !qview.e2m3
  %b = arith.truncf %above : f32 to !qview.e2m3
  return %a, %b : !qview.e2m3, !qview.e2m3
}
