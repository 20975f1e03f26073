// A host's own kind of function is lowered too.
// RUN: qview-opt %s --allow-unregistered-dialect --qview-to-linalg | FileCheck %s --implicit-check-not=qview.

// CHECK: linalg.generic
"util.func"() ({
^bb0(%q: tensor<8xi8>, %scale: f32, %out: tensor<8xbf16>):
  // x86 would flush a subnormal in arith.truncf.
  // CHECK-NOT: arith.truncf
  // CHECK: arith.bitcast %{{.*}} : i16 to bf16
  %y = qview.tensor_dequantize #qview.scheme<si8, scale = f32> values(%q : tensor<8xi8>)
         known(%scale) into %out : tensor<8xbf16>
  "util.return"(%y) : (tensor<8xbf16>) -> ()
}) : () -> ()
