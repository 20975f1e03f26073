"""A quantized tensor in the form that a torch op can take: a list of tensors, and a string.

The tensors are flat bytes, so that no cast of a model's floats or memory format can change them.
The string is JSON, and state dicts hold it, so its meaning must never change.
"""

import functools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _arrays, _state
from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from .._text import parse_json

_VERSION = 1


class Description(NamedTuple):
    shape: tuple[int, ...]
    #: The name and the bytes of each buffer.
    buffers: dict[str, int]
    #: The buffer, the dtype and the shape of each array of `_state.flatten`.
    arrays: dict[str, tuple[str, torch.dtype, list[int]]]
    tensor: _state.Description


def to_torch(what: str, array: _arrays.Array) -> torch.Tensor:
    """Copies what is not torch's already, since it may be a read-only map of a file."""
    if isinstance(array, torch.Tensor):
        return array.detach()
    host = np.array(_arrays.to_numpy(what, array), order="C")
    return _arrays.from_numpy(host, like=torch.empty(0, device="cpu"))


def flatten(w: QuantizedTensor) -> tuple[list[torch.Tensor], str]:
    """The `buffers` and the `description` that the ops take in place of `w`."""
    if not isinstance(w, QuantizedTensor):
        raise ArgumentError(f"weight: expected a QuantizedTensor, got {type(w).__name__}")
    tensor, arrays = _state.flatten(w)
    buffers: dict[str, torch.Tensor] = {}
    owners: dict[object, str] = {}
    places = {}
    for name, array in arrays.items():
        found = _arrays.describe(name, array)
        # Records that mix codes and scales are one array under two names.
        size = math.prod(found.shape) * _arrays.numpy_dtype(found.dtype).itemsize
        owner = owners.setdefault((found.address, size) if size else name, name.replace(".", "_"))
        if owner not in buffers:
            flat = to_torch(name, array).contiguous().view(-1)
            buffers[owner] = flat.view(torch.uint8) if size else torch.empty(0, dtype=torch.uint8)
        places[name] = owner, found.dtype, found.shape
    fields = {"version": _VERSION, "shape": w.shape, "arrays": places, "tensor": tensor}
    fields["buffers"] = {name: len(buffer) for name, buffer in buffers.items()}
    return [buffer.to(buffers["values"].device) for buffer in buffers.values()], json.dumps(fields)


@functools.lru_cache(maxsize=4096)
def parse(description: str) -> Description:
    fields = parse_json(description)
    match fields:
        case {"version": int(version)} if version > _VERSION:
            raise ArgumentError(
                f"description: has version {version}, and this QView reads up to version"
                f" {_VERSION}; upgrade QView"
            )
    try:
        if fields["version"] != _VERSION:
            raise ValueError(f"expected version {_VERSION}, got {fields['version']!r}")
        arrays = {
            name: (buffer, getattr(torch, dtype), shape)
            for name, (buffer, dtype, shape) in fields["arrays"].items()
        }
        return Description(
            tuple(fields["shape"]), dict(fields["buffers"]), arrays, fields["tensor"]
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ArgumentError(
            f"description: expected one from qview.torch.flatten; got {error!r}"
        ) from None


#: By the first buffer. An entry holds only aliases of the buffers, so it ends with them.
_BUILT = WeakIdKeyDictionary()


def unflatten(buffers: Sequence[torch.Tensor], description: str) -> QuantizedTensor:
    """A tensor over the buffers' own memory. It is built and checked once for each set of them."""
    if not buffers:
        raise ArgumentError("buffers: expected those from qview.torch.flatten, got none")
    key = description, [(b.data_ptr(), b.shape, b.stride(), b.dtype) for b in buffers]
    entry: tuple[Any, QuantizedTensor] | None = _BUILT.get(buffers[0])
    if entry is None or entry[0] != key:
        entry = _BUILT[buffers[0]] = key, _build(buffers, parse(description))
    return entry[1]


def _build(buffers: Sequence[torch.Tensor], description: Description) -> QuantizedTensor:
    found = [(b.dtype, *b.shape) if b.is_contiguous() else "strided" for b in buffers]
    if found != [(torch.uint8, size) for size in description.buffers.values()]:
        raise ArgumentError(
            f"buffers: expected flat uint8 tensors of sizes {description.buffers}, got {found}"
        )
    if len(devices := {str(buffer.device) for buffer in buffers}) > 1:
        raise ArgumentError(f"buffers: expected them on one device, got {sorted(devices)}")
    named = dict(zip(description.buffers, buffers, strict=True))
    arrays = {
        name: named[buffer].data.view(dtype).view(shape)
        for name, (buffer, dtype, shape) in description.arrays.items()
    }
    w = _state.unflatten(description.tensor, arrays)
    # Indices on the host were copied, and would miss a later `load_state_dict`.
    chain = (step._replace(indices=arrays.get(f"indices{i}")) for i, step in enumerate(w._chain))
    return w._with_chain(tuple(chain))
