import pickle

import ml_dtypes
import numpy as np
import oracle
import pytest
import qview
from qview import QuantizedTensor, Scheme

# Code 2 is 1.0 and code 7 is 6.0.
CODES = np.full((2, 32), 0x72, np.uint8)
SCALES = np.uint8([[127, 128], [126, 129]])
EXPECTED = np.tile([1, 6], (2, 32)) * np.repeat([[1, 2], [0.5, 4]], 32, axis=1)


def test_it_holds_the_callers_arrays():
    w = QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64))
    assert w.values is CODES and w.scales is SCALES
    assert (w.shape, w.scheme, w.nbytes) == ((2, 64), Scheme.named("mxfp4"), 68)


@pytest.mark.parametrize(
    ("values", "scales"),
    [
        (CODES, SCALES),
        (CODES, SCALES.view(ml_dtypes.float8_e8m0fnu)),
        (CODES.ravel(), SCALES.ravel()),
    ],
)
def test_forms_of_the_buffers(values, scales):
    result = QuantizedTensor(values, scales, "mxfp4", (2, 64)).dequantize()
    np.testing.assert_array_equal(result, EXPECTED.astype(np.float32), strict=True)


@pytest.mark.parametrize("dtype", ["float16", np.float32, ml_dtypes.bfloat16, np.dtype("f2")])
def test_spellings_of_the_result_type(dtype):
    result = QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64)).dequantize(dtype)
    np.testing.assert_array_equal(result, EXPECTED.astype(dtype), strict=True)


def test_out_gives_the_result_type():
    out = np.empty((2, 64), np.float16)
    assert QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64)).dequantize(out=out) is out
    np.testing.assert_array_equal(out, EXPECTED)


def test_row_scales_may_leave_out_their_unit_axis():
    codes = np.int8([[1, -2], [3, -4]])
    w = QuantizedTensor(codes, np.float32([2, 10]), Scheme("int8", (1, None)), (2, 2))
    assert w.dequantize().tolist() == [[2, -4], [30, -40]]


@pytest.mark.parametrize("scale", [0.5, np.float32(0.5), np.array(0.5, "f4"), np.float32([0.5])])
def test_one_scale_for_the_tensor(scale):
    w = QuantizedTensor(np.int8([[2, 4]]), scale, Scheme("int8"), (1, 2))
    assert w.dequantize().tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("options", "known", "factor"),
    [
        ({"global_scale": 3}, "global", EXPECTED * 3),
        ({"global_scale": np.float32(3)}, "global", EXPECTED * 3),
        ({"global_scale": np.float32([3])}, "none", EXPECTED * 3),
        ({"whole_scale": 0.5}, "whole", np.tile([0.5, 3], (2, 32))),
    ],
)
def test_known_scales(options, known, factor):
    w = QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64), **options)
    assert w.mlir_type().endswith(f"#qview.known_scale<{known}>>")
    np.testing.assert_array_equal(w.dequantize(), factor)


def test_pickling():
    w = QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64), global_scale=2.0)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(w)).dequantize(), EXPECTED * 2)


def test_buffers_at_odd_addresses_as_in_a_mapped_file():
    file = np.frombuffer(b"x" + CODES.tobytes() + SCALES.tobytes(), np.uint8)
    w = QuantizedTensor(file[1:65], file[65:], "mxfp4", (2, 64))
    np.testing.assert_array_equal(w.dequantize(), EXPECTED)


@pytest.mark.parametrize("shape", [(0, 32), (3, 0)])
def test_an_empty_tensor(shape):
    assert qview.quantize(np.zeros(shape), "mxfp4").dequantize().shape == shape


@pytest.mark.parametrize("schedule", ["tma", "direct", "general"])
def test_a_forced_schedule_is_the_one_that_runs(schedule):
    x = np.random.default_rng(0).standard_normal((64, 512), np.float32)
    w = qview.quantize(x, "mxfp4")
    with qview.simulating() as runs:
        result = w.dequantize("float16", schedule=schedule)
    assert [run.schedules for run in runs] == [(schedule,)]
    expected = oracle.quantize_mx(x, oracle.FORMATS["mxfp4"]).dequantize("float16")
    oracle.assert_same_bits(result, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"values": CODES.astype("i4")}, "values: expected packed uint8, got int32"),
        ({"values": CODES[:, :31]}, r"values, .*: expected shape \(2, 32\), got \(2, 31\)"),
        ({"values": CODES.reshape(32, 2)}, r"expected shape \(2, 32\), got \(32, 2\)"),
        ({"values": np.ones((2, 64), ml_dtypes.float4_e2m1fn)}, "values: expected codes packed"),
        ({"values": b"codes"}, "values: expected a NumPy array, .* got bytes"),
        ({"scales": SCALES.astype("f4")}, "scales: expected float8_e8m0fnu or uint8, got float32"),
        ({"scales": SCALES[0]}, r"scales, .*: expected shape \(2, 2\), got \(2,\)"),
        ({"scales": 3.0}, "scales: expected a float8_e8m0fnu value, got 3.0"),
        ({"scales": None}, "scales: expected an array, or a whole_scale"),
        ({"shape": (2, -64)}, "shape: expected at least 0, got -64"),
        ({"scheme": "nvfp4"}, "global_scale: expected one for the two-level"),
        ({"global_scale": np.ones(2, "f4")}, r"global_scale: expected shape \(\), got \(2,\)"),
        ({"global_scale": np.ones(1)}, "global_scale: expected a number or float32, got float64"),
        ({"whole_scale": "1"}, "whole_scale: expected one number, got '1'"),
    ],
)
def test_refused_construction(changes, message):
    fields = {"values": CODES, "scales": SCALES, "scheme": "mxfp4", "shape": (2, 64)}
    with pytest.raises(qview.ArgumentError, match=message):
        QuantizedTensor(**fields | changes)


def test_column_scales_do_not_pass_for_row_scales():
    with pytest.raises(qview.ArgumentError, match=r"expected shape \(2, 1\), got \(1, 2\)"):
        QuantizedTensor(
            np.ones((2, 2), "i1"), np.ones((1, 2), "f4"), Scheme("int8", (1, -1)), (2, 2)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"dtype": "int8"},
            "dtype: expected one of 'float16', 'bfloat16', 'float32', .*; got 'int8'",
        ),
        ({"schedule": "fast"}, "schedule: expected one of .* got 'fast'"),
        ({"schedule": "tma", "chip": "sm_80"}, "tma"),
        ({"chip": "sm_70"}, "sm_70"),
        ({"out": np.empty((2, 63), "f4")}, "63"),
    ],
)
def test_refused_dequantize(options, message):
    with pytest.raises(qview.Error, match=message):
        QuantizedTensor(CODES, SCALES, "mxfp4", (2, 64)).dequantize(**options)
