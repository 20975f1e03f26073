"""One thread reads a tensor between writes to its codes and scales, through any of its names."""

import copy
from dataclasses import replace

import numpy as np
import oracle
from harness import MLIR_TYPES, View, aligned_copy, argument, unwritten
from harness.formats import choose
from harness.tensors import random_scales

from .operands import Given, any_format, any_target, any_tensor, between, chance, hide
from .program import Program
from .statements import NEXT, SMALL, START, STARTED, Block

SHAPE = (2, 64)
CARRIED = ("!view", "!view", "!lanes", "index")


class Body(Block):
    """Most accesses are near each other, so that they share a block."""

    def __init__(self, random, scope, view, width):
        super().__init__(random, scope)
        self.view, self.width = view, width

    def position(self):
        """Its text, and its operands: the view, the row and the column."""
        row = choose(self.random, ["%c0", "%c0", "%c0", "%c1"])
        step = choose(self.random, [self.width, self.width, 1, 16])
        column = self.affine("!large", f"d0 * {step}", step.__mul__, self.index())
        if chance(self.random, 0.5):
            column = self.constant("!large", step * between(self.random, 0, 1))
        return self.any("!view"), row, column

    def read(self, *at):
        def read(w, i, j):
            return w.dequantize(self.view.result)[i, j : j + self.width]

        text = "qview.quantized_read {}[{}, {}] : !view -> !lanes"
        lanes = self.op("!lanes", text, read, *at or self.position())
        if chance(self.random, 0.5):
            self.log(lanes)
        return lanes

    def log(self, lanes):
        self.do("@log", lambda x, log, _: log.append(x), lanes, "%log", "%cursor")

    def write(self, *at):
        def write(lanes, w, i, j):
            values = np.zeros(SHAPE, lanes.dtype)
            values[i, j : j + self.width] = lanes
            w.codes[i, j : j + self.width] = w.encode(values)[i, j : j + self.width]

        self.do("@write", write, self.any("!lanes"), *at)

    def choose_scale(self, *at):
        def choose_scale(i, w, row, column):
            block = np.float32([[-1.5, i * i]])
            w.scales[row, column // 32] = oracle.quantize_mx(block, w.format).scales[0, 0]

        self.do("@choose_scale", choose_scale, self.index(), *at)

    def store_scale(self, *_):
        """Behind the view's back."""
        count = np.prod(self.view.format.scale_shape(SHAPE))
        place = self.constant("!large", choose(self.random, [0, 0, 0, 1]) % count)

        def store(scales, place, spares, i):
            scales.flat[place] = spares[i]

        self.do("@store_scale", store, "%scales", place, "%spares", self.index())

    def make(self, type):
        changes = [self.store_scale, *[self.write] * self.view.writable]
        changes += [self.choose_scale] * 2 * (self.view.writable and _is_mx(self.view.format))
        choose(self.random, changes)(*self.position())

    def use(self, type):
        if type == "!lanes":
            self.log(self.any(type))
        at = self.position()
        self.read(*at)
        if chance(self.random, 0.6):
            self.grow(1, CARRIED) if self.depth else self.make(type)
        self.log(self.read(*choose(self.random, [at, ()])))


def _is_mx(format):
    return format.block == (32,) and format in oracle.FORMATS.values()


def draw(random):
    format = replace(any_format(random, 2), scale_format=None)
    if chance(random, 0.25):
        format = choose(random, [*filter(_is_mx, oracle.FORMATS.values())])
    is_made = chance(random, 0.5)
    # Only a view that is made in the kernel may change without being writable.
    writable = not is_made or chance(random, 0.6)
    known = "global" if format.global_op else "none"
    view = View(
        format, choose(random, oracle.RESULTS), hide(random, SHAPE), known, writable=writable
    )
    tensors = [any_tensor(random, view, SHAPE) for _ in range(2)]
    width, scale = choose(random, [1, 2, 3, 4, 8, 16]), MLIR_TYPES[format.scale]
    spares = aligned_copy(random_scales(random, SMALL, format.scale))

    def given(name, tensor):
        if is_made:
            return Given.parts(name, tensor, view)
        return Given.whole(name, str(view), argument(tensor, view))

    scope = {"%b": "!view", "%a": "!view", "%scales": "!scales", "%spares": "!scales"}
    scope |= {"%log": "!log", "%t": "!large", "%n": "index"}
    body = Body(random, scope | STARTED, view, width)
    body.read("%a", "%c1", "%c1")
    body.grow(between(random, 1, 2), CARRIED)
    body.use("!view")
    t, n, log = between(random, 0, 99), between(random, 0, SMALL - 1), []
    a, b = copy.deepcopy(tensors)
    values = dict(zip(scope, [b, a, a.scales, spares, log, t, n], strict=True))
    body.follow(values | {"%c0": 0, "%c1": 1})

    def check(kernel):
        first, second = (w.arguments for w in map(given, ["%a", "%b"], tensors))
        scales = first[1] if is_made else first[0].scales.reshape(-1)
        found = unwritten((len(log), width), view.result)
        kernel.launch(*first, *second, scales, spares, found, t, n, grid=1, block=1)
        oracle.assert_same_bits(found, np.array(log), f"the reads, with {t, n}")
        for (w, *_), tensor in (first, a), (second, b):
            np.testing.assert_array_equal(
                np.ravel(w if is_made else w.values), tensor.packed().flat
            )

    write = """
func.func private @write(%x: !lanes, %w: !view, %i: index, %j: index) {
  qview.quantized_write %x, %w[%i, %j] : !lanes, !view
  return
}"""
    choose_scale = """
func.func private @choose_scale(%n: index, %w: !view, %i: index, %j: index) {
  %low = arith.constant -1.5 : f32
  %integer = arith.index_cast %n : index to i32
  %root = arith.sitofp %integer : i32 to f32
  %high = arith.mulf %root, %root : f32
  qview.write_scale %w[%i, %j] range(%low, %high) : !view
  return
}"""
    functions = [NEXT, write * writable, choose_scale * (writable and _is_mx(format))]
    functions = "\n".join(functions + body.functions)
    first, second = map(given, ["%a", "%b"], tensors)
    source = f"""
!view = {view}
!lanes = vector<{width}x{view.type}>
!log = memref<?x{width}x{view.type}>
!scales = memref<?x{scale}>
!large = index
gpu.module @kernels {{{functions}
func.func private @store_scale(%scales: !scales, %place: index, %spares: !scales, %i: index) {{
  %scale = memref.load %spares[%i] : !scales
  memref.store %scale, %scales[%place] : !scales
  return
}}
func.func private @log(%x: !lanes, %log: !log, %cursor: memref<index>) {{
  %c0 = arith.constant 0 : index
  %row = func.call @next(%cursor) : (memref<index>) -> index
  vector.store %x, %log[%row, %c0] : !log, !lanes
  return
}}
gpu.func @update({first.parameters}, {second.parameters}, %scales: !scales, %spares: !scales,
                 %log: !log, %t: index, %n: index) kernel {{{START}
  {first.statement}
  {second.statement}
{body.text}
  gpu.return
}}
}}"""
    return Program(source, any_target(random), check)
