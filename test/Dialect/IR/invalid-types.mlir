// RUN: qview-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unsupported element type 'i3'; use f4E2M1FN}}
#s = #qview.scheme<i3, scale = f32>

// -----
// expected-error @+1 {{unsupported scale type 'f64'; use f8E8M0FNU}}
#s = #qview.scheme<si4, scale = f64>

// -----
// expected-error @+1 {{a scheme needs a scale type; add 'scale = f32'}}
#s = #qview.scheme<si4, block = [32]>

// -----
// expected-error @+1 {{a block extent is from 1 to 2^48, got 0}}
#s = #qview.scheme<si4, block = [0], scale = f32>

// -----
// expected-error @+1 {{a block has at most 5 extents, got 6}}
#s = #qview.scheme<si4, block = [1, 1, 1, 1, 1, 32], scale = f32>

// -----
// expected-error @+1 {{a scheme has no field 'blocks'}}
#s = #qview.scheme<si4, blocks = [32], scale = f32>

// -----
// expected-error @+1 {{'scale' is given twice}}
#s = #qview.scheme<si4, scale = f32, scale = f16>

// -----
// expected-error @+1 {{'none' holds no scale}}
#k = #qview.known_scale<none = 2.0>

// -----
// expected-error @+1 {{an alignment is a power of two up to 1024, got 24}}
#b = #qview.buffer<align = 24>

// -----
// expected-error @+1 {{unsupported layout unit}}
#b = #qview.buffer<layout = unit>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{a view has rank 1 to 5, got rank 0}}
!v = !qview.quantized_view<f16, #s, #qview.known_scale<none>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{a view has rank 1 to 5, got rank 6}}
!v = !qview.quantized_view<1x1x1x1x1x32xf16, #s, #qview.known_scale<none>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{the scheme's block has 2 extents, but the view has rank 1}}
!v = !qview.quantized_view<?xf16, #s, #qview.known_scale<none>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{unsupported result type 'i32'; use f16, bf16, tf32, f32 or f64}}
!v = !qview.quantized_view<?x?xi32, #s, #qview.known_scale<none>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{a view has at most 2^48 elements}}
!v = !qview.quantized_view<4294967296x4294967296xf16, #s, #qview.known_scale<none>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{'known_scale<global>' needs a two-level scheme}}
!v = !qview.quantized_view<?x?xf16, #s, #qview.known_scale<global>>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{one entry for each of the 2 axes, got 1}}
!v = !qview.quantized_view<?x?xf16, #s, #qview.known_scale<none>, multiple_of = [32]>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{a 'multiple_of' entry is from 1 to 2^48, got 0}}
!v = !qview.quantized_view<?x?xf16, #s, #qview.known_scale<none>, multiple_of = [1, 0]>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{the extent 40 is not a multiple of 32}}
!v = !qview.quantized_view<?x40xf16, #s, #qview.known_scale<none>, multiple_of = [1, 32]>

// -----
#s = #qview.scheme<si4, block = [1, 32], scale = f32>
// expected-error @+1 {{scales of type 'f32' need an alignment of at least 4, got 2}}
!v = !qview.quantized_view<?x?xf16, #s, #qview.known_scale<none>, scales = <align = 2>>

// -----
// expected-error @+1 {{holds 1 to 256 codes, got 257}}
!p = !qview.packed<257 x si4>

// -----
// expected-error @+1 {{a box extent is from 1 to 256, got 512}}
!m = !qview.tensor_map<tiled, box = 512x16xi8>

// -----
// expected-error @+1 {{a box has static extents}}
!m = !qview.tensor_map<tiled, box = ?x16xi8>

// -----
// expected-error @+1 {{a box has rank 1 to 5, got rank 0}}
!m = !qview.tensor_map<tiled, box = i8>

// -----
// expected-error @+1 {{got 'f4E2M1FN'; copy packed codes as i8}}
!m = !qview.tensor_map<tiled, box = 8x32xf4E2M1FN>

// -----
// expected-error @+1 {{a multiple of 16 bytes, got 90; make the last extent a multiple of 8}}
!m = !qview.tensor_map<tiled, box = 8x45xf16>

// -----
// expected-error @+1 {{a barrier has 1 to 32 slots, got 33}}
!b = !qview.barrier<33>
