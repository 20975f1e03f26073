"""Element types, by the names that NumPy, ml_dtypes and torch share."""

import re
from typing import NamedTuple


class ElementType(NamedTuple):
    mlir: str
    bits: int
    #: The `DLDataTypeCode`.
    dlpack: int


_INT, _UINT, _FLOAT = 0, 1, 2

TYPES = {
    "bool": ElementType("i1", 8, 6),
    **{f"int{bits}": ElementType(f"si{bits}", bits, _INT) for bits in (2, 4, 8, 16, 32, 64)},
    **{f"uint{bits}": ElementType(f"ui{bits}", bits, _UINT) for bits in (2, 4, 8, 16, 32, 64)},
    **{f"float{bits}": ElementType(f"f{bits}", bits, _FLOAT) for bits in (16, 32, 64)},
    "bfloat16": ElementType("bf16", 16, 4),
    "float8_e4m3fn": ElementType("f8E4M3FN", 8, 10),
    "float8_e5m2": ElementType("f8E5M2", 8, 12),
    "float8_e8m0fnu": ElementType("f8E8M0FNU", 8, 14),
    "float6_e2m3fn": ElementType("f6E2M3FN", 6, 15),
    "float6_e3m2fn": ElementType("f6E3M2FN", 6, 16),
    "float4_e2m1fn": ElementType("f4E2M1FN", 4, 17),
}

#: The floats that a scheme's elements can be: FP4, FP6 and FP8, but for the unsigned E8M0.
FLOAT_CODES = sorted(name for name in TYPES if re.fullmatch(r"float\d_\w+(?<!u)", name))
NAMES_BY_MLIR = {type.mlir: name for name, type in TYPES.items()}


def mlir_name(name: str) -> str:
    """tf32 is no dtype: its arrays are float32."""
    return name if name == "tf32" else TYPES[name].mlir


def name_of(dtype: object) -> str:
    """Takes a name, a NumPy dtype or scalar type, a torch dtype or a `qview.Element`."""
    if type(dtype).__module__ == "qview":
        dtype = getattr(dtype, "name", dtype)
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype)
    return name.rpartition(".")[2]
