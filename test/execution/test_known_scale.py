"""Wherever the scale comes from, memory, a register or the type, the bits are the same."""

import numpy as np
import oracle
import pytest
from harness import DEFAULT, TARGETS, THOROUGH, View, rotation
from harness.streams import check_stream, run_stream, stream_kernel
from oracle import ELEMENTS, RESULTS, Format, Tensor

LENGTH = 1024
# Constants that invite a shortcut: exact in a half type or just not, and at the ends of ranges.
CONSTANTS = [1, -1, 0.125, 3, 1.6, 1 + 2.0**-9, 0.0, -0.0, 2.0**-24, 3 * 2.0**-26, 512, 65504]
CONSTANTS += [65520, 2.0**-127, 2.0**-133, 1e-45, 2.0**127, 3.4e38]


def all_codes(element):
    return (np.arange(LENGTH) * 37 % 2 ** oracle.BITS[element]).astype(np.uint8)


@pytest.mark.parametrize("global_op", ["mul", "div"])
@pytest.mark.parametrize(("element", "result"), rotation(ELEMENTS, RESULTS))
def test_variants_agree(element, result, global_op):
    format = Format(element, "float8_e4m3fn", (16,), global_op)
    scales, global_scale = oracle.round_to(np.full(LENGTH // 16, 1.375), format.scale), 0.37
    loaded = Tensor(format, all_codes(element), scales, global_scale)
    whole_scale = float(loaded.effective_scales()[0])
    whole = Tensor(format, loaded.codes, None, whole_scale=whole_scale)
    variants = {
        "none": (View(format, result), loaded),
        "global_passed": (View(format, result, known="global"), loaded),
        "global_constant": (View(format, result, known="global", constant=global_scale), loaded),
        "whole_passed": (View(format, result, known="whole"), whole),
        "whole_constant": (View(format, result, known="whole", constant=whole_scale), whole),
    }
    kernel = DEFAULT.compile_kernels(*(stream_kernel(n, view) for n, (view, _) in variants.items()))
    for name, (view, tensor) in variants.items():
        found = run_stream(kernel, name, view, tensor)
        oracle.assert_same_bits(found, loaded.dequantize(result), name)


@pytest.mark.parametrize("target", TARGETS if THOROUGH else TARGETS[:1] + TARGETS[2:4])
@pytest.mark.parametrize("result", RESULTS)
def test_constant_whole_scales(result, target):
    start = RESULTS.index(result) * 4
    views = [
        View(Format(element, "float32"), result, known="whole", constant=constant)
        for constant, element in rotation(CONSTANTS, ELEMENTS[start:] + ELEMENTS[:start])
    ]
    kernel = target.compile_kernels(*(stream_kernel(f"read{i}", v, 8) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        tensor = Tensor(view.format, all_codes(view.format.element), None, None, view.constant)
        check_stream(kernel, f"read{i}", view, tensor, 8)


@pytest.mark.parametrize("result", RESULTS)
def test_passed_whole_scales(result):
    """The scheme's own scale type must not narrow a whole scale."""
    views = [View(Format(e, "float8_e8m0fnu", (32,)), result, known="whole") for e in ELEMENTS]
    kernel = DEFAULT.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        for scale in [*CONSTANTS, np.inf, -np.inf, np.nan]:
            tensor = Tensor(view.format, all_codes(view.format.element), None, None, scale)
            check_stream(kernel, f"read{i}", view, tensor)


@pytest.mark.parametrize("global_op", ["mul", "div"])
def test_constant_global_scales(global_op):
    """Dividing by a constant is not multiplying by its inverse, and a factor of 1 may fold."""
    format = Format("float4_e2m1fn", "float8_e4m3fn", (16,), global_op)
    views = [
        View(format, result, known="global", constant=constant)
        for constant, result in rotation([3, 1, 0.25, -7, 0.0, 2.0**-128, 2.0**127], RESULTS[::-1])
    ]
    kernel = DEFAULT.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    codes = np.tile(np.arange(16, dtype=np.uint8), 256)
    scales = np.arange(256, dtype=np.uint8).view(oracle.dtype_of(format.scale))
    for i, view in enumerate(views):
        check_stream(kernel, f"read{i}", view, Tensor(format, codes, scales, view.constant))
