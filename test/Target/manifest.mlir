// RUN: qview-opt %s --qview-pipeline=chip=sm_89 --emit=manifest | tr -d ' \n' | FileCheck %s

#int4 = #qview.scheme<i4, block = [1, ?], scale = f16, global = mul>
!view = !qview.quantized_view<?x?xf32, #int4, #qview.known_scale<global>, multiple_of = [1, 8]>
!out = memref<?xf32, strided<[?], offset: ?>>

// CHECK: {"chip":"sm_89","functions":[{
// CHECK-SAME: "written":true
// CHECK-SAME: "name":"run"
// CHECK-SAME: "grid":{{\[}}["ceildiv",["dim",1,0],64],1,1],"kernel":"column"
// CHECK-SAME: {"argument":1,"buffer":"values","type":"pointer"}
// CHECK-SAME: {"argument":1,"type":"f32"}
// CHECK-SAME: {"type":"i64","value":["stride",0,"data",0]}
// CHECK-SAME: {"bits":1056964608,"type":"f32"}

// CHECK-SAME: "kernels":[{
// CHECK-SAME: "name":"values","shape":{{\[}}["dim",0,0],["ceildiv",["*",["dim",0,1],4],8]]
// CHECK-SAME: "name":"scales","shape":{{\[}}["dim",0,0],1]
// CHECK-SAME: "scheme":{"block":[1,null],"element":"si4","global":"mul","scale":"f16"}
// CHECK-SAME: {"alignment":4,"element":"f32","name":"data","shape":{{\[}}["dim",1,0]],"strides":[null],"unchanging":false,"written":true}
// CHECK-SAME: "holds":["==",["mod",["dim",0,1],8],0]
// CHECK-SAME: "holds":["<=",["*",["grid",0],["block",0]],4294967296]
// CHECK-SAME: "block":[64,1,1],"dynamic_shared_bytes":0,"generated":false,"grid":null
// CHECK-SAME: "ptx_version":"8.1","version":1}
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @column(%w: !view, %out: !out, %fallback: f32) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %row = gpu.global_id x
      %x = qview.quantized_read %w[%row, %c0] masked(%fallback) : !view -> f32
      memref.store %x, %out[%row] : !out
      gpu.return
    }
  }

  func.func @run(%out: !out, %w: !view) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %half = arith.constant 0.5 : f32
    %rows = qview.shape %w[0] : !view
    %blocks = arith.ceildivui %rows, %c64 : index
    gpu.launch_func @kernels::@column blocks in (%blocks, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%w : !view, %out : !out, %half : f32)
    return
  }
}
