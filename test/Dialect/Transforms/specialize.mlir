// RUN: qview-opt %s --qview-specialize | FileCheck %s

#int4 = #qview.scheme<si4, block = [32], scale = f16>
!view = !qview.quantized_view<?xf16, #int4, #qview.known_scale<none>>

// CHECK-LABEL: @one_block
// CHECK: %[[SCALE:.*]] = qview.effective_scale
// CHECK: %[[WHOLE:.*]] = qview.with_scale %{{.*}}, %[[SCALE]]
// CHECK: scf.for
// CHECK-NOT: effective_scale
// CHECK: qview.quantized_read %[[WHOLE]]{{.*}}known_scale<whole>
func.func @one_block(%w: !view, %n: index, %first: f16) -> f16 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %start = arith.muli %n, %c32 : index
  %total = scf.for %j = %c0 to %c32 step %c1 iter_args(%sum = %first) -> f16 {
    %i = arith.addi %start, %j : index
    %x = qview.quantized_read %w[%i] : !view -> f16
    %next = arith.addf %sum, %x : f16
    scf.yield %next : f16
  }
  return %total : f16
}

// CHECK-LABEL: @one_step_too_many
// CHECK-NOT: qview.with_scale
func.func @one_step_too_many(%w: !view, %n: index, %first: f16) -> f16 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c33 = arith.constant 33 : index
  %start = arith.muli %n, %c32 : index
  %total = scf.for %j = %c0 to %c33 step %c1 iter_args(%sum = %first) -> f16 {
    %i = arith.addi %start, %j : index
    %x = qview.quantized_read %w[%i] : !view -> f16
    %next = arith.addf %sum, %x : f16
    scf.yield %next : f16
  }
  return %total : f16
}

// A loop that does not run may have a position out of bounds, and its end may lie before
// its start. Running it would show nothing, where LLVM moves the load back in.
// CHECK-LABEL: @may_not_run
// CHECK-SAME: %[[START:[a-z0-9]+]]: index, %[[END:[a-z0-9]+]]: index)
// CHECK: %[[RUNS:.*]] = arith.cmpi slt, %[[START]], %[[END]]
// CHECK-NEXT: scf.if %[[RUNS]]
// CHECK-NEXT: qview.effective_scale
// CHECK: %[[RUNS:.*]] = arith.cmpi ult, %[[START]], %[[END]]
// CHECK-NEXT: scf.if %[[RUNS]]
// CHECK-NEXT: qview.effective_scale
func.func @may_not_run(%w: !view, %p: index, %first: f16, %start: index, %end: index) -> f16 {
  %c1 = arith.constant 1 : index
  %half = scf.for %i = %start to %end step %c1 iter_args(%sum = %first) -> f16 {
    %x = qview.quantized_read %w[%p] : !view -> f16
    %next = arith.addf %sum, %x : f16
    scf.yield %next : f16
  }
  %total = scf.for unsigned %i = %start to %end step %c1 iter_args(%sum = %half) -> f16 {
    %x = qview.quantized_read %w[%p] : !view -> f16
    %next = arith.addf %sum, %x : f16
    scf.yield %next : f16
  }
  return %total : f16
}

// CHECK-LABEL: @two_reads
// CHECK: %[[WHOLE:.*]] = qview.with_scale
// CHECK-COUNT-2: qview.quantized_read %[[WHOLE]]
func.func @two_reads(%w: !view, %n: index) -> (vector<8xf16>, vector<8xf16>) {
  %c24 = arith.constant 24 : index
  %c32 = arith.constant 32 : index
  %i = arith.muli %n, %c32 : index
  %j = arith.addi %i, %c24 : index
  %a = qview.quantized_read %w[%i] : !view -> vector<8xf16>
  %b = qview.quantized_read %w[%j] : !view -> vector<8xf16>
  return %a, %b : vector<8xf16>, vector<8xf16>
}

// The loop may write the scales.
// CHECK-LABEL: @writes
// CHECK-NOT: qview.with_scale
func.func @writes(%w: !view, %out: memref<32xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  scf.for %i = %c0 to %c32 step %c1 {
    %x = qview.quantized_read %w[%i] : !view -> f16
    memref.store %x, %out[%i] : memref<32xf16>
  }
  return
}
