"""Every narrow conversion, against the CUDA headers' host versions and ml_dtypes."""

import ctypes
import re
import subprocess

import confirmations
import ml_dtypes
import numpy as np
import pytest
from peers import CUDA, HERE, assert_same, nvcc

EVIDENCE = "CUDA headers"
FORMATS = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
EVERY_16_BITS = np.arange(2**16, dtype=np.uint16)


def floats(dropped_bits):
    """Each f32 that differs above `dropped_bits`, and its neighbours.

    A conversion that keeps fewer bits is a step function whose steps are all among these.
    """
    bits = np.arange(2 ** (32 - dropped_bits), dtype=np.uint32) << dropped_bits
    return np.concatenate([bits, bits + 1, bits - 1]).view(np.float32)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    source, library = HERE / "conversions.cu", tmp_path_factory.mktemp("host") / "conversions.so"
    flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-x", "c++", f"-I{CUDA / 'include'}"]
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    return nvcc(source.read_text(), chip="sm_100a"), ctypes.CDLL(library)


@pytest.fixture
def convert(builds, run):
    """Gives the simulator's results, once they match the host's bit for bit, NaNs included."""
    ptx, host = builds

    def both(name, values, count, result):
        kind = name.partition("_")[0]
        assert re.search(rf"cvt\S*\.{kind}x2", confirmations.entry_of(ptx, name))
        simulated, expected = np.zeros((2, count), result)
        run(ptx, name, [values, simulated, count], grid=-(-count // 256), block=256, schedules=[{}])
        getattr(host, name)(values.ctypes, expected.ctypes, count)
        assert_same(simulated, expected)
        return simulated

    return both


def split(pairs, name):
    shift = 4 if name == "e2m1" else 8
    codes = np.stack([pairs & (1 << shift) - 1, pairs >> shift], axis=1)
    return codes.astype(np.uint8).ravel()


@pytest.mark.parametrize("name", [*FORMATS, "ue8m0"])
def test_widening(name, convert):
    dtype = FORMATS.get(name, ml_dtypes.float8_e8m0fnu)
    bits = ml_dtypes.finfo(dtype).bits
    pairs = EVERY_16_BITS[:256] if bits == 4 else EVERY_16_BITS & ((1 << bits) - 1) * 0x101
    wide = convert(f"{name}_widen", pairs, len(pairs), np.uint32)
    wide = wide.view(ml_dtypes.bfloat16 if name == "ue8m0" else np.float16)
    assert_same(wide, split(pairs, name).view(dtype).astype(np.float32))


@pytest.mark.parametrize(
    ("name", "source"), [*((name, "f32") for name in FORMATS), ("e4m3", "f16"), ("e5m2", "f16")]
)
def test_narrowing(name, source, convert):
    values = floats(16) if source == "f32" else EVERY_16_BITS.view(np.float16)
    codes = split(convert(f"{name}_from_{source}", values, len(values) // 2, np.uint16), name)
    numbers = ~np.isnan(values)
    largest = float(ml_dtypes.finfo(FORMATS[name]).max)
    expected = np.clip(values[numbers].astype(np.float32), -largest, largest).astype(FORMATS[name])
    assert_same(codes[numbers], expected.view(np.uint8))


@pytest.mark.parametrize("source", ["f32", "bf16"])
@pytest.mark.parametrize("mode", ["rz", "rp", "rz_finite", "rp_finite"])
def test_narrowing_to_an_exponent(mode, source, convert):
    values = floats(16) if source == "f32" else EVERY_16_BITS.view(ml_dtypes.bfloat16)
    pairs = convert(f"ue8m0_{mode}_from_{source}", values, len(values) // 2, np.uint16)
    with np.errstate(invalid="ignore"):
        size = np.abs(values.astype(np.float64))
    inside = (size >= 2.0**-127) & (size <= 2.0**127)
    powers = pairs.view(ml_dtypes.float8_e8m0fnu)[inside].astype(np.float64)
    assert_same(powers, 2 ** (np.floor if "rz" in mode else np.ceil)(np.log2(size[inside])))


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_narrowing_to_16_bits(name, dtype, convert):
    values = floats(12)
    with np.errstate(all="ignore"):
        assert_same(
            convert(f"{name}_from_f32", values, len(values) // 2, np.uint32).view(dtype), values
        )
