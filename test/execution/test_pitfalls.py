"""Inputs of kinds that have broken similar tools, with results worked out from the formats."""

import numpy as np
import oracle
import pytest
import qview
from harness import DEFAULT, needs_tma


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
    scheme = qview.Scheme("float4_e2m1fn", (16,), "float8_e4m3fn", global_op=global_op)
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


@pytest.mark.parametrize("element", [name for name in oracle.ELEMENTS if "float" in name])
def test_every_finite_code_comes_back(element):
    codes = np.arange(2 ** oracle.BITS[element], dtype=np.uint8)
    codes = codes[np.isfinite(oracle.decode(codes, element))]
    again = qview.quantize(oracle.decode(codes, element), qview.Scheme(element), scales=1.0)
    assert oracle.unpack(again.values, oracle.BITS[element], len(codes)).tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("code", "zero", "bias", "scale", "expected"),
    [(3, 0, 0, 0.5, 1.5), (8, 8, 0, 1, 0), (8, 8, 1, 1, -1)],
)
def test_zero_point_conventions(code, zero, bias, scale, expected):
    """GPTQ's first version stores each zero point less one."""
    scheme = qview.Scheme("uint4", (8,), "float16", zero_bias=bias)
    values, scales = u8([code * 0x11] * 4), np.float16([scale])
    check(
        qview.QuantizedTensor(values, scales, scheme, (8,), zeros=u8([zero])), expected, "float16"
    )


def test_a_transposed_view_keeps_its_scales():
    scales, scheme = np.float32([[1, 2], [4, 8]]), qview.Scheme("int8", (32,))
    weights = qview.QuantizedTensor(np.ones((2, 64), np.int8), scales, scheme, (2, 64))
    check(weights.T, [[1, 4]] * 32 + [[2, 8]] * 32)


def test_padded_swizzled_scales():
    """cuBLAS stores tiles of 128 by 4 scales, and pads 90 columns to 92."""
    tiled = qview.Packing([(32, 16 * 8), (4, 4 * 8), 23 * 512 * 8], [(4, 8), 512 * 8])
    scales = np.full(256 * 92, 127, np.uint8)
    scales[11776] = 130
    values = np.full((256, 1440), 0x22, np.uint8)
    weights = qview.QuantizedTensor(values, scales, "mxfp4", (256, 2880), packing={"scales": tiled})
    expected = np.ones((256, 2880))
    expected[128, :32] = 8
    check(weights, expected, "float16")


@needs_tma
def test_a_store_leaves_a_ragged_tail_alone():
    array = np.full((32, 512), 7, np.int8)
    qview.TensorMap.tiled(array[:, :466], (32, 128)).store(np.ones((32, 128), np.int8), (0, 384))
    assert array.tolist() == [[7] * 384 + [1] * 82 + [7] * 46] * 32


def test_a_tf32_operand_is_rounded_not_cut():
    kernel = DEFAULT.compile_kernels("""
      gpu.func @product(%x: memref<2xtf32>) kernel {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %a = memref.load %x[%c0] : memref<2xtf32>
        %b = memref.load %x[%c1] : memref<2xtf32>
        %y = arith.mulf %a, %b : tf32
        memref.store %y, %x[%c0] : memref<2xtf32>
        gpu.return
      }""")
    x = np.uint32([0x3F801800, 0x3F800000]).view(np.float32)
    kernel.launch(x, grid=1, block=1)
    assert x[0] == 1 + 2.0**-10
