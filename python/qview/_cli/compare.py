"""`qview compare`."""

import argparse
import contextlib
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .._quantize import quantize
from .._scheme import Scheme
from . import plot
from .arguments import COMPARED
from .files import open_source, replacing
from .output import bits_per_weight, print_json, print_table, say, show_bits
from .running import working
from .schemes import SchemeChoice
from .selection import NOT_FINITE, Selection, summarize
from .tensors import chunks, is_finite, size_of


class _Measure(NamedTuple):
    squared_error: float
    squared_weights: float
    largest_error: float
    nbytes: int
    weights: int


def run(options: argparse.Namespace) -> int:
    given = options.schemes or map(SchemeChoice.parse, COMPARED.split(","))
    choices = {choice.name: choice for choice in given}
    if options.plot:
        plot.check(options.plot)
    checkpoint = open_source(options)
    selection = Selection(checkpoint, options)
    selection.require_some()
    measures: dict[str, dict[str, _Measure]] = {}
    total = len(choices) * sum(size_of(checkpoint[name]) for name in selection.names)

    with replacing(options.plot) if options.plot else contextlib.nullcontext() as picture:
        with working("Comparing", total) as done:
            for name in selection.names:
                weights = _sample(selection.weights(name), options.rows)
                if not is_finite(weights):
                    selection.kept[name] = NOT_FINITE
                for label, choice in choices.items():
                    if name not in selection.kept:
                        scheme = choice.for_weights(selection.dtype(name))
                        measures.setdefault(name, {})[label] = _measure(weights, scheme)
                    done(size_of(checkpoint[name]))
        selection.require_some()
        result: dict[str, Any] = {
            "layers": {
                name: {label: _add_up([found]) for label, found in row.items()}
                for name, row in measures.items()
            },
            "total": {label: _add_up(row[label] for row in measures.values()) for label in choices},
            "rows": options.rows,
            "kept": selection.kept,
            "skipped": dict(checkpoint.unsupported),
        }
        if picture:
            plot.draw(picture, result)
    (print_json if options.json else _print_result)(result)
    return 0


def _sample(weights: npt.NDArray[Any], rows: int | None) -> npt.NDArray[Any]:
    if rows is not None and rows < weights.size // weights.shape[-1]:
        matrix = weights.reshape(-1, weights.shape[-1])
        weights = matrix[np.arange(rows) * len(matrix) // rows]
    return np.ascontiguousarray(weights)


def _measure(weights: npt.NDArray[Any], scheme: Scheme) -> _Measure:
    w = quantize(weights, scheme)
    squared_error = squared_weights = largest = 0.0
    for original, restored in zip(chunks(weights), chunks(w.dequantize()), strict=True):
        exact = original.astype(np.float64)
        error = np.abs(restored - exact)
        squared_error += float(np.square(error).sum())
        squared_weights += float(np.square(exact).sum())
        largest = max(largest, float(error.max()))
    return _Measure(squared_error, squared_weights, largest, w.nbytes, weights.size)


def _add_up(measures: Iterable[_Measure]) -> dict[str, float | None]:
    errors, squares, largest, nbytes, weights = zip(*measures, strict=True)
    relative = math.sqrt(sum(errors) / (sum(squares) or 1))
    # Weights near the end of float32's range can round to infinity, which JSON lacks.
    is_number = math.isfinite(relative)
    return {
        "relative_error": relative if is_number else None,
        "largest_error": max(largest) if is_number else None,
        "bits_per_weight": bits_per_weight(sum(nbytes), sum(weights)),
    }


def _print_result(result: dict[str, Any]) -> None:
    def line(title: str, row: dict[str, Any]) -> list[str]:
        errors = (entry["relative_error"] for entry in row.values())
        return [title, *("overflow" if error is None else f"{error:.2%}" for error in errors)]

    total = result["total"]
    sampled = f", over {result['rows']} rows of each layer" if result["rows"] else ""
    say(f"RMS error, relative to the weights' RMS{sampled}")
    say()
    rows = [["Layer", *total], *(line(name, row) for name, row in result["layers"].items())]
    rows.append(line("All layers", total))
    rows.append(["Bits per weight", *(show_bits(e["bits_per_weight"]) for e in total.values())])
    print_table("<" + ">" * len(total), rows)
    if result["kept"]:
        say()
        say(f"Not compared ({summarize(result['kept'])})")
    for reason in result["skipped"].values():
        say(f"Unsupported: {reason}")
