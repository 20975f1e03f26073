"""Spells view types."""

from dataclasses import dataclass

import numpy as np
from oracle import Format

MLIR_TYPES = {
    "float4_e2m1fn": "f4E2M1FN",
    "float6_e2m3fn": "f6E2M3FN",
    "float6_e3m2fn": "f6E3M2FN",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e5m2": "f8E5M2",
    "float8_e8m0fnu": "f8E8M0FNU",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "tf32": "tf32",
    **{f"int{bits}": f"si{bits}" for bits in (2, 4, 8, 16)},
    **{f"uint{bits}": f"ui{bits}" for bits in (2, 4, 8, 16)},
}


def _extents(extents):
    return ["?" if extent is None else str(extent) for extent in extents]


def _scheme(format):
    fields = [MLIR_TYPES[format.element]]
    if format.block:
        fields.append(f"block = [{', '.join(_extents(format.block))}]")
    scale = _scheme(format.scale_format) if format.scale_format else MLIR_TYPES[format.scale]
    fields.append(f"scale = {scale}")
    if format.global_op:
        fields.append(f"global = {format.global_op}")
    if format.stores_zeros or format.zero_bias:
        fields.append(f"zero = {'stored + ' * format.stores_zeros}{format.zero_bias}")
    if format.float_zero:
        fields.append(f"zero = {MLIR_TYPES[format.float_zero]}")
    if format.offset:
        fields.append(f"offset = {MLIR_TYPES[format.offset]}")
    if format.table:
        fields.append(f"table = [{', '.join(f'{entry:.9e}' for entry in format.table)}]")
    return f"#qview.scheme<{', '.join(fields)}>"


@dataclass(frozen=True)
class View:
    """Prints as a `!qview.quantized_view`. None is a dynamic extent."""

    format: Format
    result: str = "float16"
    shape: tuple = (None,)
    known: str = "none"
    constant: float | None = None
    multiple_of: tuple | None = None
    values_align: int = 16
    scales_align: int = 16
    values_space: str = "global"
    scales_space: str = "global"
    writable: bool = False

    @property
    def type(self):
        return MLIR_TYPES[self.result]

    @property
    def scheme(self):
        return _scheme(self.format)

    def shaped(self, element):
        return "x".join([*_extents(self.shape), element])

    def __str__(self):
        known = self.known
        if self.constant is not None:
            known += f" = {float(np.float32(self.constant)):.17e}"
        fields = [self.shaped(self.type), self.scheme, f"#qview.known_scale<{known}>"]
        if self.multiple_of:
            fields.append(f"multiple_of = {list(self.multiple_of)}")
        for name, space, align in (
            ("values", self.values_space, self.values_align),
            ("scales", self.scales_space, self.scales_align),
        ):
            if (space, align) != ("global", 16):
                fields.append(f"{name} = <space = {space}, align = {align}>")
        if self.writable:
            fields.append("writable = true")
        return f"!qview.quantized_view<{', '.join(fields)}>"
