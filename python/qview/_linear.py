"""y = x · wᵀ, by the kernels of `qview.matmul`."""

import functools
import json
import math
from collections.abc import Sequence

import numpy as np

from . import _arrays, _checks, _runtime
from ._arrays import Array, Description
from ._errors import ArgumentError
from ._host_functions import memref_type, multiplier
from ._kernel import choose_chip
from ._schedule import Schedule, as_schedule
from ._tensor import QuantizedTensor
from ._types import TYPES

_FLOATS = ("float16", "bfloat16", "float32")
_INTEGERS = ("int32", "int64")


def linear(
    x: Array,
    w: QuantizedTensor,
    bias: Array | None = None,
    out: Array | None = None,
    *,
    expert_offsets: Array | Sequence[int] | None = None,
    tokens: Array | Sequence[int] | None = None,
    expert_scales: Array | None = None,
    workspace: Array | None = None,
    schedule: Schedule | str | None = None,
    chip: str | None = None,
    portable: bool = False,
    device: str | None = None,
) -> Array:
    """Gives `x @ w.T + bias`, as an array of the kind and dtype of `x`, or in `out`.

    `x` is float16, bfloat16 or float32, which is rounded to tf32. Its last axis is K, and it may
    have any others, and any strides. `w` is N by K.

    With `expert_offsets`, `w` is E by N by K, and expert `e` makes the result's rows from
    `expert_offsets[e]` to `expert_offsets[e + 1]`. `tokens` gives the row of `x` for each row of
    the result. `expert_scales` has a further global scale for each expert, and `bias` a row.

    `workspace` is a uint8 array for partial sums, which are otherwise allocated for each call.
    `schedule` replaces the choice of the cost model, or of `autotune`.
    """
    if not isinstance(w, QuantizedTensor):
        raise ArgumentError(f"w: expected a QuantizedTensor, got {type(w).__name__}")
    source = _arrays.describe("x", x)
    _checks.one_of("the dtype of x", source.dtype, _FLOATS)
    _check_weights(source, w, has_experts=expert_offsets is not None)
    leading, extras = source.shape[:-1], {}
    if tokens is not None:
        extras["tokens"] = _as_indices("tokens", tokens)
        leading = extras["tokens"][1].shape
    count, shape = math.prod(leading), (*leading, w.shape[-2])
    if bias is not None:
        extras["bias"] = _check("bias", bias, _FLOATS, w.shape[:-1])
    if expert_offsets is not None:
        extras["experts"] = _as_offsets(expert_offsets, w.shape[0], count, fills=out is None)
    if expert_scales is not None:
        if expert_offsets is None:
            raise ArgumentError("expert_scales: expected them only beside expert_offsets")
        extras["expert_scales"] = _check("expert_scales", expert_scales, ["float32"], w.shape[:1])
    if workspace is not None:
        extras["workspace"] = _check("workspace", workspace, ("uint8", "int8"), None)

    result = _arrays.new(x, source.device, shape, source.dtype) if out is None else out
    _, target = _check("out", result, _FLOATS, shape)
    matrix, found = as_matrix("x", x, source)
    y, written = as_matrix("out", result, target)

    device = source.device if device is None else device
    if schedule is None and not extras.keys() & {"experts", "tokens"} and chip is None:
        schedule = find_tuned(describe_problem(found, w, device))
    kernel = multiplier(
        _matrix_type(found),
        w.mlir_type(source.dtype),
        _matrix_type(written),
        tuple((name, _extra_type(name, given)) for name, (_, given) in extras.items()),
        None if schedule is None else as_schedule(schedule),
        choose_chip(chip, device),
        bool(portable),
    )
    kernel.call(matrix, w, y, *(array for array, _ in extras.values()), device=device)
    if written.address != target.address:
        result[...] = y.reshape(shape)
    return _arrays.from_numpy(result, x) if out is None and source.gpu is None else result


def _check_weights(x: Description, w: QuantizedTensor, has_experts: bool) -> None:
    if len(w.shape) != 2 + has_experts:
        raise ArgumentError(
            f"w: expected shape (N, K), or (E, N, K) beside expert_offsets; got {w.shape}"
        )
    if x.shape[-1:] != w.shape[-1:]:
        raise ArgumentError(
            f"x: expected a last axis of {w.shape[-1]}, for w of shape {w.shape};"
            f" got shape {x.shape}"
        )


def _check(
    what: str, array: Array, dtypes: Sequence[str], shape: tuple[int, ...] | None
) -> tuple[Array, Description]:
    """Without a `shape`, the array has one axis."""
    found = _arrays.describe(what, array)
    _checks.one_of(f"the dtype of {what}", found.dtype, dtypes)
    if len(found.shape) != 1 if shape is None else found.shape != shape:
        wanted = "one axis" if shape is None else f"shape {shape}"
        raise ArgumentError(f"{what}: expected {wanted}, got shape {found.shape}")
    return array, found


def _as_indices(
    what: str, indices: Array | Sequence[int], shape: tuple[int, ...] | None = None
) -> tuple[Array, Description]:
    if not _arrays.is_array(indices):
        indices = np.array(_checks.integers(what, indices), np.int64)
    return _check(what, indices, _INTEGERS, shape)


def _as_offsets(
    offsets: Array | Sequence[int], experts: int, rows: int, fills: bool
) -> tuple[Array, Description]:
    """Those on a GPU are not read, since that would wait for it."""
    array, found = _as_indices("expert_offsets", offsets, (experts + 1,))
    if found.gpu is None:
        host = _arrays.to_numpy("expert_offsets", array)
        steps = np.diff(host, prepend=0, append=rows)
        if (steps < 0).any() or (fills and (steps[0] or steps[-1])):
            raise ArgumentError(
                f"expert_offsets: expected them to rise from 0 to the {rows} rows of the result,"
                f" got {np.array2string(host, threshold=16)}"
            )
    return array, found


def as_matrix(what: str, array: Array, found: Description) -> tuple[Array, Description]:
    """Joins the leading axes. That copies if their strides differ."""
    if len(found.shape) == 2:
        return array, found
    with _checks.allocating(what):
        matrix = _arrays.reshaped(what, array, (math.prod(found.shape[:-1]), found.shape[-1]))
    return matrix, _arrays.describe(what, matrix)


def _matrix_type(found: Description) -> str:
    # An array on the host is aligned by copying it.
    is_aligned = found.gpu is None or found.address % 16 == 0
    if is_aligned and (found.strides[1] == 1 or found.shape[1] <= 1 or not found.shape[0]):
        return f"memref<?x?x{TYPES[found.dtype].mlir}, strided<[?, 1]>>"
    return memref_type(2, found.dtype, strided=True)


def _extra_type(name: str, found: Description) -> str:
    if name == "workspace":
        return "memref<?xi8>"
    return memref_type(len(found.shape), found.dtype, strided=True).replace("xsi", "xi")


def describe_problem(x: Description, w: QuantizedTensor, device: str | None) -> tuple[object, ...]:
    """What shares one result of tuning. M counts by its next power of two."""
    size = (x.shape[0] - 1).bit_length()
    # Most schedules need such rows.
    pitch = x.strides[0]
    has_aligned_rows = pitch >= x.shape[1] and pitch * TYPES[x.dtype].bits % 128 == 0
    types = _matrix_type(x), has_aligned_rows, w.mlir_type(x.dtype)
    return _runtime.device(device)[1], *types, w.shape, size


@functools.lru_cache(maxsize=4096)
def find_tuned(problem: tuple[object, ...]) -> Schedule | None:
    fields = json.loads(_runtime.read_note(json.dumps(problem)) or "null")
    return Schedule(**fields) if fields else None


def keep_tuned(problem: tuple[object, ...], schedule: Schedule | None) -> None:
    _runtime.write_note(json.dumps(problem), json.dumps(schedule and vars(schedule)))
    find_tuned.cache_clear()
