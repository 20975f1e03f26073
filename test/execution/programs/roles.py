"""One role fills a ring of tiles and others read it, all along the same random path."""

import math
import re

import numpy as np
import oracle
from harness import CHIPS, Target, aligned_copy
from harness.formats import choose

from .maps import Maps
from .operands import SHARED, between, chance
from .program import Program
from .statements import SMALL, START, STARTED, Block


class Path(Block):
    """STEP takes a place, and all that the path began with."""

    def __init__(self, random, scope):
        super().__init__(random, scope, may_jump=False)
        self.fixed = list(scope)

    def make(self, type):
        self.do("@STEP", lambda place, places, *_: places.append(place), self.index(), *self.fixed)

    use = make


def draw(random):
    target = Target(choose(random, [chip for chip in CHIPS if Target(chip).has_tma]))
    maps, readers = Maps(random, target), range(between(random, 1, 2))
    slots, canvas = maps.slots, maps.any_canvas()
    pitch = -(-math.prod(maps.padded) * canvas.itemsize // 1024) * 1024
    parameters = {"%places": "!places", "%map": "!map", "%tiles": "!tiles", "%t": "!large"}
    parameters |= {"%n": "index", **{f"%log{i}": "!tiles" for i in readers}}
    barriers = ["%full", *(f"%free{i}" for i in readers)]
    scope = parameters | STARTED | {"%ring": "!ring"} | dict.fromkeys(barriers, "!barrier")
    path = Path(random, scope)
    path.grow(between(random, 1, 2), ["index"])
    t, n, places = between(random, 0, 99), between(random, 0, SMALL - 1), []
    path.follow({"%places": places, "%t": t, "%n": n})

    def on_slot(op, barrier):
        return f"\n  qview.barrier_{op} {barrier}[%step of {slots}]"

    def tile(step):
        return f"""
  %start = affine.apply affine_map<(i) -> (i mod {slots} * {pitch})>({step})
  %tile = memref.view %ring[%start][] : !ring to !tile"""

    def as_threads(first, count, call):
        return f"""
  %x = gpu.thread_id x
  %thread = affine.apply affine_map<(x) -> (x - {first})>(%x)
  %threads = arith.constant {count} : index
  func.call {call}"""

    def log(reader, first, count):
        call = f"@log(%tile, %log{reader}, %cursor, %thread, %threads)"
        types = "(!tile, !tiles, memref<index>, index, index) -> ()"
        return as_threads(first, count, f"{call} : {types}")

    write = f"""
  %next = func.call @next(%cursor) : (memref<index>) -> index
  %slots = arith.constant {slots} : index
  %reuses = arith.cmpi uge, %step, %slots : index
  scf.if %reuses {{{"".join(on_slot("wait", barrier) for barrier in barriers[1:])}
  }}
  func.call @load(%map, %places, %place, %tile, %full, %step)
      : (!map, !places, index, !tile, !barrier, index) -> (){on_slot("commit", "%full")}"""
    threads, warps, regions, functions = 0, [], [], []
    for role in random.permutation([-1, *readers]):
        warps.append(choose(random, [1, 1, 2, 4, 5]))
        read = on_slot("wait", "%full") + log(role, threads, 32 * warps[-1])
        threads += -(-warps[-1] // 4) * 128
        step = f"""
func.func private @STEP(%place: index, {", ".join(map(": ".join, scope.items()))}) {{
  %step = memref.load %cursor[] : memref<index>{tile("%step")}
  {write if role < 0 else read + on_slot("release", f"%free{role}")}
  return
}}"""
        for texts, text in (regions, path.text), (functions, "\n".join([step, *path.functions])):
            texts.append(re.sub(r"@(STEP|f\d+)", rf"@role{len(warps)}_\1", text))

    # The block may use the first tile before the roles, and after them.
    fill = "@fill(%tile, %tiles, %n, %thread, %threads)"
    fill = as_threads(0, threads, f"{fill} : (!tile, !tiles, index, index, index) -> ()")
    fills, tiles = chance(random, 0.5), maps.numbers((SMALL, *maps.tile))
    stores = maps.boxes.kind == "tiled" and (fills or bool(places)) and chance(random, 0.6)
    store = f"""
  %place = arith.constant {SMALL} : index
  func.call @store(%map, %places, %place, %tile) : (!map, !places, index, !tile) -> ()"""
    loaded, after = [maps.load(canvas, place) for place in places], canvas.copy()
    if stores:
        maps.store(after, SMALL, [tiles[n], *loaded[::slots]][-1])

    def check(kernel):
        array, map = maps.copy(canvas)
        marks = np.full((1, *maps.tile), 121, canvas.dtype)
        logs = [aligned_copy(marks.repeat(len(places) + 1, 0)) for _ in readers]
        kernel.launch(maps.places, map, tiles, t, n, *logs, grid=1)
        for found in logs:
            oracle.assert_same_bits(found, np.array([*loaded, *marks]), f"the loads of {places}")
        oracle.assert_same_bits(array, after, "the array")

    registers = f"registers {[choose(random, [40, 64, 80]) for _ in warps]}" * chance(random, 0.3)
    creates = "".join(f"\n  {barrier} = qview.barrier_create : !barrier" for barrier in barriers)
    bodies = ", ".join(f"{{\n{region}\n}}" for region in regions)
    source = f"""{maps.types}
!ring = memref<{slots * pitch}xi8, {SHARED}>
gpu.module @kernels {{{maps.functions}{"".join(functions)}
gpu.func @pass({", ".join(map(": ".join, parameters.items()))}) workgroup(%ring: !ring) kernel
    attributes {{known_block_size = array<i32: {threads}, 1, 1>}} {{{START}{creates}
  {tile("%c0")}{fill * fills}
  qview.roles {warps} {registers} {bodies}{store * stores}
  gpu.return
}}
}}"""
    return Program(source, target, check)
