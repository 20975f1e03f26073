"""Seeded random choices of everything at once: scheme, shape, promises, read and chip."""

import random

import oracle
import pytest
from harness import CHIPS, DEFAULT, THOROUGH, Read, Target, View, check_reads, random_tensor
from harness.dequantize import Dequantizer
from oracle import ELEMENTS, RESULTS, SCALES, Format

EXTENTS = [1, 2, 3, 4, 7, 8, 16, 16, 24, 32, 32, 64, 128, None]


def draw_target(draw):
    target = Target(draw.choice(CHIPS), portable=draw.random() < 0.2)
    return target if target.runs else DEFAULT


def draw_view(draw, shape):
    rank = len(shape)
    block = [draw.choice([1, 1, 2, 3, 4, None]) for _ in shape[1:]] + [draw.choice(EXTENTS)]
    block = tuple(block[draw.randrange(rank) :]) if draw.random() < 0.9 else None
    global_op = draw.choice([None, None, "mul", "div"])
    format = Format(draw.choice(ELEMENTS), draw.choice(SCALES), block, global_op)
    known = draw.choice(["none"] * 4 + ["whole"] + ["global"] * 3 * bool(global_op))
    extents = tuple(size if draw.random() < 0.3 else None for size in shape)
    multiple_of = tuple(
        draw.choice([n for n in (1, 2, 3, 4, 8, 12, 16, 32, 128) if size % n == 0][-3:])
        for size in shape
    )
    scale_bytes = oracle.dtype_of(format.scale).itemsize
    return View(
        format,
        draw.choice(RESULTS),
        extents,
        known,
        constant=draw.choice([None, None, 0.125, 1.6]) if known != "none" else None,
        multiple_of=multiple_of if draw.random() < 0.5 else None,
        values_align=draw.choice([1, 2, 4, 8, 16, 16, 16, 16, 64]),
        scales_align=16 if known == "whole" else draw.choice([scale_bytes, 4, 16, 16]),
    )


def draw_shape(draw, shortest):
    rank = draw.choice([1, 1, 2, 2, 2, 3, 4, 5])
    rows = [draw.randint(1, 9 if rank == 2 else 3) for _ in range(rank - 1)]
    unit = draw.choice([1, 1, 4, 8, 32, 128])
    return (*rows, -(-draw.randint(shortest, shortest + 150) // unit) * unit)


@pytest.mark.parametrize("seed", range(3000 if THOROUGH else 100))
def test_any_read(seed):
    draw = random.Random(seed)
    width = draw.choice([None, 1, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 16, 17, 32])
    step = draw.choice([1, 2, 4, 8, 16, 32, width or 1, width or 1, width or 1])
    offset = draw.choice([0, 0, 0, 1, 2, 4, -8])
    shape = draw_shape(draw, shortest=(width or 1) + step)
    view = draw_view(draw, shape)
    read = Read(view, width, draw.choice(["plain", "checked", "masked"]), step, offset)
    check_reads([(read, random_tensor(view, shape, seed))], draw_target(draw))


@pytest.mark.parametrize("seed", range(1000 if THOROUGH else 30))
def test_any_dequantize(seed):
    draw = random.Random(seed)
    *rows, length = draw_shape(draw, shortest=1)
    shape = (*rows, length * draw.choice([1, 1, 8, 32]))
    view = draw_view(draw, shape)
    Dequantizer(view, draw_target(draw)).check_each_schedule(random_tensor(view, shape, seed))
