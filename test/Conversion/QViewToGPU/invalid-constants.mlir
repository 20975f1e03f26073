// RUN: qview-opt %s --qview-to-gpu=chip=sm_90a --verify-diagnostics

memref.global "private" constant @spaced : memref<4xi8, strided<[2]>> = dense<[1, 2, 3, 4]>
memref.global "private" constant @placed : memref<4xi8, 1> = dense<[1, 2, 3, 4]>
memref.global "private" @variable : memref<4xi8> = dense<[1, 2, 3, 4]>

func.func @constants() {
  // expected-error @+1 {{needs a constant without a layout or a memory space}}
  %spaced = memref.get_global @spaced : memref<4xi8, strided<[2]>>
  // expected-error @+1 {{needs a constant without a layout or a memory space}}
  %placed = memref.get_global @placed : memref<4xi8, 1>
  // expected-error @+1 {{needs a constant with dense elements}}
  %variable = memref.get_global @variable : memref<4xi8>
  return
}
