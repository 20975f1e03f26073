"""Quantization with given scales, and the scale rules of OCP MX, NVFP4 and min-max."""

import numpy as np

from .scalars import Array, dtype_of, encode, limits_of, round_to
from .tensor import FORMATS, Format, Tensor


def quantize(
    values: Array, format: Format, scales: Array, global_scale: float | None = None
) -> Tensor:
    """Rounds the float32 quotient of each value and its scale. A zero scale gives zero codes."""
    tensor = Tensor(format, np.zeros(values.shape, np.uint8), scales, global_scale)
    tensor.codes = tensor.encode(values)
    return tensor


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


def quantize_min_max(values: Array, format: Format) -> Tensor:
    """Integer codes span each block: from a zero point that holds 0 exactly, or from an offset."""
    values = np.asarray(values, np.float32)
    index = format.block_index(values.shape)
    low = np.full(format.scale_shape(values.shape), np.inf if format.offset else 0, np.float32)
    high = -low
    np.minimum.at(low, index, values)
    np.maximum.at(high, index, values)
    least, greatest = map(np.float32, limits_of(format.element))
    scales = round_to((high - low) / (greatest - least), format.scale)
    tensor, steps = Tensor(format, values, scales), scales.astype(np.float32)
    if format.offset:
        tensor.offsets = round_to(low - least * steps, format.offset)
    else:
        distances = np.divide(-low, steps, out=np.zeros_like(low), where=steps != 0)
        tensor.zeros = encode(np.rint(distances) + least, format.element)
    tensor.codes = tensor.encode(values)
    return tensor
