"""Slices, transposes and reshapes of a quantized tensor, as the dialect's layouts.

Extents and offsets are left out of a layout's type, so that one kernel serves many tensors.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _checks
from ._arrays import Array
from ._errors import ArgumentError
from ._scheme import MAX_RANK

Shape = tuple[int, ...]
#: Rows that are multiples of this are worth kernels of their own, with wide loads.
WIDE = 32
MAX_LAYOUTS = 16


class Layout(NamedTuple):
    """A launch reads the first three; see python/Runtime/Arguments.cpp."""

    kind: str
    numbers: tuple[int, ...]
    indices: Array | None
    mlir: str
    #: Of the result.
    shape: Shape = ()


Chain = tuple[Layout, ...]


class OutOfRangeError(ArgumentError, IndexError):
    """Also ends an iteration over rows."""


def _dynamic(numbers: Iterable[int]) -> str:
    return ", ".join(f"?*{WIDE}" if number % WIDE == 0 else "?" for number in numbers)


def permuted(chain: Chain, shape: Shape, axes: Sequence[int]) -> Chain:
    rank = len(shape)
    given = _checks.integers("axes", axes, rank, -rank, rank - 1)
    order = tuple(axis % rank for axis in given)
    if len(set(order)) != rank:
        raise ArgumentError(f"axes: expected each of the {rank} axes once, got {given}")
    result = tuple(shape[axis] for axis in order)
    if chain and chain[-1].kind == "permute":
        chain, order = chain[:-1], tuple(chain[-1].numbers[axis] for axis in order)
    if order == tuple(range(rank)):
        return chain
    text = f"#qview.permute<{', '.join(map(str, order))}>"
    return (*chain, Layout("permute", order, None, text, result))


def reshaped(chain: Chain, shape: Shape, sizes: Sequence[int]) -> Chain:
    given = _checks.integers("shape", sizes, low=-1)
    if not 1 <= len(given) <= MAX_RANK:
        raise ArgumentError(f"shape: expected 1 to {MAX_RANK} axes, got {given!s:.100}")
    count, known = math.prod(shape), math.prod(size for size in given if size != -1)
    result = tuple(count // (known or 1) if size == -1 else size for size in given)
    if math.prod(result) != count or given.count(-1) > (known > 0):
        raise ArgumentError(
            f"shape: expected one with the {count} elements of {shape}, got {given}"
        )
    if result == shape:
        return chain
    if chain and chain[-1].kind == "reshape":
        chain = chain[:-1]
    return (*chain, Layout("reshape", result, None, f"#qview.reshape<{_dynamic(result)}>", result))


def _sliced(chain: Chain, shape: Shape, ranges: Sequence[range]) -> Chain:
    if all(part == range(extent) for part, extent in zip(ranges, shape, strict=True)):
        return chain
    sizes = tuple(map(len, ranges))
    starts = [part.start if part else 0 for part in ranges]
    steps = [part.step if len(part) > 1 else 1 for part in ranges]
    if chain and chain[-1].kind == "slice":
        chain, earlier = chain[:-1], chain[-1].numbers
        for axis, step in enumerate(earlier[-len(shape) :]):
            starts[axis], steps[axis] = earlier[axis] + starts[axis] * step, steps[axis] * step
    step_list = ", ".join("1" if step == 1 else "?" for step in steps)
    text = f"#qview.slice<at [{_dynamic(starts)}] size [{_dynamic(sizes)}] step [{step_list}]>"
    return (*chain, Layout("slice", (*starts, *sizes, *steps), None, text, sizes))


@_checks.allocating("index")
def _gathered(chain: Chain, shape: Shape, axis: int, indices: Array) -> Chain:
    if not _arrays.is_array(indices):
        indices = _checks.sequence("index", indices)
        if any(isinstance(index, bool) for index in indices):
            raise ArgumentError("index: expected integers, got a mask; use numpy.flatnonzero")
        indices = np.array(_checks.integers("index", indices), np.int64)
    found = _arrays.describe("index", indices)
    usable = "int" in found.dtype if found.gpu is None else found.dtype == "int32"
    if len(found.shape) != 1 or not usable:
        raise ArgumentError(
            "index: expected one axis of integers, which on a GPU are int32,"
            f" got {found.dtype} of shape {found.shape}"
        )
    if found.gpu is None:
        host, extent = _arrays.to_numpy("index", indices), min(shape[axis], 2**31)
        if (wrong := host[(host < -extent) | (host >= extent)]).size:
            raise OutOfRangeError(f"index: expected {-extent} to {extent - 1}, got {wrong[0]}")
        indices = (host.astype(np.int64) % max(shape[axis], 1)).astype(np.int32)
    result = (*shape[:axis], *found.shape, *shape[axis + 1 :])
    text = f"#qview.gather<axis {axis} size ?>"
    return (*chain, Layout("gather", (*found.shape, axis), indices, text, result))


def _is_list(entry: Any) -> bool:
    return isinstance(entry, list | range) or (_arrays.is_array(entry) and len(entry.shape) > 0)


def _without_ellipsis(key: Any, rank: int) -> list[Any]:
    entries = list(key) if isinstance(key, tuple) else [key]
    places = [place for place, entry in enumerate(entries) if entry is Ellipsis]
    missing = rank - sum(entry is not None and entry is not Ellipsis for entry in entries)
    if missing < 0 or len(places) > 1:
        raise OutOfRangeError(f"index: expected at most {rank} entries and one '...', got {key}")
    place = places[0] if places else len(entries)
    entries[place : place + 1] = [slice(None)] * missing
    return entries


def _range_of(entry: Any, extent: int) -> range:
    if isinstance(entry, slice):
        try:
            return range(extent)[entry]
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"index: {error}") from None
    if isinstance(entry, bool):
        raise ArgumentError(f"index: expected an integer, got {entry}")
    index = _checks.integer("index", entry)
    if not -extent <= index < extent:
        raise OutOfRangeError(f"index: expected {-extent} to {extent - 1}, got {index}")
    return range(index % extent, index % extent + 1)


def indexed(chain: Chain, shape: Shape, key: Any) -> Chain:
    """NumPy's indexing: integers, slices, `...` and `None`, or one list in place of integers."""
    entries = _without_ellipsis(key, len(shape))
    axes = [entry for entry in entries if entry is not None]
    for axis, entry in enumerate(axes):
        if _is_list(entry):
            if sum(not isinstance(other, slice) for other in axes) > 1:
                raise ArgumentError("index: expected only slices beside a list; index in two steps")
            chain = _gathered(chain, shape, axis, entry)
            shape = chain[-1].shape
    ranges = [
        range(extent) if _is_list(entry) else _range_of(entry, extent)
        for entry, extent in zip(axes, shape, strict=True)
    ]
    lengths, result = map(len, ranges), []
    for entry in entries:
        length = 1 if entry is None else next(lengths)
        if entry is None or isinstance(entry, slice) or _is_list(entry):
            result.append(length)
    if not result:
        raise ArgumentError("index: expected one that leaves an axis; use a slice such as 3:4")
    return reshaped(_sliced(chain, shape, ranges), tuple(map(len, ranges)), result)


def restored(chain: Chain, shape: Shape, kind: str, numbers: Shape, indices: Array | None) -> Chain:
    """Adds the layout that has this kind and these numbers."""
    if _checks.one_of("layout", kind, ("permute", "reshape", "gather", "slice")) == "permute":
        return permuted(chain, shape, numbers)
    if kind == "reshape":
        return reshaped(chain, shape, numbers)
    rank = len(shape)
    if kind == "gather":
        return _gathered(chain, shape, _checks.integer("axis", numbers[1], 0, rank - 1), indices)
    starts, steps = numbers[:rank], numbers[-rank:]
    sizes = _checks.integers("a slice's sizes", numbers[rank:-rank], rank, low=0)
    ranges = [range(a, a + n * s, s) for a, n, s in zip(starts, sizes, steps, strict=True)]
    for part, extent in zip(ranges, shape, strict=True):
        if part and not (part[0] in range(extent) and part[-1] in range(extent)):
            raise OutOfRangeError(f"expected a slice within shape {shape}, got {ranges}")
    return _sliced(chain, shape, ranges)
