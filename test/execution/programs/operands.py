"""Random chips, shapes, views and arrays, for all families."""

import math
from dataclasses import dataclass, replace

import numpy as np
import oracle
from harness import CHIPS, MLIR_TYPES, Target, View, aligned_copy, argument, random_tensor
from harness.formats import choose, random_format
from harness.layouts import HOLE, Chain, pick
from oracle import FORMATS

PLAIN = {"int8": "i8", "int16": "i16", "int64": "i64", "float6_e3m2fn": "f6E3M2FN"}
PLAIN |= {name: MLIR_TYPES[name] for name in ("float8_e4m3fn", *oracle.RESULTS, "float64", "tf32")}
SHARED = "#gpu.address_space<workgroup>"


def chance(random, probability):
    return bool(random.random() < probability)


def between(random, low, high):
    return int(random.integers(low, high, endpoint=True))


def any_target(random):
    return Target(choose(random, CHIPS))


def any_copier(random):
    target = any_target(random)
    return replace(target, cp_async=not target.has_tma or chance(random, 0.15))


def any_shape(random):
    rows = choose(random, [0, 1, 1, 1, 2, 3, 4])
    length = choose(random, [7, 32, 64, 96, 128, between(random, 1, 150)])
    return (*[between(random, 1, 9 if rows == 1 else 3) for _ in range(rows)], length)


def hide(random, shape):
    return tuple(choose(random, [None, extent]) for extent in shape)


def with_float_zeros(random, format, probability):
    """Such a tensor cannot be written, and Python can give it only in parts."""
    if format.table or not chance(random, probability):
        return format
    zero = choose(random, oracle.RESULTS)
    return replace(format, stores_zeros=False, zero_bias=0, float_zero=zero)


def any_format(random, rank):
    """Often one with nothing but scales, since those have the most fast paths."""
    kind = random.random()
    if kind < 0.15:
        return choose(random, list(FORMATS.values()))
    format = random_format(random, rank)
    if format.block and chance(random, 0.3):
        format = replace(format, block=(*format.block[:-1], choose(random, [2, 3, 7, 8, 64, 128])))
    if kind < 0.5:
        return oracle.Format(format.element, format.scale, format.block, format.global_op)
    return format


def any_view(random, shape, results=oracle.RESULTS, writable=False):
    """A type for tensors of this shape, which promises more or less about them."""
    format = any_format(random, len(shape))
    known = choose(random, [*["none"] * 4, "whole", *["global"] * 3 * bool(format.global_op)])
    constant = None if known == "none" else choose(random, [None, None, 0.25, 4.0, 0.3])
    view = View(format, choose(random, results), hide(random, shape), known, constant)
    if chance(random, 0.5):
        factors = [math.gcd(size, choose(random, [2, 12, 96, 128, 128])) for size in shape]
        view = replace(view, multiple_of=tuple(factors))
    if chance(random, 0.3):
        # Writes change whole words.
        view = replace(view, values_align=choose(random, [*[1, 2] * (not writable), 4, 8, 64]))
    if chance(random, 0.3) and known != "whole" and not format.scale_format:
        view = replace(
            view, scales_align=choose(random, [oracle.dtype_of(format.scale).itemsize, 4])
        )
    return replace(view, writable=writable)


def any_tensor(random, view, shape):
    return random_tensor(view, shape, int(random.integers(2**30)))


class AnyChain(Chain):
    """Its affine maps also multiply and divide by symbols, and divide negative numbers."""

    def affine(self, source):
        if chance(self.random, 0.3):
            return super().affine(source)
        sizes = [*self.between(2, 5, self.between(0, 1)), self.between(8, 40)]
        text, at = self.spell(sizes), np.indices(sizes)
        symbols = {"s": between(self.random, -9, 9), "n": choose(self.random, [1, 2, 3, 4, 7, 8])}
        self.operands += symbols.values()
        divisions = {"floordiv": np.floor_divide, "mod": np.mod, "ceildiv": lambda x, y: -(-x // y)}

        def number(symbol, constants):
            n = choose(self.random, constants)
            return choose(self.random, [(symbol, symbols[symbol]), (str(n), n)])

        def coordinate(extent):
            axis = between(self.random, 0, len(sizes) - 1)
            form, x = f"d{axis} + d{len(sizes) - 1}", at[axis] + at[-1]
            for _ in range(between(self.random, 1, 2)):
                (f, factor), (s, shift) = number("n", [1, 1, -1, 4]), number("s", [-16, -7, 0, 3])
                (d, divisor), op = number("n", [2, 3, 8]), choose(self.random, list(divisions))
                form, x = (
                    f"(({form}) * {f} + {s}) {op} {d}",
                    divisions[op](x * factor + shift, divisor),
                )
            shift = between(self.random, 0, extent - 1) - x.flat[self.random.integers(x.size)]
            return f"{form} + {shift}", x + shift

        forms, coordinates = zip(*map(coordinate, source.shape), strict=True)
        dimensions = ", ".join(f"d{axis}" for axis in range(len(sizes)))
        text = f"size [{text}] affine_map<({dimensions})[s, n] -> ({', '.join(forms)})>"
        return text, pick(source, *coordinates)


def any_chain(random, shape, most=3):
    """One that shows enough of the tensor for a wrong address to matter."""
    size, length = math.prod(shape), between(random, 0, most)
    while True:
        chain = AnyChain(random, np.arange(size).reshape(shape))
        for _ in range(length):
            chain.grow()
        if np.unique(chain.elements[chain.elements != HOLE]).size >= min(size, 4):
            return chain


@dataclass
class Given:
    """A view as a function takes it: whole, or as parts that a statement puts together."""

    type: str
    parameters: str
    arguments: list
    statement: str = ""

    @classmethod
    def whole(cls, name, type, argument):
        return cls(type, f"{name}: {type}", [argument])

    @classmethod
    def parts(cls, name, tensor, view):
        """The parameters are named as `%w_scales` is. Each buffer is flat."""
        view, parts = replace(view, values_align=min(view.values_align, 16)), {}

        def add(part, array, element="i8"):
            flat = aligned_copy(array.ravel())
            parts.setdefault(part, []).append((f"memref<?x{element}>", flat))

        def add_level(level, inner=None):
            format = level.format
            if level.stored_scales:
                add("scales", level.stored_scales.packed())
                add_level(level.stored_scales, "inner")
            elif level.scales is not None:
                add(inner or "scales", level.scales, MLIR_TYPES[format.scale])
            if format.float_zero:
                add("zeros", level.zeros, MLIR_TYPES[format.float_zero])
            elif format.stores_zeros:
                add(inner or "zeros", oracle.pack(level.zeros, format.bits))
            if format.offset:
                add(inner or "offsets", level.offsets, MLIR_TYPES[format.offset])

        add("values", tensor.packed())
        add_level(tensor)
        if view.known == "none" and view.format.global_op:
            factor = aligned_copy(np.array(tensor.global_scale, np.float32))
            parts["global"] = [("memref<f32>", factor)]
        elif view.known != "none" and view.constant is None:
            parts["known"] = [("f32", tensor.whole_scale or tensor.global_scale)]
        for extent, size in zip(view.shape, tensor.shape, strict=True):
            if extent is None:
                parts.setdefault("sizes", []).append(("index", size))

        parameters, arguments, statement = [], [], f"{name} = qview.make_quantized_view"
        for part, pairs in parts.items():
            types, values = zip(*pairs, strict=True)
            names = [f"{name}_{part}{i or ''}" for i in range(len(pairs))]
            parameters += map("{}: {}".format, names, types)
            arguments += values
            typed = f" : {', '.join(types)}" * ("memref" in types[0])
            statement += f" {part}({', '.join(names)}{typed})"
        return cls(str(view), ", ".join(parameters), arguments, f"{statement} : {view}")


def any_readable(random, name, shape, results=oracle.RESULTS):
    """The oracle's values of any quantized tensor, its view, and how that is given."""
    if chance(random, 0.6):
        w = Quantized.draw(random, shape, results)
        tensor, view, given = w.tensor, w.view, Given.whole(name, w.type, w.argument())
    else:
        view = any_view(random, shape, results)
        view = replace(view, format=with_float_zeros(random, view.format, 0.6))
        tensor = any_tensor(random, view, shape)
        given = Given.parts(name, tensor, view)
    return tensor.dequantize(view.result), view, given


@dataclass
class Quantized:
    """The oracle's tensor, and how a kernel takes it."""

    tensor: oracle.Tensor
    view: View
    packed_axis: int | None

    @classmethod
    def draw(cls, random, shape, results=oracle.RESULTS, writable=False):
        view, axis = any_view(random, shape, results, writable), None
        if view.constant is None and not view.format.global_op and chance(random, 0.25):
            view = View(view.format, view.result, known=view.known, writable=writable)
            axis = between(random, 0, len(shape) - 1)
        return cls(any_tensor(random, view, shape), view, axis)

    @property
    def type(self):
        if self.packed_axis is None:
            return str(self.view)
        return self.argument().mlir_type(self.view.result, writable=self.view.writable)

    def argument(self):
        return argument(self.tensor, self.view, self.packed_axis)

    def pack(self, codes):
        bits, axis = self.tensor.format.bits, self.packed_axis
        return oracle.pack(codes, bits) if axis is None else oracle.pack_along(codes, bits, axis)

    def values_near_codes(self, random):
        """Values to encode, few of which saturate."""
        shape = self.tensor.shape
        other = replace(
            self.tensor, codes=random.permutation(self.tensor.codes.ravel()).reshape(shape)
        )
        with np.errstate(all="ignore"):
            noisy = other.dequantize("float64") * random.uniform(0.7, 1.3, shape)
        return oracle.round_to(noisy, self.view.result)


@dataclass
class Memory:
    """A memref: dense, with padded rows, or with its axes in reverse order and one flipped."""

    extents: tuple
    order: str

    @classmethod
    def draw(cls, random, shape, orders=("dense", "dense", "padded", "reversed")):
        return cls(hide(random, shape), choose(random, orders))

    def type(self, element):
        unknown = ["?"] * len(self.extents)
        layout = {
            "dense": "",
            "padded": f", strided<[{', '.join([*unknown[1:], '1'])}]>",
            "reversed": f", strided<[{', '.join(unknown)}], offset: ?>",
        }[self.order]
        extents = "".join(f"{extent or '?'}x" for extent in self.extents)
        return f"memref<{extents}{element}{layout}>"

    def holding(self, values):
        if self.order == "reversed":
            return aligned_copy(values.T[::-1])[::-1].T
        padding = [(0, 0)] * (values.ndim - 1) + [(0, 8 * (self.order == "padded"))]
        return aligned_copy(np.pad(values, padding, "edge"))[..., : values.shape[-1]]


def any_plain(random, shape, name):
    return oracle.round_to(random.uniform(-25, 25, shape), name)
