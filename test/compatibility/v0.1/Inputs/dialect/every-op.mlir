// Each op, type and attribute of version 0.1, as it was spelled. every-op.mlirbc is its bytecode.

module {
  func.func @example(%arg0: !qview.view<memref<?xf32>>, %arg1: index, %arg2: f32) {
    %0 = qview.read %arg0[%arg1] checked : !qview.view<memref<?xf32>> -> vector<4xf32>
    %1 = qview.read %arg0[%arg1] masked(%arg2) : !qview.view<memref<?xf32>> -> f32
    return
  }
}
module {
  func.func @example(%arg0: vector<4xf32>, %arg1: !qview.view<memref<?xf32>, writable>, %arg2: index) {
    qview.write %arg0, %arg1[%arg2] checked : vector<4xf32>, !qview.view<memref<?xf32>, writable>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: index, %arg2: f16) {
    %0 = qview.quantized_read %arg0[%arg1] : !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> -> vector<32xf16>
    %1 = qview.quantized_read %arg0[%arg1] checked : !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> -> vector<8xf16>
    %2 = qview.quantized_read %arg0[%arg1] masked(%arg2) : !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> -> f16
    return
  }
}
module {
  func.func @example(%arg0: vector<32xf16>, %arg1: !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>, %arg2: index) {
    qview.quantized_write %arg0, %arg1[%arg2] : vector<32xf16>, !qview.quantized_view<?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>
    return
  }
}
module {
  func.func @example(%arg0: vector<32xf32>, %arg1: !qview.quantized_view<?xf32, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>, %arg2: index) {
    %0 = vector.reduction <minimumf>, %arg0 : vector<32xf32> into f32
    %1 = vector.reduction <maximumf>, %arg0 : vector<32xf32> into f32
    qview.write_scale %arg1[%arg2] range(%0, %1) : !qview.quantized_view<?xf32, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>
    qview.quantized_write %arg0, %arg1[%arg2] : vector<32xf32>, !qview.quantized_view<?xf32, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>, #qview.known_scale<global>>, %arg1: index) -> f32 {
    %0 = qview.effective_scale %arg0[%arg1] : !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>, #qview.known_scale<global>>
    return %0 : f32
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: index) {
    %0 = qview.read_codes %arg0[%arg1] : !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> -> !qview.packed<32 x f4E2M1FN>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<ui4, block = [128], scale = f16, zero = stored>, #qview.known_scale<none>>, %arg1: index) -> f16 {
    %0:2 = qview.read_block %arg0[%arg1] : !qview.quantized_view<?xf16, #qview.scheme<ui4, block = [128], scale = f16, zero = stored>, #qview.known_scale<none>>
    return %0#0 : f16
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>, #qview.known_scale<none>>) -> f32 {
    %0 = qview.global_scale %arg0 : !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>, #qview.known_scale<none>>
    return %0 : f32
  }
}
module {
  func.func @example(%arg0: !qview.view<memref<8xf32> to #qview.slice<at [-1] size [10]>>, %arg1: index) -> vector<4xi1> {
    %0 = qview.is_in_bounds %arg0[%arg1] : !qview.view<memref<8xf32> to #qview.slice<at [-1] size [10]>> -> vector<4xi1>
    return %0 : vector<4xi1>
  }
}
module {
  func.func @example() {
    %0 = qview.barrier_create : !qview.barrier
    %1 = qview.barrier_create : !qview.barrier<4>
    return
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 64x96xi8>, %arg1: index, %arg2: index, %arg3: memref<64x96xi8, #gpu.address_space<workgroup>>) {
    %0 = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %arg0[%arg1, %arg2] into %arg3 signal %0 : !qview.tensor_map<tiled, box = 64x96xi8>, memref<64x96xi8, #gpu.address_space<workgroup>>
    qview.barrier_commit %0
    qview.barrier_wait %0
    return
  }
}
module {
  func.func @example(%arg0: memref<16x32xf32, #gpu.address_space<workgroup>>, %arg1: !qview.tensor_map<tiled, box = 16x32xf32>, %arg2: index, %arg3: index) {
    qview.tensor_map_store %arg0 into %arg1[%arg2, %arg3] : memref<16x32xf32, #gpu.address_space<workgroup>>, !qview.tensor_map<tiled, box = 16x32xf32>
    return
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 64x96xi8>, %arg1: index, %arg2: index) {
    qview.tensor_map_prefetch %arg0 : !qview.tensor_map<tiled, box = 64x96xi8>
    qview.tensor_map_prefetch %arg0[%arg1, %arg2] : !qview.tensor_map<tiled, box = 64x96xi8>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: !qview.tensor_map<tiled, box = 16x64xi8>, %arg2: !qview.quantized_view<16x128xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, values = <space = workgroup, align = 128>, scales = <space = workgroup>>, %arg3: index, %arg4: !qview.barrier) {
    %c0 = arith.constant 0 : index
    qview.quantized_load %arg0[%arg3, %c0] through(%arg1 : !qview.tensor_map<tiled, box = 16x64xi8>) into %arg2 signal %arg4 : !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, !qview.quantized_view<16x128xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, values = <space = workgroup, align = 128>, scales = <space = workgroup>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.barrier<4>, %arg1: index) {
    qview.barrier_commit %arg0[%arg1 of 4]
    return
  }
}
module {
  func.func @example(%arg0: !qview.barrier<4>, %arg1: index) {
    qview.barrier_wait %arg0[%arg1 of 4]
    return
  }
}
module {
  func.func @example(%arg0: !qview.barrier<4>, %arg1: index) {
    qview.barrier_release %arg0[%arg1 of 4]
    return
  }
}
module {
  func.func @example() {
    qview.roles [8, 1] registers [232, 40] {
    }, {
    }
    return
  }
}
module {
  func.func @example(%arg0: vector<3xi32>) {
    %0 = qview.from_bits %arg0 : vector<3xi32> -> !qview.packed<16 x f6E2M3FN>
    return
  }
}
module {
  func.func @example(%arg0: !qview.packed<16 x f6E2M3FN>) {
    %0 = qview.to_bits %arg0 : !qview.packed<16 x f6E2M3FN> -> vector<3xi32>
    return
  }
}
module {
  func.func @example(%arg0: !qview.packed<32 x ui4>, %arg1: f32, %arg2: f32, %arg3: !qview.packed<1 x ui4>) {
    %0 = qview.decode %arg0 scales(%arg1, %arg2 : f32) : !qview.packed<32 x ui4> -> vector<32xf16>
    %1 = qview.decode %arg0 zeros(%arg3 : !qview.packed<1 x ui4>) : !qview.packed<32 x ui4> -> vector<32xf16>
    return
  }
}
module {
  func.func @example(%arg0: vector<32xf16>, %arg1: f32) {
    %0 = qview.encode %arg0 scales(%arg1 : f32) : vector<32xf16> -> !qview.packed<32 x si4>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: index, %arg2: index) {
    %0 = qview.fragment_read %arg0[%arg1, %arg2] : !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> -> vector<2x32xf16>
    return
  }
}
module {
  func.func @example(%arg0: vector<2x4xf32>, %arg1: !qview.view<memref<?x?xf32>, writable>, %arg2: index, %arg3: index) {
    qview.fragment_write %arg0, %arg1[%arg2, %arg3] checked : vector<2x4xf32>, !qview.view<memref<?x?xf32>, writable>
    return
  }
}
module {
  func.func @example(%arg0: vector<2x32xf16>, %arg1: vector<1x32xf16>, %arg2: vector<2x2xf32>) {
    %0 = qview.mma %arg0, %arg1, %arg2 : vector<2x32xf16>, vector<1x32xf16>, vector<2x2xf32>
    return
  }
}
module {
  func.func @example(%arg0: vector<2x16xf16>, %arg1: memref<16x64xf16, #gpu.address_space<workgroup>>, %arg2: vector<2x4xf32>) {
    %0 = qview.mma_start %arg0, %arg1, %arg2 : vector<2x16xf16>, memref<16x64xf16, #gpu.address_space<workgroup>>, vector<2x4xf32>
    %1 = qview.mma_wait %0 : vector<2x4xf32>
    return
  }
}
module {
  func.func @expand(%arg0: !qview.quantized_view<?x?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: memref<?x?xf16>) {
    qview.dequantize %arg0 into %arg1 : !qview.quantized_view<?x?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> into memref<?x?xf16>
    return
  }
}
module {
  func.func @shrink(%arg0: memref<?x?xf16>, %arg1: !qview.quantized_view<?x?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>) {
    qview.quantize %arg0 into %arg1 : memref<?x?xf16> into !qview.quantized_view<?x?xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, writable = true>
    return
  }
}
module {
  func.func @linear(%arg0: memref<16x?xf16>, %arg1: !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg2: memref<?xf16>, %arg3: memref<16x?xf16>) {
    qview.matmul %arg0, %arg1 into %arg3 bias(%arg2 : memref<?xf16>) : memref<16x?xf16>, !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> into memref<16x?xf16>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>, writable = true>) {
    qview.repack %arg0 into %arg1 : !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> into !qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, values = <layout = #qview.fragments<f16>>, writable = true>
    return
  }
}
module {
  func.func @example(%arg0: memref<?x128xi8>) {
    %0 = qview.tensor_map_create %arg0 : memref<?x128xi8> -> !qview.tensor_map<tiled, box = 16x128xi8>
    return
  }
}
module {
  func.func @example(%arg0: i1) {
    qview.variants ["fast", "general"] {
      cf.assert %arg0, "the rows are aligned"
    }, {
    }
    return
  }
}
module {
  func.func private @rows() attributes {example = #qview.slice<at [?, 0] size [16, 64]>}
  func.func private @padded() attributes {example = #qview.slice<at [-1, -1] size [10, 10]>}
  func.func private @reversed() attributes {example = #qview.slice<at [63] size [64] step [-1]>}
}
module {
  func.func private @transposed() attributes {example = #qview.permute<1, 0>}
}
module {
  func.func private @blocks() attributes {example = #qview.reshape<?, 32>}
}
module {
  func.func private @tiles() attributes {example = #qview.tile<16, 32>}
}
module {
  func.func private @rows() attributes {example = #qview.broadcast<8, 64>}
}
module {
  func.func private @pitched() attributes {example = #qview.strided<at 0 size [?, 60] stride [64, 1]>}
}
module {
  func.func private @diagonal() attributes {example = #qview.affine<size [?] affine_map<(d0) -> (d0, d0)>>}
  func.func private @windows() attributes {example = #qview.affine<size [64, 3] affine_map<(d0, d1)[s0] -> (d0 + d1 - s0)>>}
}
module {
  func.func private @tokens() attributes {example = #qview.gather<axis 0 size ?>}
}
module {
  func.func private @corner() attributes {example = #qview.chain<?x64 to #qview.permute<1, 0> to #qview.slice<at [0, 0] size [8, 8]>>}
}
module {
  func.func private @gptq() attributes {example = #qview.digits<[32], [8: 4, ?*32]>}
  func.func private @q4_0() attributes {example = #qview.digits<[?*16], [16: 8, 2: 4, 144], offset 16>}
  func.func private @nf4() attributes {example = #qview.digits<[2: -4, 8], offset 4>}
}
module {
  func.func private @repacked() attributes {example = #qview.buffer<layout = #qview.fragments<bf16>>}
}
module {
  func.func private @mxfp6() attributes {example = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>}
  func.func private @nvfp4() attributes {example = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>}
  func.func private @per_row() attributes {example = #qview.scheme<si8, block = [1, ?], scale = f32>}
  func.func private @awq() attributes {example = #qview.scheme<ui4, block = [128], scale = f16, zero = stored>}
  func.func private @q4_1() attributes {example = #qview.scheme<ui4, block = [32], scale = f16, offset = f16>}
  func.func private @nested() attributes {example = #qview.scheme<ui2, block = [64], scale = #qview.scheme<ui8, block = [256], scale = f32>, table = [-1.000000e+00, -2.500000e-01, 2.500000e-01, 1.000000e+00]>}
}
module {
  func.func private @loaded() attributes {example = #qview.known_scale<none>}
  func.func private @passed() attributes {example = #qview.known_scale<whole>}
  func.func private @fixed() attributes {example = #qview.known_scale<whole = 1.250000e-01>}
}
module {
  func.func private @tile() attributes {example = #qview.buffer<space = workgroup, align = 1024, swizzle = 128>}
}
module {
  func.func private @narrow() attributes {example = #qview.schedule<mma, tokens = 16, stages = 4, splits = 2>}
}
module {
  func.func private @transposed(!qview.view<memref<?x64xf32> to #qview.permute<1, 0>, writable>)
  func.func private @tile(!qview.view<memref<64x64xf16, #gpu.address_space<workgroup>>, swizzle = 128>)
}
module {
  func.func private @mxfp4() attributes {example = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>}
  func.func private @weights(!qview.quantized_view<?x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, multiple_of = [1, 32]>)
  func.func private @tile(!qview.quantized_view<64x128xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<whole>, values = <space = workgroup>>)
  func.func private @transposed(!qview.quantized_view<64x?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, layout = <?x64 to #qview.permute<1, 0>>>)
}
module {
  func.func private @codes(!qview.packed<16 x f6E2M3FN>)
}
module {
  func.func private @map(!qview.tensor_map<tiled, box = 64x96xi8>)
  func.func private @swizzled(!qview.tensor_map<tiled, box = 64x64xf16, swizzle = 128, fill = nan>)
  func.func private @images(!qview.tensor_map<im2col, box = 64x8xf16, lower = [-1, -1], upper = [-1, -1]>)
}
module {
  func.func private @one(!qview.barrier)
  func.func private @ring(!qview.barrier<4>)
}
module {
  func.func @example(%arg0: !qview.quantized_view<?x?xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>) -> index {
    %0 = qview.shape %arg0[1] : !qview.quantized_view<?x?xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
    %0 = qview.rank %arg0 : !qview.tensor_map<tiled, box = 8x16xi8>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.view<memref<?x64xf16>>) -> index {
    %0 = qview.len %arg0 : !qview.view<memref<?x64xf16>>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.view<memref<?x64xf16>>) -> index {
    %0 = qview.vector_size %arg0 : !qview.view<memref<?x64xf16>>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
    %0 = qview.stride %arg0[0] : !qview.tensor_map<tiled, box = 8x16xi8>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 8x16xi8>) -> index {
    %0 = qview.buffer_len %arg0 : !qview.tensor_map<tiled, box = 8x16xi8>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 8x16xi8>, %arg1: index) -> index {
    %0 = qview.coordinate %arg0[0] at %arg1 : !qview.tensor_map<tiled, box = 8x16xi8>
    return %0 : index
  }
}
module {
  func.func @example(%arg0: vector<4xf32>, %arg1: i64) {
    %0 = qview.convert %arg0 : vector<4xf32> to vector<4xf6E2M3FN>
    %1 = qview.convert %arg0 unsigned : vector<4xf32> to vector<4xi8>
    %2 = qview.convert %arg1 to_nearest_away : i64 to tf32
    return
  }
}
module {
  func.func @example(%arg0: vector<4xtf32>) {
    %0 = qview.magnitude %arg0 : vector<4xtf32>
    return
  }
}
module {
  func.func @example(%arg0: vector<4xtf32>) {
    %0 = qview.normalize %arg0 : vector<4xtf32>
    return
  }
}
module {
  func.func @expand(%arg0: tensor<8x48xi8>, %arg1: tensor<8x2xi8>) -> tensor<8x64xf16> {
    %0 = tensor.empty() : tensor<8x64xf16>
    %1 = qview.tensor_dequantize #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU> values(%arg0 : tensor<8x48xi8>) scales(%arg1 : tensor<8x2xi8>) into %0 : tensor<8x64xf16>
    return %1 : tensor<8x64xf16>
  }
}
module {
  func.func @shrink(%arg0: tensor<8x64xf32>, %arg1: tensor<8x32xi8>, %arg2: tensor<8x2xi8>) -> (tensor<8x32xi8>, tensor<8x2xi8>) {
    %0:2 = qview.tensor_quantize %arg0 into #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU> values(%arg1 : tensor<8x32xi8>) scales(%arg2 : tensor<8x2xi8>) : tensor<8x64xf32>
    return %0#0, %0#1 : tensor<8x32xi8>, tensor<8x2xi8>
  }
}
module {
  func.func @linear(%arg0: tensor<?x256xf16>, %arg1: tensor<64x128xi8>, %arg2: tensor<64x2xf16>, %arg3: tensor<?x64xf16>) -> tensor<?x64xf16> {
    %0 = qview.tensor_matmul %arg0, #qview.scheme<si4, block = [128], scale = f16> values(%arg1 : tensor<64x128xi8>) scales(%arg2 : tensor<64x2xf16>) into %arg3 : tensor<?x256xf16> into tensor<?x64xf16>
    return %0 : tensor<?x64xf16>
  }
}
module {
  func.func @example(%arg0: memref<?x64xf32>) {
    %0 = qview.make_view %arg0 : !qview.view<memref<?x64xf32>, writable>
    return
  }
}
module {
  func.func @example(%arg0: memref<64x96xi8, #gpu.address_space<workgroup>>, %arg1: memref<64x4xi8>) {
    %0 = qview.make_quantized_view values(%arg0 : memref<64x96xi8, #gpu.address_space<workgroup>>) scales(%arg1 : memref<64x4xi8>) : !qview.quantized_view<64x128xf16, #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>, values = <space = workgroup>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.view<memref<?x64xf32>>, %arg1: index, %arg2: memref<8xi32>) {
    %0 = qview.with_layout %arg0(%arg1) : !qview.view<memref<?x64xf32>> to !qview.view<memref<?x64xf32> to #qview.slice<at [?, 0] size [16, 64]> to #qview.permute<1, 0>>
    %1 = qview.with_layout %arg0 indices(%arg2 : memref<8xi32>) : !qview.view<memref<?x64xf32>> to !qview.view<memref<?x64xf32> to #qview.gather<axis 0 size 8>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>, %arg1: index) {
    %0 = qview.effective_scale %arg0[%arg1] : !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>
    %1 = qview.with_scale %arg0, %0 : !qview.quantized_view<?xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<4x64xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>) {
    %0 = qview.reinterpret %arg0 : !qview.quantized_view<4x64xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>> to !qview.quantized_view<256xf16, #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>, #qview.known_scale<none>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.view<!qview.tensor_map<tiled, box = 8x16xi8> to #qview.permute<1, 0>>) {
    %0 = qview.tensor_map_of %arg0 : !qview.view<!qview.tensor_map<tiled, box = 8x16xi8> to #qview.permute<1, 0>>
    return
  }
}
module {
  func.func @example(%arg0: !qview.tensor_map<tiled, box = 8x16xf32>) {
    %0 = qview.downcast %arg0 : !qview.tensor_map<tiled, box = 8x16xf32> to !qview.tensor_map<tiled, box = 8x16xtf32>
    return
  }
}
module {
  func.func @example(%arg0: !qview.quantized_view<?x?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>>) {
    %0 = qview.bytes  values of %arg0 : !qview.quantized_view<?x?xf32, #qview.scheme<si4, scale = f32>, #qview.known_scale<none>> -> memref<?xi8>
    return
  }
}
module {
  func.func @example(%arg0: !qview.view<memref<?x64xf32> to #qview.slice<at [?, 8] size [1, 16]>>) {
    %0 = qview.linear_slice %arg0 : !qview.view<memref<?x64xf32> to #qview.slice<at [?, 8] size [1, 16]>> -> memref<?xf32, strided<[1], offset: ?>>
    return
  }
}
module attributes {
  qview.schemes = [
    #qview.scheme<ui4, block = [1, ?], scale = f16, zero = stored + 1>,
    #qview.scheme<si16, block = [128, 128], scale = bf16, zero = f16>,
    #qview.scheme<ui2, scale = f32, zero = 2, offset = f16>,
    #qview.scheme<f8E5M2, block = [16], scale = f8E4M3FN, global = div>,
    #qview.scheme<ui2, block = [64], scale = #qview.scheme<si8, block = [256], scale = f32>,
                  table = [-1.0, -0.25, 0.25, 1.0]>],
  qview.scales = [#qview.known_scale<global>, #qview.known_scale<whole = 0.125>],
  qview.layout = #qview.dense,
  qview.types = [
    !qview.e2m3, !qview.e3m2, !qview.tf32,
    !qview.tensor_map<tiled, box = 4x8x8xf16, element_strides = [2, 1, 1], interleave = 16,
                      l2_promotion = 256>]} {
}
