"""Drawn host functions, against MLIR's semantics in Python and NumPy.

A call gives the right value, or is refused for breaking a rule of docs/language.md.
`QVIEW_TEST_HOST_SEEDS` sets how many modules are drawn.
"""

import math
import operator
import os
import random

import numpy as np
import pytest
import qview
from harness import DEFAULT, THOROUGH, aligned_copy

SEEDS = range(int(os.environ.get("QVIEW_TEST_HOST_SEEDS", 40 if THOROUGH else 3)))
FUNCTIONS, CALLS = 12, 8


def compile_module(kernels, functions):
    return DEFAULT.compile(
        "module attributes {gpu.container_module} {\n"
        f"gpu.module @kernels {{ {' '.join(kernels)} }}\n{''.join(functions)}}}"
    )


def host_function(name, arguments, lines, kernel, operands):
    def listed(values):
        return ", ".join(f"{value} : {type}" for value, type in values)

    body = "\n".join(lines)
    return f"""
      func.func @{name}({listed(arguments)}) {{
        %one = arith.constant 1 : index
        %zero = arith.constant 0 : index
        {body}
        gpu.launch_func @kernels::@{kernel} blocks in (%one, %one, %one)
            threads in (%one, %one, %one) args({listed(operands)})
        return
      }}"""


# Integers. Each is held as its signed value, an i1 as 0 or 1, and an undefined one as None.

BITS = {"index": 64, "i64": 64, "i32": 32, "i16": 16, "i8": 8, "i1": 1}


def wrap(x, type):
    half = 1 << BITS[type] - 1
    return x & 1 if type == "i1" else (x + half) % (2 * half) - half


def truncating_div(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def ceiling_div(a, b):
    return -(-a // b)


BINARY = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "minui": min,
    "maxui": max,
    "floordivsi": operator.floordiv,
    "ceildivsi": ceiling_div,
    "ceildivui": ceiling_div,
    "divsi": truncating_div,
    "divui": operator.floordiv,
    "remsi": lambda a, b: a - b * truncating_div(a, b),
    "remui": operator.mod,
}
ORDERS = [sign + order for sign in "su" for order in ("lt", "le", "gt", "ge")]


def draw_integer(rng, type):
    if rng.random() < 0.8:
        return wrap(rng.randint(1, 40), type)
    edge = rng.choice([0, 0, 7, 8, 15, 31, 32, 62, 63])
    return wrap(rng.choice([1, -1]) * (1 << edge) + rng.randint(-2, 2), type)


class Arithmetic:
    """A function of integers. A step maps the values so far to (value, keeps the rules)."""

    def __init__(self, rng):
        self.rng, self.lines, self.steps = rng, [], []
        self.arguments = ["index", "index", "i64", "i1", *rng.sample(["i32", "i16", "i8"], 2)]
        self.types = list(self.arguments)
        for _ in range(rng.randint(2, 8)):
            rng.choice([self.binary] * 3 + [self.constant, self.cast, self.compare, self.logic])()
        self.results = [self.pick(type) for type in BITS]

    def add(self, type, text, step):
        self.lines.append(f"%v{len(self.types)} = arith.{text}")
        self.types.append(type)
        self.steps.append(step)
        return len(self.types) - 1

    def pick(self, type):
        found = [place for place, other in enumerate(self.types) if other == type]
        if not found:
            return self.constant(type)
        return found[-1] if self.rng.random() < 0.6 else self.rng.choice(found)

    def operands(self, type):
        pair = [self.pick(type), self.rng.choice([self.pick, self.pick, self.constant])(type)]
        self.rng.shuffle(pair)
        return pair

    def constant(self, type=None):
        type = type or self.rng.choice(list(BITS))
        x = draw_integer(self.rng, type)
        return self.add(type, f"constant {x} : {type}", lambda _: (x, True))

    def add_binary(self, text, type, result, function, *, unsigned=False, natural=False):
        first, second = self.operands(type)

        def step(values):
            a, b = values[first], values[second]
            if a is None or b is None:
                return None, False
            allowed = not (unsigned or natural) or min(a, b) >= 0
            if unsigned:
                a, b = a % (1 << BITS[type]), b % (1 << BITS[type])
            try:
                exact = int(function(a, b))
            except ZeroDivisionError:
                return None, False
            if "div" in text and (a, b) == (-(2**63), -1):
                return None, False
            return wrap(exact, result), allowed and wrap(exact, result) == exact

        self.add(result, f"{text} %v{first}, %v{second} : {type}", step)

    def binary(self):
        type, name = self.rng.choice(["index", "index", "i64"]), self.rng.choice(list(BINARY))
        unsigned, natural = name.endswith("ui"), name in ("divsi", "remsi")
        self.add_binary(name, type, type, BINARY[name], unsigned=unsigned, natural=natural)

    def compare(self):
        type = self.rng.choice(list(BITS))
        name = self.rng.choice(["eq", "ne"] + ORDERS * (type != "i1"))
        function = getattr(operator, name[-2:])
        self.add_binary(f"cmpi {name},", type, "i1", function, unsigned=name[0] == "u")

    def logic(self):
        name, function = self.rng.choice([("andi", operator.and_), ("ori", operator.or_)])
        self.add_binary(name, "i1", "i1", function)

    def cast(self):
        source, result = self.rng.sample(["index", self.rng.choice(["i64", "i32", "i16", "i8"])], 2)
        place = self.pick(source)

        def step(values):
            x = values[place]
            return (None, False) if x is None else (wrap(x, result), wrap(x, result) == x)

        self.add(result, f"index_cast %v{place} : {source} to {result}", step)

    def text(self, name):
        out = ("%out", f"memref<{len(BITS)}xi64>")
        arguments = [(f"%v{place}", type) for place, type in enumerate(self.arguments)]
        operands = [(f"%v{place}", self.types[place]) for place in self.results]
        return host_function(name, [*arguments, out], self.lines, "put", [*operands, out])

    def evaluate(self, arguments):
        values, allowed = list(arguments), True
        for step in self.steps:
            value, keeps_rules = step(values)
            values.append(value)
            allowed &= keeps_rules
        return [values[place] for place in self.results], allowed


PUT = """
  gpu.func @put(%a: index, %b: i64, %c: i32, %d: i16, %e: i8, %f: i1, %out: memref<6xi64>) kernel {
    %c0 = arith.constant 0 : index
    %0 = arith.index_cast %a : index to i64
    %2 = arith.extsi %c : i32 to i64
    %3 = arith.extsi %d : i16 to i64
    %4 = arith.extsi %e : i8 to i64
    %5 = arith.extui %f : i1 to i64
    %all = vector.from_elements %0, %b, %2, %3, %4, %5 : vector<6xi64>
    vector.store %all, %out[%c0] : memref<6xi64>, vector<6xi64>
    gpu.return
  }"""


@pytest.mark.parametrize("seed", SEEDS)
def test_integers(seed):
    rng = random.Random(seed)
    functions = [Arithmetic(rng) for _ in range(FUNCTIONS)]
    texts = [function.text(f"f{number}") for number, function in enumerate(functions)]
    module = compile_module([PUT], texts)
    refused = 0
    for number, function in enumerate(functions):
        for _ in range(CALLS):
            arguments = [draw_integer(rng, type) for type in function.arguments]
            expected, allowed = function.evaluate(arguments)
            out = aligned_copy(np.zeros(len(BITS), np.int64))
            try:
                module.call(*arguments, out, name=f"f{number}")
            except qview.ArgumentError as error:
                assert not allowed, (error, arguments, texts[number])
                assert any(word in str(error) for word in ("negative", "fit", "zero", "overflows"))
                refused += 1
            else:
                assert out.tolist() == expected, (arguments, texts[number])
    assert refused < FUNCTIONS * CALLS / 2


# Memrefs. Each is held as its shape and strides, over the bytes of the function's argument.


class Undefined(Exception):
    """MLIR gives the op no meaning, or its result leaves its source."""


def require(holds):
    if not holds:
        raise Undefined


def dense(shape):
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def memref(extents, element, strides=None):
    def spell(numbers):
        return ["?" if number is None else str(number) for number in numbers]

    layout = "" if strides is None else f", strided<[{', '.join(spell(strides))}]>"
    return f"memref<{'x'.join([*spell(extents), element])}{layout}>"


class Reshapes:
    """A chain of ops that is valid for `numbers`, the function's integer arguments.

    A step maps (numbers, shape, strides) to the next shape and strides.
    """

    def __init__(self, rng):
        self.rng, self.lines, self.steps, self.numbers = rng, [], [], []
        self.value, self.element, self.is_strided = "%x", rng.choice(["i8", "i32"]), False
        count = rng.choice([0, 1, 12, 24, 36, 48, 60])
        self.shape = [4 * count] if self.element == "i8" else self.split(count)
        self.extents = [rng.choice([None, None, extent]) for extent in self.shape]
        self.type = memref(self.extents, self.element)
        self.source = self.type, self.shape, self.element
        if self.element == "i8":
            self.view()
        for _ in range(rng.randint(1, 3)):
            if not self.is_strided:
                rng.choice([self.collapse, self.expand, self.cast, self.reinterpret])()

    def split(self, count, rank=None):
        shape = []
        for _ in range((rank or self.rng.randint(1, 3)) - 1):
            shape.append(self.rng.choice([n for n in range(1, 7) if count % n == 0]))
            count //= shape[-1]
        return self.rng.sample([*shape, count], len(shape) + 1)

    def operands(self, numbers, *, dynamic=False):
        """Their static values or None, their text, and a function that gives them at a call."""
        places = []
        for number in numbers:
            places.append(len(self.numbers) if dynamic or self.rng.random() < 0.6 else None)
            self.numbers += [number] * (places[-1] is not None)
        pairs = list(zip(numbers, places, strict=True))
        return (
            [number if place is None else None for number, place in pairs],
            [str(number) if place is None else f"%n{place}" for number, place in pairs],
            lambda given: [number if place is None else given[place] for number, place in pairs],
        )

    def add(self, op, rest, step, extents, strides=None, *, arrow="to"):
        type, value = memref(extents, self.element, strides), f"%m{len(self.lines)}"
        self.lines.append(f"{value} = memref.{op} {self.value}{rest} : {self.type} {arrow} {type}")
        self.steps.append(step)
        self.shape, _ = step(self.numbers, self.shape, dense(self.shape))
        self.value, self.type, self.extents = value, type, extents
        self.is_strided = strides is not None

    def view(self):
        extents, words, get = self.operands(self.split(self.shape[0] // self.rng.choice([4, 8])))

        def step(numbers, shape, _):
            result = get(numbers)
            require(min(result) >= 0 and 4 * math.prod(result) <= shape[0])
            return result, dense(result)

        self.element = "i32"
        self.add("view", f"[%zero][{', '.join(w for w in words if '%' in w)}]", step, extents)

    def collapse(self):
        rank = len(self.shape)
        if rank == 1:
            return self.expand()
        cut = self.rng.randint(1, rank) if rank > 2 else rank
        groups = [group for group in (list(range(cut)), list(range(cut, rank))) if group]

        def merge(extents):
            parts = [[extents[axis] for axis in group] for group in groups]
            return [None if None in part else math.prod(part) for part in parts]

        def step(_, shape, __):
            return merge(shape), dense(merge(shape))

        self.add("collapse_shape", f" {groups}", step, merge(self.extents), arrow="into")

    def expand(self):
        if len(self.shape) > 2:
            return self.collapse()
        chosen, extents, words, getters, groups = (
            self.rng.randrange(len(self.shape)),
            [],
            [],
            [],
            [],
        )
        for axis, (size, extent) in enumerate(zip(self.shape, self.extents, strict=True)):
            parts = self.split(size, 2 if axis == chosen else 1)
            group = parts, [str(part) for part in parts], lambda _, parts=parts: parts
            if extent is None:
                group = self.operands(parts, dynamic=True)
            groups.append(list(range(len(extents), len(extents) + len(parts))))
            extents += group[0]
            words += group[1]
            getters.append(group[2])

        def step(numbers, shape, _):
            parts = [get(numbers) for get in getters]
            result = [extent for part in parts for extent in part]
            require(min(result) >= 0 and [math.prod(part) for part in parts] == shape)
            return result, dense(result)

        rest = f" {groups} output_shape [{', '.join(words)}]"
        self.add("expand_shape", rest, step, extents, arrow="into")

    def cast(self):
        extents = [self.rng.choice([None, extent]) for extent in self.shape]

        def step(_, shape, strides):
            require(all(a in (None, b) for a, b in zip(extents, shape, strict=True)))
            return shape, strides

        self.add("cast", "", step, extents)

    def reinterpret(self):
        has_layout = self.rng.random() < 0.6
        shape = self.split(math.prod(self.shape) // self.rng.choice([1, 1, 2]))
        strides = dense(shape)
        if has_layout:
            axes = [
                (n, self.rng.choice([s, s, s, s // 2])) for n, s in zip(shape, strides, strict=True)
            ]
            self.rng.shuffle(axes)
            shape, strides = [n for n, _ in axes], [s for _, s in axes]
        extents, sizes, get_shape = self.operands(shape, dynamic=not has_layout)
        static, steps, get_strides = self.operands(
            strides if has_layout else strides[:-1], dynamic=not has_layout
        )
        last = [] if has_layout else [1]

        def step(numbers, source, _):
            shape, strides = get_shape(numbers), get_strides(numbers) + last
            require(min(shape) >= 0 and (has_layout or strides == dense(shape)))
            for position in np.ndindex(*shape):
                require(0 <= sum(map(operator.mul, position, strides)) < math.prod(source))
            return shape, strides

        steps += map(str, last)
        rest = f" to offset: [0], sizes: [{', '.join(sizes)}], strides: [{', '.join(steps)}]"
        self.add("reinterpret_cast", rest, step, extents, static if has_layout else None)

    def kernel(self, name):
        """Writes the extents that it is passed, and then the elements in order."""
        rank = len(self.shape)
        lines = ["%c1 = arith.constant 1 : index", "%at0 = arith.constant 0 : index"]
        for axis in range(rank):
            lines.append(f"""
              %axis{axis} = arith.constant {axis} : index
              %d{axis} = memref.dim %x, %axis{axis} : {self.type}
              memref.store %d{axis}, %shape[%axis{axis}] : memref<?xindex>""")
        for axis in range(rank):
            lines.append(f"""
              scf.for %i{axis} = %at0 to %d{axis} step %c1 {{
                %row{axis} = arith.muli %at{axis}, %d{axis} : index
                %at{axis + 1} = arith.addi %row{axis}, %i{axis} : index""")
        return f"""
          gpu.func @{name}(%x: {self.type}, %shape: memref<?xindex>, %out: memref<?xi32>) kernel {{
            {" ".join(lines)}
            %e = memref.load %x[{", ".join(f"%i{axis}" for axis in range(rank))}] : {self.type}
            memref.store %e, %out[%at{rank}] : memref<?xi32>
            {"}" * rank}
            gpu.return
          }}"""

    def text(self, name, kernel):
        outputs = [("%shape", "memref<?xindex>"), ("%out", "memref<?xi32>")]
        numbers = [(f"%n{place}", "index") for place in range(len(self.numbers))]
        arguments = [("%x", self.source[0]), *numbers, *outputs]
        return host_function(
            name, arguments, self.lines, kernel, [(self.value, self.type), *outputs]
        )

    def draw_call(self):
        """The valid arguments, or nearly those."""
        (type, shape, element), numbers = self.source, list(self.numbers)
        if numbers and self.rng.random() < 0.3:
            place = self.rng.randrange(len(numbers))
            numbers[place] = self.rng.choice([0, -1, numbers[place] + 1, numbers[place] - 1])
        elif self.rng.random() < 0.1:
            numbers = [-number for number in numbers]
        elif type.startswith("memref<?") and self.rng.random() < 0.2:
            shape = [max(shape[0] + self.rng.choice([-1, 1]), 0), *shape[1:]]
        x = np.arange(1, math.prod(shape) + 1).astype({"i8": "i1", "i32": "i4"}[element])
        return aligned_copy(x.reshape(shape)), numbers

    def evaluate(self, x, numbers):
        shape, strides = list(x.shape), dense(x.shape)
        try:
            for step in self.steps:
                shape, strides = step(numbers, shape, strides)
        except Undefined:
            return None
        if 0 in shape:
            return np.empty(shape, np.int32)
        return np.ndarray(shape, np.int32, x.tobytes(), strides=[4 * s for s in strides])


@pytest.mark.parametrize("seed", SEEDS)
def test_reshapes(seed):
    rng = random.Random(seed)
    functions = [Reshapes(rng) for _ in range(FUNCTIONS)]
    texts = [function.text(f"f{n}", f"k{n}") for n, function in enumerate(functions)]
    module = compile_module(
        [function.kernel(f"k{n}") for n, function in enumerate(functions)], texts
    )
    refused = 0
    for number, function in enumerate(functions):
        for _ in range(CALLS):
            x, numbers = function.draw_call()
            expected, case = function.evaluate(x, numbers), (x.shape, numbers, texts[number])
            shape = np.zeros(len(function.shape), np.int64)
            out = np.zeros(0 if expected is None else expected.size, np.int32)
            try:
                module.call(x, *numbers, shape, out, name=f"f{number}")
            except qview.ArgumentError as error:
                assert expected is None, (error, case)
                assert "argument" in str(error)
                refused += 1
            else:
                assert expected is not None, case
                assert tuple(shape) == expected.shape, case
                assert out.tolist() == expected.ravel().tolist(), case
    assert refused < FUNCTIONS * CALLS / 2
