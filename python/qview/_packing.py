"""Where a buffer's entries lie: the Python side of `#qview.digits`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import _checks
from ._errors import ArgumentError
from ._layouts import Layout
from ._scheme import MAX_RANK
from ._types import mlir_name

#: Longer strides are passed at run time. Shorter ones decide which loads are possible.
_LONGEST_STATIC_STRIDE = 256
#: The dialect's limit for a buffer.
_MOST_DIGITS = 24
Digit = int | tuple[int, int]


@dataclass(frozen=True, init=False, repr=False)
class Packing:
    """The first bit of each entry, as `offset` plus a sum of digits times strides in bits.

    Each axis lists the digits of its coordinate, fastest first, as `(extent, stride)`, and ends
    with the lone stride of what is left: `[(8, 4), 1024]`.
    """

    __module__ = "qview"

    #: An extent and a stride for each digit. The last digit of an axis has the extent 0.
    _digits: tuple[tuple[tuple[int, ...], ...], ...]
    _offset: int

    def __init__(self, *axes: Sequence[Digit] | int, offset: int = 0) -> None:
        def digits(axis: Sequence[Digit] | int) -> tuple[tuple[int, ...], ...]:
            *inner, last = _checks.sequence("axes", axis) or (None,)
            _checks.integer("the number of an axis's digits", len(inner) + 1, 1, _MOST_DIGITS)
            pairs = [_checks.integers("a digit's extent and stride", digit, 2) for digit in inner]
            for extent, _ in pairs:
                _checks.integer("a digit's extent", extent, 1)
            return (*pairs, (0, _checks.integer("an axis's last stride", last, 0)))

        object.__setattr__(self, "_digits", tuple(map(digits, axes)))
        object.__setattr__(self, "_offset", _checks.integer("offset", offset, 0))

    @staticmethod
    def along(axis: int, shape: Sequence[int], bits: int, *, word_bits: int = 32) -> Packing:
        """Words that each hold neighbours on `axis`, lowest bits first, in a row-major array."""
        extents = list(_checks.integers("shape", shape, low=0))
        _checks.integer("the rank of shape", len(extents), 1, MAX_RANK)
        axis = _checks.integer("axis", axis, -len(extents), len(extents) - 1) % len(extents)
        bits = _checks.integer("bits", bits, 1, _checks.integer("word_bits", word_bits, 1))
        count = word_bits // bits
        extents[axis] = -(-extents[axis] // count)
        axes: list[list[Digit]] = [
            [word_bits * math.prod(extents[later:])] for later in range(1, len(extents) + 1)
        ]
        axes[axis].insert(0, (count, bits))
        return Packing(*axes)

    def __repr__(self) -> str:
        return f"Packing({', '.join(str(spelled(d)) for d in self._digits)}, offset={self._offset})"


@dataclass(frozen=True)
class Fragments:
    """The packing of repacked values: `#qview.fragments`."""

    half: str

    def __post_init__(self) -> None:
        _checks.one_of("dtype", self.half, ("float16", "bfloat16"))


def dense_packing(shape: tuple[int, ...], bits: int) -> Packing:
    """The default one, in which each row starts on a byte."""
    row = -(-shape[-1] * bits // 8) * 8
    return Packing(*(row * math.prod(shape[later:-1]) for later in range(1, len(shape))), bits)


def spelled(digits: Sequence[Sequence[int]]) -> list[Digit]:
    """An axis's digits as `Packing` takes them."""
    *inner, (_, last) = digits
    return [*((extent, stride) for extent, stride in inner), last]


def as_layout(packing: Packing | Fragments, part: str, rank: int) -> Layout:
    if isinstance(packing, Fragments):
        if part != "values" or rank < 2:
            raise ArgumentError(f"expected values of two axes or more to repack, got {rank}")
        text = f"#qview.fragments<{mlir_name(packing.half)}>"
        return Layout(text, (), None, text)
    if len(packing._digits) != rank:
        raise ArgumentError(f"packing: expected {rank} axes for {part}, got {len(packing._digits)}")

    def spell(extent: int, stride: int) -> str:
        is_static = stride <= _LONGEST_STATIC_STRIDE
        text = str(stride) if is_static else f"?*{math.gcd(stride, 128)}"
        return f"{extent}: {text}" if extent else text

    lists = [f"[{', '.join(spell(*digit) for digit in axis)}]" for axis in packing._digits]
    numbers = (*(n for axis in packing._digits for digit in axis for n in digit), packing._offset)
    return Layout(
        part, numbers, None, f"#qview.digits<{', '.join(lists)}, offset {packing._offset}>"
    )


def count_fragment_bytes(shape: tuple[int, ...], bits: int) -> int:
    """Rows are padded to 16, and columns to four times the least run of whole 16-byte chunks."""
    *leading, rows, columns = shape
    width = 128 if bits % 4 == 0 else 256
    return math.prod(leading) * (rows + -rows % 16) * (columns + -columns % width) * bits // 8


def _used_digits(packing: Packing, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Each digit's stride, and how many values it takes within `shape`."""
    for digits, rest in zip(packing._digits, shape, strict=False):
        for extent, stride in digits:
            yield stride, min(rest, extent or rest)
            rest = -(-rest // (extent or 1))


def count_bytes(packing: Packing, shape: tuple[int, ...], bits: int) -> int:
    """Enough for every entry, in whole 32-bit words."""
    last = sum(max(stride, 0) * (count - 1) for stride, count in _used_digits(packing, shape))
    return 0 if 0 in shape else -(-(packing._offset + last + bits) // 32) * 4


def check_disjoint(packing: Packing, part: str, shape: tuple[int, ...], bits: int) -> None:
    """Each digit must step over all that the digits with shorter strides reach."""
    steps = [(abs(stride), count) for stride, count in _used_digits(packing, shape)]
    reach = bits
    for stride, count in sorted(steps):
        if count > 1 and stride < reach:
            raise ArgumentError(
                f"packing: expected room for each {bits}-bit entry of {part}, but a stride of"
                f" {stride} bits lies within the {reach} that shorter ones cover"
            )
        reach += stride * max(count - 1, 0)
