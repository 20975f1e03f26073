"""`qview quantize`."""

import argparse
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from .._checkpoints.checkpoint import Checkpoint, Tensor
from .._checkpoints.writing.compressed_tensors import describe_group
from .._quantize import quantize
from .files import check_conversion, open_source, print_files, write_target
from .orientation import as_in_model, swapped
from .output import bits_per_weight, counted, print_json, say, show_bits
from .running import working
from .selection import NOT_FINITE, Selection, summarize
from .tensors import chunks, is_finite, natural_order, size_of


def run(options: argparse.Namespace) -> int:
    checkpoint = open_source(options)
    check_conversion(options, checkpoint)
    selection = Selection(checkpoint, options)
    if options.format == "compressed-tensors":
        _keep_what_cannot_be_exported(checkpoint, selection, options)
    selection.require_some()
    sizes: dict[str, int] = {}

    def convert(name: str, done: Callable[[int], object]) -> Tensor:
        if name in selection.kept:
            return as_in_model(checkpoint, name)
        weights = selection.weights(name)
        if not is_finite(weights):
            # One such value would turn its whole block into NaNs.
            selection.kept[name] = NOT_FINITE
            done(weights.size)
            return as_in_model(checkpoint, name)
        scheme = options.scheme.for_weights(selection.dtype(name))
        if options.format == "compressed-tensors" and scheme.global_op:
            divisor = _exportable_divisor(weights, selection.dtype(name))
            w = quantize(
                weights, dataclasses.replace(scheme, global_op="div"), global_scale=divisor
            )
        else:
            w = quantize(weights, scheme)
        sizes[name] = w.nbytes
        done(weights.size)
        return swapped(w) if name in selection.transposed else w

    with working("Quantizing", sum(size_of(checkpoint[name]) for name in selection.names)) as done:
        tensors = ((name, convert(name, done)) for name in sorted(checkpoint, key=natural_order))
        written = write_target(options, checkpoint, tensors, options.format)

    weights = sum(size_of(checkpoint[name]) for name in sizes)
    result: dict[str, Any] = {
        "scheme": options.scheme.name,
        "quantized": list(sizes),
        "transposed": [name for name in sizes if name in selection.transposed],
        "kept": selection.kept,
        "bits_per_weight": bits_per_weight(sum(sizes.values()), weights),
    }
    (print_json if options.json else _print_summary)({"target": options.target} | result | written)
    return 0


def _exportable_divisor(weights: npt.NDArray[Any], dtype: str) -> float:
    """NVFP4's, rounded down to a power of two: transformers divides in the model's dtype."""
    largest = max(float(np.abs(chunk).max()) for chunk in chunks(weights))
    limit = 2.0**15 if dtype == "float16" else 2.0**127
    return 2.0 ** math.floor(math.log2(min(6 * 448 / largest, limit))) if largest else 1.0


def _keep_what_cannot_be_exported(
    checkpoint: Checkpoint, selection: Selection, options: argparse.Namespace
) -> None:
    block = describe_group(options.scheme.scheme)["weights"]["group_size"] or 1
    for name in selection.names:
        shape = checkpoint[name].shape
        if name in selection.transposed:
            selection.kept[name] = "stored transposed, which compressed-tensors cannot quantize"
        elif len(shape) != 2 or not name.endswith(".weight"):
            selection.kept[name] = 'not a matrix named "….weight", as compressed-tensors needs'
        elif shape[1] % block:
            selection.kept[name] = f"rows are no multiple of {block}, as compressed-tensors needs"


def _print_summary(result: dict[str, Any]) -> None:
    say(
        f"Quantized {counted(len(result['quantized']), 'tensor')} to {result['scheme']}:"
        f" {show_bits(result['bits_per_weight'])} bits per weight"
    )
    if count := len(result["transposed"]):
        say(f"Blocks run down the columns of {counted(count, 'transposed layer')}")
    if result["kept"]:
        say(f"Kept {counted(len(result['kept']), 'tensor')} ({summarize(result['kept'])})")
    print_files(result)
