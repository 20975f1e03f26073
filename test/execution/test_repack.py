"""The repacked layout: its bytes, the way back, and ordinary reads of it."""

import numpy as np
import oracle
import pytest
from harness import View, argument, random_tensor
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
