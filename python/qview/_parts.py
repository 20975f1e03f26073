"""The buffers of a quantized tensor: which ones a scheme needs, and checks of the caller's."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _checks
from ._arrays import Array, numpy_dtype
from ._errors import ArgumentError
from ._scheme import Scheme, packed_shape, scales_shape
from ._types import TYPES

Shape = tuple[int, ...]


class Part(NamedTuple):
    """The entries of one buffer, however they are packed."""

    dtype: str
    shape: Shape

    @property
    def bits(self) -> int:
        return TYPES[self.dtype].bits


def parts_of(scheme: Scheme, shape: Shape) -> dict[str, Part]:
    """Quantized scales count as the float32 that they decode to."""
    blocks = scales_shape(scheme, shape)
    scale = "float32" if isinstance(scheme.scale, Scheme) else scheme.scale
    parts = {"values": Part(scheme.element, shape), "scales": Part(scale, blocks)}
    if scheme.stores_zeros:
        parts["zeros"] = Part(scheme.element, blocks)
    if scheme.offset:
        parts["offsets"] = Part(scheme.offset, blocks)
    return parts


def checked(name: str, array: Array | float, part: Part, scheme: Scheme, shape: Shape) -> Array:
    """A buffer in the default packing, with the rank of its tensor of `shape`."""
    if name == "values":
        return _codes(name, array, *part, f", for {scheme.element} codes of shape {shape}")
    context = f", for blocks of {scheme.block} in shape {shape}" if scheme.block else ""
    if name == "zeros":
        return _zero_points(array, *part, context)
    return _floats(name, array, *part, context)


def to_float32(what: str, value: Any) -> float:
    if _arrays.is_array(value) or isinstance(value, np.generic):
        host = np.asarray(value) if isinstance(value, np.generic) else _arrays.to_numpy(what, value)
        value = host.item() if host.size == 1 else host
    with np.errstate(over="ignore"):
        return float(np.float32(_checks.real(what, value)))


def _exactly(what: str, value: object, dtype: str) -> Array:
    """An array of no axes. Only float32 may round the number."""
    number = to_float32(what, value)
    with np.errstate(all="ignore"):
        array = np.array(number, np.float32).astype(numpy_dtype(dtype))
    if dtype != "float32" and float(array) != number:
        raise ArgumentError(f"{what}: expected a {dtype} value, got {number}")
    return array


def global_array(array: Array) -> Array:
    found = _arrays.describe("global_scale", array)
    if found.dtype != "float32":
        raise ArgumentError(f"global_scale: expected a number or float32, got {found.dtype}")
    return _arrays.with_shape("global_scale", array, found, ())


def _floats(name: str, array: Array | float, dtype: str, shape: Shape, context: str) -> Array:
    """Scales or offsets."""
    if isinstance(array, np.generic) and array.dtype.name in (dtype, "uint8"):
        array = np.asarray(array)
    elif isinstance(array, numbers.Real):
        array = _exactly(name, array, dtype)
    found = _arrays.describe(name, array)
    allowed = (dtype, "uint8") if TYPES[dtype].bits == 8 else (dtype,)
    if found.dtype not in allowed:
        raise ArgumentError(f"{name}: expected {' or '.join(allowed)}, got {found.dtype}")
    return _arrays.with_shape(name + context, array, found, shape)


def check_words(name: str, array: Array, dtype: str) -> None:
    """A buffer with a `Packing` is read as bytes, but other floats are surely a mistake."""
    found = _arrays.describe(name, array).dtype
    if found != dtype and "int" not in found:
        raise ArgumentError(
            f"{name}: expected {dtype}, or integers that hold the bits; got {found}"
        )


def _codes(name: str, array: Array, element: str, shape: Shape, context: str) -> Array:
    found = _arrays.describe(name, array)
    if found.dtype == "uint8":
        return _arrays.with_shape(name + context, array, found, packed_shape(element, shape))
    if found.dtype != element:
        raise ArgumentError(f"{name}: expected packed uint8, got {found.dtype}")
    if TYPES[element].bits < 8:
        raise ArgumentError(
            f"{name}: expected codes packed into uint8, got {element} with one code in each byte;"
            " qview.quantize packs them"
        )
    return _arrays.with_shape(name + context, array, found, shape)


@_checks.allocating("zeros")
def _zero_points(array: Array | float, element: str, shape: Shape, context: str) -> Array:
    """They are few, so a number, or an array of a type narrower than a byte, is packed here."""
    if isinstance(array, np.generic) and array.dtype.name in (element, "uint8"):
        array = np.asarray(array)
    elif isinstance(array, numbers.Real):
        array = np.full(shape, _exactly("zeros", array, element))
    bits = TYPES[element].bits
    if bits < 8 and isinstance(array, np.ndarray) and array.dtype.name == element:
        spaced = _arrays.with_shape(
            "zeros" + context, array, _arrays.describe("zeros", array), shape
        )
        stream = np.unpackbits(spaced.view(np.uint8)[..., None], -1, bits, "little")
        array = np.packbits(stream.reshape(*shape[:-1], shape[-1] * bits), -1, "little")
    return _codes("zeros", array, element, shape, context)
