"""What a quantized tensor means: value = round((decode(code) - zero) * s + offset) in float32."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .packing import pack
from .scalars import BITS, Array, decode, encode, round_to

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Format:
    element: str
    scale: str
    # Extents on the trailing axes. None spans an axis, and no block at all spans the tensor.
    block: tuple[int | None, ...] | None = None
    # How the second level applies: "mul" or "div".
    global_op: str | None = None
    stores_zeros: bool = False
    zero_bias: int = 0
    offset: str | None = None
    table: tuple[float, ...] | None = None
    # Of quantized scales, whose type is then float32.
    scale_format: "Format | None" = None
    # The type of stored zero points that are floats, not codes.
    float_zero: str | None = None

    @property
    def bits(self) -> int:
        return BITS[self.element]

    def extents(self, rank: int) -> tuple[int | None, ...]:
        """The block's extent on every axis, or None where it spans the axis."""
        if self.block is None:
            return (None,) * rank
        return (1,) * (rank - len(self.block)) + self.block

    def scale_shape(self, shape: Shape) -> Shape:
        """A block that spans an axis takes one scale. A partial block takes a whole one."""
        pairs = zip(shape, self.extents(len(shape)), strict=True)
        return tuple(1 if extent is None else -(-size // extent) for size, extent in pairs)

    def block_index(self, shape: Shape) -> tuple[Array, ...]:
        """An index into the scales that picks each element's own."""
        pairs = zip(shape, self.extents(len(shape)), strict=True)
        return np.ix_(*(np.arange(size) // (extent or max(size, 1)) for size, extent in pairs))

    def combine(self, scales: Array, global_scale: float | None) -> Array:
        """The float32 factor `s` of each block."""
        scales = round_to(scales, "float32")
        with np.errstate(all="ignore"):
            if self.global_op == "mul":
                return scales * np.float32(global_scale)
            if self.global_op == "div":
                return scales / np.float32(global_scale)
        return scales


FORMATS = {
    "mxfp4": Format("float4_e2m1fn", "float8_e8m0fnu", (32,)),
    "mxfp6_e2m3": Format("float6_e2m3fn", "float8_e8m0fnu", (32,)),
    "mxfp6_e3m2": Format("float6_e3m2fn", "float8_e8m0fnu", (32,)),
    "mxfp8_e4m3": Format("float8_e4m3fn", "float8_e8m0fnu", (32,)),
    "mxfp8_e5m2": Format("float8_e5m2", "float8_e8m0fnu", (32,)),
    "nvfp4": Format("float4_e2m1fn", "float8_e4m3fn", (16,), "mul"),
}


def _nearest_entries(values: Array, table: Array) -> Array:
    """Of two entries equally near, the smaller. NaN counts as 0."""
    order = np.argsort(table, kind="stable")
    clipped = np.clip(np.nan_to_num(values), table.min(), table.max()).astype(np.longdouble)
    return np.asarray(order[np.abs(clipped[..., None] - table[order]).argmin(-1)], np.uint8)


@dataclass
class Tensor:
    format: Format
    # One for each element, in the logical shape.
    codes: Array
    # In the format's scale type and scale shape. None when there is a whole scale.
    scales: Array | None
    global_scale: float | None = None
    # One factor that stands for every level.
    whole_scale: float | None = None
    # In the scales' shape: codes or float zero points, and numbers of the offset type.
    zeros: Array | None = None
    offsets: Array | None = None
    # What the scales were dequantized from.
    stored_scales: "Tensor | None" = None

    @property
    def shape(self) -> Shape:
        return self.codes.shape

    def packed(self) -> Array:
        return pack(self.codes, self.format.bits)

    def effective_scales(self) -> Array:
        """The factor `s` of each element."""
        if self.whole_scale is not None:
            return np.full(self.shape, self.whole_scale, np.float32)
        assert self.scales is not None and self.scales.shape == self.format.scale_shape(self.shape)
        factors = self.format.combine(self.scales, self.global_scale)
        return factors[self.format.block_index(self.shape)]

    def zero_points(self) -> Array:
        """The float32 zero point of each element."""
        points = np.full(self.shape, self.format.zero_bias, np.float32)
        if self.zeros is None:
            return points
        if self.format.float_zero:
            return round_to(self.zeros, "float32")[self.format.block_index(self.shape)]
        stored = decode(self.zeros, self.format.element)[self.format.block_index(self.shape)]
        return stored + points if self.format.zero_bias else stored

    def element_offsets(self) -> Array:
        assert self.offsets is not None
        return round_to(self.offsets, "float32")[self.format.block_index(self.shape)]

    def dequantize(self, result: str) -> Array:
        format = self.format
        with np.errstate(all="ignore"):
            if format.table:
                values = np.array(format.table, np.float32)[self.codes]
            else:
                values = decode(self.codes, format.element)
            if format.stores_zeros or format.zero_bias or format.float_zero:
                values = values - self.zero_points()
            values = values * self.effective_scales()
            if format.offset:
                values = values + self.element_offsets()
        return round_to(values, result)

    def encode(self, values: Array) -> Array:
        """The codes for `values` under this tensor's scales. A zero scale gives a zero quotient."""
        format, factors = self.format, self.effective_scales()
        with np.errstate(all="ignore"):
            values = np.asarray(values).astype(np.float32)
            if format.offset:
                values = values - self.element_offsets()
            quotients = np.where(factors == 0, np.float32(0), values / factors)
            if format.table:
                return _nearest_entries(quotients, np.array(format.table, np.float32))
            if "int" in format.element:
                quotients = np.rint(np.nan_to_num(quotients))
            if format.stores_zeros or format.zero_bias:
                quotients = quotients + self.zero_points()
        return encode(quotients, format.element)

    def read(
        self, positions: ArrayLike, width: int, result: str, fallback: ArrayLike = 0.0
    ) -> Array:
        """For each row of `positions`, `width` lanes along the last axis.

        A lane that is out of bounds gives the fallback: one value, or one for each lane.
        """
        lanes = np.repeat(np.asarray(positions, np.int64)[:, None, :], width, axis=1)
        # A position that wraps past 2**63 turns negative, and so stays out of bounds.
        lanes[..., -1] += np.arange(width)
        inside = ((lanes >= 0) & (lanes < self.shape)).all(axis=-1)
        values = np.broadcast_to(round_to(fallback, result), inside.shape).copy()
        values[inside] = self.dequantize(result)[tuple(lanes[inside].T)]
        return values
