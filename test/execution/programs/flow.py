"""Views, packed codes and decoded lanes, carried through branches, loops, selects and calls."""

from dataclasses import dataclass

import numpy as np
import oracle
from harness import MLIR_TYPES, argument, unwritten
from harness.formats import choose
from harness.layouts import HOLE, pick
from qview import ir

from .operands import any_target, any_tensor, any_view, between, chance
from .program import Program
from .statements import SMALL, Block

THREADS = 48
CARRIED = ("!tensor", "!window", "!window", "!codes", "!codes", "!lanes", "index")


@dataclass
class Window:
    """What a view stands for."""

    values: np.ndarray
    codes: np.ndarray

    def cut(self, top, left, width):
        part = np.s_[top : top + SMALL, left : left + SMALL * width]
        return Window(self.values[part], self.codes[part])

    def read(self, row, column, fallback):
        numbers = np.arange(self.values.size).reshape(self.values.shape)
        elements = pick(numbers, np.array([row]), column + np.arange(len(fallback)))
        return np.where(elements == HOLE, fallback, self.values.ravel()[elements])


class Body(Block):
    """Each use of a value ends in a store of lanes, to a slot of its own."""

    def __init__(self, random, scope, view, width, factor):
        super().__init__(random, scope)
        self.view, self.width, self.factor, self.slots = view, width, factor, []

    def column(self, shift=0):
        width = self.width
        return self.affine(
            "!large", f"d0 * {width} + {shift}", lambda i: i * width + shift, self.index()
        )

    def make(self, type):
        source = choose(self.random, ["!tensor", "!window"])
        if type == "!window":
            operands = self.any("!tensor"), self.index(), self.index()
            text = "qview.with_layout {}({}, {}) : !tensor to !window"
            self.op(type, text, lambda w, i, j: w.cut(i, j * self.factor, self.width), *operands)
        elif type == "!codes":
            operands = self.any(source), self.index(), self.column()
            text = f"qview.read_codes {{}}[{{}}, {{}}] : {source} -> !codes"
            self.op(type, text, lambda w, i, j: w.codes[i, j : j + self.width], *operands)
            if chance(self.random, 0.3):
                words = self.op(
                    "!words", "qview.to_bits {} : !codes -> !words", np.copy, self.any(type)
                )
                self.op(type, "qview.from_bits {} : !words -> !codes", np.copy, words)
        elif type == "!lanes":
            self.read(source)
        elif type == "index":
            operand = self.any("!tensor")
            n = self.op("!large", "qview.shape {}[0] : !tensor", lambda w: len(w.codes), operand)
            self.affine(type, f"d0 mod {SMALL}", lambda n: n % SMALL, n)

    def read(self, source):
        bounds = choose(self.random, ["", "", "checked", "masked({})"])
        shift = choose(self.random, [0, -3, self.width, 2 * self.width + 1]) if bounds else 0
        operands = [self.any(source), self.index(), self.column(shift)]
        if "masked" in bounds:
            operands.append(self.any("!lanes"))
        zeros = np.zeros(self.width, oracle.dtype_of(self.view.result))
        text = f"qview.quantized_read {{}}[{{}}, {{}}] {bounds} : {source} -> !lanes"
        return self.op("!lanes", text, lambda w, i, j, x=zeros: w.read(i, j, x), *operands)

    def decode(self):
        format = oracle.Format(self.view.format.element, "float32")

        def decode(codes):
            return oracle.Tensor(format, codes, None, whole_scale=1.5).dequantize(self.view.result)

        text = "qview.decode {} scales(%scale : f32) : !codes -> !lanes"
        return self.op("!lanes", text, decode, self.any("!codes"))

    def use(self, type):
        if type == "!codes":
            lanes = self.decode()
        elif type == "!lanes":
            lanes = self.any(type)
        else:
            lanes = self.read("!tensor" if type == "index" else type)
        number = len(self.slots) * SMALL
        self.slots.append(number)
        # In a loop the index may be the counter, which keeps each iteration's lanes.
        slot = self.affine("!large", f"d0 + {number}", lambda i: i + number, self.any("index"))

        def store(values):
            values["%out"][values["%t"], values[slot]] = values[lanes]
            return []

        self.add([], f"vector.store {lanes}, %out[%t, {slot}, %c0] : !out, !lanes", store)


def draw(random):
    width = choose(random, [1, 2, 3, 4, 4, 8, 8, 16])
    factor = choose(random, [1, 8, 32, width])
    # Any window fits. The extents differ between the tensors where the type lets them.
    least = 2 * SMALL - 1, -(-SMALL * (factor + width) // 32) * 32 + choose(random, [0, 0, 5])
    view = any_view(random, least)
    steps = view.multiple_of or (1, 1)
    growth = np.array([step * (n is None) for n, step in zip(view.shape, steps, strict=True)])
    tensors = [any_tensor(random, view, tuple((least + i * growth).tolist())) for i in range(2)]

    scope = {"%a": "!tensor", "%b": "!tensor", "%out": "!out", "%n": "index", "%scale": "f32"}
    scope |= dict.fromkeys(["%t", "%c0", "%c1"], "!large")
    body = Body(random, scope, view, width, factor)
    zeros = np.zeros(width, oracle.dtype_of(view.result))
    body.op("!lanes", "arith.constant dense<0.0> : !lanes", zeros.copy)
    for kind in ("!window", "!window", "!codes", "!codes", "!lanes"):
        body.make(kind)
    while not body.slots:
        body.grow(between(random, 1, 3), CARRIED)

    n, shape = between(random, 0, SMALL - 1), (THREADS, len(body.slots) * SMALL, width)
    a, b = (Window(tensor.dequantize(view.result), tensor.codes) for tensor in tensors)
    expected = unwritten(shape, view.result)
    for thread in range(THREADS):
        body.follow({"%a": a, "%b": b, "%out": expected, "%n": n, "%t": thread})

    def check(kernel):
        out = unwritten(shape, view.result)
        arguments = (argument(tensor, view) for tensor in tensors)
        kernel.launch(*arguments, out, n, 1.5, grid=1, block=THREADS)
        oracle.assert_same_bits(out, expected)

    layout = f"#qview.slice<at [?, ?*{factor}] size [{SMALL}, {SMALL * width}]>"
    with ir.Context(), ir.Location.unknown():
        window = str(ir.Type.parse(str(view)).with_layout(ir.Attribute.parse(layout)))
    functions = "\n".join(body.functions)
    source = f"""
!tensor = {view}
!window = {window}
!codes = !qview.packed<{width} x {MLIR_TYPES[view.format.element]}>
!words = vector<{-(-width * view.format.bits // 32)}xi32>
!lanes = vector<{width}x{view.type}>
!out = memref<?x?x{width}x{view.type}>
!large = index
gpu.module @kernels {{
{functions}
gpu.func @flow(%a: !tensor, %b: !tensor, %out: !out, %n: index, %scale: f32) kernel {{
  %t = gpu.thread_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
{body.text}
  gpu.return
}}
}}"""
    return Program(source, any_target(random), check)
