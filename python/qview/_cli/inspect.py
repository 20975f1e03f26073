"""`qview inspect`."""

import argparse
from typing import Any

from .._checkpoints.checkpoint import Checkpoint
from .._tensor import QuantizedTensor
from . import schemes
from .files import open_source
from .output import bits_per_weight, counted, print_json, print_table, say, show_bits, show_bytes
from .tensors import natural_order, size_of


def run(options: argparse.Namespace) -> int:
    checkpoint = open_source(options)
    tensors = [_describe(checkpoint, name) for name in sorted(checkpoint, key=natural_order)]
    total, quantized = _add_up(tensors), _add_up([entry for entry in tensors if entry["scheme"]])
    if options.json:
        unsupported = dict(checkpoint.unsupported)
        print_json(
            {"tensors": tensors, "unsupported": unsupported, "quantized": quantized, "total": total}
        )
        return 0
    rows = [
        (
            entry["name"],
            "x".join(map(str, entry["shape"])) or "scalar",
            entry["scheme"] or entry["dtype"],
            entry["format"] or "",
            show_bits(entry["bits_per_weight"]),
            show_bytes(entry["bytes"]),
        )
        for entry in tensors
    ]
    print_table("<><<>>", [("Tensor", "Shape", "Scheme or type", "Format", "Bits", "Size"), *rows])
    say()
    for title, sums in ("Quantized", quantized), ("In all", total):
        if sums["weights"]:
            say(
                f"{title}: {counted(sums['tensors'], 'tensor')},"
                f" {counted(sums['weights'], 'weight')}, {show_bytes(sums['bytes'])},"
                f" {show_bits(sums['bits_per_weight'])} bits per weight"
            )
    for reason in checkpoint.unsupported.values():
        say(f"Unsupported: {reason}")
    return 0


def _describe(checkpoint: Checkpoint, name: str) -> dict[str, Any]:
    tensor = checkpoint[name]
    scheme = tensor.scheme if isinstance(tensor, QuantizedTensor) else None
    return {
        "name": name,
        "shape": tensor.shape,
        "dtype": tensor.scheme.element
        if isinstance(tensor, QuantizedTensor)
        else tensor.dtype.name,
        "scheme": scheme and schemes.describe(scheme),
        "mlir": scheme and scheme.mlir,
        "format": checkpoint.formats.get(name),
        "weights": size_of(tensor),
        "bytes": tensor.nbytes,
        "bits_per_weight": bits_per_weight(tensor.nbytes, size_of(tensor)),
    }


def _add_up(entries: list[dict[str, Any]]) -> dict[str, Any]:
    weights, nbytes = (sum(entry[key] for entry in entries) for key in ("weights", "bytes"))
    bits = bits_per_weight(nbytes, weights)
    return {"tensors": len(entries), "weights": weights, "bytes": nbytes, "bits_per_weight": bits}
