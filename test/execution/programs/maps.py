"""Any tensor map, and the functions through which `copies` and `roles` use its tiles."""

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

from .operands import SHARED, between, chance
from .statements import NEXT, SMALL

ELEMENTS = {"uint8": "i8", "int16": "i16", "int64": "i64"}
ELEMENTS |= {name: MLIR_TYPES[name] for name in (*oracle.RESULTS, "float64", "tf32")}


@dataclass
class Boxes:
    """A map's geometry, and the copies that a program may make."""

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


def _tiled(random, row, chunk, interleaved):
    """The places after the first `SMALL` are for stores, and need not be aligned."""
    rank = between(random, 3, 5) if interleaved else choose(random, [1, 2, 2, 2, 3, 4, 5])
    most = 9 if rank == 2 else 3
    box = (*[between(random, 1, most) for _ in range(rank - 1)], row)
    length = row if interleaved else between(random, 1, 3 * row)
    shape = (*[between(random, 1, 2 * most) for _ in box[1:]], length)
    steps = (*[choose(random, [1, 1, 1, 2, 3]) for _ in box[1:]], 1)
    places = []
    for step in range(2 * SMALL):
        margin = step % SMALL > 0 and chance(random, 0.4)
        place = [between(random, -margin, n - 1 + margin) for n in shape[:-1]]
        places.append([*place, chunk * between(random, -margin, (shape[-1] - 1) // chunk + margin)])
        if step >= SMALL and chance(random, 0.3):
            places[-1][-1] += between(random, -chunk, chunk)
    if chance(random, 0.2):
        place = choose(random, places)
        place[between(random, 0, rank - 1)] = choose(random, [2**31, 2**32, -(2**32), 2**62])
    elements = [box_of(shape, place, box, steps) for place in places]
    return Boxes(shape, "tiled", box, steps, {}, places, elements)


def _im2col(random, row, chunk, interleaved):
    """The pixels walk each image's window in row-major order, and then the next image's."""
    spatial = [between(random, 3, 6) for _ in range(between(random, 1, 3))]
    shape = between(random, 1, 2), *spatial, row if interleaved else between(random, 1, 2 * row)
    pixels = between(random, 1, 40)
    lower = [between(random, -2, 0) for _ in spatial]
    upper = [between(random, -2, 1) for _ in spatial]
    strides = [choose(random, [1, 1, 2]) for _ in spatial]
    ranges = list(map(range, lower, np.add(spatial, upper), strides))
    per_image = math.prod(map(len, ranges))
    walk = np.array(list(itertools.product(range(shape[0] + pixels // per_image + 1), *ranges)))
    numbers, places, elements = np.arange(math.prod(shape)).reshape(shape), [], []
    for _ in range(SMALL):
        first = between(random, 0, shape[0] * per_image - 1)
        channel = chunk * between(random, 0, (shape[-1] - 1) // chunk)
        taps = [between(random, 0, 2) for _ in spatial]
        places.append([*walk[first], channel, *taps])
        at = np.add(walk[first : first + pixels], [0, *taps])
        elements.append(pick(numbers, *at.T[:, :, None], channel + np.arange(row)))
    corners = {"lower": lower, "upper": upper}
    return Boxes(shape, "im2col", (pixels, row), (1, *strides, 1), corners, places, elements)


class Maps:
    """Maps of one type. A canvas is an array with what lies between its rows, which must stay."""

    def __init__(self, random, target):
        self.random, self.name = random, choose(random, list(ELEMENTS))
        size = oracle.dtype_of(self.name).itemsize
        interleave = choose(random, [0, 0, 0, 0, 0, 16, 32])
        swizzle = 32 if interleave == 32 else choose(random, [0, 0, 32, 64, 128])
        chunks = choose(random, [between(random, 1, (swizzle or 96) // 16), swizzle // 16 or 1])
        row = (interleave or 16 * chunks) // size
        kind = _im2col if not target.cp_async and chance(random, 0.3) else _tiled
        self.boxes = kind(random, row, 16 // size, bool(interleave))
        self.fill = np.nan if "int" not in self.name and chance(random, 0.3) else None
        self.options = {"swizzle": swizzle, "fill": "nan" if self.fill else "zero"}
        self.options |= {"interleave": interleave}
        self.tile, self.slots = self.boxes.elements[0].shape, between(random, 1, 3)
        self.padded = (*self.tile[:-1], swizzle // size or row)
        self.places = np.array(self.boxes.places, np.int64)
        *rows, length = self.boxes.shape
        pitch = (length * size // 16 + between(random, 1, 2)) * 16 // size
        self.canvas = (*rows, row if interleave else pitch)

    def numbers(self, shape, name=None):
        return oracle.round_to(self.random.uniform(1, 120, shape), name or self.name)

    def any_canvas(self):
        """A map of tf32 rounds what it loads."""
        return self.numbers(self.canvas, self.name.replace("tf", "float"))

    def copy(self, canvas):
        """A copy of the canvas, and a map of that."""
        canvas = aligned_copy(canvas, self.options["interleave"] or 16)
        array = canvas[..., : self.boxes.shape[-1]]
        return canvas, self.boxes.map(array, tf32=self.name == "tf32", **self.options)

    def load(self, canvas, place):
        array = oracle.round_to(canvas[..., : self.boxes.shape[-1]], self.name)
        return expected_tile(array, self.boxes.elements[place], self.fill)

    def store(self, canvas, place, tile):
        elements = self.boxes.elements[place]
        inside = elements != HOLE
        canvas[np.unravel_index(elements[inside], self.boxes.shape)] = tile[inside]

    def _shaped(self, extents):
        return "x".join([*map(str, extents), ELEMENTS[self.name]])

    @property
    def types(self):
        boxes = self.boxes
        fields = {**boxes.corners, **self.options, "element_strides": list(boxes.steps)}
        fields = "".join(f", {name} = {value}" for name, value in fields.items())
        return f"""
!map = !qview.tensor_map<{boxes.kind}, box = {self._shaped(boxes.box)}{fields}>
!tile = memref<{self._shaped(self.padded)}, {SHARED}>
!view = !qview.view<!tile, writable, swizzle = {self.options["swizzle"]}>
!places = memref<?x{self.places.shape[1]}xindex>
!tiles = memref<?x{self._shaped(self.tile)}>
!barrier = !qview.barrier<{self.slots}>
!large = index"""

    def _each_element(self, body):
        """Each of the threads takes the same elements every time, so they need no barrier."""
        position = ", ".join(f"%i{axis}" for axis in range(len(self.tile)))
        return f"""
  %view = qview.make_view %tile : !view
  %size = arith.constant {math.prod(self.tile)} : index
  scf.for %n = %thread to %size step %threads {{
    {position} = affine.delinearize_index %n into ({", ".join(map(str, self.tile))})
        : {", ".join(["index"] * len(self.tile))}{body.replace("POSITION", position)}
  }}
  return"""

    @property
    def functions(self):
        element, rank = ELEMENTS[self.name], len(self.boxes.shape)
        names = [f"%p{i}" for i in range(self.places.shape[1])]
        place = "".join(
            f"""
  %axis{i} = arith.constant {i} : index
  {name} = memref.load %places[%place, %axis{i}] : !places"""
            for i, name in enumerate(names)
        )
        corner, taps = ", ".join(names[:rank]), ", ".join(names[rank:])
        signal = f"%full[%slot of {self.slots}]"
        fill = f"""
    %x = memref.load %tiles[%row, POSITION] : !tiles
    qview.write %x, %view[POSITION] : {element}, !view"""
        log = f"""
    %x = qview.read %view[POSITION] : !view -> {element}
    memref.store %x, %log[%row, POSITION] : !tiles"""
        store = f"""
func.func private @store(%map: !map, %places: !places, %place: index, %tile: !tile) {{{place}
  qview.tensor_map_store %tile into %map[{corner}] : !tile, !map
  return
}}"""
        return f"""{NEXT}{store * (not taps)}
func.func private @load(%map: !map, %places: !places, %place: index, %tile: !tile,
                        %full: !barrier, %slot: index) {{{place}
  qview.tensor_map_load %map[{corner}] {f"offsets({taps})" * bool(taps)} into %tile
      signal {signal} : !map, !tile
  return
}}
func.func private @fill(%tile: !tile, %tiles: !tiles, %row: index, %thread: index,
                        %threads: index) {{{self._each_element(fill)}
}}
func.func private @log(%tile: !tile, %log: !tiles, %cursor: memref<index>, %thread: index,
                       %threads: index) {{
  %row = func.call @next(%cursor) : (memref<index>) -> index{self._each_element(log)}
}}"""
