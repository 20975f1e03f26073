"""Loads and stores through tensor maps, among reads and writes of the tiles, in any order."""

import numpy as np
import oracle
from harness import aligned_copy
from harness.formats import choose

from .maps import Maps
from .operands import any_copier, between, chance
from .program import Program
from .statements import SMALL, START, STARTED, Block

CARRIED = ("!tile", "!tile", "!map", "!barrier", "index")
PARAMETERS = {"%from": "!map", "%to": "!map", "%places": "!places", "%tiles": "!tiles"}
PARAMETERS |= {"%log": "!tiles", "%t": "!large", "%n": "index"}


class Body(Block):
    """Every thread takes one path, since %t is a parameter here."""

    def __init__(self, random, scope, maps):
        super().__init__(random, scope)
        self.maps = maps

    def fill(self, tile):
        operands = tile, "%tiles", self.index(), "%thread", "%threads"
        self.do("@fill", lambda tile, tiles, i, *_: np.copyto(tile, tiles[i]), *operands)

    def log(self, tile):
        operands = tile, "%log", "%cursor", "%thread", "%threads"
        self.do("@log", lambda tile, log, *_: log.append(tile.copy()), *operands)

    def store(self, tile):
        place = self.affine("!large", f"d0 + {SMALL}", lambda i: i + SMALL, self.index())
        operands = self.any("!map"), "%places", place, tile
        self.do("@store", lambda map, _, i, tile: self.maps.store(map, i, tile), *operands)

    def load(self, tile, other=None):
        """The `other` tile is used while the copy is under way, or joins it."""
        barrier, slot = self.any("!barrier"), self.index()

        def start(tile):
            operands = self.any("!map"), "%places", self.index(), tile, barrier, slot
            self.do("@load", lambda m, _, i, x, *__: np.copyto(x, self.maps.load(m, i)), *operands)

        start(tile)
        if other:
            choose(self.random, [start, self.fill, self.log])(other)
        for op in ("commit", "wait"):
            self.add([], f"qview.barrier_{op} {barrier}[{slot} of {self.maps.slots}]", lambda _: [])

    def make(self, type):
        """Nothing makes a tile or a map, but each may change."""
        if chance(self.random, 0.15):
            self.load(*choose(self.random, [("%a", "%b"), ("%b", "%a")]))
        else:
            stores = [self.store] * 2 * (self.maps.boxes.kind == "tiled")
            choose(self.random, [self.fill, self.load, self.load, *stores])(self.any("!tile"))

    def use(self, type):
        if chance(self.random, 0.6):
            self.make(type)
        if chance(self.random, 0.6):
            self.log(self.any("!tile"))


def draw(random):
    target = any_copier(random)
    maps = Maps(random, target)
    scope = PARAMETERS | STARTED | {"%thread": "!large", "%threads": "!large"}
    scope |= {"%a": "!tile", "%b": "!tile", "%full": "!barrier", "%spare": "!barrier"}
    body = Body(random, scope, maps)
    for tile in ("%a", "%b"):
        choose(random, [body.fill, body.load])(tile)
    body.grow(between(random, 1, 2), CARRIED)
    for tile in ("%a", "%b"):
        body.log(tile)

    canvases, tiles = [maps.any_canvas() for _ in range(2)], maps.numbers((SMALL, *maps.tile))
    t, n, log = between(random, 0, 99), between(random, 0, SMALL - 1), []
    after = [canvas.copy() for canvas in canvases]
    values = dict(zip(PARAMETERS, [*after, None, tiles, log, t, n], strict=True))
    body.follow(values | {"%a": tiles[0].copy(), "%b": tiles[0].copy(), "%full": 0, "%spare": 0})
    block = choose(random, [1, 7, 32, 48, 128, (16, 3)])

    def check(kernel):
        arrays, arguments = zip(*map(maps.copy, canvases), strict=True)
        found = aligned_copy(np.full_like(log, 121))
        kernel.launch(*arguments, maps.places, tiles, found, t, n, grid=1, block=block)
        oracle.assert_same_bits(found, np.array(log), f"the tiles, with {t, n, maps.boxes.places}")
        oracle.assert_same_bits(np.array(arrays), np.array(after), "the arrays")

    functions = "\n".join(body.functions)
    source = f"""{maps.types}
gpu.module @kernels {{{maps.functions}
{functions}
gpu.func @copy({", ".join(map(": ".join, PARAMETERS.items()))})
    workgroup(%a: !tile, %b: !tile) kernel {{{START}
  %x = gpu.thread_id x
  %y = gpu.thread_id y
  %thread = affine.apply affine_map<(x, y) -> (x + 16 * y)>(%x, %y)
  %threads = arith.constant {np.prod(block)} : index
  %full = qview.barrier_create : !barrier
  %spare = qview.barrier_create : !barrier
{body.text}
  gpu.return
}}
}}"""
    return Program(source, target, check)
