"""The stored parts of one weight, and the checks that every format makes of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy.typing as npt

from ..._tensor import QuantizedTensor
from ..refusals import Unsupported
from ..settings import Settings

Array = npt.NDArray[Any]
Shape = tuple[int, ...]
#: A tensor, and the name of its format.
Reading = tuple[QuantizedTensor, str]
FLOATS = ("float16", "bfloat16", "float32")


@dataclass
class Layer:
    #: Of the float weight.
    name: str
    #: A part is stored under this, followed by the part's own name.
    stem: str
    parts: Mapping[str, Array]
    settings: Settings
    #: What the files' metadata says under the weight's name.
    note: str | None
    taken: set[str] = field(default_factory=set)

    @property
    def module(self) -> str:
        return self.name.removesuffix(".weight")

    def take(self, part: str, dtypes: Sequence[str] | None, shape: Shape | None = None) -> Array:
        """The part may have, or leave out, axes of extent 1."""
        name = self.stem + part
        if part not in self.parts:
            raise Unsupported(f"{name} is missing")
        array = self.parts[part]
        self.taken.add(part)
        if dtypes is not None and array.dtype.name not in dtypes:
            raise Unsupported(f"{name} is {array.dtype.name}, expected {' or '.join(dtypes)}")
        if shape is None:
            return array
        if _without_ones(array.shape) != _without_ones(shape):
            raise Unsupported(
                f"{name} has shape {array.shape}, but the other parts and the config need {shape}"
            )
        return array.reshape(shape)

    def take_matrix(self, part: str, dtypes: Sequence[str], stacked: bool = False) -> Array:
        array = self.take(part, dtypes)
        if array.ndim < 2 or (array.ndim > 2 and not stacked):
            raise Unsupported(f"{self.stem}{part} has shape {array.shape}, expected a matrix")
        return array

    def method(self, *supported: str, default: str | None = None) -> str:
        """The config's quant_method, which tells apart the formats that share these names."""
        return str(self.settings.choice("quant_method", among=supported, default=default))


def _without_ones(shape: Shape) -> list[int]:
    return [extent for extent in shape if extent != 1]


def strides(shape: Sequence[int], bits: int) -> list[int]:
    """Of a row-major array."""
    return [bits * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def words(count: int, bits: int) -> int:
    return -(-count * bits // 32)
