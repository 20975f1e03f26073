"""The classes of layouts and schedules, which are made from their text.

A number is an integer, `None` for `?`, or text such as "?*32".
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .. import ir
from .._schedule import Schedule, as_schedule

Number = int | str | None

__all__ = [
    "AffineAttr",
    "BroadcastAttr",
    "ChainAttr",
    "DigitsAttr",
    "FragmentsAttr",
    "GatherAttr",
    "PermuteAttr",
    "ReshapeAttr",
    "ScheduleAttr",
    "SliceAttr",
    "StridedAttr",
    "TileAttr",
]


def _spell(number: Number) -> str:
    if isinstance(number, str) and re.fullmatch(r"\?(\*[0-9]+)?", number):
        return number
    return "?" if number is None else f"{number:d}"


def _list(numbers: Iterable[Number]) -> str:
    return ", ".join(map(_spell, numbers))


class _Parsed(ir.Attribute):  # type: ignore[misc]
    def __init__(self, attribute: Any) -> None:
        if not str(attribute).startswith(f"{self._name()}<"):
            raise ValueError(f"Cannot cast attribute to {type(self).__name__} (from {attribute})")
        super().__init__(attribute)

    @classmethod
    def _name(cls) -> str:
        return f"#qview.{cls.__name__.removesuffix('Attr').lower()}"

    @classmethod
    def _parse(cls, body: str) -> Any:
        return cls(ir.Attribute.parse(f"{cls._name()}<{body}>"))


class SliceAttr(_Parsed):
    @classmethod
    def get(
        cls, offsets: Sequence[Number], sizes: Sequence[Number], steps: Sequence[Number] = ()
    ) -> Any:
        step = f" step [{_list(steps)}]" if steps else ""
        return cls._parse(f"at [{_list(offsets)}] size [{_list(sizes)}]{step}")


class _OneList(_Parsed):
    @classmethod
    def get(cls, numbers: Sequence[Number]) -> Any:
        return cls._parse(_list(numbers))


class PermuteAttr(_OneList):
    pass


class ReshapeAttr(_OneList):
    pass


class TileAttr(_OneList):
    pass


class BroadcastAttr(_OneList):
    pass


class StridedAttr(_Parsed):
    @classmethod
    def get(cls, offset: Number, sizes: Sequence[Number], strides: Sequence[Number]) -> Any:
        return cls._parse(f"at {_spell(offset)} size [{_list(sizes)}] stride [{_list(strides)}]")


class AffineAttr(_Parsed):
    @classmethod
    def get(cls, sizes: Sequence[Number], affine_map: Any) -> Any:
        return cls._parse(f"size [{_list(sizes)}] {ir.AffineMapAttr.get(affine_map)}")


class GatherAttr(_Parsed):
    @classmethod
    def get(cls, axis: int, size: int | None = None) -> Any:
        return cls._parse(f"axis {axis:d} size {_spell(size)}")


class ChainAttr(_Parsed):
    @classmethod
    def get(cls, stored_shape: Sequence[int | None], layouts: Sequence[Any]) -> Any:
        chain = "".join(f" to {ir.Attribute(layout)}" for layout in layouts)
        return cls._parse("x".join(map(_spell, stored_shape)) + chain)


class DigitsAttr(_Parsed):
    @classmethod
    def get(cls, axes: Sequence[Sequence[Number | tuple[int, Number]]], offset: int = 0) -> Any:
        """Each axis lists its digits as `(extent, stride)`, and ends with a lone stride."""

        def spell(digit: Number | tuple[int, Number]) -> str:
            return ": ".join(map(_spell, digit if isinstance(digit, tuple) else (digit,)))

        lists = [f"[{', '.join(map(spell, axis))}]" for axis in axes]
        return cls._parse(f"{', '.join(lists)}, offset {offset:d}")


class FragmentsAttr(_Parsed):
    @classmethod
    def get(cls, half: Any) -> Any:
        return cls._parse(str(ir.Type(half)))


class ScheduleAttr(_Parsed):
    @classmethod
    def get(cls, schedule: Schedule | str) -> Any:
        return cls(ir.Attribute.parse(as_schedule(schedule).mlir))
