// RUN: qview-opt %s --qview-pipeline=chip=sm_100a --emit=ptx | FileCheck %s --check-prefix=NATIVE
// RUN: qview-opt %s --qview-pipeline=chip=sm_80 --emit=ptx \
// RUN:   | FileCheck %s --check-prefix=PLAIN --implicit-check-not=e2m3x2 --implicit-check-not=e2m1x2

gpu.module @kernels {
  // NATIVE-LABEL: .entry narrow
  // NATIVE: cvt.rn.satfinite.e2m3x2.f32
  // PLAIN-LABEL: .entry narrow
  gpu.func @narrow(%x: f32, %out: memref<!qview.e2m3>) kernel {
    %y = qview.convert %x : f32 to !qview.e2m3
    memref.store %y, %out[] : memref<!qview.e2m3>
    gpu.return
  }

  // NATIVE-LABEL: .entry encode
  // NATIVE-COUNT-4: cvt.rn.satfinite.e2m1x2.f32
  // PLAIN-LABEL: .entry encode
  gpu.func @encode(%x: memref<?xf32>, %i: index, %out: memref<?xi32>) kernel {
    %values = vector.load %x[%i] : memref<?xf32>, vector<8xf32>
    %codes = qview.encode %values : vector<8xf32> -> !qview.packed<8 x f4E2M1FN>
    %word = qview.to_bits %codes : !qview.packed<8 x f4E2M1FN> -> vector<1xi32>
    vector.store %word, %out[%i] : memref<?xi32>, vector<1xi32>
    gpu.return
  }

  // NATIVE-LABEL: .entry to_tf32
  // NATIVE: cvt.rn.tf32.f32
  // PLAIN-LABEL: .entry to_tf32
  // PLAIN-NOT: cvt{{.*}}tf32
  gpu.func @to_tf32(%x: f32, %out: memref<!qview.tf32>) kernel {
    %y = qview.convert %x : f32 to !qview.tf32
    memref.store %y, %out[] : memref<!qview.tf32>
    gpu.return
  }
}
