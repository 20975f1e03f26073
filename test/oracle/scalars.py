"""Number types, by their ml_dtypes names. A code is an element's bits, in 8 or 16 of its own."""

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
BITS |= {"int16": 16, "uint16": 16}
SCALES = ("float8_e8m0fnu", "float8_e4m3fn", "float16", "bfloat16", "float32")
RESULTS = ("float16", "bfloat16", "float32")


def dtype_of(name: str) -> np.dtype[Any]:
    """tf32 values are held in float32."""
    return np.dtype(np.float32 if name == "tf32" else getattr(ml_dtypes, name, name))


def code_type(element: str) -> np.dtype[Any]:
    return np.dtype(np.uint16 if BITS.get(element) == 16 else np.uint8)


def limits_of(name: str) -> tuple[float, float]:
    """The least and the greatest finite value."""
    info: Any = ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo
    return float(info(dtype_of(name)).min), float(info(dtype_of(name)).max)


def decode(codes: ArrayLike, element: str) -> Array:
    """The float32 value of each code."""
    return np.asarray(codes, code_type(element)).view(dtype_of(element)).astype(np.float32)


def round_to_tf32(values: ArrayLike, ties_away: bool = False) -> Array:
    """Rounds float64 values once, to 11 significant bits within float32's exponents."""
    with np.errstate(all="ignore"):
        exact = np.asarray(values).astype(np.float64)
        step = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 11, -136))
        steps = np.abs(exact) / step
        whole = np.floor(steps) + (steps % 1 >= 0.5) if ties_away else np.rint(steps)
        return np.asarray(np.copysign(whole * step, exact)).astype(np.float32)


def round_to(values: ArrayLike, name: str) -> Array:
    """Rounds to nearest even. Overflow gives what the type gives: Inf, where it has one."""
    if name == "tf32":
        return round_to_tf32(values)
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype_of(name))


def encode(values: ArrayLike, element: str) -> Array:
    """The code nearest to each float32 value, ties to even, saturating.

    NaN becomes zero in an integer type. In a float type it has all bits but the sign set, as
    from PTX's `cvt`: FP8's NaN, and the largest value of the others.
    """
    values = np.asarray(values, np.float32)
    least, greatest = limits_of(element)
    if "int" in element:
        integers = np.clip(np.rint(np.nan_to_num(values)), least, greatest)
        return np.asarray(integers.astype(np.int64) % 2 ** BITS[element], code_type(element))
    codes = round_to(np.clip(values, least, greatest), element).view(np.uint8)
    return np.where(np.isnan(values), np.uint8(2 ** (BITS[element] - 1) - 1), codes)
