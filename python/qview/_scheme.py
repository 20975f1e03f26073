"""Quantization schemes: the Python side of `#qview.scheme`."""

from __future__ import annotations

from collections.abc import Sequence

from . import _checks
from ._errors import ArgumentError
from ._types import TYPES, name_of

MAX_RANK = 5

FLOAT_ELEMENTS = (
    "float4_e2m1fn",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float8_e4m3fn",
    "float8_e5m2",
)
_ELEMENTS = (*FLOAT_ELEMENTS, "int2", "int4", "int8", "uint2", "uint4", "uint8")
_SCALES = ("float8_e8m0fnu", "float8_e4m3fn", "float16", "bfloat16", "float32")


class Scheme:
    """How codes and scales give values. Immutable and hashable.

    `element` and `scale` are ml_dtypes names, or dtypes. `block` gives the extents that share a
    scale, aligned to the trailing axes; `None` or -1 in it spans an axis, and no `block` means
    one scale for the tensor. `global_op`, "mul" or "div", adds a second, float32 level.
    """

    __module__ = "qview"

    def __init__(
        self,
        element: object,
        block: int | Sequence[int | None] | None = None,
        scale: object = "float32",
        global_op: str | None = None,
    ) -> None:
        extents = () if block is None else _checks.sequence(block)
        if len(extents) > MAX_RANK:
            raise ArgumentError(f"block: expected at most {MAX_RANK} extents, got {extents}")
        self._fields = (
            _checks.one_of("element", name_of(element), _ELEMENTS),
            tuple(None if e in (None, -1) else _checks.integer("block", e, 1) for e in extents),
            _checks.one_of("scale", name_of(scale), _SCALES),
            _checks.one_of("global_op", global_op, (None, "mul", "div")),
        )

    @staticmethod
    def named(name: str) -> Scheme:
        """The scheme of a standard format, such as "mxfp4" or "nvfp4"."""
        return _NAMED[_checks.one_of("scheme", name, _NAMED)]

    @property
    def element(self) -> str:
        return self._fields[0]

    @property
    def block(self) -> tuple[int | None, ...] | None:
        return self._fields[1] or None

    @property
    def scale(self) -> str:
        return self._fields[2]

    @property
    def global_op(self) -> str | None:
        return self._fields[3]

    @property
    def mlir(self) -> str:
        """The attribute's text, to put in a kernel's source."""
        fields = [TYPES[self.element].mlir]
        if self.block:
            fields.append(f"block = [{', '.join(str(extent or '?') for extent in self.block)}]")
        fields.append(f"scale = {TYPES[self.scale].mlir}")
        if self.global_op:
            fields.append(f"global = {self.global_op}")
        return f"#qview.scheme<{', '.join(fields)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheme) and self._fields == other._fields

    def __hash__(self) -> int:
        return hash(self._fields)

    def __repr__(self) -> str:
        level = f", global_op={self.global_op!r}" if self.global_op else ""
        return f"Scheme({self.element!r}, block={self.block}, scale={self.scale!r}{level})"


_NAMED = {
    "mxfp4": Scheme("float4_e2m1fn", 32, "float8_e8m0fnu"),
    "mxfp6_e2m3": Scheme("float6_e2m3fn", 32, "float8_e8m0fnu"),
    "mxfp6_e3m2": Scheme("float6_e3m2fn", 32, "float8_e8m0fnu"),
    "mxfp8_e4m3": Scheme("float8_e4m3fn", 32, "float8_e8m0fnu"),
    "mxfp8_e5m2": Scheme("float8_e5m2", 32, "float8_e8m0fnu"),
    "nvfp4": Scheme("float4_e2m1fn", 16, "float8_e4m3fn", "mul"),
}


def resolve(scheme: Scheme | str, has_global_scale: bool) -> Scheme:
    """Looks up a name. A global scale multiplies unless the scheme says otherwise."""
    if not isinstance(scheme, Scheme):
        scheme = Scheme.named(scheme)
    if has_global_scale and not scheme.global_op:
        return Scheme(scheme.element, scheme.block, scheme.scale, "mul")
    return scheme


def block_extents(scheme: Scheme, shape: tuple[int, ...]) -> tuple[int | None, ...]:
    """The block's extent on each axis of a tensor; `None` where it spans the axis."""
    if not 1 <= len(shape) <= MAX_RANK:
        raise ArgumentError(f"shape: expected 1 to {MAX_RANK} axes, got {shape}")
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


def values_shape(scheme: Scheme, shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-1], -(-shape[-1] * TYPES[scheme.element].bits // 8))
