"""Turns the caller's tensors into the arrays that are stored."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ... import _arrays
from ..._arrays import Array
from ..._errors import ArgumentError
from ..._tensor import QuantizedTensor
from .. import own_format
from ..refusals import refusal
from .encoders import Encoder

Tensors = Mapping[str, QuantizedTensor | Array] | Iterable[tuple[str, QuantizedTensor | Array]]


def pairs(tensors: Tensors) -> Iterator[tuple[str, QuantizedTensor | Array]]:
    wrong = ArgumentError("tensors: expected a mapping of names to tensors, or pairs of them")
    if not isinstance(tensors, Iterable):
        raise wrong
    for pair in tensors.items() if isinstance(tensors, Mapping) else tensors:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise wrong
        yield pair[0], pair[1]
        del pair


class Entries:
    """Lets no two tensors claim one name."""

    def __init__(self, target: Path, encoder: Encoder) -> None:
        self.plain_matrices: list[str] = []
        self._target = target
        self._encoder = encoder
        self._owners = {"__metadata__": "the header of safetensors"}

    def arrays_of(self, name: str, tensor: QuantizedTensor | Array) -> own_format.Arrays:
        if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
            raise ArgumentError(f"tensors: expected names that are text, got {name!r:.80}")
        claimed = {name}
        try:
            if isinstance(tensor, QuantizedTensor):
                arrays = self._encoder.encode(name, tensor)
                claimed |= {*arrays, *self._encoder.reserved_names(name)}
            else:
                arrays = {name: _plain(tensor)}
                if arrays[name].ndim == 2 and name.endswith(".weight"):
                    self.plain_matrices.append(name)
        except ArgumentError as error:
            raise refusal(self._target, str(error), name) from None
        if taken := sorted(claimed & self._owners.keys()):
            owner = self._owners[taken[0]]
            raise refusal(self._target, f"it needs the name {taken[0]}, and so does {owner}", name)
        self._owners |= dict.fromkeys(claimed, f"the earlier tensor {name}")
        return arrays


def _plain(tensor: Array) -> npt.NDArray[Any]:
    from safetensors import SafetensorError, TensorSpec

    if not (_arrays.is_array(tensor) or isinstance(tensor, np.generic)):
        raise ArgumentError(f"expected a QuantizedTensor or an array, got {type(tensor).__name__}")
    is_numpy = isinstance(tensor, np.generic)
    array = np.asarray(tensor) if is_numpy else _arrays.to_numpy("array", tensor)
    try:
        TensorSpec(dtype=array.dtype.name, shape=(0,), data_ptr=0, data_len=0)
    except SafetensorError:
        raise ArgumentError(f"safetensors has no dtype {array.dtype}") from None
    return array
