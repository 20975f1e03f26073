"""Buffers and grids for launches."""

import numpy as np
import oracle

BLOCK = 128


def grid_for(threads):
    return -(-threads // BLOCK)


def aligned_copy(array, alignment=16):
    """A copy with exactly this alignment, so that code which assumes more will fault."""
    storage = np.empty(array.nbytes + 2 * alignment, np.uint8)
    start = (alignment - storage.ctypes.data) % (2 * alignment)
    copy = storage[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def unwritten(shape, result):
    """An output full of a marker. It is not NaN, which would match any expected NaN."""
    return aligned_copy(np.full(shape, -12.3125, oracle.dtype_of(result)))
