"""Mixtures of experts: one launch, with the offsets and the gather read on the device."""

import dataclasses

import numpy as np
import pytest
import qview
from harness import DEFAULT, SIMULATED, unwritten
from harness.products import TUNED_FORMATS, as_weights, random_activations, random_weights

ROWS, COLUMNS = 21, 320
# More tokens than tiles, and fewer.
COUNTS = [(0, 17, 8, 0, 0, 1, 33, 0), (0, 1, 0, 0, 2, 0, 0, 1), (0,) * 7 + (9,)]


def expected(x, tensor, offsets):
    weights = tensor.dequantize("float64")
    experts = np.repeat(np.arange(len(weights)), np.diff(offsets))
    return np.einsum("mk,mnk->mn", x.astype(np.float64), weights[experts]), experts


def run(x, w, rows, **options):
    out = unwritten((rows, ROWS), "float32")
    if not SIMULATED:
        return qview.linear(x, w, out=out, **options)
    with qview.simulating(schedule="random") as runs:
        qview.linear(x, w, out=out, **options)
    assert len(runs) == 1
    return out


@pytest.mark.parametrize("repacked", [False, True], ids=["stored", "repacked"])
@pytest.mark.parametrize("schedule", ["mma8", "wgmma16", "direct8", "general8"])
def test_each_expert_has_its_rows_bias_and_global_scale(schedule, repacked):
    if schedule == "wgmma16" and DEFAULT.chip != "sm_90a":
        pytest.skip("this GPU has no wgmma")
    format = dataclasses.replace(TUNED_FORMATS["nvfp4"], global_op="div" if repacked else "mul")
    tensor = random_weights(format, (8, ROWS, COLUMNS), whole=True)
    w = as_weights(tensor).repack() if repacked else as_weights(tensor)
    scales = (2.0 ** np.arange(-3, 5)).astype(np.float32)
    bias = random_activations((8, ROWS), "float16", seed=1, whole=True)
    for counts in COUNTS:
        offsets = np.cumsum((0, *counts)).astype(np.int32)
        x = random_activations((offsets[-1], COLUMNS), "float16", whole=True)
        options = {"bias": bias, "expert_offsets": offsets, "expert_scales": scales}
        y = run(x, w, len(x), schedule=schedule, **options)
        products, experts = expected(x, tensor, offsets)
        factors = 1 / scales if repacked else scales
        np.testing.assert_array_equal(y, products * factors[experts, None] + bias[experts])


@pytest.mark.parametrize("schedule", [None, "direct8", "general"])
def test_tokens_are_gathered(schedule):
    tensor = random_weights(TUNED_FORMATS["mxfp4"], (8, ROWS, COLUMNS), whole=True)
    x = random_activations((6, COLUMNS), "bfloat16", whole=True)
    offsets = np.cumsum((0, *COUNTS[0]))
    tokens = np.random.default_rng(0).integers(-1, 7, offsets[-1])
    options = {"expert_offsets": offsets, "tokens": tokens, "schedule": schedule}
    y = run(x, as_weights(tensor), len(tokens), **options)
    padded = np.concatenate([x, np.zeros_like(x[:1])])
    np.testing.assert_array_equal(y, expected(padded[tokens], tensor, offsets)[0])


def test_rows_of_no_expert_stay_as_they_are():
    tensor = random_weights(TUNED_FORMATS["int4"], (2, ROWS, COLUMNS), whole=True)
    x = random_activations((30, COLUMNS), "float16", whole=True)
    y = run(x, as_weights(tensor), 30, expert_offsets=[11, 12, 25], schedule="mma8")
    np.testing.assert_array_equal(y[11:25], expected(x[11:25], tensor, [11, 12, 25])[0])
    assert (y[:11] == y[0, 0]).all() and (y[25:] == unwritten((), "float32")).all()


def test_wrong_offsets_touch_no_other_memory():
    w = as_weights(random_weights(TUNED_FORMATS["mxfp4"], (3, ROWS, COLUMNS)))
    kernel = qview.compile(f"""
        !m = memref<?x?xf16>
        !w = {w.mlir_type("float16")}
        func.func @f(%x: !m, %w: !w, %y: !m, %offsets: memref<?xi32>) {{
          qview.matmul %x, %w into %y experts(%offsets : memref<?xi32>)
              {{schedule = #qview.schedule<mma, tokens = 8>}} : !m, !w into !m
          return
        }}""")
    x = np.zeros((20, COLUMNS), np.float16)
    for offsets in [-5, 3, 2**31 - 1, 2**31 - 1], [30, 9, -(2**31), 40]:
        room = unwritten((22, ROWS * 8), "float16")
        y = room.reshape(-1)[8 * ROWS : 28 * ROWS].reshape(20, ROWS)
        kernel.call(x, w, y, np.array(offsets, np.int32))
        assert (room == 0).sum() == (y == 0).sum() > 0
