// RUN: qview-opt %s --split-input-file --verify-diagnostics

!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @other_columns(%x: memref<4x32xf16>, %w: !w, %y: memref<4x8xf16>) {
  // expected-error @+1 {{the activations must fit 'memref<?x64xf16>', got 'memref<4x32xf16>'}}
  qview.matmul %x, %w into %y : memref<4x32xf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @other_type(%x: memref<4x64xbf16>, %w: !w, %y: memref<4x8xf16>) {
  // expected-error @+1 {{the activations must fit 'memref<?x64xf16>', got 'memref<4x64xbf16>'}}
  qview.matmul %x, %w into %y : memref<4x64xbf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @other_rows(%x: memref<4x64xf16>, %w: !w, %y: memref<5x8xf16>) {
  // expected-error @+1 {{the output must fit 'memref<4x8xf16>', or hold 'bf16', or hold 'f32', got 'memref<5x8xf16>'}}
  qview.matmul %x, %w into %y : memref<4x64xf16>, !w into memref<5x8xf16>
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @short_bias(%x: memref<4x64xf16>, %w: !w, %y: memref<4x8xf16>, %b: memref<7xf32>) {
  // expected-error @+1 {{the bias must fit 'memref<8xf16>'}}
  qview.matmul %x, %w into %y bias(%b : memref<7xf32>) : memref<4x64xf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<2x8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @experts_without_offsets(%x: memref<4x64xf16>, %w: !w, %y: memref<4x8xf16>) {
  // expected-error @+1 {{of rank 2, or 3 with 'experts'}}
  qview.matmul %x, %w into %y : memref<4x64xf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<2x8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @too_few_offsets(%x: memref<4x64xf16>, %w: !w, %y: memref<4x8xf16>, %e: memref<2xi32>) {
  // expected-error @+1 {{offsets must fit 'memref<3xi32>'}}
  qview.matmul %x, %w into %y experts(%e : memref<2xi32>) : memref<4x64xf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<64x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @in_place(%x: memref<4x64xf16>, %w: !w) {
  // expected-error @+1 {{an output that is no other operand}}
  qview.matmul %x, %w into %x : memref<4x64xf16>, !w into memref<4x64xf16>
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @stages_without_a_ring(%x: memref<4x64xf16>, %w: !w, %y: memref<4x8xf16>) {
  // expected-error @+1 {{'direct' has no stages}}
  qview.matmul %x, %w into %y {schedule = #qview.schedule<direct, stages = 2>} : memref<4x64xf16>, !w into memref<4x8xf16>
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>, writable = true>
func.func @write_repacked(%w: !w, %i: index, %x: f16) {
  // expected-error @+1 {{cannot take values in #qview.fragments}}
  qview.quantized_write %x, %w[%i, %i] : f16, !w
  return
}

// -----
!w = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>, writable = true>
func.func @quantize_repacked(%w: !w, %x: memref<8x64xf16>) {
  // expected-error @+1 {{cannot take values in #qview.fragments}}
  qview.quantize %x into %w : memref<8x64xf16> into !w
  return
}

// -----
!a = !qview.quantized_view<8x32xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
!b = !qview.quantized_view<8x64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>, writable = true>
func.func @repack_other_shape(%a: !a, %b: !b) {
  // expected-error @+1 {{two views of one shape and scheme}}
  qview.repack %a into %b : !a into !b
  return
}

// -----
func.func @order_outside(%words: vector<1xi32>) {
  // expected-error @+1 {{has the bits 0 to 31, but 'order' names 32}}
  %codes = qview.from_bits %words {order = array<i64: 0, 32>} : vector<1xi32> -> !qview.packed<1 x ui2>
  return
}

// -----
!w = !qview.quantized_view<64xf16, #qview.scheme<si4, block = [32], scale = f16>, #qview.known_scale<none>>
func.func @fragment_of_a_row(%w: !w, %i: index) {
  // expected-error @+1 {{of rank 2 or more}}
  %a = qview.fragment_read %w[%i] : !w -> vector<2x4xf16>
  return
}

// -----
func.func @odd_rows(%a: vector<1x4xf16>, %s: vector<1x2xf32>) {
  // expected-error @+1 {{an even number of rows}}
  %r = qview.mma %a, %a, %s : vector<1x4xf16>, vector<1x4xf16>, vector<1x2xf32>
  return
}

// -----
func.func @wrong_sums(%a: vector<2x4xf16>, %s: vector<2x2xf32>) {
  // expected-error @+1 {{needs sums of type 'vector<2x4xf32>'}}
  %r = qview.mma %a, %a, %s : vector<2x4xf16>, vector<2x4xf16>, vector<2x2xf32>
  return
}

// -----
!tile = memref<8x64xf16, #gpu.address_space<workgroup>>
func.func @never_awaited(%a: vector<2x16xf16>, %t: !tile, %s: vector<2x2xf32>) {
  // expected-error @+1 {{use them once, in a qview.mma_wait}}
  %r = qview.mma_start %a, %t, %s : vector<2x16xf16>, !tile, vector<2x2xf32>
  return
}

// -----
func.func @too_many_registers() {
  // expected-error @+1 {{asks for 2048 more registers than the block has}}
  qview.roles [8, 1] registers [240, 40] {}, {}
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!tall = !qview.quantized_view<16x256xf16, #mxfp4, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>>
!flat = !qview.quantized_view<1x4096xf16, #mxfp4, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>>
func.func @reshaped_tiles(%w: !tall) {
  // expected-error @+1 {{cannot change the shape of a repacked view}}
  %flat = qview.reinterpret %w : !tall to !flat
  return
}
