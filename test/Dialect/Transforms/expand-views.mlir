// RUN: qview-opt %s --qview-expand-views | FileCheck %s --implicit-check-not=llvm.load

#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
#nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = div>
#none = #qview.known_scale<none>
!row = !qview.quantized_view<?xf16, #mxfp6, #none>
!ragged = !qview.quantized_view<?x?xf16, #nvfp4, #qview.known_scale<whole>>
!even = !qview.quantized_view<?x?xf16, #nvfp4, #qview.known_scale<global>, multiple_of = [1, 32]>

// 24 bytes are aligned to 8 only.
// CHECK-LABEL: @one_block
// CHECK-SAME: (%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: index, %{{.*}}: index)
// CHECK-COUNT-3: llvm.load {{.*}} {alignment = 8 : i64} : !llvm.ptr -> vector<2xi32>
// CHECK: llvm.load {{.*}} -> i8
// CHECK: qview.decode %{{.*}} scales(%{{[0-9]+}} : f8E8M0FNU)
func.func @one_block(%w: !row, %n: index) -> vector<32xf16> {
  %c32 = arith.constant 32 : index
  %i = arith.muli %n, %c32 : index
  %x = qview.quantized_read %w[%i] : !row -> vector<32xf16>
  return %x : vector<32xf16>
}

// Two bytes, the one that they may spill into, and a scale for each lane.
// CHECK-LABEL: @anywhere
// CHECK-COUNT-3: llvm.load {{.*}} -> i8
// CHECK: llvm.intr.fshr
// CHECK-COUNT-2: llvm.load {{.*}} -> i8
// CHECK: qview.decode %{{.*}} scales(%{{[0-9]+}}, %{{[0-9]+}} : f8E8M0FNU)
func.func @anywhere(%w: !row, %i: index) -> vector<2xf16> {
  %x = qview.quantized_read %w[%i] : !row -> vector<2xf16>
  return %x : vector<2xf16>
}

// CHECK-LABEL: @rows_of_any_length
// CHECK-COUNT-4: llvm.load {{.*}} -> i8
func.func @rows_of_any_length(%w: !ragged, %row: index) -> vector<8xf16> {
  %c0 = arith.constant 0 : index
  %x = qview.quantized_read %w[%row, %c0] : !ragged -> vector<8xf16>
  return %x : vector<8xf16>
}

// The facts reach into a loop that carries the view.
// CHECK-LABEL: @rows_of_whole_blocks
// CHECK: llvm.load {{.*}} -> vector<4xi32>
// CHECK: llvm.load {{.*}} -> i16
// CHECK-COUNT-2: arith.divf
// CHECK: qview.decode %{{.*}} scales(%{{[0-9]+}}, %{{[0-9]+}} : f32)
func.func @rows_of_whole_blocks(%first: !even, %row: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %columns = qview.shape %first[1] : !even
  scf.for %i = %c0 to %columns step %c32 iter_args(%w = %first) -> !even {
    %x = qview.quantized_read %w[%row, %i] : !even -> vector<32xf16>
    scf.yield %w : !even
  }
  return
}

// CHECK-LABEL: @known_whole
// CHECK-SAME: (%{{.*}}: !llvm.ptr, %[[SCALE:.*]]: f32,
// CHECK-NEXT: return %[[SCALE]]
func.func @known_whole(%w: !ragged, %i: index) -> f32 {
  %scale = qview.effective_scale %w[%i, %i] : !ragged
  return %scale : f32
}
