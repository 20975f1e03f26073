"""Checks the oracle against the formats' definitions, worked examples and ONNX's vectors."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oracle
from oracle import FORMATS, Format, Tensor

ONNX_VECTORS = Path(__file__).parents[2].parent / "shared/vectors/onnx-dequantize.json"


def floats(*values):
    return np.array(values, np.float32)


def test_does_not_import_qview():
    code = "import sys; sys.modules['qview'] = None; import oracle"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], check=True)


@pytest.mark.parametrize(
    ("element", "mantissa_bits", "bias", "special"),
    [
        ("float4_e2m1fn", 1, 1, {}),
        ("float6_e2m3fn", 3, 1, {}),
        ("float6_e3m2fn", 2, 3, {}),
        ("float8_e4m3fn", 3, 7, {0x7F: np.nan}),
        ("float8_e5m2", 2, 15, {0x7C: np.inf, 0x7D: np.nan, 0x7E: np.nan, 0x7F: np.nan}),
    ],
)
def test_floats_follow_their_definition(element, mantissa_bits, bias, special):
    magnitudes = []
    for code in range(2 ** (oracle.BITS[element] - 1)):
        exponent, mantissa = divmod(code, 2**mantissa_bits)
        value = 2.0 ** (max(exponent, 1) - bias) * ((exponent > 0) + mantissa / 2**mantissa_bits)
        magnitudes.append(special.get(code, value))
    expected = np.concatenate([floats(*magnitudes), -floats(*magnitudes)])
    oracle.assert_same_bits(oracle.decode(np.arange(len(expected)), element), expected)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_integers_are_twos_complement(bits):
    codes = np.arange(2**bits)
    assert (oracle.decode(codes, f"uint{bits}") == codes).all()
    assert (oracle.decode(codes, f"int{bits}") == codes - (codes >> (bits - 1) << bits)).all()


def test_ends_of_e8m0():
    found = oracle.decode([0, 134, 254, 255], "float8_e8m0fnu")
    oracle.assert_same_bits(found, floats(2.0**-127, 128, 2.0**127, np.nan))


@pytest.mark.parametrize("element", oracle.ELEMENTS)
def test_every_finite_code_comes_back(element):
    codes = np.arange(2 ** oracle.BITS[element])
    values = oracle.decode(codes, element)
    finite = np.isfinite(values)
    assert (oracle.encode(values[finite], element) == codes[finite]).all()


@pytest.mark.parametrize(
    ("element", "values", "expected"),
    [
        ("float4_e2m1fn", [0.25000006, 0.25, 1.25, 2.5, 5, 7, np.nan], [0.5, 0, 1, 2, 4, 6, 6]),
        ("float8_e4m3fn", [465, -np.inf, np.nan], [448, -448, np.nan]),
        ("int4", [0.5, 1.5, 7.5, -9], [0, 2, 7, -8]),
        ("uint2", [-1, 2.5, 9], [0, 2, 3]),
    ],
)
def test_encoding_rounds_to_even_and_saturates(element, values, expected):
    found = oracle.decode(oracle.encode(values, element), element)
    oracle.assert_same_bits(found, floats(*expected))


@pytest.mark.parametrize("bits", [2, 4, 6, 8])
@pytest.mark.parametrize("length", [0, 1, 3, 4, 13])
def test_a_packed_row_is_one_little_endian_integer(bits, length):
    codes = np.random.default_rng(0).integers(2**bits, size=(3, length), dtype=np.uint8)
    packed = oracle.pack(codes, bits)
    for row, row_bytes in zip(codes.tolist(), packed, strict=True):
        number = sum(code << bits * i for i, code in enumerate(row))
        assert row_bytes.tobytes() == number.to_bytes((bits * length + 7) // 8, "little")
    assert np.array_equal(oracle.unpack(packed, bits, length), codes)


@pytest.mark.parametrize(
    ("block", "scales", "expected"),
    [
        (None, [[5]], [[5, 5, 5]] * 3),
        ((1, None), [[1], [2], [3]], [[1, 1, 1], [2, 2, 2], [3, 3, 3]]),
        ((None, 1), [[1, 2, 3]], [[1, 2, 3]] * 3),
        ((2,), [[1, 2], [3, 4], [5, 6]], [[1, 1, 2], [3, 3, 4], [5, 5, 6]]),
        ((2, 2), [[1, 2], [3, 4]], [[1, 1, 2], [1, 1, 2], [3, 3, 4]]),
    ],
)
def test_blocks(block, scales, expected):
    tensor = Tensor(Format("int8", "float32", block), np.ones((3, 3), np.uint8), floats(*scales))
    assert tensor.dequantize("float32").tolist() == expected


def test_reads_fall_back_lane_by_lane():
    tensor = Tensor(Format("int8", "float32"), np.array([[1, 2, 3]], np.uint8), floats([2]))
    found = tensor.read([[0, -1], [0, 2], [-1, 0], [0, 2**63 - 1]], 2, "float16", fallback=[8, 9])
    assert found.tolist() == [[8, 2], [6, 9], [8, 9], [8, 9]]


def test_mx_scales():
    values = np.zeros((6, 32), np.float32)
    values[:, 0] = [4, 7.9999995, 8, 0, np.inf, np.nan]
    tensor = oracle.quantize_mx(values, FORMATS["mxfp4"])
    assert tensor.scales.view(np.uint8).ravel().tolist() == [127, 127, 128, 0, 255, 255]
    oracle.assert_same_bits(tensor.dequantize("float32")[:, 0], floats(4, 6, 8, 0, np.nan, np.nan))


def test_nvfp4_scales():
    values = np.zeros(48, np.float32)
    values[[0, 16, 17]] = [-5376, 12, 3]
    tensor = oracle.quantize_nvfp4(values)
    assert tensor.global_scale == 2
    assert tensor.scales.astype(np.float32).tolist() == [448, 1, 0]
    oracle.assert_same_bits(tensor.dequantize("float32"), values)


def test_comparison_tells_zeros_apart_but_not_nans():
    found = np.array([0x0000, 0x7FFF, 0x7C00, 0x3C00], np.uint16).view(np.float16)
    expected = np.array([0x8000, 0xFE00, 0x7E00, 0x3C00], np.uint16).view(np.float16)
    assert oracle.differing(found, expected).tolist() == [True, False, True, False]
    with pytest.raises(AssertionError, match="2 of 4 elements differ"):
        oracle.assert_same_bits(found, expected)


@pytest.mark.skipif(not ONNX_VECTORS.exists(), reason="ONNX's vectors are not in ../shared")
def test_unpacks_and_decodes_onnx_vectors():
    names = {"float4e2m1": "float4_e2m1fn", "float8e4m3fn": "float8_e4m3fn"}
    names["float8e5m2"] = "float8_e5m2"
    seen = set()
    for case in json.loads(ONNX_VECTORS.read_text())["cases"]:
        x = case["inputs"][0]
        element = names.get(x["dtype"], x["dtype"])
        packed = np.frombuffer(bytes.fromhex(x["raw_hex"]), np.uint8)
        codes = oracle.unpack(packed, oracle.BITS[element], len(x["values"]))
        oracle.assert_same_bits(oracle.decode(codes, element), floats(*x["values"]), case["name"])
        seen.add(element)
    assert seen >= {"int2", "uint2", "int4", "uint4", *names.values()}
