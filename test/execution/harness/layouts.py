"""Layouts, each as its text and as what it does to an array of element numbers.

In such an array, -1 marks a position that is out of bounds.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from qview import ir

HOLE = -1


def pick(source, *coordinates):
    """`source` at the broadcast coordinates, with holes where they leave it."""
    coordinates = np.broadcast_arrays(*coordinates)
    pairs = zip(coordinates, source.shape, strict=True)
    inside = np.logical_and.reduce([(x >= 0) & (x < extent) for x, extent in pairs])
    result = np.full(inside.shape, HOLE)
    result[inside] = source[tuple(x[inside] for x in coordinates)]
    return result


def _numbers(values):
    return ", ".join(values)


@dataclass
class Chain:
    """Grows by one random layout at a time."""

    random: np.random.Generator
    elements: np.ndarray
    layouts: list = field(default_factory=list)
    #: What `with_layout` takes.
    operands: list = field(default_factory=list)
    indices: list = field(default_factory=list)

    def spell(self, numbers, dynamic=0.4):
        """Each as a constant, `?` or `?*factor`."""
        texts = []
        for number in map(int, numbers):
            if self.random.random() >= dynamic:
                texts.append(str(number))
                continue
            factor = math.gcd(number, int(self.random.choice([1, 8, 24])))
            self.operands.append(number // factor)
            texts.append(f"?*{factor}")
        return _numbers(texts)

    def between(self, low, high, count=None):
        return self.random.integers(low, high, count, endpoint=True)

    def slice(self, source):
        starts = [self.between(-2, extent // 2) * self.between(0, 1) for extent in source.shape]
        sizes = [self.between(extent // 2 + 1, extent + 2) for extent in source.shape]
        steps = self.random.choice([1, 1, 1, 1, 2, -1, 0], source.ndim)
        starts = [x + n * (step < 0) for x, n, step in zip(starts, sizes, steps, strict=True)]
        axes = [x + step * np.arange(n) for x, n, step in zip(starts, sizes, steps, strict=True)]
        text = (
            f"at [{self.spell(starts)}] size [{self.spell(sizes)}] step [{self.spell(steps, 0.1)}]"
        )
        return text, pick(source, *np.ix_(*axes))

    def permute(self, source):
        axes = self.random.permutation(source.ndim)
        return _numbers(map(str, axes)), source.transpose(axes)

    def reshape(self, source):
        sizes, rest = [], source.size
        for _ in range(self.between(0, 2)):
            sizes.append(self.random.choice([n for n in range(1, rest + 1) if rest % n == 0]))
            rest //= sizes[-1]
        return self.spell([*sizes, rest]), source.reshape(*sizes, rest)

    def tile(self, source):
        count = self.between(1, min(source.ndim, 5 - source.ndim))
        sizes, kept = self.random.choice([2, 3, 8, 16], count), source.ndim - count
        counts = [-(-n // size) for n, size in zip(source.shape[kept:], sizes, strict=True)]
        at = np.indices((*source.shape[:kept], *counts, *sizes), sparse=True)
        tiled = [at[kept + i] * sizes[i] + at[kept + count + i] for i in range(count)]
        return self.spell(sizes), pick(source, *at[:kept], *tiled)

    def broadcast(self, source):
        shape = (self.between(1, 3), *source.shape)
        return self.spell(shape), np.broadcast_to(source, shape)

    def strided(self, source):
        start, sizes = self.between(-3, 8), self.between(1, 12, 2)
        strides = self.between(-2, 16), self.between(1, 2)
        rows, columns = np.indices(sizes)
        text = f"at {self.spell([start])} size [{self.spell(sizes)}] stride [{self.spell(strides)}]"
        return text, pick(source, start + rows * strides[0] + columns * strides[1])

    def affine(self, source):
        size, shift = self.between(8, 40), self.between(-5, 5)
        text = f"size [{self.spell([size])}] affine_map<(i)[s] -> "
        self.operands.append(int(shift))
        i = np.arange(size)
        forms = {
            "(i + s) floordiv 3": (i + shift) // 3,
            "(i - 7) mod 6": (i - 7) % 6,
            "(i + s) ceildiv 4": -(-(i + shift) // 4),
            "i + s": i + shift,
        }
        chosen = self.random.choice(list(forms), source.ndim)
        return f"{text}({_numbers(chosen)})>", pick(source, *(forms[form] for form in chosen))

    def gather(self, source):
        axis = self.between(0, source.ndim - 1)
        indices = self.between(-1, source.shape[axis], self.between(1, 20)).astype(np.int32)
        self.indices.append(indices)
        axes = [indices if i == axis else np.arange(n) for i, n in enumerate(source.shape)]
        return f"axis {axis} size ?", pick(source, *np.ix_(*axes))

    def grow(self, kind=None):
        rank = self.elements.ndim
        kinds = ["slice", "slice", "permute", "reshape", "affine", "gather"]
        kinds += ["strided"] * (rank == 1) + ["tile", "broadcast"] * (rank < 5)
        kind = kind or self.random.choice(kinds)
        text, self.elements = getattr(self, kind)(self.elements)
        self.layouts.append(f"#qview.{kind}<{text}>")

    @property
    def parameters(self):
        """For a kernel's signature, to follow another."""
        numbers = [f", %n{i}: index" for i in range(len(self.operands))]
        return "".join(numbers + [f", %x{i}: memref<?xi32>" for i in range(len(self.indices))])

    def apply(self, source):
        """An op that makes `%view` of `%source`, and its type."""
        with ir.Context(), ir.Location.unknown():
            type = ir.Type.parse(source)
            for layout in self.layouts:
                type = type.with_layout(ir.Attribute.parse(layout))
            result = str(type)
        numbers = _numbers(f"%n{i}" for i in range(len(self.operands)))
        names = _numbers(f"%x{i}" for i in range(len(self.indices)))
        types = _numbers(["memref<?xi32>"] * len(self.indices))
        operands = f"({numbers})" * bool(numbers) + f" indices({names} : {types})" * bool(names)
        return f"%view = qview.with_layout %source{operands} : {source} to {result}", result
