"""Inputs of kinds that have broken similar tools, with results worked out from the formats."""

import numpy as np
import oracle
import pytest
import qview


def u8(values):
    return np.array(values, np.uint8)


def check(weights, expected, result="float32"):
    expected = oracle.round_to(np.broadcast_to(expected, weights.shape), result)
    oracle.assert_same_bits(weights.dequantize(result), expected)


@pytest.mark.parametrize("result", ["float32", "bfloat16"])
def test_the_ends_of_e8m0(result):
    """Codes 2 and 0 are 1 and 0. Scale 255 makes the zeros NaN too."""
    weights = qview.QuantizedTensor(
        u8([[0x02] * 16] * 3), u8([[0], [134], [255]]), "mxfp4", (3, 32)
    )
    check(weights, [[2.0**-127, 0] * 16, [128, 0] * 16, [np.nan] * 32], result)


def test_encoder_rounding():
    scheme = qview.Scheme("float4_e2m1fn", None, "float32")
    values = np.array([0.25000006, 0.25, 1.25, 2.5, 5], np.float32)
    check(qview.quantize(values, scheme, scales=1.0), [0.5, 0, 1, 2, 4])


def test_a_wide_scale_is_not_cut_to_a_power_of_two():
    scales = np.array([[3], [1.6], [7]], np.float32)
    scheme = qview.Scheme("float8_e4m3fn", (32,), "float32")
    check(qview.QuantizedTensor(u8([[0x38] * 32] * 3), scales, scheme, (3, 32)), scales)


@pytest.mark.parametrize(("global_op", "expected"), [("div", 0.75), ("mul", 6 * 448 * 3584)])
def test_a_global_scale_divides_or_multiplies(global_op, expected):
    """Code 7 is 6, and the e4m3 byte 0x7E is 448."""
    scheme = qview.Scheme("float4_e2m1fn", (16,), "float8_e4m3fn", global_op)
    check(qview.QuantizedTensor(u8([0x77] * 8), u8([0x7E]), scheme, (16,), 3584.0), expected)


def test_the_low_nibble_comes_first():
    check(qview.QuantizedTensor(u8([0x72]), u8([127]), "mxfp4", (2,)), [1, 6])


def test_four_fp6_codes_fill_three_bytes():
    """The codes 0x08, 0x1F, 0x28 and 0x01, lowest bits first."""
    weights = qview.QuantizedTensor(u8([0xC8, 0x87, 0x06]), u8([127]), "mxfp6_e2m3", (4,))
    check(weights, [1, 7.5, -1, 0.125])


def test_a_size_that_is_no_multiple_of_a_tile():
    values, scales = np.full((2880, 1440), 0x22, np.uint8), np.full((2880, 90), 127, np.uint8)
    check(qview.QuantizedTensor(values, scales, "mxfp4", (2880, 2880)), 1, "bfloat16")


def test_a_row_pitch_that_tma_cannot_take():
    values, scales = np.full((3, 256), 0x22, np.uint8), np.full((3, 16), 128, np.uint8)
    check(qview.QuantizedTensor(values, scales, "mxfp4", (3, 511)), 2, "bfloat16")
    for rows in (np.zeros((4, 511), oracle.dtype_of("bfloat16")), np.zeros((4, 90), np.uint8)):
        with pytest.raises(qview.ArgumentError, match="16"):
            qview.TensorMap.tiled(rows, (4, 16))
