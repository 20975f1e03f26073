"""The scale values at which a decode is likely to go wrong."""

import numpy as np
import oracle

from .sampling import THOROUGH

_MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23}


def _edge_mantissas(width):
    top = 1 << width
    mantissas = {0, 1, top // 2, top - 1, top // 3}
    # On, and one step from, a tie between two bf16 or two f16 values; the lower odd or even.
    for kept in (7, 10):
        if kept < width:
            half = top >> kept + 1
            mantissas |= {half, half + 1, 3 * half - 1, 3 * half, top - half}
    return np.array(sorted(mantissas))


def edge_scales(scale):
    """Every value of an 8-bit type. Of a wider one, every exponent with edge mantissas."""
    dtype = oracle.dtype_of(scale)
    unsigned = np.dtype(f"u{dtype.itemsize}")
    if dtype.itemsize == 1 or (THOROUGH and dtype.itemsize == 2):
        return np.arange(256**dtype.itemsize).astype(unsigned).view(dtype)
    width, sign = _MANTISSA_BITS[scale], 1 << 8 * dtype.itemsize - 1
    mantissas = _edge_mantissas(width)
    grid = np.arange(sign >> width)[:, None] << width | mantissas
    # Signs alternate, but zeros, subnormals, infinities and NaN come with both.
    signs = sign * (np.indices(grid.shape).sum(axis=0) % 2)
    ends = (grid | signs)[[0, -1]] ^ sign
    subnormals = 1 << np.arange(width)
    bits = np.concatenate([(grid | signs).ravel(), ends.ravel(), subnormals])
    return bits.astype(unsigned).view(dtype)
