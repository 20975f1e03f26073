// RUN: qview-opt %s --split-input-file --verify-diagnostics --qview-expand-views

!view = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
func.func @store_through_a_branch(%w: !view, %other: memref<?xi8>, %c: i1, %i: index, %x: i8) {
  // expected-error @+1 {{takes a read-only view, but 'memref.store' may write its result}}
  %bytes = qview.bytes values of %w : !view -> memref<?xi8>
  %either = scf.if %c -> memref<?xi8> {
    scf.yield %bytes : memref<?xi8>
  } else {
    scf.yield %other : memref<?xi8>
  }
  memref.store %x, %either[%i] : memref<?xi8>
  return
}

// -----
!view = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
func.func @writable_view_of_it(%w: !view) {
  // expected-error @+1 {{but 'qview.make_view' may write}}
  %bytes = qview.bytes values of %w : !view -> memref<?xi8>
  %plain = qview.make_view %bytes : !qview.view<memref<?xi8>, writable>
  return
}

// -----
!flat = memref<?xf32, strided<[1], offset: ?>>
func.func @slice(%v: !qview.view<memref<?xf32>>, %i: index, %x: f32) {
  // expected-error @+1 {{but 'memref.atomic_rmw' may write}}
  %flat = qview.linear_slice %v : !qview.view<memref<?xf32>> -> !flat
  %old = memref.atomic_rmw addf %x, %flat[%i] : (f32, !flat) -> f32
  return
}

// -----
!view = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>
!writable = !qview.quantized_view<?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>,
                                  writable = true>
func.func @copy_is_allowed(%from: !view, %to: !writable) {
  %source = qview.bytes values of %from : !view -> memref<?xi8>
  %target = qview.bytes values of %to : !writable -> memref<?xi8>
  memref.copy %source, %target : memref<?xi8> to memref<?xi8>
  return
}
