"""`qview.dequantize` on any shape, in each schedule."""

import numpy as np
import oracle
import pytest
import qview
from harness import (
    DEFAULT,
    VARIED_FORMATS,
    Target,
    View,
    argument,
    needs_tma,
    random_tensor,
    rotation,
    simulator_only,
    tuned_targets,
    unwritten,
)
from harness.dequantize import Dequantizer
from harness.timings import timings
from oracle import ELEMENTS, FORMATS, RESULTS, SCALES, Format

MATRIX = (None, None)
SCHEDULES = ["tma"] * DEFAULT.has_tma + ["direct", "general"]
ALIGNED = [(1, 128), (3, 256), (67, 384), (5, 4224), (130, 1024)]
RAGGED = [(1, 1), (1, 7), (9, 1), (3, 31), (3, 32), (3, 33), (7, 96), (33, 511), (2, 2880)]
RAGGED += [(300, 8), (5, 136), (2, 4099)]
EMPTY = [(0, 128), (4, 0), (0, 0), (0, 5)]

each_format = pytest.mark.parametrize("format", VARIED_FORMATS.values(), ids=VARIED_FORMATS)


@each_format
def test_any_matrix(format):
    view = View(format, shape=MATRIX)
    dequantizer = Dequantizer(view)
    for shape in ALIGNED:
        assert dequantizer.check_each_schedule(random_tensor(view, shape)) == SCHEDULES, shape
    for shape in RAGGED + EMPTY:
        tensor = random_tensor(view, shape)
        dequantizer.check_each_schedule(tensor)
        dequantizer.check(tensor)


@pytest.mark.parametrize(("element", "scale", "result"), rotation(ELEMENTS, SCALES, RESULTS[::-1]))
def test_each_type(element, scale, result):
    view = View(Format(element, scale, (32,)), result, MATRIX)
    dequantizer = Dequantizer(view)
    assert dequantizer.check_each_schedule(random_tensor(view, (37, 640))) == SCHEDULES
    dequantizer.check(random_tensor(view, (5, 77)))


@pytest.mark.parametrize("target", [*tuned_targets(), Target(DEFAULT.chip, True).parameter()])
def test_each_chip(target):
    view = View(FORMATS["mxfp6_e3m2"], "bfloat16", MATRIX)
    taken = Dequantizer(view, target).check_each_schedule(random_tensor(view, (37, 640)))
    assert taken == ["tma"] * target.has_tma + ["direct", "general"]


@pytest.mark.parametrize(
    "block", [None, (1, None), (None, 1), (128, 128), (3, 32), (24,), (1,)], ids=str
)
def test_groupings(block):
    view = View(Format("float8_e4m3fn", "float32", block), "bfloat16", MATRIX)
    dequantizer = Dequantizer(view)
    for shape in [(130, 384), (7, 96), (130, 131)]:
        dequantizer.check_each_schedule(random_tensor(view, shape))


@pytest.mark.parametrize(
    ("known", "constant"), [("global", None), ("global", 0.3), ("whole", None), ("whole", 0.3)]
)
def test_known_scales(known, constant):
    view = View(FORMATS["nvfp4"], shape=MATRIX, known=known, constant=constant)
    dequantizer = Dequantizer(view)
    assert dequantizer.check_each_schedule(random_tensor(view, (37, 640))) == SCHEDULES
    dequantizer.check(random_tensor(view, (5, 77)))


@pytest.mark.parametrize(
    ("rows", "block"),
    [((), (32,)), ((3, 5), (32,)), ((3, 5), (2, 2, 32)), ((2, 3, 5), None), ((2, 1, 3, 2), (32,))],
    ids=str,
)
def test_ranks(rows, block):
    view = View(Format("float6_e2m3fn", "float8_e8m0fnu", block), shape=(None,) * (len(rows) + 1))
    dequantizer = Dequantizer(view)
    for length in (0, 5, 256, 1001, 2304):
        dequantizer.check_each_schedule(random_tensor(view, (*rows, length)))


@pytest.mark.parametrize("shape", [(1, 1), (40, 256), (7, 77), (None, 96), (9, None)], ids=str)
def test_static_shapes(shape):
    view = View(FORMATS["mxfp4"], shape=shape)
    Dequantizer(view).check_each_schedule(random_tensor(view, tuple(n or 128 for n in shape)))


WINDOWS = {
    "padded rows": ((12, 320), lambda canvas: canvas[:, :256]),
    "an odd pitch": ((12, 259), lambda canvas: canvas[:, :256]),
    "in the middle": ((20, 320), lambda canvas: canvas[4:16, 32:288]),
    "an unaligned start": ((12, 320), lambda canvas: canvas[:, 1:257]),
    "every other column": ((12, 512), lambda canvas: canvas[:, ::2]),
    "transposed": ((256, 12), lambda canvas: canvas.T),
    "rows reversed": ((12, 256), lambda canvas: canvas[::-1]),
    "columns reversed": ((12, 256), lambda canvas: canvas[:, ::-1]),
    "whole": ((12, 256), lambda canvas: canvas),
}


@pytest.fixture(scope="module")
def strided():
    return Dequantizer(View(FORMATS["mxfp4"], shape=MATRIX), layout="strided<[?, ?], offset: ?>")


@pytest.mark.parametrize(("canvas", "window"), WINDOWS.values(), ids=WINDOWS)
def test_strided_output(strided, canvas, window):
    strided.check_each_schedule(
        random_tensor(strided.view, (12, 256)), canvas=canvas, window=window
    )


def test_a_ragged_tail_leaves_its_neighbours_alone(strided):
    tensor = random_tensor(strided.view, (32, 466))
    strided.check_each_schedule(tensor, canvas=(32, 512), window=lambda canvas: canvas[:, :466])


def test_a_static_pitch():
    view = View(FORMATS["mxfp6_e2m3"], "float32", (None, 128))
    Dequantizer(view, layout="strided<[132, 1]>").check_each_schedule(
        random_tensor(view, (9, 128)), canvas=(9, 132), window=lambda canvas: canvas[:, :128]
    )


@needs_tma
@pytest.mark.parametrize("name", ["mxfp6", "nvfp4"])
def test_tma_stages_under_any_timing(name):
    """Enough tiles that a block goes round its ring of stages, and a partial last one."""
    view = View(VARIED_FORMATS[name], shape=MATRIX)
    dequantizer, tensor = Dequantizer(view), random_tensor(view, (203, 2176))
    for timing in timings():
        with timing:
            dequantizer.check(tensor, "tma")


@simulator_only
def test_the_tma_schedule_keeps_copies_in_flight():
    view = View(FORMATS["mxfp6_e2m3"], shape=MATRIX)
    dequantizer, tensor = Dequantizer(view), random_tensor(view, (256, 2048))
    with qview.simulating(counters=True) as runs:
        dequantizer.check(tensor, "tma")
        dequantizer.check(tensor, "direct")
    tma, direct = (run.counters for run in runs)
    copies = [line for line in tma.global_traffic if line.buffer == "argument 0 (values)"]
    tile_bytes = max(line.worst_used_bytes for line in copies)
    assert tma.peak_bytes_in_flight >= 2 * tile_bytes > 0
    assert direct.peak_bytes_in_flight == 0


def test_several_ops_in_one_function():
    first, second = View(FORMATS["mxfp4"], shape=MATRIX), View(FORMATS["nvfp4"], "float32")
    kernel = DEFAULT.compile(f"""
    func.func @expand(%x: memref<?x?xf16>, %a: {first}, %b: {second}, %y: memref<?xf32>) {{
      qview.dequantize %b into %y : {second} into memref<?xf32>
      qview.dequantize %a into %x : {first} into memref<?x?xf16>
      return
    }}""")
    a, b = random_tensor(first, (8, 256)), random_tensor(second, (77,))
    x, y = unwritten(a.shape, "float16"), unwritten(b.shape, "float32")
    kernel.call(x, argument(a, first), argument(b, second), y)
    oracle.assert_same_bits(x, a.dequantize("float16"))
    oracle.assert_same_bits(y, b.dequantize("float32"))


@pytest.mark.parametrize("shape", [(8, 128), (8, 512), (4, 256), (9, 256), (256, 8)], ids=str)
def test_an_output_of_another_shape_is_refused(strided, shape):
    weights = argument(random_tensor(strided.view, (8, 256)), strided.view)
    out = unwritten(shape, "float16")
    with pytest.raises(qview.ArgumentError):
        strided.kernel.call(weights, out)
    assert np.array_equal(out, unwritten(shape, "float16"))
