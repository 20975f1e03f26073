"""Every code against every scale, in each chip's tuned decode and in the portable one."""

import functools
import itertools

import numpy as np
import oracle
import pytest
from harness import BLOCK, DEFAULT, MLIR_TYPES, TARGETS, THOROUGH, View, rotation, unwritten
from harness.scales import edge_scales
from harness.streams import check_stream, stream_kernel
from oracle import ELEMENTS, RESULTS, SCALES, Format, Tensor

# Among them 1, powers of two, the ends of f32, and factors that make s overflow or underflow.
GLOBAL_SCALES = [1, 0.37, -3584, 2.0**-12, 1.7e-6, 3e-37, 1e-44, 2e37, 0.0, np.inf, np.nan]


def shuffled_codes(bits, rows, length):
    """Each row holds every code, in an order of its own, so a code meets every lane."""
    codes = np.tile((np.arange(length) % 2**bits).astype(np.uint8), (rows, 1))
    return np.random.default_rng(bits).permuted(codes, axis=1)


@functools.lru_cache(maxsize=8)
def cross_product(format):
    """A flat tensor in which every code meets every edge scale.

    Where a thread reads several blocks they have unrelated scales, one fast and one slow perhaps.
    """
    (extent,) = format.block
    scales = edge_scales(format.scale)
    scales = np.resize(scales, -(-len(scales) // BLOCK) * BLOCK)
    length = 512 if len(scales) == 256 else max(2**format.bits, 64)
    blocks = shuffled_codes(format.bits, len(scales), length).reshape(-1, extent)
    scales = np.repeat(scales, length // extent)
    order = np.random.default_rng(0).permutation(len(scales))
    return Tensor(format, blocks[order].ravel(), scales[order])


def check_cross_products(target, views, width=32):
    kernel = target.compile_kernels(
        *(stream_kernel(f"read{i}", view, width) for i, view in enumerate(views))
    )
    for i, view in enumerate(views):
        check_stream(kernel, f"read{i}", view, cross_product(view.format), width)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("element", ELEMENTS)
def test_every_code_and_scale(element, target):
    pairs = itertools.product(SCALES, RESULTS)
    check_cross_products(
        target, [View(Format(element, scale, (32,)), result) for scale, result in pairs]
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("width", "extent"), [(32, 16), (32, 4), (8, 32), (2, 32), (1, 32)])
def test_other_runs_of_lanes(width, extent, target):
    """The recipes work on words and on pairs of scales, so these take other paths."""
    start = (width + extent) % len(SCALES)
    scales = SCALES[:2] if THOROUGH else SCALES[start:] + SCALES[:start]
    views = [
        View(Format(element, scale, (extent,)), result)
        for element, scale, result in rotation(ELEMENTS, scales, RESULTS)
    ]
    check_cross_products(target, views, width)


def check_two_levels(target, views):
    kernel = target.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        tensor = cross_product(view.format)
        # Small tensors take all the global scales, and the large ones of wide scales a few.
        count = len(GLOBAL_SCALES) if tensor.scales.itemsize == 1 else 3
        for global_scale in GLOBAL_SCALES[:count]:
            scaled = Tensor(view.format, tensor.codes, tensor.scales, global_scale)
            check_stream(kernel, f"read{i}", view, scaled)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("global_op", ["mul", "div"])
def test_nvfp4(global_op, target):
    format = Format("float4_e2m1fn", "float8_e4m3fn", (16,), global_op)
    check_two_levels(target, [View(format, result) for result in RESULTS])


@pytest.mark.parametrize("target", TARGETS if THOROUGH else [DEFAULT.parameter()])
def test_two_levels_of_any_scheme(target):
    cases = rotation(ELEMENTS, SCALES[:2] if THOROUGH else SCALES, RESULTS, ["mul", "div"])
    check_two_levels(
        target,
        [View(Format(element, scale, (32,), op), result) for element, scale, result, op in cases],
    )


@pytest.mark.parametrize("target", TARGETS)
def test_decode_without_a_scale(target):
    """A user's own `from_bits` and `decode`. The bits past the last code are set, and ignored."""
    count, threads = 13, 256
    cases = rotation(ELEMENTS, RESULTS)
    kernels = []
    for i, (element, result) in enumerate(cases):
        view = View(Format(element, "float32"), result)
        packed = f"!qview.packed<{count} x {MLIR_TYPES[element]}>"
        words = f"vector<{-(-count * view.format.bits // 32)}xi32>"
        out, values = f"memref<?x{count}x{view.type}>", f"vector<{count}x{view.type}>"
        kernels.append(f"""
        gpu.func @decode{i}(%in: memref<?x4xi32>, %out: {out}) kernel {{
          %c0 = arith.constant 0 : index
          %t = gpu.thread_id x
          %words = vector.load %in[%t, %c0] : memref<?x4xi32>, {words}
          %codes = qview.from_bits %words : {words} -> {packed}
          %x = qview.decode %codes : {packed} -> {values}
          vector.store %x, %out[%t, %c0] : {out}, {values}
          gpu.return
        }}""")
    kernel = target.compile_kernels(*kernels)
    for i, (element, result) in enumerate(cases):
        bits = oracle.BITS[element]
        codes = np.full((threads, 64), 2**bits - 1, np.uint8)
        codes[:, :count] = shuffled_codes(bits, count, threads).T
        words = oracle.pack(codes, bits)[:, :16].copy().view(np.int32)
        out = unwritten((threads, count), result)
        kernel.launch(words, out, grid=1, block=threads, name=f"decode{i}")
        expected = oracle.round_to(oracle.decode(codes[:, :count], element), result)
        oracle.assert_same_bits(out, expected, f"{element} to {result}")
