// RUN: qview-opt %s --split-input-file --verify-diagnostics

#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @too_few_indices(%w: !view, %i: index) {
  // expected-error @+1 {{one index for each of the view's 2 axes, got 1}}
  %x = qview.quantized_read %w[%i] : !view -> f16
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @scale_indices(%w: !view, %i: index) {
  // expected-error @+1 {{one index for each of the view's 2 axes, got 1}}
  %x = qview.effective_scale %w[%i] : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @wrong_result(%w: !row, %i: index) {
  // expected-error @+1 {{gives the view's result type 'f16' or a 1-D vector of it, got 'vector<8xf32>'}}
  %x = qview.quantized_read %w[%i] : !row -> vector<8xf32>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @matrix_result(%w: !row, %i: index) {
  // expected-error @+1 {{or a 1-D vector of it, got 'vector<2x8xf16>'}}
  %x = qview.quantized_read %w[%i] : !row -> vector<2x8xf16>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @too_wide(%w: !row, %i: index) {
  // expected-error @+1 {{has at most 256 lanes, got 512}}
  %x = qview.quantized_read %w[%i] : !row -> vector<512xf16>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @checked_and_masked(%w: !row, %i: index, %f: f16) {
  // expected-error @+1 {{is either 'checked' or 'masked'}}
  %x = qview.quantized_read %w[%i] checked masked(%f) : !row -> f16
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @no_such_axis(%w: !view) {
  // expected-error @+1 {{the view has axes 0 to 1, got -1}}
  %n = qview.shape %w[-1] : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @static_values(%w: !view) {
  // expected-error @+1 {{gives a 'memref<?xi8>' in global memory}}
  %m = qview.bytes values of %w : !view -> memref<128xi8>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @other_known_scale(%w: !row, %n: index) {
  // expected-error @+1 {{may change only the shape}}
  %v = qview.reinterpret %w sizes(%n) : !row to !whole
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @missing_scales(%v: memref<4x32xi8>) {
  // expected-error @+1 {{needs a 'scales' operand}}
  %w = qview.make_quantized_view values(%v : memref<4x32xi8>) : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
func.func @needless_scales(%v: memref<?xi8>, %s: f32, %n: index) {
  // expected-error @+1 {{takes no 'scales' operand}}
  %w = qview.make_quantized_view values(%v : memref<?xi8>) scales(%v : memref<?xi8>) known(%s) sizes(%n) : !whole
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
func.func @missing_size(%v: memref<?xi8>, %s: f32) {
  // expected-error @+1 {{one entry in 'sizes' for each of the 1 dynamic extents, got 0}}
  %w = qview.make_quantized_view values(%v : memref<?xi8>) known(%s) : !whole
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @unpacked_values(%v: memref<4x64xi8>, %s: memref<4x2xi8>) {
  // expected-error @+1 {{needs 'values' with the shape of 'memref<4x32xi8>'}}
  %w = qview.make_quantized_view values(%v : memref<4x64xi8>) scales(%s : memref<4x2xi8>) : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @short_scales(%v: memref<128xi8>, %s: memref<7xi8>) {
  // expected-error @+1 {{needs 'scales' with the shape of 'memref<4x2xi8>'}}
  %w = qview.make_quantized_view values(%v : memref<128xi8>) scales(%s : memref<7xi8>) : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @scale_type(%v: memref<128xi8>, %s: memref<8xf16>) {
  // expected-error @+1 {{has scales of type 'f8E8M0FNU', but 'scales' holds 'f16'}}
  %w = qview.make_quantized_view values(%v : memref<128xi8>) scales(%s : memref<8xf16>) : !view
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
func.func @other_space(%v: !tile, %s: f32, %n: index) {
  // expected-error @+1 {{puts 'values' in global memory}}
  %w = qview.make_quantized_view values(%v : !tile) known(%s) sizes(%n) : !whole
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!whole = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<whole>>
func.func @gaps(%v: memref<?xi8, strided<[2]>>, %s: f32, %n: index) {
  // expected-error @+1 {{'values' must be contiguous}}
  %w = qview.make_quantized_view values(%v : memref<?xi8, strided<[2]>>) known(%s) sizes(%n) : !whole
  return
}

// -----
!codes = !qview.packed<8 x si4>
func.func @too_many_words(%v: vector<2xi32>) {
  // expected-error @+1 {{is held in 'vector<1xi32>', got 'vector<2xi32>'}}
  %p = qview.from_bits %v : vector<2xi32> -> !codes
  return
}

// -----
!codes = !qview.packed<8 x si4>
func.func @lane_count(%p: !codes) {
  // expected-error @+1 {{one lane for each of the 8 codes}}
  %x = qview.decode %p : !codes -> vector<4xf16>
  return
}

// -----
!codes = !qview.packed<8 x si4>
func.func @scale_count(%p: !codes, %s: f32) {
  // expected-error @+1 {{must divide the 8 codes, got 3}}
  %x = qview.decode %p scales(%s, %s, %s : f32) : !codes -> vector<8xf16>
  return
}

// -----
!codes = !qview.packed<8 x si4>
func.func @wide_scale(%p: !codes, %s: f64) {
  // expected-error @+1 {{unsupported scale type 'f64'}}
  %x = qview.decode %p scales(%s : f64) : !codes -> vector<8xf16>
  return
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!tile = memref<2x32xi8, #gpu.address_space<workgroup>>
func.func @coordinates(%m: !map, %t: !tile, %b: !qview.barrier, %i: index) {
  // expected-error @+1 {{one coordinate for each of the tensor's 2 axes, got 1}}
  qview.tensor_map_load %m[%i] into %t signal %b : !map, !tile
  return
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
!stages = memref<4x2x32xi8, #gpu.address_space<workgroup>>
func.func @tile_shape(%m: !map, %t: !stages, %b: !qview.barrier, %i: index) {
  // expected-error @+1 {{element type of 'memref<2x32xi8>' for the box}}
  qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, !stages
  return
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
func.func @global_tile(%m: !map, %t: memref<2x32xi8>, %b: !qview.barrier, %i: index) {
  // expected-error @+1 {{must lie in workgroup memory}}
  qview.tensor_map_load %m[%i, %i] into %t signal %b : !map, memref<2x32xi8>
  return
}

// -----
func.func @no_slot(%b: !qview.barrier<4>) {
  // expected-error @+1 {{must name one slot of the ring}}
  "qview.barrier_wait"(%b) : (!qview.barrier<4>) -> ()
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!view = !qview.quantized_view<4x64xf16, #mxfp4, #qview.known_scale<none>>
func.func @output_shape(%w: !view, %out: memref<4x32xf16>) {
  // expected-error @+1 {{as 'memref<4x64xf16>' has, got 'memref<4x32xf16>'}}
  qview.dequantize %w into %out : !view into memref<4x32xf16>
  return
}

// -----
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!row = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
func.func @shared_output(%w: !row, %out: memref<?xf16, 3>) {
  // expected-error @+1 {{works on global memory only}}
  qview.dequantize %w into %out : !row into memref<?xf16, 3>
  return
}

// -----
!map = !qview.tensor_map<tiled, box = 2x32xi8>
func.func @map_rank(%m: memref<?xi8>) {
  // expected-error @+1 {{must have the rank and element type of the box}}
  %d = qview.tensor_map_create %m : memref<?xi8> -> !map
  return
}

// -----
func.func @variant_names() {
  // expected-error @+1 {{has two variants named 'a'}}
  qview.variants ["a", "a"] {
  }, {
  }
  return
}
