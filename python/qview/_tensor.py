"""Packed codes with their scales: the Python side of `!qview.quantized_view`."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _arrays, _checks, _layouts, _parts
from ._arrays import Array
from ._errors import ArgumentError
from ._host_functions import dequantizer, repacker, view_type
from ._kernel import choose_chip
from ._packing import Fragments, Packing, as_layout, count_fragment_bytes
from ._scheme import Scheme, block_extents, is_symmetric, packed_shape, resolve
from ._types import TYPES, name_of

_RESULTS = ("float16", "bfloat16", "float32", "float64", "tf32")
_SCHEDULES = (None, "tma", "direct", "general")
#: In the order of `QViewGlobalLevel`.
_GLOBAL_OPS = (None, "mul", "div")
_PARTS = ("values", "scales", "zeros", "offsets")
P = TypeVar("P", bound=Packing | Fragments)


class QuantizedTensor:
    """Packed codes and their scales. It holds the caller's arrays, and copies none of them.

    `values` is uint8: each row of the last axis is a little-endian bit stream that starts on a
    byte. `scales` and `offsets` have one entry for each block, in their own dtype or, for 8-bit
    types, as uint8. `zeros` has one too, packed like `values`. All may be flat, or leave out axes
    of extent 1. `global_scale` is a number, or a float32 array of one element. `whole_scale` is
    one number that replaces every level. `packing` describes buffers that lie otherwise.

    Transposing, indexing and reshaping give tensors over the same buffers.
    """

    __module__ = "qview"

    def __init__(
        self,
        values: Array,
        scales: Array | QuantizedTensor | float | None,
        scheme: Scheme | str,
        shape: int | Sequence[int],
        global_scale: Array | float | None = None,
        whole_scale: float | None = None,
        zeros: Array | float | None = None,
        *,
        offsets: Array | float | None = None,
        packing: Packing | Mapping[str, Packing | Fragments] | None = None,
    ) -> None:
        self._scheme = scheme = resolve(scheme, global_scale is not None, zeros is not None)
        self._stored_shape = shape = _checks.integers("shape", shape, low=0)
        parts = _parts.parts_of(scheme, shape)
        _checks.size("shape", shape)
        self._whole_scale = None
        if whole_scale is not None:
            self._whole_scale = _parts.to_float32("whole_scale", whole_scale)
        elif scales is None:
            raise ArgumentError("scales: expected an array, or a whole_scale instead; got None")
        elif scheme.global_op and global_scale is None:
            raise ArgumentError(f"global_scale: expected one for the two-level {scheme}, got None")
        if scheme.stores_zeros and zeros is None:
            raise ArgumentError(f"zeros: expected an array for {scheme}, got None")
        if (scheme.offset is None) != (offsets is None):
            raise ArgumentError(f"offsets: expected {scheme.offset} for {scheme}")

        buffers: dict[str, Any] = dict(zip(_PARTS, (values, scales, zeros, offsets), strict=True))
        packings = packings_of(packing)
        self._device = _arrays.describe("values", values).device
        #: Of the buffers that are not dense.
        self._packings: dict[str, Packing | Fragments] = {}
        for name, part in parts.items():
            if (array := buffers[name]) is None:
                continue
            if name == "scales" and isinstance(scheme.scale, Scheme):
                _check_quantized_scales(array, scheme.scale, part.shape, name in packings)
            elif name not in packings:
                buffers[name] = _parts.checked(name, array, part, scheme, shape)
            elif name == "scales" and whole_scale is not None:
                # A type with a whole scale has no place for their packing.
                buffers[name] = None
            else:
                _parts.check_words(name, array, part.dtype)
                self._packings[name] = packings[name]
        self._values, self._scales, self._zeros, self._offsets = buffers.values()

        self._chain: _layouts.Chain = ()
        self._global_scale = None
        if _arrays.is_array(global_scale):
            self._global_scale = _parts.global_array(global_scale)
        elif global_scale is not None:
            self._global_scale = _parts.to_float32("global_scale", global_scale)
        self._describe()

    def _describe(self) -> None:
        """Works out what a launch reads (see python/Runtime/Arguments.cpp), and the type."""
        rank = len(self._stored_shape)
        packed = {part: as_layout(given, part, rank) for part, given in self._packings.items()}
        scheme, layouts = self._scheme, (*packed.values(), *self._chain)
        is_nested = isinstance(self._scales, QuantizedTensor)
        extras = (
            self._zeros,
            scheme.zero_bias,
            self._offsets,
            scheme.offset and TYPES[scheme.offset].mlir,
            scheme.table and np.array(scheme.table, np.float32),
            self._scales if is_nested else None,
            layouts,
        )
        is_plain = is_symmetric(scheme) and not is_nested and not layouts
        in_register = isinstance(self._global_scale, float)
        global_scale = self._global_scale
        if in_register:
            global_scale = np.array(global_scale, np.float32)
            # What a kernel wrote here would never reach the number.
            global_scale.flags.writeable = False
        self._fields = (
            self._stored_shape,
            TYPES[scheme.element].mlir,
            "f32" if isinstance(scheme.scale, Scheme) else TYPES[scheme.scale].mlir,
            tuple(extent or 0 for extent in block_extents(scheme, self._stored_shape)),
            _GLOBAL_OPS.index(scheme.global_op),
            self._values,
            None if is_nested else self._scales,
            global_scale,
            self._whole_scale,
            None if is_plain else extras,
        )

        known = "whole" if self._whole_scale is not None else "global" if in_register else "none"
        parameters = [scheme.mlir, f"#qview.known_scale<{known}>"]
        parameters += [f"{part} = <layout = {given.mlir}>" for part, given in packed.items()]
        if self._chain:
            *rows, columns = self._stored_shape
            if columns % _layouts.WIDE == 0:
                parameters.append(f"multiple_of = {[1] * len(rows) + [_layouts.WIDE]}")
            chain = "".join(f" to {layout.mlir}" for layout in self._chain)
            parameters.append(f"layout = <{'?x' * len(rows)}?{chain}>")
        self._parameters = ", ".join(parameters)

    @property
    def values(self) -> Array:
        """The stored buffer, as for `scales`, `zeros` and `offsets`: no layout changes it."""
        return self._values

    @property
    def scales(self) -> Array | QuantizedTensor | None:
        return self._scales

    @property
    def zeros(self) -> Array | None:
        return self._zeros

    @property
    def offsets(self) -> Array | None:
        return self._offsets

    @property
    def scheme(self) -> Scheme:
        return self._scheme

    @property
    def shape(self) -> tuple[int, ...]:
        return self._chain[-1].shape if self._chain else self._stored_shape

    @property
    def global_scale(self) -> Array | float | None:
        return self._global_scale

    @property
    def whole_scale(self) -> float | None:
        return self._whole_scale

    @property
    def nbytes(self) -> int:
        """The size of the stored buffers, with every level of scales."""
        total = 4 * (self._global_scale is not None) + 4 * (self._whole_scale is not None)
        parts = (self._values, self._scales, self._zeros, self._offsets)
        # One buffer may hold several parts, as GGUF's records do.
        for part in {id(part): part for part in parts}.values():
            if isinstance(part, QuantizedTensor):
                total += part.nbytes
            elif part is not None:
                found = _arrays.describe("array", part)
                total += math.prod(found.shape) * TYPES[found.dtype].bits // 8
        return total

    def _with_buffers(self, **changes: Any) -> QuantizedTensor:
        """The stored tensor, without layouts, and with other arguments for its constructor."""
        names = (*_PARTS, "scheme", "global_scale", "whole_scale")
        own = {name: getattr(self, name) for name in names}
        own |= {"shape": self._stored_shape, "packing": self._packings}
        return QuantizedTensor(**own | changes)

    def _with_chain(self, chain: _layouts.Chain) -> QuantizedTensor:
        if len(chain) > _layouts.MAX_LAYOUTS:
            raise ArgumentError(
                f"expected at most {_layouts.MAX_LAYOUTS} slices, transposes and reshapes"
                " over one tensor"
            )
        view = copy.copy(self)
        view._chain = chain
        _checks.size("shape", view.shape)
        view._describe()
        return view

    def transpose(self, *axes: Any) -> QuantizedTensor:
        """Reorders the axes as NumPy does; by default it reverses them."""
        order = _spread("axes", axes) or range(len(self.shape))[::-1]
        return self._with_chain(_layouts.permuted(self._chain, self.shape, order))

    @property
    def T(self) -> QuantizedTensor:
        return self.transpose()

    def reshape(self, *shape: Any) -> QuantizedTensor:
        """The same elements in another shape, in row-major order. One extent may be -1."""
        return self._with_chain(_layouts.reshaped(self._chain, self.shape, _spread("shape", shape)))

    def __getitem__(self, key: Any) -> QuantizedTensor:
        return self._with_chain(_layouts.indexed(self._chain, self.shape, key))

    def repack(self, dtype: object = "float16", *, device: str | None = None) -> QuantizedTensor:
        """The same tensor, with a copy of the codes in the order that `linear` reads fastest.

        `dtype`, float16 or bfloat16, is that of the activations; the other works, but gains less.
        `to_dense` undoes it.
        """
        packing = Fragments(name_of(dtype))
        as_layout(packing, "values", len(self._stored_shape))
        size = count_fragment_bytes(self._stored_shape, TYPES[self._scheme.element].bits)
        return self._with_codes((size,), {"values": packing}, device)

    def to_dense(self, *, device: str | None = None) -> QuantizedTensor:
        """The same tensor, with a copy of the codes in the default packing."""
        return self._with_codes(packed_shape(self._scheme.element, self._stored_shape), {}, device)

    def _with_codes(
        self, shape: tuple[int, ...], packing: dict[str, Packing | Fragments], device: str | None
    ) -> QuantizedTensor:
        stored = self._packings.get("values")
        if isinstance(stored, Packing) and any(axis[-1] == (0, 0) for axis in stored._digits):
            raise ArgumentError(
                "expected codes that each belong to one block, got some that an index assigns to"
                " blocks, as act-order does; `linear` takes them as they are"
            )
        packings = packing | {p: v for p, v in self._packings.items() if p != "values"}
        values = _arrays.new(self._values, self._device, shape, "uint8")
        source, target = self._with_chain(()), self._with_buffers(values=values, packing=packings)
        chip = choose_chip(None, device or self._device)
        kernel = repacker(source.mlir_type(), target.mlir_type(writable=True), chip)
        kernel.call(source, target, device=device)
        if self._device is None:
            target = target._with_buffers(values=_arrays.from_numpy(values, like=self._values))
        return target._with_chain(self._chain)

    def mlir_type(self, dtype: object = "float32", *, writable: bool = False) -> str:
        """The type of a kernel argument that takes this tensor, or one like it in another shape.

        With layouts, the type also holds their kinds, and which numbers are multiples of 32.
        """
        parameters = self._parameters + ", writable = true" * writable
        return view_type(len(self.shape), _result(dtype), parameters)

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

        `dtype` is float16, bfloat16, float32, float64 or "tf32", which comes as float32. By
        default it is that of `out`, or else float32. `schedule` forces "tma", "direct" or
        "general", and is refused if it does not fit.
        """
        if dtype is None:
            dtype = "float32" if out is None else _arrays.describe("out", out).dtype
        result = dtype if isinstance(dtype, str) and dtype in _RESULTS else _result(dtype)
        if schedule is not None:
            _checks.one_of("schedule", schedule, _SCHEDULES)
        chip = choose_chip(chip, device or self._device)
        key = (len(self.shape), result, self._parameters, chip, bool(portable))
        if out is not None:
            try:
                dequantizer(*key).call(self, out, schedule=schedule, device=device)
            except ArgumentError:
                # Asking first would cost every call about as much as its launch.
                if _arrays.describe("out", out).is_dense:
                    raise
                dequantizer(*key, strided=True).call(self, out, schedule=schedule, device=device)
            return out
        held = "float32" if result == "tf32" else result
        out = _arrays.new(self._values, self._device, self.shape, held)
        dequantizer(*key).call(self, out, schedule=schedule, device=device)
        return out if self._device else _arrays.from_numpy(out, like=self._values)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        """NumPy would otherwise wrap the tensor in an array of one object."""
        raise ArgumentError(
            "expected an array, got a QuantizedTensor; call its dequantize(), or qview.linear"
        )

    def __repr__(self) -> str:
        return f"<qview.QuantizedTensor {self.shape} of {self._scheme}>"


def packings_of(packing: Packing | Mapping[str, P] | None) -> Mapping[str, Packing | P]:
    packings = {"values": packing} if isinstance(packing, Packing) else packing or {}
    if not isinstance(packings, Mapping) or not all(
        part in _PARTS and isinstance(value, Packing | Fragments)
        for part, value in packings.items()
    ):
        raise ArgumentError(
            f"packing: expected a Packing, or a dict of them for some of {_PARTS}; got {packing!r}"
        )
    return packings


def _check_quantized_scales(
    scales: object, scheme: Scheme, shape: tuple[int, ...], has_packing: bool
) -> None:
    if has_packing:
        raise ArgumentError("packing: expected none for quantized scales, which are always dense")
    if not (
        isinstance(scales, QuantizedTensor)
        and (scales.scheme, scales.shape, scales.whole_scale) == (scheme, shape, None)
        and not (scales._packings or scales._chain)
    ):
        raise ArgumentError(
            f"scales: expected a dense QuantizedTensor {shape} of {scheme}, got {scales!r:.200}"
        )


def _spread(what: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """As in NumPy, numbers may come one by one or in one sequence."""
    return _checks.sequence(what, arguments[0]) if len(arguments) == 1 else arguments


def _result(dtype: object) -> str:
    return _checks.one_of("dtype", name_of(dtype), _RESULTS)
