"""Quantization with given scales, and the scale rules of OCP MX and NVFP4."""

import numpy as np

from .scalars import Array, dtype_of, encode, limits_of
from .tensor import FORMATS, Format, Tensor


def quantize(
    values: Array, format: Format, scales: Array, global_scale: float | None = None
) -> Tensor:
    """Rounds the float32 quotient of each value and its scale. A zero scale gives zero codes."""
    values = np.asarray(values, np.float32)
    factors = format.combine(scales, global_scale)[format.block_index(values.shape)]
    with np.errstate(all="ignore"):
        quotients = np.where(factors == 0, np.float32(0), values / factors)
    return Tensor(format, encode(quotients, format.element), scales, global_scale)


def _largest_magnitudes(values: Array, extent: int) -> Array:
    """Of each run of `extent` values on the last axis; NaN if the run has one."""
    magnitudes = np.abs(np.asarray(values, np.float32))
    return np.maximum.reduceat(magnitudes, np.arange(0, values.shape[-1], extent), axis=-1)


def quantize_mx(values: Array, format: Format) -> Tensor:
    """The scale is 2^(floor(log2 amax) - emax), where 2^emax is the element's top binade."""
    assert format.block == (32,)
    amax = _largest_magnitudes(values, 32).astype(np.float64)
    emax = np.floor(np.log2(limits_of(format.element)[1]))
    with np.errstate(all="ignore"):
        exponents = np.clip(np.floor(np.log2(amax)) - emax, -127, 127)
    biased = np.where(np.isfinite(amax), exponents + 127, 255).astype(np.uint8)
    return quantize(values, format, biased.view(dtype_of(format.scale)))


def quantize_nvfp4(values: Array) -> Tensor:
    """The global scale maps the tensor's amax to 6 * 448, and a block's maps its amax to 6."""
    format = FORMATS["nvfp4"]
    amax = _largest_magnitudes(values, 16)
    global_scale = amax.max() / np.float32(6 * 448) if amax.any() else np.float32(1)
    scales = encode(amax / (np.float32(6) * global_scale), format.scale)
    return quantize(values, format, scales.view(dtype_of(format.scale)), float(global_scale))
