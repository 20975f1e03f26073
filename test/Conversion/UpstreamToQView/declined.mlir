// What would change a result is left, with the reason.
// RUN: qview-opt %s --upstream-to-qview --verify-diagnostics | FileCheck %s --implicit-check-not=qview.decode

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#rows = {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
#rows2 = {indexing_maps = [#all, #row, #row, #all], iterator_types = ["parallel", "parallel"]}
!codes = tensor<4x32xi8>
!halves = tensor<4x32xf16>
!floats = tensor<4x32xf32>

func.func @e4m3_scale(%q: vector<8xf4E2M1FN>, %s: f8E4M3FN) -> vector<8xf32> {
  %b = vector.broadcast %s : f8E4M3FN to vector<8xf8E4M3FN>
  // expected-remark @+1 {{left as it is: arith.scaling_extf cuts a scale of f8E4M3FN to a power of two}}
  %x = arith.scaling_extf %q, %b : vector<8xf4E2M1FN>, vector<8xf8E4M3FN> to vector<8xf32>
  return %x : vector<8xf32>
}

func.func @scale_for_each_lane(%q: vector<8xf4E2M1FN>, %s: vector<8xf8E8M0FNU>) -> vector<8xf32> {
  // expected-remark @+1 {{its scale is not broadcast}}
  %x = arith.scaling_extf %q, %s : vector<8xf4E2M1FN>, vector<8xf8E8M0FNU> to vector<8xf32>
  return %x : vector<8xf32>
}

func.func @narrowed_scale(%q: tensor<4x32xf4E2M1FN>, %s: f8E8M0FNU) -> !halves {
  %b = tensor.splat %s : tensor<4x32xf8E8M0FNU>
  // expected-remark @+1 {{it narrows the scale to f16 first}}
  %x = arith.scaling_extf %q, %b : tensor<4x32xf4E2M1FN>, tensor<4x32xf8E8M0FNU> to !halves
  return %x : !halves
}

func.func @rounded_difference(%q: !codes, %s: tensor<4xf16>, %z: tensor<4xf16>, %o: !halves) -> !halves {
  // expected-remark @+1 {{it rounds a code, or its difference from the zero point, to f16}}
  %w = linalg.generic #rows2 ins(%q, %s, %z : !codes, tensor<4xf16>, tensor<4xf16>) outs(%o : !halves) {
  ^bb0(%code: i8, %scale: f16, %zero: f16, %old: f16):
    %x = arith.uitofp %code : i8 to f16
    %d = arith.subf %x, %zero : f16
    %r = arith.mulf %d, %scale : f16
    linalg.yield %r : f16
  } -> !halves
  return %w : !halves
}

func.func @rounded_product(%q: !codes, %s: tensor<4xf16>, %m: tensor<4xf16>, %o: !halves) -> !halves {
  // expected-remark @+1 {{it rounds the product to f16 before the sum}}
  %w = linalg.generic #rows2 ins(%q, %s, %m : !codes, tensor<4xf16>, tensor<4xf16>) outs(%o : !halves) {
  ^bb0(%code: i8, %scale: f16, %offset: f16, %old: f16):
    %x = arith.uitofp %code : i8 to f16
    %p = arith.mulf %x, %scale : f16
    %r = arith.addf %p, %offset : f16
    linalg.yield %r : f16
  } -> !halves
  return %w : !halves
}

func.func @wrapping_difference(%q: !codes, %s: tensor<4xf32>, %z: tensor<4xi8>, %o: !floats) -> !floats {
  // expected-remark @+1 {{it computes its codes}}
  %w = linalg.generic #rows2 ins(%q, %s, %z : !codes, tensor<4xf32>, tensor<4xi8>) outs(%o : !floats) {
  ^bb0(%code: i8, %scale: f32, %zero: i8, %old: f32):
    %d = arith.subi %code, %zero : i8
    %x = arith.sitofp %d : i8 to f32
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  } -> !floats
  return %w : !floats
}

func.func @scaled_by_the_output(%q: !codes, %s: tensor<4xf32>, %o: !floats) -> !floats {
  // expected-remark @+1 {{a scale, zero point or offset is not an input}}
  %w = linalg.generic #rows ins(%q, %s : !codes, tensor<4xf32>) outs(%o : !floats) {
  ^bb0(%code: i8, %scale: f32, %old: f32):
    %x = arith.sitofp %code : i8 to f32
    %r = arith.mulf %x, %old : f32
    linalg.yield %r : f32
  } -> !floats
  return %w : !floats
}

func.func @on_memrefs(%q: memref<4x32xi8>, %s: memref<4xf32>, %o: memref<4x32xf32>) {
  // expected-remark @+1 {{it works on memrefs, which may overlap}}
  linalg.generic #rows ins(%q, %s : memref<4x32xi8>, memref<4xf32>) outs(%o : memref<4x32xf32>) {
  ^bb0(%code: i8, %scale: f32, %old: f32):
    %x = arith.sitofp %code : i8 to f32
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  }
  return
}

func.func @three_bits(%q: tensor<4x32x!quant.uniform<i3:f32, 0.5>>) -> !floats {
  // expected-remark @+1 {{no scheme has codes of si3}}
  %w = quant.dcast %q : tensor<4x32x!quant.uniform<i3:f32, 0.5>> to !floats
  return %w : !floats
}

func.func @wide_codes(%q: tensor<4x32x!quant.uniform<i32:f32, 0.5>>) -> !floats {
  // expected-remark @+1 {{no scheme has codes of si32}}
  %w = quant.dcast %q : tensor<4x32x!quant.uniform<i32:f32, 0.5>> to !floats
  return %w : !floats
}

func.func @zero_extended_difference(%q: !codes, %s: tensor<4xf32>, %o: !floats) -> !floats {
  // expected-remark @+1 {{it computes its codes}}
  %w = linalg.generic #rows ins(%q, %s : !codes, tensor<4xf32>) outs(%o : !floats) {
  ^bb0(%code: i8, %scale: f32, %old: f32):
    %zero = arith.constant 8 : i16
    %wide = arith.extui %code : i8 to i16
    %d = arith.subi %wide, %zero : i16
    %u = arith.extui %d : i16 to i32
    %x = arith.sitofp %u : i32 to f32
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  } -> !floats
  return %w : !floats
}

func.func @distant_zero_point(%q: tensor<4x32xi4>, %s: tensor<4xf32>, %o: !floats) -> !floats {
  // expected-remark @+1 {{its difference from the zero point may wrap around}}
  %w = linalg.generic #rows ins(%q, %s : tensor<4x32xi4>, tensor<4xf32>) outs(%o : !floats) {
  ^bb0(%code: i4, %scale: f32, %old: f32):
    %zero = arith.constant -113 : i8
    %wide = arith.extui %code : i4 to i8
    %d = arith.subi %wide, %zero : i8
    %x = arith.sitofp %d : i8 to f32
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  } -> !floats
  return %w : !floats
}

func.func @divided(%q: !codes, %s: tensor<4xf32>, %o: !floats) -> !floats {
  // expected-remark @+1 {{it is not just (codes - zero) * scale + offset}}
  %w = linalg.generic #rows ins(%q, %s : !codes, tensor<4xf32>) outs(%o : !floats) {
  ^bb0(%code: i8, %scale: f32, %old: f32):
    %x = arith.sitofp %code : i8 to f32
    %r = arith.divf %x, %scale : f32
    linalg.yield %r : f32
  } -> !floats
  return %w : !floats
}

!pairs = tensor<4x32xvector<2xf32>>
func.func @of_vectors(%q: tensor<4x32xvector<2xi8>>, %s: tensor<4xvector<2xf32>>, %o: !pairs) -> !pairs {
  // expected-remark @+1 {{it is not just}}
  %w = linalg.generic #rows ins(%q, %s : tensor<4x32xvector<2xi8>>, tensor<4xvector<2xf32>>) outs(%o : !pairs) {
  ^bb0(%code: vector<2xi8>, %scale: vector<2xf32>, %old: vector<2xf32>):
    %x = arith.sitofp %code : vector<2xi8> to vector<2xf32>
    %r = arith.mulf %x, %scale : vector<2xf32>
    linalg.yield %r : vector<2xf32>
  } -> !pairs
  return %w : !pairs
}

func.func @in_steps(%q: !codes, %s: !floats) -> !floats {
  %x = arith.sitofp %q : !codes to !floats
  // expected-remark @+1 {{its steps are ops of their own}}
  %w = arith.mulf %x, %s : !floats
  return %w : !floats
}

// CHECK-NOT: qview.tensor_dequantize
// CHECK-LABEL: @matmuls
// CHECK-COUNT-3: linalg.matmul
func.func @matmuls(%q: tensor<32x32x!quant.uniform<i8:f32, 0.5>>,
                   %h: tensor<32x32x!quant.uniform<i8:f16, 0.5>>, %x: !floats, %y: !halves,
                   %square: tensor<32x32xf16>) -> (!floats, !halves, tensor<32x32xf16>) {
  %w = quant.dcast %q : tensor<32x32x!quant.uniform<i8:f32, 0.5>> to tensor<32x32xf32>
  %v = quant.dcast %h : tensor<32x32x!quant.uniform<i8:f16, 0.5>> to tensor<32x32xf16>
  %zeros = arith.constant dense<0.0> : !floats
  // expected-remark @+1 {{would round its f32 operands to tf32; add the option 'allow-tf32'}}
  %a = linalg.matmul ins(%x, %w : !floats, tensor<32x32xf32>) outs(%zeros : !floats) -> !floats
  %root = linalg.sqrt ins(%v : tensor<32x32xf16>) outs(%square : tensor<32x32xf16>) -> tensor<32x32xf16>
  // expected-remark @+1 {{a linalg.sqrt lies between it and the dequantize}}
  %b = linalg.matmul ins(%y, %root : !halves, tensor<32x32xf16>) outs(%y : !halves) -> !halves
  // expected-remark @+1 {{only a matmul's second operand may be quantized}}
  %c = linalg.matmul ins(%v, %square : tensor<32x32xf16>, tensor<32x32xf16>)
         outs(%square : tensor<32x32xf16>) -> tensor<32x32xf16>
  return %a, %b, %c : !floats, !halves, tensor<32x32xf16>
}

#product = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                             affine_map<(m, n, k) -> (m, n)>],
            iterator_types = ["parallel", "parallel", "reduction"]}
!cube = tensor<4x4x4xf16>

// CHECK-LABEL: @other_products
// CHECK-NOT: qview.tensor_matmul
func.func @other_products(%q: tensor<32x32x!quant.uniform<i8:f16, 0.5>>, %x: !halves,
                          %p: tensor<4x4x4x!quant.uniform<i8:f16, 0.5>>, %z: !cube) -> (!halves, !cube) {
  %w = quant.dcast %q : tensor<32x32x!quant.uniform<i8:f16, 0.5>> to tensor<32x32xf16>
  // expected-remark @+1 {{it does more than multiply and add}}
  %a = linalg.generic #product ins(%x, %w : !halves, tensor<32x32xf16>) outs(%x : !halves) {
  ^bb0(%left: f16, %right: f16, %sum: f16):
    %negated = arith.negf %left : f16
    %term = arith.mulf %negated, %right : f16
    %r = arith.addf %sum, %term : f16
    linalg.yield %r : f16
  } -> !halves
  %v = quant.dcast %p : tensor<4x4x4x!quant.uniform<i8:f16, 0.5>> to !cube
  // expected-remark @+1 {{multiply each batch apart}}
  %b = linalg.batch_matmul ins(%z, %v : !cube, !cube) outs(%z : !cube) -> !cube
  return %a, %b : !halves, !cube
}

#groups = {indexing_maps = [#all, affine_map<(i, j) -> (i, j floordiv 16)>, #all],
           iterator_types = ["parallel", "parallel"]}

// The scales may be more than the blocks.
func.func @static_scales_of_dynamic_blocks(%q: !codes, %s: tensor<4x8xf32>,
                                           %o: tensor<?x?xf32>) -> tensor<?x?xf32> {
  // expected-remark @+1 {{is not an input with one element for each block}}
  %w = linalg.generic #groups ins(%q, %s : !codes, tensor<4x8xf32>) outs(%o : tensor<?x?xf32>) {
  ^bb0(%code: i8, %scale: f32, %old: f32):
    %x = arith.sitofp %code : i8 to f32
    %r = arith.mulf %x, %scale : f32
    linalg.yield %r : f32
  } -> tensor<?x?xf32>
  return %w : tensor<?x?xf32>
}
