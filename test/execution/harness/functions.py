"""Host functions on builtin tensors, each with its arguments and the oracle's check."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import oracle

from .arrays import aligned_copy, unwritten
from .formats import choose, random_format
from .products import random_activations
from .views import MLIR_TYPES, View


class Value(NamedTuple):
    name: str
    type: str

    def __str__(self):
        return f"{self.name} : {self.type}"


@dataclass
class Function:
    """`@main`. Its results are computed into some of its arguments."""

    dynamic: bool = False
    body: str = ""
    parameters: list = field(default_factory=list)
    arguments: list = field(default_factory=list)
    results: list = field(default_factory=list)
    #: For each result, the number of its argument.
    destinations: list = field(default_factory=list)
    #: Takes the results.
    check: Callable | None = None

    def take(self, argument, element=None):
        """An array's type follows its dtype, and integers are signless."""
        type = "f32"
        if isinstance(argument, np.ndarray):
            if argument.dtype.kind in "iu" and not element:
                element = f"i{8 * argument.itemsize}"
                argument = argument.view(f"i{argument.itemsize}")
            extents = "".join("?x" if self.dynamic else f"{n}x" for n in argument.shape)
            type = f"tensor<{extents}{element or MLIR_TYPES[argument.dtype.name]}>"
            argument = aligned_copy(argument)
        self.arguments.append(argument)
        self.parameters.append(Value(f"%arg{len(self.parameters)}", type))
        return self.parameters[-1]

    def give(self, name, destination):
        self.results.append(Value(name, destination.type))
        self.destinations.append(self.parameters.index(destination))

    def take_parts(self, tensor, unpacked=False):
        """The operands of a QView op, as text and by their names."""
        parts = stored_parts(tensor)
        for name, codes in ("values", tensor.codes), ("zeros", tensor.zeros):
            if unpacked and (name == "values" or tensor.format.stores_zeros):
                element = MLIR_TYPES[tensor.format.element].lstrip("su")
                parts[name] = self.take(codes, element)
        values = {n: p if isinstance(p, Value) else self.take(p) for n, p in parts.items()}
        text = " ".join(f"{name}({value})" for name, value in values.items())
        if (known := tensor.whole_scale or tensor.global_scale) is not None:
            text += f" known({self.take(known).name})"
        return f"{View(tensor.format).scheme} {text}", values

    def __str__(self):
        names, types = (", ".join(column) for column in zip(*self.results, strict=True))
        return f"""
        func.func @main({", ".join(map(str, self.parameters))}) -> ({types}) {{
          {self.body}
          return {names} : {types}
        }}"""

    def run_in_place(self, call):
        """For a `call` that writes to the destinations themselves."""
        call(*self.arguments)
        self.check(*(self.arguments[number] for number in self.destinations))


def stored_parts(tensor):
    """Each array that the tensor has, with elements of up to 8 bits as bytes."""
    zeros = tensor.zeros
    if tensor.format.stores_zeros:
        zeros = oracle.pack(zeros, tensor.format.bits)
    parts = {
        "values": tensor.packed(),
        "scales": tensor.scales,
        "zeros": zeros,
        "offsets": tensor.offsets,
    }
    return {
        name: array.view(np.int8) if array.itemsize == 1 else array
        for name, array in parts.items()
        if array is not None
    }


def random_tensor_format(random, rank):
    """One that the ops on tensors take."""
    format = replace(random_format(random, rank), scale_format=None)
    if format.stores_zeros and random.random() < 0.4:
        float_zero = choose(random, oracle.RESULTS)
        return replace(format, stores_zeros=False, zero_bias=0, float_zero=float_zero)
    return format


def dequantizing(tensor, result, dynamic=False, unpacked=False):
    function = Function(dynamic)
    parts, _ = function.take_parts(tensor, unpacked)
    out = function.take(unwritten(tensor.shape, result))
    function.body = f"%y = qview.tensor_dequantize {parts} into {out}"
    function.give("%y", out)
    function.check = lambda y: oracle.assert_same_bits(y, tensor.dequantize(result), str(function))
    return function


def quantizing(values, expected, keep_scales=False, dynamic=False):
    function, wanted = Function(dynamic), stored_parts(expected)
    x = function.take(values)
    text, parts = function.take_parts(expected)
    written = ["values"] if keep_scales else list(parts)
    for number, name in enumerate(written):
        function.give(f"%q#{number}", parts[name])
        function.arguments[function.destinations[-1]].view(np.uint8)[...] = 0x5A
    function.body = f"""%q:{len(written)} = qview.tensor_quantize {x.name} into {text}
                          {"keep_scales" * keep_scales} : {x.type}"""

    def check(*found):
        for name, array in zip(written, found, strict=True):
            what = f"the {name} of {function}"
            if name == "values" or (name == "zeros" and expected.format.stores_zeros):
                # The bits after a row's last code mean nothing.
                codes = expected.codes if name == "values" else expected.zeros
                array = oracle.unpack(array.view(np.uint8), expected.format.bits, codes.shape[-1])
                oracle.assert_same_bits(array, codes, what)
            else:
                oracle.assert_same_bits(array, wanted[name], what)

    function.check = check
    return function


def multiplying(tensor, m, dtype, transposed=False, bias=False, dynamic=False, unpacked=False):
    function, weights = Function(dynamic), tensor.dequantize("float32")
    n, k = tensor.shape[::-1] if transposed else tensor.shape
    activations = random_activations((m, k), dtype)
    added = random_activations((n,), dtype, seed=1) if bias else None
    x = function.take(activations)
    parts, _ = function.take_parts(tensor, unpacked)
    option = f"bias({function.take(added)})" if bias else ""
    out = function.take(unwritten((m, n), dtype))
    function.body = f"""%y = qview.tensor_matmul {x.name}, {parts} {"transposed" * transposed}
                          into {out.name} {option} : {x.type} into {out.type}"""
    function.give("%y", out)
    function.check = lambda y: oracle.assert_product(
        y, activations, weights.T if transposed else weights, added
    )
    return function
