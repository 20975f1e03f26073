"""Random control flow over values of any types, as text and as steps that Python can follow."""

import copy
import itertools
import textwrap

from harness.formats import choose

from .operands import between, chance

#: Each `index` is below this, and so is each loop's count. `!large` is an alias for any other.
SMALL = 4


class Block:
    """Statements for one thread. A subclass adds those that make and use its own types."""

    def __init__(self, random, scope):
        self.random = random
        #: The type of each value in sight, the newest last.
        self.scope = dict(scope)
        self.depth, self.lines, self.steps = 0, [], []
        # Shared with the blocks within.
        self.numbers, self.functions = itertools.count(), []

    @property
    def text(self):
        return textwrap.indent("\n".join(self.lines), "  ")

    def follow(self, values):
        """Adds what the statements compute to `values`, a dictionary by name."""
        for step in self.steps:
            step(values)

    def fresh(self, count):
        return [f"%v{next(self.numbers)}" for _ in range(count)]

    def several(self, types):
        """Mostly new values, so that little is dead. They differ, while there are enough."""
        chosen = []
        for type in types:
            names = [name for name, own in self.scope.items() if own == type]
            names = [name for name in names if name not in chosen] or names
            chosen.append(names[-min(self.random.geometric(0.6), len(names))])
        return chosen

    def any(self, type):
        return self.several([type])[0]

    def add(self, types, text, compute):
        """`compute` gives the list of results, from the values so far."""
        names = self.fresh(len(types))
        self.lines.append(f"{', '.join(names)} = " * bool(names) + text)
        self.steps.append(lambda values: values.update(zip(names, compute(values), strict=True)))
        self.scope.update(zip(names, types, strict=True))
        return names

    def op(self, type, text, function, *operands):
        """In `text`, `{}` stands for each operand."""
        for operand in operands:
            text = text.replace("{}", operand, 1)
        return self.add([type], text, lambda values: [function(*map(values.get, operands))])[0]

    def affine(self, type, expression, function, *operands):
        """The expression is of d0 and d1."""
        dimensions = ", ".join(f"d{i}" for i in range(len(operands)))
        text = f"affine.apply affine_map<({dimensions}) -> ({expression})>"
        return self.op(type, f"{text}({', '.join(operands)})", function, *operands)

    def index(self):
        if chance(self.random, 0.25):
            n = choose(self.random, [0, 1, 2, 2, 3, 3])
            return self.op("index", f"arith.constant {n} : index", lambda: n)
        if chance(self.random, 0.5):
            return self.any("index")
        n = choose(self.random, [1, 3, 4, 32])
        expression = f"(d0 floordiv {n} + d1) mod {SMALL}"
        return self.affine(
            "index", expression, lambda t, i: (t // n + i) % SMALL, "%t", self.any("index")
        )

    def condition(self):
        self.index()
        operands = self.several(["index"] * 2)
        return self.op("i1", "arith.cmpi ult, {}, {} : index", lambda a, b: a < b, *operands)

    def grow(self, count, wanted):
        """Adds statements that give values of the wanted types."""
        for _ in range(count):
            if self.depth < 2 and chance(self.random, (0.9, 0.3)[self.depth]):
                types = [choose(self.random, wanted) for _ in range(between(self.random, 1, 2))]
                # Two of one type can change places.
                types += types[:1] * chance(self.random, 0.4)
                choose(self.random, [self.select, self.branch, self.loop, self.repeat, self.call])(
                    types
                )
                for type in dict.fromkeys(types):
                    self.use(type)
            else:
                self.make(choose(self.random, wanted))

    def make(self, type):
        """Adds a statement that gives a value of the type."""
        raise NotImplementedError

    def use(self, type):
        """Adds statements that make a value of the type show in the output."""
        raise NotImplementedError

    def body(self, types, terminator, arguments=()):
        """A region's text, and a function from the values in sight to its results."""
        block = copy.copy(self)
        block.scope, block.depth = self.scope | dict(arguments), self.depth + 1
        block.lines, block.steps = [], []
        if arguments:
            block.use(choose(self.random, types))
        block.grow(between(self.random, 0, 2), types)
        results = block.several(types)
        block.lines.append(terminator.format(", ".join(results), ", ".join(types)))

        def run(values):
            block.follow(values)
            return [values[name] for name in results]

        return f"{{\n{block.text}\n}}", run

    def select(self, types):
        for type in types:
            self.make(type)
            operands = self.condition(), *self.several([type] * 2)
            text = f"arith.select {{}}, {{}}, {{}} : {type}"
            self.op(type, text, lambda c, a, b: a if c else b, *operands)

    def branch(self, types):
        condition = self.condition()
        (then, first), (other, second) = (self.body(types, "scf.yield {} : {}") for _ in range(2))
        text = f"scf.if {condition} -> ({', '.join(types)}) {then} else {other}"
        self.add(types, text, lambda values: (first if values[condition] else second)(values))

    def _iterate(self, types, terminator):
        """A loop's counter, end, arguments with their first values, body and meaning."""
        end, starts = self.index(), self.several(types)
        counter, *names = self.fresh(1 + len(types))
        arguments = [(counter, "index"), *zip(names, types, strict=True)]
        body, run = self.body(types, terminator.replace("COUNTER", counter), arguments)

        def compute(values):
            carried = [values[name] for name in starts]
            for i in range(values[end]):
                carried = run(values | dict(zip([counter, *names], [i, *carried], strict=True)))
            return carried

        return counter, end, dict(zip(names, starts, strict=True)), body, compute

    def loop(self, types):
        counter, end, starts, body, compute = self._iterate(types, "scf.yield {} : {}")
        text = f"""scf.for {counter} = %c0 to {end} step %c1 iter_args({_bind(starts)})"""
        self.add(types, f"{text} -> ({', '.join(types)}) {body}", compute)

    def repeat(self, types):
        last = "COUNTER_next = arith.addi COUNTER, %c1 : index\n"
        last += "scf.yield COUNTER_next, {} : index, {}"
        counter, end, starts, body, compute = self._iterate(types, last)
        starts, listed = {counter: "%c0", **starts}, ", ".join(["index", *types])
        arguments = _declare(dict(zip(starts, ["index", *types], strict=True)))
        text = f"""scf.while ({_bind(starts)}) : ({listed}) -> ({listed}) {{
  {counter}_more = arith.cmpi ult, {counter}, {end} : index
  scf.condition({counter}_more) {", ".join(starts)} : {listed}
}} do {{
^body({arguments}):{body[1:]}"""
        self.add(["index", *types], text, lambda values: [values[end], *compute(values)])

    def call(self, types):
        """The callee takes all that is in sight, under the same names."""
        name, results = f"@f{next(self.numbers)}", f"({', '.join(types)})"
        body, run = self.body(types, "return {} : {}")
        self.functions.append(
            f"func.func private {name}({_declare(self.scope)}) -> {results} {body}"
        )
        text = f"func.call {name}({', '.join(self.scope)}) : ({', '.join(self.scope.values())})"
        self.add(types, f"{text} -> {results}", run)


def _bind(values):
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _declare(types):
    return ", ".join(f"{name}: {type}" for name, type in types.items())
