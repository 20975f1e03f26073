"""The repacked layout: its bytes, the way back, and ordinary reads of it."""

import numpy as np
import oracle
import pytest
import qview
from harness import View, argument, random_tensor
from harness.products import as_weights, random_weights
from oracle import FORMATS, Format

CASES = {
    **{name: FORMATS[name] for name in ("mxfp4", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp8_e4m3")},
    "int4": Format("int4", "float16", (32,), stores_zeros=True),
    "uint2": Format("uint2", "float32", (8,)),
    "int16": Format("int16", "float32", (8,)),
    "table": Format("uint4", "float32", (64,), table=tuple(range(-3, 13))),
}


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", CASES)
def test_repacking_keeps_every_bit(name, half):
    view = View(CASES[name])
    tensor = random_tensor(view, (2, 19, 261) if half == "float16" else (5, 64))
    w = argument(tensor, view).repack(half)
    np.testing.assert_array_equal(w.values, oracle.pack_fragments(tensor.codes, view.format, half))
    np.testing.assert_array_equal(w.to_dense().values, tensor.packed())
    oracle.assert_same_bits(w.dequantize(half), tensor.dequantize(half))


def test_layouts_and_other_packings_go_along():
    view = View(CASES["int4"])
    tensor = random_tensor(view, (24, 96))
    w = argument(tensor, view, packed_axis=0)[3:, ::-5].repack()
    expected = tensor.dequantize("float32")[3:, ::-5]
    oracle.assert_same_bits(w.T.dequantize(), expected.T)
    oracle.assert_same_bits(w.repack("bfloat16").to_dense().dequantize(), expected)


@pytest.mark.parametrize("scale", [2.0**-14, 2.0, 4.0, 16.0])
@pytest.mark.parametrize(("half", "name"), [("float16", "f16"), ("bfloat16", "bf16")])
def test_a_constant_scale_joins_the_decode(half, name, scale):
    tensor = random_weights(FORMATS["nvfp4"], (16, 128), whole=True)
    tensor.global_scale = scale
    w = as_weights(tensor).repack(half)
    view = w.mlir_type(half).replace("<global>", f"<global = {scale:.17e}>")
    assert "<global = " in view
    source = f"""func.func @f(%w: {view}, %y: memref<?x?x{name}>) {{
      qview.dequantize %w into %y : {view} into memref<?x?x{name}>
      return
    }}"""
    y = np.zeros(w.shape, oracle.dtype_of(half))
    qview.compile(source).call(w, y)
    oracle.assert_same_bits(y, tensor.dequantize(half))
