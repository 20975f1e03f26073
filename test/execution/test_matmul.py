"""Each schedule of `qview.matmul` against float64, for every kind of scheme."""

import numpy as np
import oracle
import pytest
import qview
from harness import CHIPS, DEFAULT, SIMULATED, Target, rotation, simulator_only, unwritten
from harness.products import (
    TUNED_FORMATS,
    as_weights,
    exact_product,
    random_activations,
    random_weights,
)
from oracle import FORMATS, Format, Tensor
from qview import Schedule

HALVES = ("float16", "bfloat16")
OTHER_FORMATS = {
    "q4_0": Format("uint4", "float16", (32,), zero_bias=8),
    "q4_1": Format("uint4", "float16", (32,), offset="float16"),
    "int2": Format("uint2", "bfloat16", (16,), stores_zeros=True),
    "int8-rows": Format("int8", "float32", (1, None)),
    "int4-rows-zeros": Format("uint4", "float16", (1, None), stores_zeros=True, zero_bias=1),
    "int16": Format("int16", "float32", (64,)),
    "e5m2-tensor": Format("float8_e5m2", "float32", None, "div"),
    "fp4-by-256-div": Format("float4_e2m1fn", "float8_e4m3fn", (256,), "div"),
    "table": Format("uint4", "float32", (64,), table=tuple(range(-7, 9))),
    "nested": Format("int4", "float32", (32,), scale_format=Format("int2", "float16", (4,))),
}
ALL_FORMATS = TUNED_FORMATS | OTHER_FORMATS


def require(chip, kind=None):
    if not Target(chip).runs or (kind == "wgmma" and chip != "sm_90a"):
        pytest.skip(f"this GPU cannot run {kind or 'code'} for {chip}")


def multiply(x, w, **options):
    """Into float32, which holds the sums of small integers exactly."""
    out = unwritten((x.shape[0], w.shape[-2]), "float32")
    if not SIMULATED:
        return qview.linear(x, w, out=out, **options)
    with qview.simulating(schedule="random", seed=x.size):
        return qview.linear(x, w, out=out, **options)


def check_exact(format, dtype, shape, schedule, repack=None, **options):
    m, n, k = shape
    tensor = random_weights(format, (n, k), whole=True)
    x = random_activations((m, k), dtype, whole=True)
    w = as_weights(tensor).repack(repack) if repack else as_weights(tensor)
    y = multiply(x, w, schedule=schedule, **options)
    np.testing.assert_array_equal(y, exact_product(x, tensor))


# K has a partial step, and takes the ring around in each of two shares.
@pytest.mark.parametrize("repacked", [False, True], ids=["stored", "repacked"])
@pytest.mark.parametrize(("name", "dtype"), rotation(list(ALL_FORMATS), HALVES))
def test_few_tokens(name, dtype, repacked):
    schedule = Schedule("mma", tokens=16, splits=2)
    check_exact(ALL_FORMATS[name], dtype, (13, 37, 2368), schedule, dtype if repacked else None)


@pytest.mark.parametrize(
    ("name", "dtype", "repacked"),
    rotation([name for name in ALL_FORMATS if name != "int16"], HALVES[::-1], (False, True, True)),
)
def test_wgmma(name, dtype, repacked):
    require(DEFAULT.chip, "wgmma")
    schedule = Schedule("wgmma", tokens=32, stages=3, splits=2)
    check_exact(ALL_FORMATS[name], dtype, (35, 137, 704), schedule, dtype if repacked else None)


@pytest.mark.parametrize(
    ("name", "chip", "dtype", "repack"),
    rotation(list(TUNED_FORMATS) * 2, [c for c in CHIPS if c != "sm_90a"], HALVES, (None, *HALVES)),
)
def test_other_chips_and_the_other_repacking(name, chip, dtype, repack):
    require(chip)
    check_exact(TUNED_FORMATS[name], dtype, (5, 20, 576), "mma8", repack, chip=chip)


@pytest.mark.parametrize(
    "schedule",
    [
        Schedule("mma", 32),
        Schedule("mma", 64, rows=64, stages=2),
        Schedule("mma", 128, splits=1),
        Schedule("mma", 16, rows=256, stages=5, splits=3),
        Schedule("wgmma", 8, rows=64, stages=2),
        Schedule("wgmma", 64, rows=256),
        Schedule("wgmma", 256, splits=1),
        Schedule("direct", 8),
        Schedule("direct", 64, splits=4),
        Schedule("general", 8, rows=64, splits=1000),
    ],
    ids=lambda schedule: schedule.mlir,
)
def test_tiles(schedule):
    require(DEFAULT.chip, schedule.kind)
    rows = (schedule.rows or 128) + 3
    check_exact(FORMATS["mxfp4"], "bfloat16", (schedule.tokens + 1, rows, 544), schedule)


@pytest.mark.parametrize(
    ("name", "schedule"),
    rotation(["mxfp4", "mxfp6", "awq", "fp8"], ["mma16", "direct8", "general"]),
)
def test_tf32(name, schedule):
    check_exact(TUNED_FORMATS[name], "float32", (7, 20, 320), schedule)


@pytest.mark.parametrize("kind", ["mma", "wgmma"])
def test_portable_decode(kind):
    require(DEFAULT.chip, kind)
    check_exact(FORMATS["mxfp6_e2m3"], "float16", (3, 9, 256), kind + "8", "float16", portable=True)


@pytest.mark.parametrize("repacked", [False, True], ids=["stored", "repacked"])
@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", ["mxfp4", "mxfp6", "e3m2"])
def test_every_code_under_every_scale(name, dtype, repacked):
    """The first tile of rows has only scales up to 1, and the second leaves the fast loop."""
    format = TUNED_FORMATS[name]
    codes = np.zeros((256, 768), np.uint8)
    codes[:, 256:320] = np.arange(64) % 2**format.bits
    scales = np.full((256, 24), 127, np.uint8)
    scales[:, 8:10] = np.arange(256)[:, None]
    tensor = Tensor(format, codes, scales.view(oracle.dtype_of(format.scale)))
    w = as_weights(tensor).repack(dtype) if repacked else as_weights(tensor)
    x = np.eye(64, 768, 256).astype(oracle.dtype_of(dtype))
    y = multiply(x, w, schedule=Schedule("mma", 16, splits=1)).T

    expected = tensor.dequantize(dtype)[:, 256:320].astype(np.float32)
    finite = np.isfinite(expected).all(axis=1)
    assert not np.isfinite(y[~finite]).any()
    exact = tensor.dequantize("float64")[:, 256:320]
    may_vanish = (np.abs(exact) < 2.0**-24) & (y == 0) & (dtype == "float16")
    np.testing.assert_array_equal(np.where(may_vanish, expected, y)[finite], expected[finite])


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("repacked", [False, True], ids=["stored", "repacked"])
def test_every_e4m3_scale_is_exact(dtype, repacked):
    """The global scale is so small that f16 would hold no weight."""
    codes = np.tile(np.arange(16, dtype=np.uint8), (256, 16))
    scales = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 16, axis=1)
    tensor = Tensor(FORMATS["nvfp4"], codes, scales.view(oracle.dtype_of("float8_e4m3fn")), 2**-40)
    w = as_weights(tensor).repack(dtype) if repacked else as_weights(tensor)
    y = multiply(np.eye(16, 256, 16).astype(oracle.dtype_of(dtype)), w, schedule="mma16")
    np.testing.assert_array_equal(y.T, tensor.dequantize("float32")[:, :16])


@pytest.mark.parametrize(("axis", "schedule"), [(1, "direct16"), (0, "direct64"), (0, "general")])
def test_checkpoint_packings_work_as_they_are(axis, schedule):
    tensor = random_weights(TUNED_FORMATS["awq"], (24, 416), whole=True)
    x = random_activations((9, 416), "float16", whole=True)
    y = multiply(x, as_weights(tensor, packed_axis=axis), schedule=schedule)
    np.testing.assert_array_equal(y, exact_product(x, tensor))


@pytest.mark.parametrize(
    "cut",
    [lambda w: w.T, lambda w: w[5:40, 32:], lambda w: w[::-1, 3:], lambda w: w[[4, 4, 60]]],
    ids=["transposed", "sliced", "reversed", "gathered"],
)
def test_layouts(cut):
    tensor = random_weights(FORMATS["mxfp4"], (64, 96), whole=True)
    values = cut(tensor.dequantize("float64"))
    x = random_activations((3, values.shape[1]), "float16", whole=True)
    schedule = "general" if values.shape[1] % 32 else "direct8"
    y = multiply(x, cut(as_weights(tensor)), schedule=schedule)
    np.testing.assert_array_equal(y, x.astype(np.float64) @ values.T)


@simulator_only
@pytest.mark.parametrize("repacked", [False, True], ids=["stored", "repacked"])
@pytest.mark.parametrize("name", ["mxfp4", "mxfp6", "fp8"])
@pytest.mark.parametrize("schedule", ["mma16", "wgmma128"])
def test_each_code_is_read_once_and_no_banks_conflict(schedule, name, repacked):
    w = as_weights(random_weights(TUNED_FORMATS[name], (128, 1024)))
    w = w.repack() if repacked else w
    with qview.simulating(counters=True) as runs:
        qview.linear(random_activations((16, 1024), "float16"), w, schedule=schedule)
    counters = runs[0].counters
    read = sum(line.used_bytes for line in counters.global_traffic if "values" in line.buffer)
    assert (read, counters.bank_conflicts) == (w.values.nbytes, 0)


@simulator_only
def test_split_sums_have_the_same_bits_on_every_schedule():
    w = as_weights(random_weights(FORMATS["mxfp4"], (40, 4096)))
    x = random_activations((4, 4096), "float16")
    results = []
    for seed in range(3):
        with qview.simulating(schedule="random", seed=seed) as runs:
            results.append(qview.linear(x, w, out=unwritten((4, 40), "float32"), schedule="mma16"))
        assert runs[0].grid == (1, 8, 1)
    assert len({result.tobytes() for result in results}) == 1


def test_a_zero_point_may_take_a_code_past_the_range_of_f16():
    format = Format("float8_e5m2", "float32", (1, None), stores_zeros=True)
    largest, scales = np.full((16, 256), 0x7B, np.uint8), np.full((16, 1), 2**-10, np.float32)
    tensor = Tensor(format, largest, scales, zeros=largest[:, :1] | 0x80)
    y = multiply(np.ones((1, 256), np.float16), as_weights(tensor), schedule="mma8")
    np.testing.assert_array_equal(y, np.full((1, 16), 256 * 112))
