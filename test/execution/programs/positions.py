"""Reads at positions that any integer arithmetic gives, in blocks of up to 1024 threads."""

import math
import operator
import re

import numpy as np
import oracle
from harness import aligned_copy
from harness.formats import choose
from harness.layouts import HOLE, pick

from .operands import any_chain, any_target, between, chance
from .program import Program
from .reads import any_source
from .statements import NEXT, SMALL, START, STARTED, Block

FACTORS = [1, 2, 3, 4, 6, 8, 8, 12, 16, 16, 24, 32, 32, 64]


def signed(x, bits=64):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def unsigned(x):
    return x % 2**64


def quotient(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


SUMS = {"addi": operator.add, "subi": operator.sub, "minsi": min, "maxsi": max}
SUMS |= {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor, "muli": operator.mul}
DIVISIONS = {"divsi": quotient, "remsi": lambda x, y: x - y * quotient(x, y)}
DIVISIONS |= {"floordivsi": operator.floordiv, "ceildivsi": lambda x, y: -(-x // y)}
DIVISIONS["divui"] = lambda x, y: unsigned(x) // unsigned(y)
DIVISIONS["remui"] = lambda x, y: unsigned(x) % unsigned(y)
SHIFTS = {"shli": operator.lshift, "shrsi": operator.rshift, "shrui": lambda x, y: unsigned(x) >> y}
OPS = SUMS | DIVISIONS | SHIFTS


class Body(Block):
    """An `!any` is any integer. Each read adds its number and its position to %log."""

    def __init__(self, random, scope, op, shape, width):
        super().__init__(random, scope, may_jump=False)
        self.read_op, self.shape, self.width = op, shape, width

    def binary(self, op, x, y):
        y = y if isinstance(y, str) else self.constant("!large", y)
        text = f"arith.{op} {{}}, {{}} : index"
        return self.op("!any", text, lambda x, y: signed(OPS[op](x, y)), x, y)

    def multiple(self):
        leaf = choose(self.random, ["%t", "%t", "%y", "%block", "%lane", "%m", self.index()])
        factor = choose(self.random, [*FACTORS, *[self.width] * 8, 1, 1, 1, -4, -32, 2**32, 2**62])
        return self.binary("muli", leaf, factor)

    def make(self, type):
        random, x = self.random, self.any("!any")
        match choose(random, ["multiple", "sum", "sum", "offset", "divide", "divide", "bits"]):
            case "multiple":
                self.multiple()
            case "sum":
                self.binary(choose(random, [*SUMS, *["addi"] * 6]), x, self.multiple())
            case "offset":
                self.binary("addi", x, choose(random, FACTORS) * choose(random, [1, -1, -8]))
            case "divide":
                x = self.binary("subi", x, choose(random, [0, 7, 96, 1024]))
                divisor = choose(random, ["%d", choose(random, FACTORS), -8, "scaled"])
                divisor = self.binary("muli", "%d", 8) if divisor == "scaled" else divisor
                x = self.binary(choose(random, list(DIVISIONS)), x, divisor)
                self.binary("addi", x, choose(random, [0, 32, 128]))
            case _ if chance(random, 0.5):
                self.binary(choose(random, list(SHIFTS)), x, between(random, 0, 5))
            case _:
                bits, ui = choose(random, [8, 16, 32]), choose(random, ["", "ui"])
                x = self.op(f"i{bits}", f"arith.index_cast {{}} : index to i{bits}", int, x)
                text = f"arith.index_cast{ui} {{}} : i{bits} to index"
                self.op("!any", text, lambda x: x % 2**bits if ui else signed(x, bits), x)

    def read(self, rows, column):
        number, position = next(self.numbers), [*rows, column]
        text = (
            f"qview.{self.read_op} %view[{', '.join(position)}] BOUNDS{number}_ : !view -> !lanes"
        )
        lanes = self.op("!lanes", text, lambda *at: (number, *at), *position)
        self.do("@log", lambda x, log, *_: log.append(x), lanes, "%log", "%own", "%cursor")

    def sweep(self, rows, start):
        """A loop over what may or may not be one block."""
        step = choose(self.random, [1, self.width, self.width])
        end = self.binary(
            "addi", start, step * between(self.random, 1, 4) + chance(self.random, 0.2)
        )
        [counter], stride = self.fresh(1), self.constant("!large", step)
        block = self.nested([(counter, "!any")], may_jump=False)
        block.read(rows, counter)

        def compute(values):
            for i in range(values[start], values[end], step):
                block.follow(values | {counter: i})
            return []

        text = f"scf.for {counter} = {start} to {end} step {stride} {{\n{block.text}\n}}"
        self.add([], text, compute)

    def use(self, type):
        random, x, (*extents, length) = self.random, self.any("!any"), self.shape
        # Most positions are brought near the view, by ops that keep their low bits.
        span = 2 ** max(length.bit_length() - between(random, 1, 2), 1)
        near = [("remui", span), ("andi", span - 1), ("remui", length), ("remsi", span)]
        if chance(random, 0.7):
            op, limit = choose(random, near)
            x = self.binary(op, x, limit)
        rows = [self.affine("!large", f"d0 mod {n}", n.__rmod__, "%t") for n in extents]
        if chance(random, 0.25):
            self.sweep(rows, x)
            return
        self.read(rows, x)
        if chance(random, 0.3):
            self.read(rows, self.binary("addi", x, choose(random, [1, self.width])))


def draw(random):
    length = choose(random, [96, 256, 512, 600, 1023, 1024, 1536])
    shape = (*[between(random, 1, 3)] * chance(random, 0.4), length)
    op, element, stored, given = any_source(random, shape)
    chain = any_chain(random, shape, choose(random, [0, 0, 1, 2]))
    width = choose(random, [1, 2, 3, 4, 4, 8, 8, 16])
    scope = STARTED | {"%view": "!view", "%log": "!log", "%n": "index"}
    scope |= dict.fromkeys(["%own", "%y", "%block", "%lane", "%m", "%d"], "!large")
    body = Body(random, scope | {"%t": "!any"}, op, chain.elements.shape, width)
    body.multiple()
    body.grow(between(random, 1, 2), ["!any"])
    body.make("!any")
    body.use("!any")

    block = choose(random, [(64, 1), (1024, 1), (1024, 1), (601, 1), (32, 32), (3, 200)])
    grid, size = between(random, 1, 2), math.prod(block)
    n, m = between(random, 0, SMALL - 1), between(random, -9, 9)
    d = choose(random, [1, 2, 3, 4, 7, 8, -2, -3])
    # The compiler cannot tell that only these threads act.
    threads = np.unique([0, size - 1, *random.integers(grid * size, size=20), *range(1, 12)])
    logs = [[] for _ in threads]
    for thread, log in zip(threads.tolist(), logs, strict=True):
        y, t = divmod(thread % size, block[0])
        values = {"%t": t, "%y": y, "%block": thread // size, "%lane": thread % size % 32}
        body.follow(values | {"%log": log, "%n": n, "%m": m, "%d": d})

    numbers, *at = np.array([entry for log in logs for entry in log], np.int64).T[..., None]
    elements = pick(chain.elements, *at[:-1], at[-1] + np.arange(width))
    lanes = np.where(elements == HOLE, np.zeros((), stored.dtype), stored.ravel()[elements])
    counts = np.array([len(log) for log in logs])
    before = np.full((len(threads), counts.max(), width), 3, stored.dtype)
    expected = before.copy()
    expected[np.arange(counts.max()) < counts[:, None]] = lanes
    leaving = numbers[(elements == HOLE).any(axis=1)]
    owners = np.full(grid * size, -1)
    owners[threads] = np.arange(len(threads))

    def check(kernel):
        found = aligned_copy(before)
        arguments = *given.arguments, owners, found, n, m, d, *chain.operands, *chain.indices
        kernel.launch(*arguments, grid=grid, block=block)
        oracle.assert_same_bits(found, expected, f"the reads of {threads}, with {n, m, d, block}")

    make, type = chain.apply(given.type)
    known = f"attributes {{known_block_size = array<i32: {block[0]}, {block[1]}, 1>}}"
    functions = "\n".join(body.functions)
    source = f"""
!view = {type}
!lanes = vector<{width}x{element}>
!log = memref<?x?x{width}x{element}>
!large = index
!any = index
gpu.module @kernels {{{NEXT}
func.func private @log(%x: !lanes, %log: !log, %own: index, %cursor: memref<index>) {{
  %c0 = arith.constant 0 : index
  %row = func.call @next(%cursor) : (memref<index>) -> index
  vector.store %x, %log[%own, %row, %c0] : !log, !lanes
  return
}}
{functions}
gpu.func @read({given.parameters}, %owners: memref<?xindex>, %log: !log, %n: index, %m: index,
               %d: index {chain.parameters}) kernel {known * chance(random, 0.4)} {{{START}
  {given.statement}
  {make}
  %t = gpu.thread_id x
  %y = gpu.thread_id y
  %block = gpu.block_id x
  %lane = gpu.lane_id
  %thread = affine.apply affine_map<(t, y, b) -> (t + {block[0]} * y + {size} * b)>(%t, %y, %block)
  %own = memref.load %owners[%thread] : memref<?xindex>
  %acts = arith.cmpi sge, %own, %c0 : index
  scf.if %acts {{
{body.text}
  }}
  gpu.return
}}
}}"""

    def bounds(match):
        return "checked" * (int(match[1]) in leaving or chance(random, 0.15))

    return Program(re.sub(r"BOUNDS(\d+)_", bounds, source), any_target(random), check)
