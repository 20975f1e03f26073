// One read for each way to know the scale. The tests put a type in place of ELEMENT.

#one_level = #qview.scheme<ELEMENT, block = [32], scale = f8E8M0FNU>
#two_levels = #qview.scheme<ELEMENT, block = [32], scale = f16, global = mul>
!none = !qview.quantized_view<?xf16, #one_level, #qview.known_scale<none>>
!none_of_two = !qview.quantized_view<?xf16, #two_levels, #qview.known_scale<none>>
!global = !qview.quantized_view<?xf16, #two_levels, #qview.known_scale<global>>
!whole = !qview.quantized_view<?xf16, #two_levels, #qview.known_scale<whole>>
!constant = !qview.quantized_view<?xf16, #two_levels, #qview.known_scale<whole = 0.125>>

gpu.module @kernels {
  gpu.func @read_none(%w: !none, %out: memref<32xf16>) kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !none -> vector<32xf16>
    vector.store %x, %out[%c0] {alignment = 16} : memref<32xf16>, vector<32xf16>
    gpu.return
  }
  gpu.func @read_none_of_two(%w: !none_of_two, %out: memref<32xf16>) kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !none_of_two -> vector<32xf16>
    vector.store %x, %out[%c0] {alignment = 16} : memref<32xf16>, vector<32xf16>
    gpu.return
  }
  gpu.func @read_global(%w: !global, %out: memref<32xf16>) kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !global -> vector<32xf16>
    vector.store %x, %out[%c0] {alignment = 16} : memref<32xf16>, vector<32xf16>
    gpu.return
  }
  gpu.func @read_whole(%w: !whole, %out: memref<32xf16>) kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !whole -> vector<32xf16>
    vector.store %x, %out[%c0] {alignment = 16} : memref<32xf16>, vector<32xf16>
    gpu.return
  }
  gpu.func @read_constant(%w: !constant, %out: memref<32xf16>) kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !constant -> vector<32xf16>
    vector.store %x, %out[%c0] {alignment = 16} : memref<32xf16>, vector<32xf16>
    gpu.return
  }
}
