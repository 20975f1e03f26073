"""`qview dequantize`."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy.typing as npt

from .._checkpoints.checkpoint import Tensor
from .._errors import Error
from .._tensor import QuantizedTensor
from .files import check_conversion, model_dtype, open_source, print_files, write_target
from .orientation import as_in_model
from .output import counted, print_json, say
from .running import working
from .tensors import is_finite, natural_order, size_of


def run(options: argparse.Namespace) -> int:
    checkpoint = open_source(options)
    check_conversion(options, checkpoint)
    names = sorted(checkpoint, key=natural_order)
    quantized = [name for name in names if isinstance(checkpoint[name], QuantizedTensor)]
    if not quantized:
        raise Error(f"{options.source}: has no quantized tensor")
    dtype = options.dtype or model_dtype(checkpoint)

    def convert(name: str, done: Callable[[int], object]) -> Tensor:
        tensor = as_in_model(checkpoint, name)
        if isinstance(tensor, QuantizedTensor):
            w, tensor = tensor, tensor.dequantize(dtype)
            if dtype == "float16" and _overflowed(tensor, w):
                raise Error(
                    f"{options.source}: {name}: has values beyond the range of float16;"
                    " pass --dtype bfloat16 or --dtype float32"
                )
            done(size_of(tensor))
        return tensor

    with working("Dequantizing", sum(size_of(checkpoint[name]) for name in quantized)) as done:
        written = write_target(options, checkpoint, ((name, convert(name, done)) for name in names))
    result = {"target": options.target, "dtype": dtype, "dequantized": quantized} | written
    if options.json:
        print_json(result)
    else:
        say(f"Dequantized {counted(len(quantized), 'tensor')} to {dtype}")
        print_files(result)
    return 0


def _overflowed(values: npt.NDArray[Any], w: QuantizedTensor) -> bool:
    return bool(values.size) and not is_finite(values) and is_finite(w.dequantize("bfloat16"))
