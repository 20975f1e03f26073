"""The facts about element types. test/execution/test_scalars.py checks their conversions."""

import dataclasses

import ml_dtypes
import numpy as np
import pytest
import qview


@pytest.mark.parametrize(
    ("element", "largest", "normal", "subnormal"),
    [(qview.e2m3, 7.5, 1, 0.125), (qview.e3m2, 28, 0.25, 0.0625)],
)
def test_fp6_limits(element, largest, normal, subnormal):
    limits = element.limits
    assert (limits.max, limits.min) == (largest, -largest)
    assert (limits.smallest_normal, limits.smallest_subnormal) == (normal, subnormal)
    assert not limits.has_infinity and not limits.has_nan


def test_tf32_limits():
    assert dataclasses.asdict(qview.tf32.limits) == {
        "max": float.fromhex("0x1.ffcp127"),
        "min": float.fromhex("-0x1.ffcp127"),
        "smallest_normal": 2.0**-126,
        "smallest_subnormal": 2.0**-136,
        "epsilon": 2.0**-10,
        "mantissa_digits": 11,
        "digits": 3,
        "min_exp": -125,
        "max_exp": 128,
        "min_10_exp": -37,
        "max_10_exp": 38,
        "has_infinity": True,
        "has_nan": True,
        "radix": 2,
    }


@pytest.mark.parametrize(
    ("dtype", "bits", "size", "packing"),
    [
        ("e2m3", 6, 1, (4, 3)),
        (ml_dtypes.float4_e2m1fn, 4, 1, (2, 1)),
        ("uint2", 2, 1, (4, 1)),
        ("bfloat16", 16, 2, (1, 2)),
        ("tf32", 19, 4, (1, 4)),
    ],
)
def test_sizes(dtype, bits, size, packing):
    element = qview.Element(dtype)
    assert (element.bit_width, element.size, element.packing) == (bits, size, packing)


@pytest.mark.parametrize(
    ("dtype", "chip", "support"),
    [
        ("e2m3", "sm_90a", ("emulated", "none", "native")),
        ("e2m3", "sm_100a", ("native", "none", "native")),
        ("float8_e4m3fn", "sm_80", ("emulated", "none", "emulated")),
        ("float8_e4m3fn", "sm_89", ("native", "none", "emulated")),
        ("float32", "sm_90a", ("native", "native", "native")),
    ],
)
def test_support(dtype, chip, support):
    found = qview.Element(dtype).support(chip)
    assert (found.conversion, found.arithmetic, found.tensor_map) == support


def test_refusals():
    with pytest.raises(qview.ArgumentError, match="bits"):
        qview.e2m3.from_bits(-1)
    with pytest.raises(qview.ArgumentError, match="values"):
        qview.e2m3.round("a")
    with pytest.raises(qview.ArgumentError, match="e9m9"):
        qview.Element("e9m9")
    with pytest.raises(qview.ArgumentError, match="int4"):
        _ = qview.Element("int4").limits
    with pytest.raises(qview.Error, match="sm_75"):
        qview.tf32.support("sm_75")


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("from_bits", 1.5, "bits: expected integers, got float64"),
        ("from_bits", np.ones(1, ml_dtypes.float6_e2m3fn), "expected integers, got float6_e2m3fn"),
        ("from_bits", np.int64([1, 2**32 + 1]), "bits: expected at most 255"),
        ("from_bits", np.int64([1, -1]), "bits: expected at least 0"),
        ("round", None, "values: .* got None"),
        ("round", np.complex64([1j]), "values: expected real numbers, got complex64"),
    ],
)
def test_nothing_is_cast_in_silence(method, given, message):
    with pytest.raises(qview.ArgumentError, match=message):
        getattr(qview.e2m3, method)(given)


def test_other_forms_of_numbers():
    assert qview.Element("float16").from_bits(np.float16([-1]).view(np.int16)) == -1
    assert qview.e2m3.from_bits([]).shape == (0,)
    assert qview.e2m3.round(np.array([1.5], ml_dtypes.bfloat16)) == 1.5
    assert qview.e2m3.round([[-(10**30), 1]]).tolist() == [[-7.5, 1]]
