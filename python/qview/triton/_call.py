"""Puts one decode into Triton's IR, as inline PTX."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import triton.language as tl

from .. import _runtime
from .._errors import ArgumentError
from .._scheme import Scheme
from .._types import TYPES

#: By their MLIR names. Codes and 8-bit scales may also come as integers.
FLOATS = {
    "f16": tl.float16,
    "bf16": tl.bfloat16,
    "f32": tl.float32,
    "f8E4M3FN": tl.float8e4nv,
    "f8E5M2": tl.float8e5,
}
_WIDE = ("f16", "bf16", "f32")
_UNSIGNED = {8: tl.uint8, 16: tl.uint16, 32: tl.uint32, 64: tl.uint64}
_LOAD_BITS, _MOST_LANES = 128, 32

_compile = functools.lru_cache(maxsize=256)(_runtime.inline_decode)


def _shape_of(tensor: Any) -> list[int]:
    return [int(extent) for extent in tensor.shape]


def _codes_per_entry(scheme: Scheme, operand: str) -> int | None:
    """Along the last axis. None if one entry spans it."""
    levels = [scheme]
    if operand.startswith("scale_") and isinstance(scheme.scale, Scheme):
        levels.append(scheme.scale)
    return math.prod((level.block or [0])[-1] or 0 for level in levels) or None


class Call:
    """Builds one call in Triton's IR.

    A *group* is the codes that one inline statement decodes. Every tensor that the statement sees
    has one element for each group, so nothing depends on which elements Triton keeps together.
    """

    def __init__(self, semantic: Any, scheme: Scheme, result: str) -> None:
        self.b, self.scheme, self.result = semantic, scheme, result
        self.bits = TYPES[scheme.element].bits

    def build(self, words: Any, operands: Mapping[str, Any]) -> Any:
        pieces = self.cut_into_groups(words)
        self.shape = _shape_of(pieces[0])
        lanes = len(pieces) * pieces[0].dtype.primitive_bitwidth // self.bits
        groups = self.shape[-1]
        given = {
            name: self.b.to_tensor(operand)
            for name, operand in operands.items()
            if getattr(operand, "value", operand) is not None
        }
        entries = [self.count_entries(name, t, groups * lanes) for name, t in given.items()]
        runs = max(max(entries, default=1) // groups, 1)

        scheme = self.spell_scheme(given.get("zeros"))
        ptx, results, inputs = _compile(scheme, self.result, lanes, runs, self.get_sm())
        needed = [name for name, _, _ in inputs[1:]]
        if set(needed) != set(given):
            raise ArgumentError(
                f"expected {', '.join(needed)} for {self.scheme}, got {', '.join(given) or 'none'}"
            )
        registers = self.as_words(pieces)
        for name, kind, count in inputs[1:]:
            bits = self.b.cast(self.as_bits(name, given[name], kind), tl.uint32)
            registers += self.deal(self.repeat(bits, groups * count), count)

        constraints = ",".join(["=r"] * results + ["r"] * len(registers))
        outputs = tl.inline_asm_elementwise(
            ptx, constraints, registers, [tl.uint32] * results, True, 1, _semantic=self.b
        )
        dtype = FLOATS[self.result]
        width = dtype.primitive_bitwidth
        fields = [field for word in outputs for field in self.cut(word, width)]
        values = self.b.reshape(self.interleave(fields), [*self.shape[:-1], groups * lanes], False)
        return self.b.bitcast(values, dtype)

    def spell_scheme(self, zeros: Any) -> str:
        """A `Scheme` only says that there are zero points. Their tensor says if they are floats."""
        kind = next((k for k in _WIDE if zeros is not None and zeros.dtype == FLOATS[k]), None)
        if not kind or not self.scheme.stores_zeros:
            return self.scheme.mlir
        if self.scheme.zero_bias:
            raise ArgumentError(
                f"zeros: expected codes beside a zero_bias, got {zeros.dtype}; add the bias to "
                "float zero points, and leave it out of the scheme"
            )
        symmetric = dataclasses.replace(self.scheme, stores_zeros=False)
        return f"{symmetric.mlir.removesuffix('>')}, zero = {kind}>"

    def get_sm(self) -> int:
        options = self.b.builder.options
        if options.backend_name != "cuda":
            raise ArgumentError(
                f"QView's decodes are PTX, which Triton's {options.backend_name} backend for "
                f"{options.arch} cannot take; lower to upstream's ops with --qview-to-linalg"
            )
        return int(options.arch.removeprefix("sm"))

    def cut_into_groups(self, words: Any) -> list[Any]:
        """Unsigned tensors, of which the first holds the first bits of each group."""
        is_tuple = isinstance(words, tl.tuple | tuple | list)
        given = list(words) if is_tuple else [words]
        if not given or not all(
            isinstance(piece, tl.tensor) and piece.shape and piece.type == given[0].type
            for piece in given
        ):
            raise ArgumentError(
                "words: expected a tensor with at least one axis, or a tuple of them with one type "
                f"and shape, got {', '.join(map(str, given))}"
            )
        pieces = [self.as_bits("words", piece, TYPES[self.scheme.element].mlir) for piece in given]
        width = pieces[0].dtype.primitive_bitwidth
        if not is_tuple and self.bits != 6:
            shape = _shape_of(words)
            # No more than one load gives a thread, or the words would have to change threads.
            held = math.prod(shape) * width // (32 * self.b.builder.options.num_warps)
            bits = max(min(held, _LOAD_BITS, _MOST_LANES * self.bits), 32, width)
            pieces = self.deal(pieces[0], min(bits // width, shape[-1]))
        lanes, spare = divmod(len(pieces) * width, self.bits)
        if spare or lanes < 2 or lanes & (lanes - 1):
            advice = "; pass a tuple of three tensors, which hold every third word"
            raise ArgumentError(
                f"words: expected 2, 4, 8 or another power of two of {self.scheme.element} codes "
                f"at each place, got {len(pieces) * width} bits{advice if self.bits == 6 else ''}"
            )
        return pieces

    def count_entries(self, name: str, operand: Any, codes: int) -> int:
        """Checks how many entries an operand has for a row of codes."""
        shape = _shape_of(operand) or [1] * len(self.shape)
        rows = self.shape[:-1]
        most = 1 if name == "global_scale" else codes
        if (
            len(shape) != len(self.shape)
            or any(extent not in (1, row) for extent, row in zip(shape, rows, strict=False))
            or shape[-1] > most
        ):
            raise ArgumentError(
                f"{name}: expected a scalar, or a tensor that broadcasts to the shape {rows} with "
                f"one more axis of at most {most}, got {shape}"
            )
        block = None if name == "global_scale" else _codes_per_entry(self.scheme, name)
        if block and block % (codes // shape[-1]):
            raise ArgumentError(
                f"{name}: expected at least {codes // math.gcd(block, codes)} on the last axis for "
                f"{codes} codes in blocks of {block}, got {shape[-1]}"
            )
        return shape[-1]

    def as_bits(self, name: str, tensor: Any, kind: str) -> Any:
        """Checks that a tensor can hold values of the MLIR type `kind`."""
        dtype = tensor.dtype
        takes_integers = kind not in _WIDE
        is_integer = dtype.is_int() and not dtype.is_int1()
        if not (takes_integers and is_integer) and dtype != FLOATS.get(kind):
            expected = f"integers that hold the bits of {kind}" if takes_integers else FLOATS[kind]
            raise ArgumentError(f"{name}: expected {expected}, got {dtype}")
        if name != "words" and kind.endswith("i16") and dtype.primitive_bitwidth < 16:
            raise ArgumentError(f"{name}: expected integers of at least 16 bits, got {dtype}")
        return self.b.bitcast(tensor, _UNSIGNED[dtype.primitive_bitwidth])

    def as_words(self, pieces: Sequence[Any]) -> list[Any]:
        width = pieces[0].dtype.primitive_bitwidth
        if width >= 32:
            return [word for piece in pieces for word in self.cut(piece, 32)]
        words: list[Any] = []
        for i, piece in enumerate(pieces):
            word = self.b.cast(piece, tl.uint32)
            if shift := i * width % 32:
                word = self.b.or_(words.pop(), self.b.shl(word, self.count(shift, tl.uint32)))
            words.append(word)
        return words

    def cut(self, tensor: Any, width: int) -> list[Any]:
        """The fields of each element, the lowest first."""
        return [
            self.b.cast(self.b.lshr(tensor, self.count(shift, tensor.dtype)), _UNSIGNED[width])
            for shift in range(0, tensor.dtype.primitive_bitwidth, width)
        ]

    def count(self, number: int, dtype: Any) -> Any:
        return self.b.full(self.shape, number, dtype)

    def repeat(self, tensor: Any, length: int) -> Any:
        """Gives a tensor the groups' rows, and stretches its last axis."""
        rows = self.shape[:-1]
        if tensor.shape and 1 < (entries := _shape_of(tensor)[-1]) < length:
            tensor = self.b.expand_dims(tensor, len(self.shape))
            tensor = self.b.broadcast_impl_shape(tensor, [*rows, entries, length // entries])
            return self.b.reshape(tensor, [*rows, length], False)
        return self.b.broadcast_impl_shape(tensor, [*rows, length])

    def deal(self, tensor: Any, hands: int) -> list[Any]:
        """Result `i` is `tensor[..., i::hands]`."""
        if hands == 1:
            return [tensor]
        *rows, length = _shape_of(tensor)
        halves = self.b.split(self.b.reshape(tensor, [*rows, length // 2, 2], False))
        even, odd = (self.deal(half, hands // 2) for half in halves)
        return [hand for pair in zip(even, odd, strict=True) for hand in pair]

    def interleave(self, parts: Sequence[Any]) -> Any:
        """Flattens the parts, and makes them the columns of a matrix.

        Triton spreads a new last axis over threads unless it knows better, and then moves the data
        at every join. So the parts pile up along the first axis, and turn once at the end.
        """
        size, count = math.prod(self.shape), len(parts)
        parts = [self.b.reshape(part, [size], False) for part in parts]
        while len(parts) > 1:
            pairs = map(self.b.join, parts[0::2], parts[1::2])
            length = 2 * size * count // len(parts)
            parts = [self.b.reshape(self.b.permute(p, (1, 0)), [length], False) for p in pairs]
        return self.b.permute(self.b.reshape(parts[0], [count, size], False), (1, 0))
