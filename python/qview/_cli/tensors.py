"""Orders, measures and walks over a model's tensors."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from .._checkpoints.checkpoint import Tensor

_CHUNK = 2**20


def natural_order(name: str) -> list[tuple[int, str]]:
    """Puts layer 2 before layer 10."""
    parts = re.split("([0-9]+)", name)
    return [(len(part) * (place % 2), part) for place, part in enumerate(parts)]


def size_of(tensor: Tensor) -> int:
    return math.prod(tensor.shape)


def chunks(array: npt.NDArray[Any]) -> Iterator[npt.NDArray[Any]]:
    """Runs of rows, so that work on them takes little memory."""
    step = max(_CHUNK * len(array) // array.size, 1)
    return (array[start : start + step] for start in range(0, len(array), step))


def is_finite(array: npt.NDArray[Any]) -> bool:
    return all(np.isfinite(chunk).all() for chunk in chunks(array))
