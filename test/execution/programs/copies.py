"""A loop that loads boxes through a tensor map, reads them, and may store others through one."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import oracle
from harness import MLIR_TYPES, aligned_copy
from harness.boxes import box_of, expected_tile
from harness.formats import choose
from harness.layouts import HOLE, pick
from qview import TensorMap

from .operands import SHARED, any_copier, between, chance
from .program import Program

ELEMENTS = {"uint8": "i8", "int16": "i16", "int64": "i64"}
ELEMENTS |= {name: MLIR_TYPES[name] for name in (*oracle.RESULTS, "float64")}


@dataclass
class Boxes:
    """A map's geometry, and the copies of the loop."""

    shape: tuple
    #: The type's text, without its element and options.
    kind: str
    box: tuple
    steps: tuple
    #: For im2col.
    corners: dict
    #: Each copy's coordinates, then any taps.
    places: list
    #: For each copy, the number of each element that it moves.
    elements: list

    def map(self, array, **options):
        options["element_strides"] = self.steps
        if self.kind == "tiled":
            return TensorMap.tiled(array, self.box, **options)
        pixels, channels = self.box
        return TensorMap.im2col(array, *self.corners.values(), channels, pixels, **options)


def _tiled(random, count, row, chunk):
    rank = choose(random, [1, 2, 2, 2, 3, 4, 5])
    most = 9 if rank == 2 else 3
    box = (*[between(random, 1, most) for _ in range(rank - 1)], row)
    shape = (*[between(random, 1, 2 * most) for _ in box[1:]], between(random, 1, 3 * row))
    steps = (*[choose(random, [1, 1, 1, 2, 3]) for _ in box[1:]], 1)
    places = []
    for step in range(count):
        margin = step > 0 and chance(random, 0.6)
        place = [between(random, -margin, n - 1 + margin) for n in shape[:-1]]
        places.append([*place, chunk * between(random, -margin, (shape[-1] - 1) // chunk + margin)])
    if chance(random, 0.2):
        places[1][between(random, 0, rank - 1)] = choose(random, [2**31, 2**32, -(2**32), 2**62])
    elements = [box_of(shape, place, box, steps) for place in places]
    return Boxes(shape, "tiled", box, steps, {}, places, elements)


def _im2col(random, count, row, chunk):
    """The pixels walk each image's window in row-major order, and then the next image's."""
    spatial = [between(random, 3, 6) for _ in range(between(random, 1, 3))]
    shape, pixels = (
        (between(random, 1, 2), *spatial, between(random, 1, 2 * row)),
        between(random, 1, 40),
    )
    lower = [between(random, -2, 0) for _ in spatial]
    upper = [between(random, -2, 1) for _ in spatial]
    strides = [choose(random, [1, 1, 2]) for _ in spatial]
    ranges = list(map(range, lower, np.add(spatial, upper), strides))
    per_image = math.prod(map(len, ranges))
    walk = np.array(list(itertools.product(range(shape[0] + pixels // per_image + 1), *ranges)))
    numbers, places, elements = np.arange(math.prod(shape)).reshape(shape), [], []
    for _ in range(count):
        first = between(random, 0, shape[0] * per_image - 1)
        channel = chunk * between(random, 0, (shape[-1] - 1) // chunk)
        taps = [between(random, 0, 2) for _ in spatial]
        places.append([*walk[first], channel, *taps])
        at = np.add(walk[first : first + pixels], [0, *taps])
        elements.append(pick(numbers, *at.T[:, :, None], channel + np.arange(row)))
    corners = {"lower": lower, "upper": upper}
    return Boxes(shape, "im2col", (pixels, row), (1, *strides, 1), corners, places, elements)


def _source(boxes, element, options, pitch, slots, stores):
    def shaped(extents):
        return "x".join([*map(str, extents), element])

    tile, rank, numbers = boxes.elements[0].shape, len(boxes.shape), len(boxes.places[0])
    fields = {**boxes.corners, **options, "element_strides": list(boxes.steps)}
    fields = "".join(f", {name} = {value}" for name, value in fields.items())
    names = [f"%p{i}" for i in range(numbers)]
    place = "".join(
        f"""
          %axis{i} = arith.constant {i} : index
          %p{i} = memref.load %places[%step, %axis{i}] : !places"""
        for i in range(numbers)
    )
    corner, taps = ", ".join(names[:rank]), ", ".join(names[rank:])
    position = ", ".join(f"%i{axis}" for axis in range(len(tile)))
    barrier, slot = (
        (f"!qview.barrier<{slots}>", f"[%step of {slots}]") if slots > 1 else ("!qview.barrier", "")
    )
    return f"""
    !map = !qview.tensor_map<{boxes.kind}, box = {shaped(boxes.box)}{fields}>
    !tile = memref<{shaped((*tile[:-1], pitch))}, {SHARED}>
    !view = !qview.view<!tile, writable, swizzle = {options["swizzle"]}>
    !places = memref<?x{numbers}xindex>
    !tiles = memref<?x{shaped(tile)}>
    gpu.module @kernels {{
      gpu.func @copy(%places: !places, %tiles: !tiles, %from: !map{", %to: !map" * stores})
          workgroup(%tile: !tile) kernel {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %size = arith.constant {math.prod(tile)} : index
        %thread = gpu.thread_id x
        %threads = gpu.block_dim x
        %view = qview.make_view %tile : !view
        %full = qview.barrier_create : {barrier}
        %steps = memref.dim %places, %c0 : !places
        scf.for %step = %c0 to %steps step %c1 {{{place}
          qview.tensor_map_load %from[{corner}] {f"offsets({taps})" * bool(taps)} into %tile
              signal %full{slot} : !map, !tile
          qview.barrier_commit %full{slot}
          qview.barrier_wait %full{slot}
          scf.for %n = %thread to %size step %threads {{
            {position} = affine.delinearize_index %n into ({", ".join(map(str, tile))})
                : {", ".join(["index"] * len(tile))}
            %loaded = qview.read %view[{position}] : !view -> {element}
            %other = memref.load %tiles[%step, {position}] : !tiles
            memref.store %loaded, %tiles[%step, {position}] : !tiles
            {f"qview.write %other, %view[{position}] : {element}, !view" * stores}
          }}
          {f"qview.tensor_map_store %tile into %to[{corner}] : !tile, !map" * stores}
        }}
        gpu.return
      }}
    }}"""


def draw(random):
    target, name = any_copier(random), choose(random, list(ELEMENTS))
    dtype, swizzle = oracle.dtype_of(name), choose(random, [0, 0, 32, 64, 128])
    chunk = 16 // dtype.itemsize
    row = chunk * choose(random, [between(random, 1, (swizzle or 96) // 16), swizzle // 16 or 1])
    kind = _im2col if not target.cp_async and chance(random, 0.4) else _tiled
    boxes = kind(random, between(random, 2, 5), row, chunk)
    stores = kind is _tiled and chance(random, 0.6)
    fills_nan = "float" in name and chance(random, 0.3)
    options = {"swizzle": swizzle, "fill": "nan" if fills_nan else "zero"}

    def numbers(shape):
        return random.integers(1, 120, shape).astype(np.float32).astype(dtype)

    # The rows are ragged, and what lies between them must stay.
    *rows, length = boxes.shape
    canvas = numbers((*rows, (length // chunk + between(random, 1, 2)) * chunk))
    array = aligned_copy(canvas)[..., :length]
    loaded = [expected_tile(array, e, np.nan if fills_nan else None) for e in boxes.elements]
    others, stored = numbers(np.shape(loaded)), canvas.copy()
    for tile, elements in zip(others, boxes.elements, strict=True):
        if stores:
            stored[np.unravel_index(elements[elements != HOLE], boxes.shape)] = tile[
                elements != HOLE
            ]
    threads = choose(random, [1, 7, 32, 48, 128])

    def check(kernel):
        tiles, out = aligned_copy(others), aligned_copy(canvas)
        maps = [boxes.map(a, **options) for a in [array, *[out[..., :length]] * stores]]
        kernel.launch(np.array(boxes.places, np.int64), tiles, *maps, grid=1, block=threads)
        oracle.assert_same_bits(tiles, np.array(loaded), f"the loads at {boxes.places}")
        oracle.assert_same_bits(out, stored, f"the stores at {boxes.places}")

    pitch, slots = swizzle // dtype.itemsize or row, between(random, 1, 3)
    return Program(_source(boxes, ELEMENTS[name], options, pitch, slots, stores), target, check)
