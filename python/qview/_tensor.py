"""Packed codes with their scales: the Python side of `!qview.quantized_view`."""

import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays, _checks
from ._arrays import Array
from ._errors import ArgumentError
from ._kernel import Kernel, compile, default_chip
from ._scheme import Scheme, block_extents, resolve, scales_shape, values_shape
from ._types import TYPES, name_of

_RESULTS = ("float16", "bfloat16", "float32")
_SCHEDULES = (None, "tma", "direct", "general")
#: In the order of `QViewGlobalLevel`.
_GLOBAL_OPS = (None, "mul", "div")


class QuantizedTensor:
    """Packed codes and their scales. It holds the caller's arrays, and copies none of them.

    `values` is uint8: each row of the last axis is a little-endian bit stream that starts on a
    byte. `scales` has one entry for each block, in its own dtype or, for 8-bit types, as uint8.
    Both may be flat, or leave out axes of extent 1. `global_scale` is a number, or a float32
    array of one element. `whole_scale` is one number that replaces every level.
    """

    __module__ = "qview"

    def __init__(
        self,
        values: Array,
        scales: Array | float | None,
        scheme: Scheme | str,
        shape: int | Sequence[int],
        global_scale: Array | float | None = None,
        whole_scale: float | None = None,
    ) -> None:
        self._scheme = scheme = resolve(scheme, global_scale is not None)
        self._shape = shape = _checks.integers("shape", shape, low=0)
        block = tuple(extent or 0 for extent in block_extents(scheme, shape))
        self._whole_scale = None if whole_scale is None else to_float32("whole_scale", whole_scale)
        if whole_scale is None and scales is None:
            raise ArgumentError("scales: expected an array, or a whole_scale instead; got None")
        if whole_scale is None and scheme.global_op and global_scale is None:
            raise ArgumentError(f"global_scale: expected one for the two-level {scheme}, got None")

        found = _arrays.describe("values", values)
        if found.dtype != "uint8" and found.dtype != scheme.element:
            raise ArgumentError(f"values: expected packed uint8, got {found.dtype}")
        what = f"values, for {scheme.element} codes of shape {shape}"
        self._values = _arrays.with_shape(what, values, found, values_shape(scheme, shape))
        self._device = None if found.gpu is None else f"cuda:{found.gpu}"
        self._scales = None if scales is None else checked_scales(scales, scheme, shape)

        self._global_scale = global_buffer = None
        if _arrays.is_array(global_scale):
            self._global_scale = global_buffer = _checked_global_array(global_scale)
        elif global_scale is not None:
            self._global_scale = to_float32("global_scale", global_scale)
            global_buffer = np.array(self._global_scale, np.float32)

        # What a launch reads; see python/Runtime/Arguments.cpp.
        self._fields = (
            shape,
            TYPES[scheme.element].mlir,
            TYPES[scheme.scale].mlir,
            block,
            _GLOBAL_OPS.index(scheme.global_op),
            self._values,
            self._scales,
            global_buffer,
            self._whole_scale,
        )

    @property
    def values(self) -> Array:
        return self._values

    @property
    def scales(self) -> Array | None:
        return self._scales

    @property
    def scheme(self) -> Scheme:
        return self._scheme

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def global_scale(self) -> Array | float | None:
        return self._global_scale

    @property
    def whole_scale(self) -> float | None:
        return self._whole_scale

    @property
    def nbytes(self) -> int:
        """The size of the codes and of every level of scales."""
        total = int(np.prod(values_shape(self._scheme, self._shape)))
        if self._scales is not None:
            count = int(np.prod(scales_shape(self._scheme, self._shape)))
            total += count * TYPES[self._scheme.scale].bits // 8
        return total + 4 * (self._global_scale is not None) + 4 * (self._whole_scale is not None)

    def mlir_type(self, dtype: object = "float32") -> str:
        """The type of a kernel argument that takes this tensor, or another shape of its rank."""
        return _view_type(self._scheme, len(self._shape), self._known_scale(), _result(dtype))

    def dequantize(
        self,
        dtype: object = None,
        *,
        out: Array | None = None,
        chip: str | None = None,
        schedule: str | None = None,
        portable: bool = False,
        device: str | None = None,
    ) -> Array:
        """Runs a compiled kernel, and gives an array of the same kind as `values`, or `out`.

        `dtype` is float16, bfloat16 or float32; by default that of `out`, or else float32.
        `schedule` forces "tma", "direct" or "general", and is refused if it does not fit.
        """
        if dtype is None:
            dtype = "float32" if out is None else _arrays.describe("out", out).dtype
        result = _result(dtype)
        if schedule is not None:
            _checks.one_of("schedule", schedule, _SCHEDULES)
        chip = default_chip(device or self._device) if chip is None else _checks.text("chip", chip)
        kernel = _dequantizer(
            self._scheme, len(self._shape), self._known_scale(), result, chip, bool(portable)
        )
        if out is None and self._device is None:
            host = np.empty(self._shape, _arrays.numpy_dtype(result))
            kernel.call(self, host, schedule=schedule, device=device)
            return _arrays.from_numpy(host, like=self._values)
        if out is None:
            out = _arrays.empty_on_device(self._values, self._shape, result)
        kernel.call(self, out, schedule=schedule, device=device)
        return out

    def _known_scale(self) -> str:
        if self._whole_scale is not None:
            return "whole"
        return "global" if isinstance(self._global_scale, float) else "none"

    def __repr__(self) -> str:
        return f"<qview.QuantizedTensor {self._shape} of {self._scheme}>"


def _result(dtype: object) -> str:
    return _checks.one_of("dtype", name_of(dtype), _RESULTS)


def to_float32(what: str, value: Any) -> float:
    if _arrays.is_array(value) or isinstance(value, np.generic):
        host = np.asarray(value) if isinstance(value, np.generic) else _arrays.to_numpy(what, value)
        value = host.item() if host.size == 1 else host
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"{what}: expected one number, got {value!r}")
    with np.errstate(over="ignore"):
        return float(np.float32(float(value)))


def _checked_global_array(array: Array) -> Array:
    found = _arrays.describe("global_scale", array)
    if found.dtype != "float32":
        raise ArgumentError(f"global_scale: expected a number or float32, got {found.dtype}")
    return _arrays.with_shape("global_scale", array, found, ())


def checked_scales(scales: Array | float, scheme: Scheme, shape: tuple[int, ...]) -> Array:
    """The scales of a tensor of that shape, in its rank."""
    if isinstance(scales, np.generic) and scales.dtype.name in (scheme.scale, "uint8"):
        scales = np.asarray(scales)
    elif isinstance(scales, numbers.Real):
        number = to_float32("scales", scales)
        with np.errstate(over="ignore"):
            scales = np.array(number, np.float32).astype(_arrays.numpy_dtype(scheme.scale))
        if scheme.scale != "float32" and float(scales) != number:
            raise ArgumentError(f"scales: expected a {scheme.scale} value, got {number}")
    found = _arrays.describe("scales", scales)
    raw = ("uint8",) if TYPES[scheme.scale].bits == 8 else ()
    if found.dtype not in (scheme.scale, *raw):
        expected = " or ".join((scheme.scale, *raw))
        raise ArgumentError(f"scales: expected {expected}, got {found.dtype}")
    what = f"scales, for blocks of {scheme.block} in shape {shape}" if scheme.block else "scales"
    return _arrays.with_shape(what, scales, found, scales_shape(scheme, shape))


def _view_type(scheme: Scheme, rank: int, known_scale: str, result: str) -> str:
    shape = "?x" * rank + TYPES[result].mlir
    return f"!qview.quantized_view<{shape}, {scheme.mlir}, #qview.known_scale<{known_scale}>>"


@functools.lru_cache(maxsize=256)
def _dequantizer(
    scheme: Scheme, rank: int, known_scale: str, result: str, chip: str, portable: bool
) -> Kernel:
    source = f"""
        !view = {_view_type(scheme, rank, known_scale, result)}
        !out = memref<{"?x" * rank}{TYPES[result].mlir}>
        func.func @dequantize(%w: !view, %out: !out) {{
          qview.dequantize %w into %out : !view into !out
          return
        }}"""
    return compile(source, chip, portable=portable, source_name="<dequantize>")
