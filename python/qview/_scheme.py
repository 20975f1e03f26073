"""Quantization schemes: the Python side of `#qview.scheme`."""

from __future__ import annotations

import dataclasses
import functools
import struct
from collections.abc import Iterable, Sequence

from . import _checks
from ._errors import ArgumentError
from ._types import FLOAT_CODES, TYPES, name_of

MAX_RANK = 5

_ELEMENTS = (*FLOAT_CODES, *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (2, 4, 8, 16)))
_OFFSETS = ("float16", "bfloat16", "float32")
_SCALES = ("float8_e8m0fnu", "float8_e4m3fn", *_OFFSETS)


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Scheme:
    """How codes give values: `(decode(code) - zero) * scale + offset`. Immutable and hashable.

    `element`, `scale` and `offset` are ml_dtypes names, or dtypes; `scale` may also be the scheme
    of quantized scales. `block` gives the extents that share a scale, aligned to the trailing
    axes; `None` or -1 in it spans an axis, and no `block` means one scale for the tensor.
    `global_op`, "mul" or "div", adds a second, float32 level. The zero point is `zero_bias`, plus
    with `stores_zeros` one for each block. `table` lists `decode(code)` for an unsigned element.
    """

    __module__ = "qview"

    element: str
    block: tuple[int | None, ...] | None
    scale: str | Scheme
    global_op: str | None
    stores_zeros: bool
    zero_bias: int
    offset: str | None
    table: tuple[float, ...] | None

    def __init__(
        self,
        element: object,
        block: int | Sequence[int | None] | None = None,
        scale: object = "float32",
        *,
        global_op: str | None = None,
        stores_zeros: bool = False,
        zero_bias: int = 0,
        offset: object = None,
        table: Iterable[float] | None = None,
    ) -> None:
        extents = () if block is None else _checks.sequence("block", block)
        if len(extents) > MAX_RANK:
            raise ArgumentError(f"block: expected at most {MAX_RANK} extents, got {extents!s:.100}")
        if not isinstance(scale, Scheme):
            scale = _checks.one_of("scale", name_of(scale), _SCALES)
        elif scale.global_op or isinstance(scale.scale, Scheme):
            raise ArgumentError(f"scale: expected a scheme with one level of scales, got {scale}")
        name = _checks.one_of("element", name_of(element), _ELEMENTS)
        if table is not None and (stores_zeros or zero_bias):
            raise ArgumentError("table: expected no zero points beside it; use an offset")
        extents = tuple(
            None if e in (None, -1) else _checks.integer("block", e, 1) for e in extents
        )
        vars(self).update(
            element=name,
            block=extents or None,
            scale=scale,
            global_op=_checks.one_of("global_op", global_op, (None, "mul", "div")),
            stores_zeros=bool(stores_zeros),
            zero_bias=_checks.integer("zero_bias", zero_bias, -(2**16), 2**16),
            offset=None if offset is None else _checks.one_of("offset", name_of(offset), _OFFSETS),
            table=None if table is None else _checked_table(table, name),
        )

    @staticmethod
    def named(name: str) -> Scheme:
        """The scheme of a standard format, such as "mxfp4" or "nvfp4"."""
        try:
            return NAMED[_checks.one_of("scheme", name, NAMED)]
        except ArgumentError as error:
            raise ArgumentError(
                f"{error}. Others take a Scheme, as in Scheme('int4', 128)"
            ) from None

    @property
    def mlir(self) -> str:
        """The attribute's text, to put in a kernel's source."""
        fields = [TYPES[self.element].mlir]
        if self.block:
            fields.append(f"block = [{', '.join(str(extent or '?') for extent in self.block)}]")
        scale = self.scale if isinstance(self.scale, Scheme) else TYPES[self.scale]
        fields.append(f"scale = {scale.mlir}")
        if self.global_op:
            fields.append(f"global = {self.global_op}")
        zero = ["stored"] * self.stores_zeros + [str(self.zero_bias)] * bool(self.zero_bias)
        if zero:
            fields.append(f"zero = {' + '.join(zero)}")
        if self.offset:
            fields.append(f"offset = {TYPES[self.offset].mlir}")
        if self.table:
            fields.append(_spell_table(struct.pack(f"{len(self.table)}f", *self.table)))
        return f"#qview.scheme<{', '.join(fields)}>"

    # By the text, in which a table's -0 differs from 0.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheme) and self.mlir == other.mlir

    def __hash__(self) -> int:
        return hash(self.mlir)

    def __repr__(self) -> str:
        options = list(vars(self).items())[3:]
        given = "".join(f", {name}={value!r}" for name, value in options if value)
        return f"Scheme({self.element!r}, block={self.block}, scale={self.scale!r}{given})"


@functools.lru_cache(maxsize=64)
def _spell_table(entries: bytes) -> str:
    """Every layer of a checkpoint repeats its tables. As bytes, -0 is another key than 0."""
    return f"table = [{', '.join(f'{entry:.8e}' for (entry,) in struct.iter_unpack('f', entries))}]"


def _checked_table(table: Iterable[float], element: str) -> tuple[float, ...]:
    _checks.one_of("element, beside a table", element, ("uint2", "uint4", "uint8"))
    entries = _checks.sequence("table", table)
    if len(entries) != (count := 2 ** TYPES[element].bits):
        raise ArgumentError(f"table: expected {count} entries for {element}, got {len(entries)}")
    if hasattr(table, "tolist"):
        entries = table.tolist()
    for entry in entries:
        if not abs(number := _checks.real("table", entry)) < 2.0**128 - 2.0**103:
            raise ArgumentError(f"table: expected numbers that are finite in float32, got {number}")
    return struct.unpack(f"{count}f", struct.pack(f"{count}f", *entries))


NAMED = {
    "mxfp4": Scheme("float4_e2m1fn", 32, "float8_e8m0fnu"),
    "mxfp6_e2m3": Scheme("float6_e2m3fn", 32, "float8_e8m0fnu"),
    "mxfp6_e3m2": Scheme("float6_e3m2fn", 32, "float8_e8m0fnu"),
    "mxfp8_e4m3": Scheme("float8_e4m3fn", 32, "float8_e8m0fnu"),
    "mxfp8_e5m2": Scheme("float8_e5m2", 32, "float8_e8m0fnu"),
    "nvfp4": Scheme("float4_e2m1fn", 16, "float8_e4m3fn", global_op="mul"),
}


def resolve(scheme: Scheme | str, has_global_scale: bool, has_zeros: bool) -> Scheme:
    """Looks up a name. A global scale multiplies unless the scheme says otherwise."""
    if not isinstance(scheme, Scheme):
        scheme = Scheme.named(scheme)
    if has_global_scale and not scheme.global_op:
        scheme = dataclasses.replace(scheme, global_op="mul")
    if has_zeros and not scheme.stores_zeros:
        scheme = dataclasses.replace(scheme, stores_zeros=True)
    return scheme


def is_symmetric(scheme: Scheme) -> bool:
    """Whether a value is just its code times a scale."""
    return not (scheme.stores_zeros or scheme.zero_bias or scheme.offset or scheme.table)


def block_extents(scheme: Scheme, shape: tuple[int, ...]) -> tuple[int | None, ...]:
    """The block's extent on each axis of a tensor; `None` where it spans the axis."""
    if not 1 <= len(shape) <= MAX_RANK:
        raise ArgumentError(f"shape: expected 1 to {MAX_RANK} axes, got {shape!s:.100}")
    if not scheme.block:
        return (None,) * len(shape)
    if len(scheme.block) > len(shape):
        raise ArgumentError(
            f"shape: expected at least as many axes as the block {scheme.block}, got {shape}"
        )
    return (1,) * (len(shape) - len(scheme.block)) + scheme.block


def scales_shape(scheme: Scheme, shape: tuple[int, ...]) -> tuple[int, ...]:
    extents = block_extents(scheme, shape)
    return tuple(-(-size // e) if e else 1 for size, e in zip(shape, extents, strict=True))


def packed_shape(element: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], -(-shape[-1] * TYPES[element].bits // 8))
