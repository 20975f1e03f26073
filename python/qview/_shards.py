"""Cuts a quantized tensor into equal shards, each with compact buffers of its own.

A shard is a box of the tensor. It is followed back through the layouts to a box of the stored
tensor, which is copied, and the layouts are put on the copy.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from . import _arrays, _checks
from ._errors import ArgumentError
from ._layouts import Layout, Shape
from ._packed_buffers import Box, as_bytes, copy_box, copy_tiles, tile_of
from ._packing import Fragments, Packing, dense_packing, spelled
from ._parts import Part, parts_of
from ._scheme import block_extents
from ._tensor import QuantizedTensor
from ._types import TYPES

#: Makes the copy. Until it is called, no codes have been read.
Plan = Callable[[], QuantizedTensor]


def shard(w: QuantizedTensor, axis: int, rank: int, count: int) -> QuantizedTensor:
    """Part `rank` of `count` along `axis`, in NumPy arrays. The others' codes are not read."""
    axis = _checks.integer("axis", axis, 0, len(w.shape) - 1)
    rank = _checks.integer("rank", rank, 0, _checks.integer("count", count, 1) - 1)
    size, rest = divmod(w.shape[axis], count)
    try:
        if rest or 0 in w.shape:
            raise ArgumentError(f"expected a positive multiple of {count}, got {w.shape[axis]}")
        source, box = _with_rows(_with_plain_scales(w)), _whole(w.shape)
        # Every rank plans every shard, so that all refuse together and none is left waiting.
        plans = [
            _plan(source, (*box[:axis], range(start, start + size), *box[axis + 1 :]))
            for start in range(0, w.shape[axis], size)
        ]
        return plans[rank]()
    except ArgumentError as error:
        raise ArgumentError(
            f"cannot cut axis {axis} of shape {w.shape} into {count} shards: {error}"
        ) from None


def _whole(shape: Shape) -> Box:
    return tuple(map(range, shape))


def _with_plain_scales(w: QuantizedTensor) -> QuantizedTensor:
    """The blocks of quantized scales cover many rows, and rarely end where a shard does."""
    if not isinstance(w.scales, QuantizedTensor):
        return w
    scheme = dataclasses.replace(w.scheme, scale="float32")
    return w._with_buffers(scales=w.scales.dequantize(), scheme=scheme)._with_chain(w._chain)


def _parts(w: QuantizedTensor) -> dict[str, Part]:
    """Those that kernels read."""
    parts = parts_of(w.scheme, w._stored_shape)
    if w.whole_scale is not None:
        del parts["scales"]
    return parts


def _with_rows(w: QuantizedTensor) -> QuantizedTensor:
    """Restates a flat tensor that is viewed in rows, as NF4 is, if no block crosses a row."""
    if len(w._stored_shape) > 1 or not w._chain or w._chain[0].kind != "reshape":
        return w
    shape, (extent,) = w._chain[0].shape, block_extents(w.scheme, w._stored_shape)
    if not extent or shape[-1] % extent:
        return w
    packings = {}
    for part, (dtype, flat) in _parts(w).items():
        packing = w._packings.get(part) or dense_packing(flat, TYPES[dtype].bits)
        assert isinstance(packing, Packing)
        *digits, (_, stride) = packing._digits[0]
        length = shape[-1] if part == "values" else shape[-1] // extent
        steps, rest = divmod(length, math.prod(digit[0] for digit in digits))
        if rest:
            return w
        rows = [steps * stride * math.prod(shape[later:-1]) for later in range(1, len(shape))]
        packings[part] = Packing(*rows, spelled(packing._digits[0]), offset=packing._offset)
    return w._with_buffers(shape=shape, packing=packings)._with_chain(w._chain[1:])


def _plan(w: QuantizedTensor, box: Box) -> Plan:
    if not w._chain:
        _check_starts(w, box)
        return lambda: _copy(w, box)
    layout = w._chain[-1]
    return _PLANNERS[layout.kind](w._with_chain(w._chain[:-1]), layout, box)


def _plan_permute(inner: QuantizedTensor, layout: Layout, box: Box) -> Plan:
    plan = _plan(inner, tuple(box[layout.numbers.index(axis)] for axis in range(len(box))))
    return lambda: plan().transpose(layout.numbers)


def _plan_slice(inner: QuantizedTensor, layout: Layout, box: Box) -> Plan:
    starts, steps = layout.numbers[: len(box)], layout.numbers[-len(box) :]
    ends = [
        sorted((start + part[0] * step, start + part[-1] * step))
        for part, start, step in zip(box, starts, steps, strict=True)
    ]
    plan = _plan(inner, tuple(range(first, last + 1) for first, last in ends))
    return lambda: plan()[tuple(slice(None, None, step) for step in steps)]


def _plan_reshape(inner: QuantizedTensor, layout: Layout, box: Box) -> Plan:
    """An axis can be cut where the stored tensor has one that wraps around together with it."""
    result = list(_whole(inner.shape))
    axis_of_span = {math.prod(inner.shape[axis:]): axis for axis in range(len(result))}
    for axis, part in enumerate(box):
        if len(part) == layout.shape[axis]:
            continue
        stride = math.prod(layout.shape[axis + 1 :])
        match = axis_of_span.get(stride * layout.shape[axis])
        unit = 0 if match is None else math.prod(inner.shape[match + 1 :])
        if match is None or part.start * stride % unit or part.stop * stride % unit:
            raise ArgumentError(
                f"positions {part.start} to {part.stop} of axis {axis} in shape {layout.shape} are"
                f" no slice of shape {inner.shape}, from which it was reshaped"
            )
        result[match] = range(part.start * stride // unit, part.stop * stride // unit)
    plan = _plan(inner, tuple(result))
    return lambda: plan().reshape(tuple(map(len, box)))


def _plan_gather(inner: QuantizedTensor, layout: Layout, box: Box) -> Plan:
    """Keeps the least box that holds what the indices name.

    Act-order gathers from a reshape that joins two axes, blocks and columns. A shard then needs
    every block but only its own columns, so the box is taken before they are joined.
    """
    axis = layout.numbers[1]
    source, joined = inner, inner.shape[axis : axis + 1]
    if inner._chain and inner._chain[-1].kind == "reshape":
        before = inner._with_chain(inner._chain[:-1])
        pair = before.shape[axis : axis + 2]
        if before.shape == (*inner.shape[:axis], *pair, *inner.shape[axis + 1 :]):
            source, joined = before, pair
    indices = _arrays.to_numpy("indices", layout.indices)[box[axis].start : box[axis].stop]
    places = np.unravel_index(indices, joined)
    kept = [range(place.min(), place.max() + 1) for place in places]
    if len(indices) == layout.shape[axis]:
        kept = list(_whole(joined))
    elif len(kept[-1]) > len(indices):
        raise ArgumentError(
            f"an index scatters the {len(indices)} positions of a shard over {len(kept[-1])} stored"
            " ones, so it has no slice of its own"
        )
    plan = _plan(source, (*box[:axis], *kept, *box[axis + 1 :]))
    moved = [place - part.start for place, part in zip(places, kept, strict=True)]
    key = (*[slice(None)] * axis, np.ravel_multi_index(moved, tuple(map(len, kept))))
    return lambda: plan().reshape(*map(len, box[:axis]), -1, *map(len, box[axis + 1 :]))[key]


_PLANNERS = {
    "permute": _plan_permute,
    "slice": _plan_slice,
    "reshape": _plan_reshape,
    "gather": _plan_gather,
}


def _check_starts(w: QuantizedTensor, box: Box) -> None:
    """Only starts matter, since a tensor's last block may be partial."""
    for axis, extent in enumerate(block_extents(w.scheme, w._stored_shape)):
        if extent and box[axis].start % extent:
            raise ArgumentError(
                f"one would start at {box[axis].start} on stored axis {axis}, inside a block of"
                f" {extent}"
            )
    if isinstance(w._packings.get("values"), Fragments):
        rows, columns = tile_of(TYPES[w.scheme.element].bits)
        for part, extent, size in zip(box[-2:], (rows, columns), w._stored_shape[-2:], strict=True):
            if part.start % extent or (part.stop % extent and part.stop != size):
                raise ArgumentError(
                    f"positions {part.start} to {part.stop} would split a repacked tile of {rows}"
                    f" by {columns}; cut the tensor first, and repack the shards"
                )


def _copy(w: QuantizedTensor, box: Box) -> QuantizedTensor:
    # A block that spans an axis is in every shard.
    blocks = tuple(
        range(part.start // extent, -(-part.stop // extent)) if extent else range(1)
        for part, extent in zip(box, block_extents(w.scheme, w._stored_shape), strict=True)
    )
    arrays: dict[str, _arrays.Array] = {"scales": None}
    packings: dict[str, Packing | Fragments] = {}
    for part, (dtype, shape) in _parts(w).items():
        data, bits = as_bytes(part, getattr(w, part)), TYPES[dtype].bits
        stored = w._packings.get(part)
        if isinstance(stored, Fragments):
            arrays[part], packings[part] = copy_tiles(data, shape, bits, box), stored
            continue
        data, packing = copy_box(data, stored, shape, bits, box if part == "values" else blocks)
        arrays[part] = (
            data if part in ("values", "zeros") else data.view(_arrays.numpy_dtype(dtype))
        )
        if packing:
            packings[part] = packing
    global_scale = w.global_scale
    if _arrays.is_array(global_scale):
        global_scale = _arrays.to_numpy("global_scale", global_scale).copy()
    return QuantizedTensor(
        scheme=w.scheme,
        shape=tuple(map(len, box)),
        global_scale=global_scale,
        whole_scale=w.whole_scale,
        packing=packings,
        **arrays,
    )
