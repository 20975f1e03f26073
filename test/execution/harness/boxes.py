"""What a copy through a tiled map moves."""

import numpy as np

from .layouts import HOLE, pick


def box_of(shape, corner, box, steps):
    """The number of each element that a copy moves."""
    axes = [x + np.arange(0, n, step) for x, n, step in zip(corner, box, steps, strict=True)]
    return pick(np.arange(np.prod(shape)).reshape(shape), *np.ix_(*axes))


def expected_tile(array, elements, fill=None):
    tile = array.ravel()[elements]
    tile[elements == HOLE] = np.zeros((), array.dtype) if fill is None else fill
    return tile
