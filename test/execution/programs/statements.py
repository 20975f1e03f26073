"""Random control flow over values of any types, as text and as steps that Python can follow."""

import copy
import itertools
import textwrap

from harness.formats import choose

from .operands import between, chance

#: Each `index` is below this, and so is each loop's count. `!large` is an alias for any other.
SMALL = 4
#: Counts its calls in memory, so that each pass through a statement gets its own row of a log.
NEXT = """
func.func private @next(%cursor: memref<index>) -> index {
  %row = memref.load %cursor[] : memref<index>
  %one = arith.constant 1 : index
  %next = arith.addi %row, %one : index
  memref.store %next, %cursor[] : memref<index>
  return %row : index
}"""
#: A kernel's first statements, and what they define.
START = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %cursor = memref.alloca() : memref<index>
  memref.store %c0, %cursor[] : memref<index>"""
STARTED = {"%c0": "!large", "%c1": "!large", "%cursor": "memref<index>"}


class Block:
    """Statements for one thread. A subclass adds those that make and use its own types."""

    def __init__(self, random, scope, may_jump=True):
        self.random = random
        #: Whether the region may have several blocks.
        self.may_jump = may_jump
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
        """`compute` gives the list of results, from the values so far. RESULTS declares them."""
        names = self.fresh(len(types))
        if "RESULTS" in text:
            self.lines.append(text.replace("RESULTS", _declare(zip(names, types, strict=True))))
        else:
            self.lines.append(f"{', '.join(names)} = " * bool(names) + text)
        self.steps.append(lambda values: values.update(zip(names, compute(values), strict=True)))
        self.scope.update(zip(names, types, strict=True))
        return names

    def op(self, type, text, function, *operands):
        """In `text`, `{}` stands for each operand."""
        for operand in operands:
            text = text.replace("{}", operand, 1)
        return self.add([type], text, lambda values: [function(*map(values.get, operands))])[0]

    def do(self, name, function, *operands):
        """Calls a function that has no results."""
        types = ", ".join(self.scope[operand] for operand in operands)

        def compute(values):
            function(*map(values.get, operands))
            return []

        self.add([], f"func.call {name}({', '.join(operands)}) : ({types}) -> ()", compute)

    def constant(self, type, n):
        return self.op(type, f"arith.constant {n} : index", lambda: n)

    def affine(self, type, expression, function, *operands):
        """The expression is of d0 and d1."""
        dimensions = ", ".join(f"d{i}" for i in range(len(operands)))
        text = f"affine.apply affine_map<({dimensions}) -> ({expression})>"
        return self.op(type, f"{text}({', '.join(operands)})", function, *operands)

    def index(self):
        if chance(self.random, 0.25):
            return self.constant("index", choose(self.random, [0, 1, 2, 2, 3, 3]))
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
                kinds = self.select, self.branch, self.fork, self.loop, self.repeat, self.cycle
                choose(self.random, [*kinds, self.call])(types)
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

    def nested(self, arguments, may_jump):
        block = copy.copy(self)
        block.scope, block.depth = self.scope | dict(arguments), self.depth + 1
        block.lines, block.steps, block.may_jump = [], [], may_jump
        return block

    def body(self, types, terminator, arguments=()):
        """A region's text, and a function from the values in sight to its results."""
        block = self.nested(arguments, may_jump="scf.yield" not in terminator)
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

    def _jumps(self, types, text, exit, compute):
        """Adds blocks that leave for `exit`, in a region of their own where they need one."""
        if self.may_jump and chance(self.random, 0.8):
            self.add(types, f"{text}{exit}(RESULTS):", compute)
            return
        names, listed = self.fresh(len(types)), ", ".join(types)
        text += f"{exit}({_declare(zip(names, types, strict=True))}):"
        text += f"\n  scf.yield {', '.join(names)} : {listed}"
        self.add(types, f"scf.execute_region -> ({listed}) {{\n{text}\n}}", compute)

    def fork(self, types):
        condition, label = self.condition(), f"^b{next(self.numbers)}"
        last = f"cf.br {label}({{}} : {{}})"
        (then, first), (other, second) = (self.body(types, last) for _ in range(2))
        text = f"cf.cond_br {condition}, {label}_then, {label}_else\n"
        text += f"{label}_then:{then[1:-1]}{label}_else:{other[1:-1]}"
        self._jumps(
            types, text, label, lambda values: (first if values[condition] else second)(values)
        )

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
        arguments = _declare(zip(starts, ["index", *types], strict=True))
        text = f"""scf.while ({_bind(starts)}) : ({listed}) -> ({listed}) {{
  {counter}_more = arith.cmpi ult, {counter}, {end} : index
  scf.condition({counter}_more) {", ".join(starts)} : {listed}
}} do {{
^body({arguments}):{body[1:]}"""
        self.add(["index", *types], text, lambda values: [values[end], *compute(values)])

    def cycle(self, types):
        label, listed = f"^b{next(self.numbers)}", ", ".join(types)
        last = "COUNTER_next = arith.addi COUNTER, %c1 : index\n"
        last += f"cf.br {label}_head(COUNTER_next, {{}} : index, {{}})"
        counter, end, starts, body, compute = self._iterate(types, last)
        text = f"""cf.br {label}_head(%c0, {", ".join(starts.values())} : index, {listed})
{label}_head({counter}: index, {_declare(zip(starts, types, strict=True))}):
  {counter}_more = arith.cmpi ult, {counter}, {end} : index
  cf.cond_br {counter}_more, {label}_body, {label}({", ".join(starts)} : {listed})
{label}_body:{body[1:-1]}"""
        self._jumps(types, text, label, compute)

    def call(self, types):
        """The callee takes all that is in sight, under the same names."""
        name, results = f"@f{next(self.numbers)}", f"({', '.join(types)})"
        body, run = self.body(types, "return {} : {}")
        self.functions.append(
            f"func.func private {name}({_declare(self.scope.items())}) -> {results} {body}"
        )
        text = f"func.call {name}({', '.join(self.scope)}) : ({', '.join(self.scope.values())})"
        self.add(types, f"{text} -> {results}", run)


def _bind(values):
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _declare(pairs):
    return ", ".join(f"{name}: {type}" for name, type in pairs)
