"""Dequantizes MXFP8, applies a gain and a ReLU, and quantizes to MXFP4, all in registers."""

import numpy as np
import qview

# A thread takes one block of 32 values, so it knows the block's range without help.
SOURCE = """
!from = FROM
!to = TO
gpu.module @kernels {
  gpu.func @requantize(%x: !from, %gain: f32, %y: !to) kernel {
    %c32 = arith.constant 32 : index
    %zeros = arith.constant dense<0.0> : vector<32xf32>
    %t = gpu.global_id x
    %i = arith.muli %t, %c32 : index
    %inside = qview.is_in_bounds %y[%i] : !to -> i1
    scf.if %inside {
      %read = qview.quantized_read %x[%i] checked : !from -> vector<32xf32>
      %gains = vector.broadcast %gain : f32 to vector<32xf32>
      %scaled = arith.mulf %read, %gains : vector<32xf32>
      %result = arith.maximumf %scaled, %zeros : vector<32xf32>
      %low = vector.reduction <minimumf>, %result : vector<32xf32> into f32
      %high = vector.reduction <maximumf>, %result : vector<32xf32> into f32
      qview.write_scale %y[%i] range(%low, %high) : !to
      qview.quantized_write %result, %y[%i] checked : vector<32xf32>, !to
    }
    gpu.return
  }
}
"""


def main() -> None:
    count, blocks, gain = 1000, 32, 1.7
    x = qview.quantize(np.random.default_rng(0).standard_normal(count), "mxfp8_e4m3")
    codes, scales = np.zeros(count // 2, np.uint8), np.zeros(blocks, np.uint8)
    y = qview.QuantizedTensor(codes, scales, "mxfp4", count)

    source = SOURCE.replace("FROM", x.mlir_type()).replace("TO", y.mlir_type(writable=True))
    qview.compile(source).launch(x, gain, y, grid=1, block=blocks)

    in_steps = qview.quantize(np.maximum(x.dequantize() * np.float32(gain), 0), "mxfp4")
    np.testing.assert_array_equal(y.dequantize(), in_steps.dequantize())
    print(f"One kernel gave the same {count} values as three steps through memory")


if __name__ == "__main__":
    main()
