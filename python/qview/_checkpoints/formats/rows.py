"""What most formats share: codes in rows, and scales in a matrix of their own."""

import dataclasses
import math
from typing import Any

import numpy as np

from ..._packing import Digit, Packing, dense_packing, spelled
from ..._scheme import Scheme, scales_shape
from ..._tensor import QuantizedTensor
from ..._types import TYPES
from ..refusals import Unsupported
from .layer import Array, Layer, Shape, strides

E8M0, E4M3, FP4 = "float8_e8m0fnu", "float8_e4m3fn", "float4_e2m1fn"
FP8 = (E4M3, "float8_e5m2")


def high_nibble_first(shape: Shape) -> Packing:
    return Packing(*strides(shape, 4)[:-1], [(2, -4), 8], offset=4)


def unpacked_shape(codes: Array, bits: int) -> Shape:
    """Of the weight whose rows are these bytes."""
    columns, spare = divmod(codes.shape[-1] * 8, bits)
    if spare:
        raise Unsupported(f"rows of {codes.shape[-1]} bytes do not hold whole {bits}-bit codes")
    return (*codes.shape[:-1], columns)


def in_rows(
    layer: Layer,
    codes: Array,
    scheme: Scheme,
    scales: str,
    shape: Shape | None = None,
    packing: Packing | None = None,
    **parts: Any,
) -> QuantizedTensor:
    """`scales` names a part. Without `shape` and `packing`, the codes have the default packing."""
    assert isinstance(scheme.scale, str)
    shape = shape or unpacked_shape(codes, TYPES[scheme.element].bits)
    blocks = scales_shape(scheme, shape)
    packings = {"values": packing} if packing else {}
    if TYPES[scheme.scale].bits > 8:
        stored = layer.take(scales, [scheme.scale], blocks)
        return QuantizedTensor(codes, stored, scheme, shape, packing=packings, **parts)

    stored = layer.take(scales, [scheme.scale, "uint8"])
    *leading, rows, columns = blocks
    padded = (*leading, rows + -rows % 128, columns + -columns % 4)
    fits_swizzle = stored.size == math.prod(padded)
    default = None if fits_swizzle and stored.shape != blocks else False
    if not layer.settings.choice("is_swizzled_scales", among=(False, True), default=default):
        stored = layer.take(scales, None, blocks)
    elif fits_swizzle:
        packings["scales"] = _swizzled(padded)
    else:
        raise Unsupported(
            f"{layer.stem}{scales} has shape {stored.shape}, but swizzled scales fill {padded}"
        )
    return QuantizedTensor(codes, stored, scheme, shape, packing=packings, **parts)


def _swizzled(padded: Shape) -> Packing:
    """cuBLAS keeps each 128 by 4 scales in a tile of 512 bytes."""
    tile = 512 * 8
    rows: list[Digit] = [(32, 16 * 8), (4, 4 * 8), tile * (padded[-1] // 4)]
    return Packing(*strides(padded, 8)[:-2], rows, [(4, 8), tile])


def take_groups(layer: Layer, part: str, columns: int, size: int | None) -> Array | None:
    """The group of each column, or `None` if the groups are runs of `size`."""
    groups = layer.take(part, ["int32", "int64"], (columns,))
    size = size or max(columns, 1)
    if np.array_equal(groups, np.arange(columns) // size):
        return None
    count = -(-columns // size)
    if (wrong := groups[(groups < 0) | (groups >= count)]).size:
        raise Unsupported(f"{layer.stem}{part} has the group {wrong[0]}, outside 0 to {count - 1}")
    return groups


def in_act_order(w: QuantizedTensor, groups: Array | None) -> QuantizedTensor:
    """Gives column k the scale and zero point of `groups[k]`, in place of its own block's.

    Every code is paired with every group, by a stride of 0, and a gather keeps the right pairs.
    """
    if groups is None:
        return w
    (rows, columns), bits = w.shape, TYPES[w.scheme.element].bits
    count = scales_shape(w.scheme, w.shape)[1]
    if count * columns >= 2**31:
        raise Unsupported(f"act-order needs fewer than 2^31 columns times groups, got {count}")
    dense = {"values": dense_packing(w.shape, bits), "zeros": dense_packing((rows, count), bits)}
    packings = {}
    for part, given in (dense | w._packings).items():
        assert isinstance(given, Packing)
        row, column = map(spelled, given._digits)
        axes = (row, [0], column) if part == "values" else (row, column, [0])
        packings[part] = Packing(*axes, offset=given._offset)
    scheme = dataclasses.replace(w.scheme, block=(1, 1, None))
    pairs = w._with_buffers(scheme=scheme, shape=(rows, count, columns), packing=packings)
    return pairs.reshape(rows, -1)[:, groups.astype(np.int64) * columns + np.arange(columns)]
