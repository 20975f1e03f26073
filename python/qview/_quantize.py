"""Quantizing on the host. docs/python.md states the rules."""

from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from . import _arrays
from ._arrays import Array, numpy_dtype
from ._errors import ArgumentError
from ._scheme import FLOAT_ELEMENTS, Scheme, block_extents, resolve, scales_shape, values_shape
from ._tensor import QuantizedTensor, checked_scales, to_float32
from ._types import TYPES

Floats = npt.NDArray[np.float32]
Bytes = npt.NDArray[np.uint8]
Block = tuple[int | None, ...]

_E8M0_BIAS = 127
_E8M0_NAN = 255


def quantize(
    array: Array,
    scheme: Scheme | str,
    *,
    scales: Array | float | None = None,
    global_scale: Array | float | None = None,
) -> QuantizedTensor:
    """Quantizes an array, choosing the scales that the caller does not give.

    The result holds arrays of the same kind as `array`, on its device.
    """
    scheme = resolve(scheme, global_scale is not None)
    factor = None if global_scale is None else np.float32(to_float32("global_scale", global_scale))
    # NaN, infinities and zero scales all have defined results.
    with np.errstate(all="ignore"):
        x = _read(array)
        block = block_extents(scheme, x.shape)
        if scales is None:
            largest = _largest_magnitudes(x, scheme, block)
            if scheme.global_op and factor is None:
                factor = _choose_global_scale(largest, scheme)
            stored = _choose_scales(largest, scheme, factor)
        elif scheme.global_op and factor is None:
            raise ArgumentError(
                f"global_scale: expected one beside the scales of the two-level {scheme}, got None"
            )
        else:
            given = _arrays.to_numpy("scales", checked_scales(scales, scheme, x.shape))
            stored = np.array(given, order="C").view(numpy_dtype(scheme.scale))

        steps = stored.astype(np.float32)
        if factor is not None:
            steps = steps * factor if scheme.global_op == "mul" else steps / factor
        steps = _spread(steps, block, x.shape)
        quotients = np.divide(x, steps, out=np.zeros(x.shape, np.float32), where=steps != 0)
        packed = _pack(_encode(quotients, scheme.element), scheme)

    if TYPES[scheme.scale].bits == 8 and not _arrays.has_dtype(array, scheme.scale):
        stored = stored.view(np.uint8)
    return QuantizedTensor(
        _arrays.from_numpy(packed, like=array),
        _arrays.from_numpy(stored, like=array),
        scheme,
        x.shape,
        None if factor is None else float(factor),
    )


def _read(array: Array) -> Floats:
    host = _arrays.to_numpy("array", array)
    if host.dtype.name not in TYPES:
        raise ArgumentError(f"array: expected integers or floats, got dtype {host.dtype}")
    return host.astype(np.float32, copy=False)


def _limits(dtype: str) -> tuple[np.float32, np.float32]:
    info: Any = ml_dtypes.iinfo if "int" in dtype else ml_dtypes.finfo
    return np.float32(info(numpy_dtype(dtype)).min), np.float32(info(numpy_dtype(dtype)).max)


def _largest_magnitudes(x: Floats, scheme: Scheme, block: Block) -> Floats:
    """One for each block; NaN for a block that holds a NaN or an infinity."""
    if x.size == 0:
        return np.zeros(scales_shape(scheme, x.shape), np.float32)
    if scheme.element.startswith("uint") and (x < 0).any():
        raise ArgumentError(
            f"array: expected no negative values for {scheme.element} codes, got {np.nanmin(x)};"
            " use a signed element, or give the scales to clamp them to 0"
        )
    largest = np.abs(x)
    for axis, extent in reversed(list(enumerate(block))):
        if extent != 1:
            starts = np.arange(0, x.shape[axis], extent or x.shape[axis])
            largest = np.maximum.reduceat(largest, starts, axis)
    return np.ascontiguousarray(np.where(np.isinf(largest), np.float32("nan"), largest))


def _choose_global_scale(largest: Floats, scheme: Scheme) -> np.float32:
    """Moves the largest block's scale to the top of its type, if that has a narrow range."""
    if scheme.scale not in ("float8_e4m3fn", "float16"):
        return np.float32(1)
    top = _limits(scheme.element)[1] * _limits(scheme.scale)[1]
    overall = np.float32(np.nanmax(largest, initial=0))
    factor = overall / top if scheme.global_op == "mul" else top / overall
    return factor if 0 < factor < np.inf else np.float32(1)


def _choose_scales(largest: Floats, scheme: Scheme, factor: np.float32 | None) -> npt.NDArray[Any]:
    top = _limits(scheme.element)[1]
    if factor is None:
        factor = np.float32(1)
    divides = scheme.global_op == "div"
    if scheme.scale != "float8_e8m0fnu":
        exact = largest / top * factor if divides else largest / (top * factor)
        clamped: Floats = np.clip(exact, *_limits(scheme.scale))
        return clamped.astype(numpy_dtype(scheme.scale))

    # The OCP MX rule puts the largest magnitude in the element's top binade.
    largest = largest * factor if divides else largest / factor
    exponents = np.frexp(largest)[1] - np.frexp(top)[1]
    biased = np.where(largest == 0, 0, np.clip(exponents + _E8M0_BIAS, 0, _E8M0_NAN - 1))
    codes = np.where(np.isfinite(largest), biased, _E8M0_NAN).astype(np.uint8)
    return codes.view(numpy_dtype(scheme.scale))


def _spread(steps: Floats, block: Block, shape: tuple[int, ...]) -> Floats:
    """Repeats each block's entry until the result broadcasts to `shape`."""
    for axis, extent in enumerate(block):
        if extent is not None and extent != 1:
            steps = steps.take(np.arange(shape[axis]) // extent, axis)
    return steps


def _encode(quotients: Floats, element: str) -> Bytes:
    """Rounds to nearest even and saturates, in place. Gives one code in each byte."""
    low, high = _limits(element)
    np.clip(quotients, low, high, out=quotients)
    if element not in FLOAT_ELEMENTS:
        integers = np.rint(np.nan_to_num(quotients, copy=False)).astype(np.int16)
        return integers.astype(np.uint8) & np.uint8((1 << TYPES[element].bits) - 1)
    if TYPES[element].bits < 8:
        # These types have no NaN, and the hardware's conversion gives their largest value.
        quotients[np.isnan(quotients)] = high
    return quotients.astype(numpy_dtype(element)).view(np.uint8)


def _pack(codes: Bytes, scheme: Scheme) -> Bytes:
    bits = TYPES[scheme.element].bits
    if bits == 8:
        return codes
    # Four codes fill a whole number of bytes at the low end of a word.
    *rows, length = codes.shape
    groups = -(-length // 4)
    padded = np.zeros((*rows, groups * 4), np.uint8)
    padded[..., :length] = codes
    spaced = padded.view("<u4")
    words = np.zeros_like(spaced)
    for lane in range(4):
        words |= (spaced >> (8 * lane) & 0xFF) << (bits * lane)
    group_bytes = bits // 2
    stream = words.view(np.uint8).reshape(*rows, groups, 4)[..., :group_bytes]
    row_bytes = values_shape(scheme, codes.shape)[-1]
    return np.ascontiguousarray(stream.reshape(*rows, groups * group_bytes)[..., :row_bytes])
