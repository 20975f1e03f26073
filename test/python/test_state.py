"""A quantized tensor survives being taken apart into JSON and arrays."""

import json

import numpy as np
import oracle
import pytest
import qview
from qview._state import flatten, unflatten

DATA = np.random.default_rng(0).normal(size=(16, 64)).astype(np.float32)


def nested():
    inner = qview.quantize(np.abs(DATA[:, :2]), qview.Scheme("uint8", 2, offset="float32"))
    scheme = qview.Scheme("uint2", 32, inner.scheme, table=[-1, -0.0, 0.5, 1])
    return qview.quantize(DATA, scheme, scales=inner)


@pytest.mark.parametrize(
    "make",
    [
        lambda: qview.quantize(DATA, "nvfp4").repack("bfloat16"),
        lambda: qview.quantize(DATA, "mxfp4")[::-3, 5:].T[[3, 1, 3]].reshape(-1),
        lambda: qview.quantize(
            DATA, qview.Scheme("uint4", (1, None)), packing=qview.Packing.along(0, DATA.shape, 4)
        ),
        nested,
    ],
)
def test_round_trip(make):
    w = make()
    description, arrays = flatten(w)
    again = unflatten(json.loads(json.dumps(description)), arrays)
    assert again.mlir_type() == w.mlir_type()
    oracle.assert_same_bits(again.dequantize(), w.dequantize())


@pytest.mark.parametrize(
    "damage",
    [{"scheme": 3}, {"layouts": [["slice", 0, 0, 17, 64, 1, 1]]}, {"packing": {"values": {}}}],
)
def test_a_damaged_description_is_refused(damage):
    description, arrays = flatten(qview.quantize(DATA, "mxfp4"))
    with pytest.raises(qview.ArgumentError):
        unflatten(description | damage, arrays)
