"""Number types, by their ml_dtypes names. A code is an element's bits, in a byte of its own."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

BITS = {
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
    "float8_e4m3fn": 8,
    "float8_e5m2": 8,
    "int2": 2,
    "uint2": 2,
    "int4": 4,
    "uint4": 4,
    "int8": 8,
    "uint8": 8,
}
ELEMENTS = tuple(BITS)
SCALES = ("float8_e8m0fnu", "float8_e4m3fn", "float16", "bfloat16", "float32")
RESULTS = ("float16", "bfloat16", "float32")


def dtype_of(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def limits_of(name: str) -> tuple[float, float]:
    """The least and the greatest finite value."""
    info: Any = ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo
    return float(info(dtype_of(name)).min), float(info(dtype_of(name)).max)


def decode(codes: ArrayLike, element: str) -> Array:
    """The float32 value of each code."""
    return np.asarray(codes, np.uint8).view(dtype_of(element)).astype(np.float32)


def round_to(values: ArrayLike, name: str) -> Array:
    """Rounds to nearest even. Overflow gives what the type gives: Inf, where it has one."""
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype_of(name))


def encode(values: ArrayLike, element: str) -> Array:
    """The code nearest to each float32 value, ties to even, saturating.

    NaN becomes the largest value in a float type that has no NaN, and zero in an integer type.
    """
    values = np.asarray(values, np.float32)
    least, greatest = limits_of(element)
    if "int" in element:
        integers = np.clip(np.rint(np.nan_to_num(values)), least, greatest)
        return np.asarray(integers.astype(np.int64) % 2 ** BITS[element], np.uint8)
    if BITS[element] < 8:
        values = np.where(np.isnan(values), greatest, values)
    return round_to(np.clip(values, least, greatest), element).view(np.uint8)
