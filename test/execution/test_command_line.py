"""Arguments of `qview-run` whose element type NumPy does not have."""

import subprocess

import hosts
import ml_dtypes
import numpy as np


def test_bfloat16_zero_points(tmp_path):
    codes = np.arange(8, dtype=np.uint8)
    np.save(tmp_path / "v.npy", codes)
    np.save(tmp_path / "s.npy", np.float16([2]))
    np.save(tmp_path / "z.npy", np.array([1.5], ml_dtypes.bfloat16))
    text = """
      #scheme = #qview.scheme<ui8, block = [8], scale = f16, zero = bf16>
      !w = !qview.quantized_view<?xf32, #scheme, #qview.known_scale<none>>
      func.func @f(%w: !w, %y: memref<?xf32>) {
        qview.dequantize %w into %y : !w into memref<?xf32>
        return
      }"""
    words = "-", "values=v.npy,scales=s.npy,zeros=z.npy", "out=y.npy"
    command = hosts.ROOT / "build/bin/qview-run", *words
    subprocess.run(command, input=text, text=True, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), (codes - 1.5) * 2)
