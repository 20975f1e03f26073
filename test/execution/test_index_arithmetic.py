"""Random arithmetic on positions, to catch the alignment analysis proving something false."""

import random

import numpy as np
import oracle
import pytest
from harness import DEFAULT, THOROUGH, View, argument, random_tensor, unwritten
from oracle import Format

THREADS = 64
CONSTANTS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 31, 32, 48, 64, 96]


def signed(value, bits=64):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def unsigned(value):
    return value % 2**64


def truncated_quotient(a, b):
    return abs(a) // b * (1 if a >= 0 else -1)


ANY_OPERANDS = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "andi": lambda a, b: a & b,
    "ori": lambda a, b: a | b,
    "xori": lambda a, b: a ^ b,
    "minsi": min,
    "maxsi": max,
    "minui": lambda a, b: min(a, b, key=unsigned),
    "maxui": lambda a, b: max(a, b, key=unsigned),
}
DIVISIONS = {
    "divui": lambda a, b: unsigned(a) // b,
    "remui": lambda a, b: unsigned(a) % b,
    "divsi": truncated_quotient,
    "remsi": lambda a, b: a - b * truncated_quotient(a, b),
    "floordivsi": lambda a, b: a // b,
    "ceildivsi": lambda a, b: -(-a // b),
}
SHIFTS = {
    "shli": lambda a, b: a << b,
    "shrsi": lambda a, b: a >> b,
    "shrui": lambda a, b: unsigned(a) >> b,
}
CHOICES = {
    "select": "arith.select %_low, {}, {} : index",
    "if": "scf.if %_low -> index {{ scf.yield {} : index }} else {{ scf.yield {} : index }}",
}


class Program:
    """Index arithmetic in MLIR, beside the value that each thread must get from it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = ["%t = gpu.thread_id x"]
        self.values = {"%t": list(range(THREADS)), "%n": [-7] * THREADS}

    def define(self, text, function, *operands):
        """In `text`, "%_" starts a name that is private to this definition."""
        name = f"%v{len(self.values)}"
        *steps, last = text.replace("%_", f"{name}_").split(";")
        self.lines += [*steps, f"{name} = {last}"]
        self.values[name] = [
            signed(function(*(self.values[operand][t] for operand in operands)))
            for t in range(THREADS)
        ]
        return name

    def constant(self, value):
        return self.define(f"arith.constant {value} : index", lambda: value)

    def binary(self, table, a, b, op=None):
        op = op or self.random.choice(list(table))
        return self.define(f"arith.{op} {a}, {b} : index", table[op], a, b)

    def leaf(self):
        factor = self.constant(self.random.choice(CONSTANTS) * self.random.choice([1, 1, 1, -1]))
        source = self.random.choice(["%t", "%t", "%t", "%n", None])
        return self.binary(ANY_OPERANDS, source, factor, "muli") if source else factor

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        a, number = self.expression(depth - 1), self.random.choice(CONSTANTS)
        match self.random.choice(
            ["any"] * 4 + ["divide"] * 2 + ["shift", "cast", "choose", "loop"]
        ):
            case "any":
                return self.binary(ANY_OPERANDS, a, self.expression(self.random.randrange(depth)))
            case "divide":
                return self.binary(DIVISIONS, a, self.constant(number))
            case "shift":
                return self.binary(SHIFTS, a, self.constant(self.random.randrange(6)))
            case "cast":
                return self.cast(a, self.random.choice([8, 32]))
            case "choose":
                return self.choose(a, self.leaf())
            case _:
                return self.loop(a, number)

    def cast(self, a, bits):
        narrow = f"%_narrow = arith.index_cast {a} : index to i{bits}"
        if self.random.random() < 0.5:
            text = f"{narrow}; arith.index_cast %_narrow : i{bits} to index"
            return self.define(text, lambda a: signed(a, bits), a)
        text = f"{narrow}; arith.index_castui %_narrow : i{bits} to index"
        return self.define(text, lambda a: a % 2**bits, a)

    def choose(self, a, b, op=None):
        test = f"%_low = arith.cmpi slt, %t, {self.constant(20)} : index"
        choice = CHOICES[op or self.random.choice(list(CHOICES))].format(a, b)
        return self.define(f"{test}; {choice}", lambda t, a, b: a if t < 20 else b, "%t", a, b)

    def loop(self, a, step):
        """Adds the counter to `a` in each of the `t % 4` iterations."""
        start, stride = self.constant(8), self.constant(step)
        end = self.define(
            f"affine.apply affine_map<(t) -> (8 + t mod 4 * {step})>(%t)",
            lambda t: 8 + t % 4 * step,
            "%t",
        )
        text = f"""scf.for %_i = {start} to {end} step {stride} iter_args(%_sum = {a}) -> index {{
          %_next = arith.addi %_sum, %_i : index
          scf.yield %_next : index
        }}"""
        return self.define(text, lambda a, end: a + sum(range(8, end, step)), a, end)


def useful_program(seed, length):
    """A program whose last value is in bounds for a good share of the threads."""
    for attempt in range(1000):
        program = Program(f"{seed}-{attempt}")
        position = program.expression(program.random.randint(1, 3))
        if len({value for value in program.values[position] if 0 <= value < length}) >= 4:
            return program, position
    raise AssertionError("the generator makes no useful program")


def check(program, position, view, width, seed=0):
    vector, out_type = f"vector<{width}xf16>", f"memref<?x{width}xf16>"
    arithmetic = "\n".join(program.lines)
    source = f"""
    gpu.func @read(%w: {view}, %n: index, %out: {out_type}) kernel {{
      {arithmetic}
      %c0 = arith.constant 0 : index
      %x = qview.quantized_read %w[{position}] checked : {view} -> {vector}
      vector.store %x, %out[%t, %c0] : {out_type}, {vector}
      gpu.return
    }}"""
    tensor, out = random_tensor(view, view.shape, seed), unwritten((THREADS, width), "float16")
    kernel = DEFAULT.compile_kernels(source)
    kernel.launch(argument(tensor, view), program.values["%n"][0], out, grid=1, block=THREADS)
    expected = tensor.read(np.array(program.values[position])[:, None], width, "float16")
    oracle.assert_same_bits(out, expected, source)


@pytest.mark.parametrize("seed", range(2000 if THOROUGH else 60))
def test_random_positions(seed):
    length = 1536
    program, position = useful_program(seed, length)
    element = program.random.choice(["float6_e2m3fn", "int4", "uint8"])
    extent, width = program.random.choice([(8, 8), (16, 4), (32, 8), (12, 6), (3, 3), (24, 12)])
    view = View(Format(element, "float16", (extent,)), shape=(length,))
    check(program, position, view, width, seed)


@pytest.mark.parametrize("op", CHOICES)
@pytest.mark.parametrize("steps", [(8, 3), (3, 8)], ids=str)
def test_a_choice_is_only_as_aligned_as_both_sides(steps, op):
    program = Program(0)
    sides = [program.binary(ANY_OPERANDS, "%t", program.constant(n), "muli") for n in steps]
    view = View(Format("int4", "float16", (8,)), shape=(8 * THREADS,))
    check(program, program.choose(*sides, op), view, 8)
