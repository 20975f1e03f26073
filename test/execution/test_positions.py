"""Reads of any width at any position: the address of each code, and of its scale."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from harness import (
    DEFAULT,
    VARIED_FORMATS,
    Read,
    View,
    argument,
    check_reads,
    random_tensor,
    rotation,
    unwritten,
)
from oracle import FORMATS, RESULTS, Format

each_format = pytest.mark.parametrize("format", VARIED_FORMATS.values(), ids=VARIED_FORMATS)


def check(reads, *shapes):
    check_reads([(read, random_tensor(read.view, shape)) for read in reads for shape in shapes])


@each_format
def test_any_position(format):
    """The last reads end with the buffer, so a load that reaches past them is caught."""
    cases = rotation([None, 1, 2, 3, 7, 16, 33], RESULTS)
    check([Read(View(format, result), width) for width, result in cases], (299,), (256,))


@each_format
def test_partly_aligned_positions(format):
    forms = [(8, 8, 0), (8, 8, 4), (8, 4, 0), (4, 32, 30), (16, 32, 17), (6, 6, 0), (24, 24, 0)]
    forms += [(16, 16, -16), (5, 16, 0)]
    check([Read(View(format), w, step=step, offset=at) for w, step, at in forms], (288,), (301,))


@pytest.mark.parametrize(("name", "width"), [("mxfp6", 256), ("nvfp4", 96), ("int4-f16", 128)])
def test_reads_wider_than_a_block(name, width):
    view = View(VARIED_FORMATS[name])
    check([Read(view, width, step=width), Read(view, 40, step=8)], (1024,))


@pytest.mark.parametrize("extent", [1, 2, 3, 6, 24, 100, 4096])
def test_block_extents(extent):
    formats = [Format("float6_e3m2fn", "float8_e8m0fnu"), Format("uint4", "float16")]
    views = [View(replace(format, block=(extent,))) for format in formats]
    check([Read(views[0], 8, step=8), Read(views[1], 12, step=12), Read(views[1], 5)], (250,))


@pytest.mark.parametrize(
    "block",
    [None, (1, None), (None,), (None, 1), (None, None), (None, 16), (4, None), (4, 16), (3, 5)],
    ids=str,
)
def test_groupings_of_a_matrix(block):
    """One scale per tensor, row, column, block or tile, with partial blocks at both edges."""
    dynamic = View(Format("int4", "float32", block), shape=(None, None))
    static = View(Format("float6_e2m3fn", "float8_e8m0fnu", block), "bfloat16", shape=(10, 40))
    check([Read(dynamic, 3), Read(dynamic, 8, step=8), Read(static, 8, step=8)], (10, 40))


@each_format
def test_rows_start_on_a_byte(format):
    """Rows of these lengths end inside a byte or a word, so the next row is not aligned."""
    view = View(format, shape=(None, None))
    check([Read(view, 8, step=8), Read(view, 1)], (5, 8), (5, 9), (5, 35), (3, 130), (3, 132))
    check([Read(replace(view, shape=(None, 67)), 32, step=32)], (7, 67))


@each_format
def test_promised_multiples(format):
    for multiple in (4, 24, 32):
        view = View(format, shape=(None, None), multiple_of=(1, multiple))
        check([Read(view, 32, step=32)], (5, 9 * multiple), (5, 11 * multiple))


@pytest.mark.parametrize(
    ("shape", "block"),
    [
        ((3, 5, 40), (16,)),
        ((3, 5, 40), (2, 2, 8)),
        ((2, 3, 5, 17), (None, 4)),
        ((2, 3, 5, 17), None),
        ((2, 3, 2, 3, 24), (8,)),
        ((3, 2, 3, 2, 19), (2, None, 1, 2, 16)),
    ],
    ids=str,
)
def test_ranks(shape, block):
    format = Format("float6_e2m3fn", "bfloat16", block)
    mixed = tuple(size if axis % 2 else None for axis, size in enumerate(shape))
    views = [View(format, shape=extents) for extents in (shape, mixed, (None,) * len(shape))]
    check([Read(view, 8, step=8) for view in views] + [Read(views[2], None)], shape)


@each_format
def test_less_aligned_buffers(format):
    scale_bytes = oracle.dtype_of(format.scale).itemsize
    views = [View(format, values_align=n, scales_align=scale_bytes) for n in (1, 2, 4)]
    check([Read(view, 32, step=32) for view in views], (256,))


@pytest.mark.parametrize(
    "view",
    [
        View(FORMATS["mxfp4"], shape=(None, None)),
        View(FORMATS["nvfp4"], shape=(None, None)),
        View(FORMATS["nvfp4"], shape=(None, None), known="global"),
        View(FORMATS["nvfp4"], shape=(None, None), known="global", constant=0.3),
        View(FORMATS["nvfp4"], shape=(None, None), known="whole"),
        View(FORMATS["mxfp4"], shape=(None, None), known="whole", constant=1.6),
        View(Format("int8", "float16", (4, 7), "div"), shape=(None, None)),
        View(Format("int2", "bfloat16", (1, None)), shape=(None, 250)),
        View(Format("uint8", "float32"), shape=(64, None)),
    ],
    ids=lambda view: f"{view.format.element}-{view.known}",
)
def test_effective_scale(view):
    kernel = DEFAULT.compile_kernels(f"""
    gpu.func @scales(%w: {view}, %out: memref<?x?xf32>) kernel {{
      %row = gpu.block_id x
      %column = gpu.thread_id x
      %scale = qview.effective_scale %w[%row, %column] : {view}
      memref.store %scale, %out[%row, %column] : memref<?x?xf32>
      gpu.return
    }}""")
    tensor = random_tensor(view, (64, 250))
    if tensor.scales is not None and tensor.scales.itemsize == 1:
        tensor.scales.view(np.uint8).flat[:256] = np.arange(256)
    out = unwritten(tensor.shape, "float32")
    kernel.launch(argument(tensor, view), out, grid=64, block=250)
    oracle.assert_same_bits(out, tensor.effective_scales())
