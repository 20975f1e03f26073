"""Tables, JSON and figures."""

import importlib
import json
from collections.abc import Sequence
from typing import Any

from .._errors import Error
from .._text import printable


def say(line: str = "") -> None:
    print(printable(line))


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def print_table(alignments: str, rows: Sequence[Sequence[str]]) -> None:
    """`alignments` has a "<" or ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = zip(row, alignments, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in padded).rstrip())


def show_bytes(count: int) -> str:
    for unit, size in ("GB", 10**9), ("MB", 10**6), ("kB", 10**3):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def bits_per_weight(nbytes: int, weights: int) -> float | None:
    return 8 * nbytes / weights if weights else None


def show_bits(bits: float | None) -> str:
    return "-" if bits is None else f"{bits:.2f}"


def import_extra(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        raise Error(f"{purpose} needs {library}: pip install 'qview[cli]'") from None
