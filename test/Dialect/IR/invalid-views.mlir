// RUN: qview-opt %s --split-input-file --verify-diagnostics

!v = !qview.view<memref<8xf32>>
func.func @f(%x: f32, %v: !v, %i: index) {
  // expected-error @+1 {{needs a writable view}}
  qview.write %x, %v[%i] : f32, !v
  return
}

// -----
!v = !qview.view<memref<8xf32>>
func.func @f(%v: !v, %i: index) {
  // expected-error @+1 {{gives the view's result type 'f32' or a 1-D vector of it}}
  %x = qview.read %v[%i] : !v -> f16
  return
}

// -----
!v = !qview.view<memref<8x8xf32>>
func.func @f(%v: !v, %i: index) {
  // expected-error @+1 {{needs one index for each of the view's 2 axes}}
  %x = qview.read %v[%i] : !v -> f32
  return
}

// -----
!map = !qview.tensor_map<tiled, box = 8x16xi8>
func.func @f(%map: !map, %i: index) {
  // expected-error @+1 {{cannot reach single elements through a tensor map; copy a tile with}}
  %x = qview.read %map[%i, %i] : !map -> i8
  return
}

// -----
!v = !qview.view<!qview.tensor_map<tiled, box = 8x16xi8>, writable>
func.func @f(%x: i8, %v: !v, %i: index) {
  // expected-error @+1 {{cannot reach single elements through a tensor map; write a view of a}}
  qview.write %x, %v[%i, %i] : i8, !v
  return
}

// -----
!v = !qview.view<memref<8xf32>>
!window = !qview.view<memref<8xf32> to #qview.slice<at [?] size [4]>>
func.func @f(%v: !v) {
  // expected-error @+1 {{needs 1 numbers and 0 memrefs of indices for the new layouts}}
  %w = qview.with_layout %v : !v to !window
  return
}

// -----
!v = !qview.view<memref<8xf32>>
!writable = !qview.view<memref<8xf32> to #qview.reshape<2, 4>, writable>
func.func @f(%v: !v) {
  // expected-error @+1 {{may only add layouts, which would give}}
  %w = qview.with_layout %v : !v to !writable
  return
}

// -----
!v = !qview.view<memref<8xf32>>
!rows = !qview.view<memref<8xf32> to #qview.gather<axis 0 size ?>>
func.func @f(%v: !v) {
  // expected-error @+1 {{needs 0 numbers and 1 memrefs of indices for the new layouts}}
  %w = qview.with_layout %v : !v to !rows
  return
}

// -----
!w = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
func.func @f(%x: f32, %w: !w, %i: index) {
  // expected-error @+1 {{needs a writable view}}
  qview.quantized_write %x, %w[%i] : f32, !w
  return
}

// -----
!w = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<whole>,
                           writable = true>
func.func @f(%x: f32, %w: !w, %i: index) {
  // expected-error @+1 {{needs plain scales in memory}}
  qview.write_scale %w[%i] range(%x, %x) : !w
  return
}

// -----
!w = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<whole>,
                           writable = true>
func.func @f(%x: memref<?xf32>, %w: !w) {
  // expected-error @+1 {{cannot choose scales for a view with layouts, quantized scales or a whole}}
  qview.quantize %x into %w : memref<?xf32> into !w
  return
}

// -----
!images = !qview.tensor_map<im2col, box = 8x16xf32, lower = [0], upper = [0]>
!tile = memref<8x16xf32, #gpu.address_space<workgroup>>
func.func @f(%tile: !tile, %map: !images, %i: index) {
  // expected-error @+1 {{needs a tiled map; an im2col map can only be loaded}}
  qview.tensor_map_store %tile into %map[%i, %i, %i] : !tile, !images
  return
}

// -----
!f32 = !qview.tensor_map<tiled, box = 8x16xf32>
!i32 = !qview.tensor_map<tiled, box = 8x16xi32>
func.func @f(%map: !f32) {
  // expected-error @+1 {{may change only f32 to tf32, or the reverse}}
  %m = qview.downcast %map : !f32 to !i32
  return
}

// -----
func.func @f(%x: f32) {
  // expected-error @+1 {{cannot round to 'f8E8M0FNU', since scale rules differ on how; compute the}}
  %y = qview.convert %x : f32 to f8E8M0FNU
  return
}

// -----
func.func @f(%x: f32) {
  // expected-error @+1 {{cannot round 'to_nearest_away' to 'f6E2M3FN'; use 'to_nearest_even'}}
  %y = qview.convert %x to_nearest_away : f32 to !qview.e2m3
  return
}

// -----
// expected-error @+1 {{#qview.permute<0, 0> must name each of the axes 0 to 1 once}}
!t = !qview.view<memref<8x8xf32> to #qview.permute<0, 0>>

// -----
// expected-error @+1 {{#qview.reshape<63> has 63 elements}}
!t = !qview.view<memref<8x8xf32> to #qview.reshape<63>>

// -----
// expected-error @+1 {{#qview.slice<at [0] size [4]> needs one offset for each of 2 axes}}
!t = !qview.view<memref<8x8xf32> to #qview.slice<at [0] size [4]>>

// -----
// expected-error @+1 {{#qview.broadcast<8, 16> repeats only axes of extent 1}}
!t = !qview.view<memref<8x8xf32> to #qview.broadcast<8, 16>>

// -----
// expected-error @+1 {{#qview.strided<at 0 size [4] stride [1]> needs a source of rank 1}}
!t = !qview.view<memref<8x8xf32> to #qview.strided<at 0 size [4] stride [1]>>

// -----
// expected-error @+1 {{#qview.tile<2, 2> breaks a limit: a view has rank 1 to 5}}
!t = !qview.view<memref<2x2x2x2xf32> to #qview.tile<2, 2>>

// -----
// expected-error @+1 {{#qview.gather<axis 1 size 4> needs an axis from 0 to 0}}
!t = !qview.view<memref<8xf32> to #qview.gather<axis 1 size 4>>

// -----
// expected-error @+1 {{a swizzled view lies over contiguous workgroup memory}}
!t = !qview.view<memref<8x32xf32>, swizzle = 128>

// -----
// expected-error @+1 {{a box's rows must fit the swizzle of 128 bytes}}
!t = !qview.tensor_map<tiled, box = 8x64xf32, swizzle = 128>

// -----
// expected-error @+1 {{only floats of 16 bits or more fill with NaN}}
!t = !qview.tensor_map<tiled, box = 8x16xi32, fill = nan>

// -----
// expected-error @+1 {{an element stride is from 1 to 8}}
!t = !qview.tensor_map<tiled, box = 8x16xf32, element_strides = [9, 1]>

// -----
// expected-error @+1 {{an interleaved map has rank 3 or more, and rows of one group of 16 bytes}}
!t = !qview.tensor_map<tiled, box = 8x4xf32, interleave = 16>

// -----
// expected-error @+1 {{an L2 promotion is 0, 64, 128 or 256 bytes}}
!t = !qview.tensor_map<tiled, box = 8x16xf32, l2_promotion = 32>

// -----
// expected-error @+1 {{a box extent is from 1 to 1024}}
!t = !qview.tensor_map<im2col, box = 1025x16xf32, lower = [0], upper = [0]>

// -----
// expected-error @+1 {{at this rank a corner is from -16 to 15}}
!t = !qview.tensor_map<im2col, box = 8x16xf32, lower = [0, 0, -17], upper = [0, 0, 0]>

// -----
// expected-error @+1 {{a table is indexed by ui2, ui4 or ui8 codes}}
#a = #qview.scheme<si4, scale = f32, table = [0.0, 1.0]>

// -----
// expected-error @+1 {{a table for 'ui2' has 4 entries}}
#a = #qview.scheme<ui2, scale = f32, table = [0.0, 1.0]>

// -----
// expected-error @+1 {{unsupported offset type 'f64'; use f16, bf16 or f32}}
#a = #qview.scheme<ui4, scale = f32, offset = f64>

// -----
// expected-error @+1 {{these digits reach below the buffer's first bit; raise the offset, and}}
#a = #qview.digits<[-4]>
