"""Quantizing with compiled kernels. docs/numerics.md states the rules."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arrays, _checks
from ._arrays import Array
from ._errors import ArgumentError
from ._host_functions import memref_type, quantizer
from ._kernel import choose_chip
from ._packing import Packing, check_disjoint, count_bytes
from ._parts import parts_of, to_float32
from ._scheme import Scheme, is_symmetric, packed_shape, resolve
from ._tensor import QuantizedTensor, packings_of
from ._types import TYPES

_INPUTS = ("float16", "bfloat16", "float32", "float64")


def quantize(
    array: Array,
    scheme: Scheme | str,
    *,
    scales: Array | QuantizedTensor | float | None = None,
    global_scale: Array | float | None = None,
    zeros: Array | float | None = None,
    offsets: Array | float | None = None,
    packing: Packing | Mapping[str, Packing] | None = None,
    chip: str | None = None,
    device: str | None = None,
) -> QuantizedTensor:
    """Quantizes an array with the caller's `scales`, `zeros` and `offsets`, or else chooses them.

    The result's new buffers are of the same kind as `array`, on its device.
    """
    source, found = _read(array)
    keeps_scales = scales is not None
    scheme = resolve(scheme, global_scale is not None, zeros is not None)
    if not keeps_scales:
        scheme = _for_chosen_scales(scheme, zeros is not None or offsets is not None)
    elif scheme.global_op and global_scale is None:
        raise ArgumentError(
            f"global_scale: expected one beside the scales of the two-level {scheme}, got None"
        )
    packings = packings_of(packing)
    if not keeps_scales and global_scale is not None:
        # In a register, so that the kernels do not choose another.
        global_scale = to_float32("global_scale", global_scale)
        if not 0 < abs(global_scale) < np.inf:
            raise ArgumentError(
                f"global_scale: expected a finite float32 other than 0, got {global_scale};"
                " leave it out to have one chosen"
            )

    def new(name: str, dtype: str, shape: tuple[int, ...]) -> Array:
        if name in packings:
            check_disjoint(packings[name], name, shape, TYPES[dtype].bits)
            dtype, shape = "uint8", (count_bytes(packings[name], shape, TYPES[dtype].bits),)
        elif name in ("values", "zeros"):
            dtype, shape = "uint8", packed_shape(dtype, shape)
        elif TYPES[dtype].bits == 8 and not _arrays.has_dtype(array, dtype):
            dtype = "uint8"
        return _arrays.new(array, found.device, shape, dtype, zeroed=True)

    made = {
        name: new(name, *part)
        for name, part in parts_of(scheme, found.shape).items()
        if name == "values" or not keeps_scales
    }
    if scheme.global_op and global_scale is None:
        made["global_scale"] = new("global_scale", "float32", ())
    given: dict[str, Any] = {"scales": scales, "zeros": zeros, "offsets": offsets}
    given["global_scale"] = global_scale
    result = QuantizedTensor(scheme=scheme, shape=found.shape, packing=packings, **given | made)

    device = found.device if device is None else device
    kernel = quantizer(
        memref_type(len(found.shape), found.dtype, strided=not found.is_dense),
        result.mlir_type(found.dtype, writable=True),
        keeps_scales,
        choose_chip(chip, device),
    )
    kernel.call(source, result, device=device)
    if found.gpu is not None:
        return result
    for name, buffer in made.items():
        made[name] = float(buffer) if name == "global_scale" else _arrays.from_numpy(buffer, array)
    return result._with_buffers(**made)


@_checks.allocating("array")
def _read(array: Array) -> tuple[Array, _arrays.Description]:
    """An array that a kernel can read. On the host, other types become float32."""
    if isinstance(array, np.ndarray) or _arrays.describe("array", array).gpu is None:
        array = _arrays.to_numpy("array", array)
        if array.dtype.name not in TYPES:
            raise ArgumentError(f"array: expected integers or floats, got dtype {array.dtype}")
        _checks.size("array", array.shape)
        dtype = array.dtype.name if array.dtype.name in _INPUTS else "float32"
        array = np.asarray(array, _arrays.numpy_dtype(dtype), order="C")
    found = _arrays.describe("array", array)
    _checks.one_of("the dtype of an array on a GPU", found.dtype, _INPUTS)
    return array, found


def _for_chosen_scales(scheme: Scheme, has_other_parts: bool) -> Scheme:
    if has_other_parts:
        raise ArgumentError("scales: expected them beside zeros or offsets; give all, or none")
    if isinstance(scheme.scale, Scheme):
        raise ArgumentError(
            "scales: expected a QuantizedTensor, since quantized ones are not chosen"
        )
    # Unsigned codes can stand for negative values only with a zero point.
    if scheme.element.startswith("uint") and is_symmetric(scheme):
        return dataclasses.replace(scheme, stores_zeros=True)
    return scheme
