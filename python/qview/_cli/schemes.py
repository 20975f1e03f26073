"""Schemes by the short names that the command takes and prints."""

import dataclasses
import re

from .._errors import ArgumentError
from .._scheme import NAMED, Scheme

#: The quantiles of a normal distribution that bitsandbytes uses.
_NF4 = (
    *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
)
#: Each with its usual block. Their scales take the dtype of the weights.
_FAMILIES = {
    "int4": Scheme("int4", 128),
    "uint4": Scheme("uint4", 128, stores_zeros=True),
    "int8": Scheme("int8", (1, None)),
    "fp8": Scheme("float8_e4m3fn", (1, None)),
    "nf4": Scheme("uint4", 64, table=_NF4),
}
NAMES = (*NAMED, *_FAMILIES)


@dataclasses.dataclass(frozen=True)
class SchemeChoice:
    name: str
    scheme: Scheme

    @staticmethod
    def parse(text: str) -> "SchemeChoice":
        name, colon, block = text.strip().lower().replace("-", "_").partition(":")
        if name not in NAMES:
            raise ArgumentError(f"expected one of {', '.join(NAMES)}; got {text!r}")
        if name in NAMED and colon:
            raise ArgumentError(f"{name} has a fixed block, so expected no {colon + block!r}")
        scheme = (NAMED | _FAMILIES)[name]
        if colon:
            scheme = dataclasses.replace(scheme, block=_parse_block(block))
        return SchemeChoice(name + colon + block, scheme)

    def for_weights(self, dtype: str) -> Scheme:
        """Loaders cast scales to the model's dtype, so any other could change them."""
        if self.name in NAMED or dtype == "float64":
            return self.scheme
        return dataclasses.replace(self.scheme, scale=dtype)


def _parse_block(text: str) -> tuple[int | None, ...] | None:
    if text in ("row", "tensor"):
        return (1, None) if text == "row" else None
    if not re.fullmatch(r"[1-9][0-9]{0,5}(x[1-9][0-9]{0,5})?", text):
        raise ArgumentError(f"expected a block such as 32, 128x128, row or tensor; got {text!r}")
    return tuple(map(int, text.split("x")))


def describe(scheme: Scheme) -> str:
    """Such as "mxfp4", or "uint4, float16 scale and zero per 128"."""
    block = scheme.block or ()
    while len(block) > 1 and block[0] == 1:
        block = block[1:]
    plain = dataclasses.replace(scheme, block=block, global_op=scheme.global_op and "mul")
    for name, named in NAMED.items():
        if plain == named:
            return name
    element = scheme.element + " table" * bool(scheme.table)
    element += f" less {scheme.zero_bias}" * bool(scheme.zero_bias)
    scale = "quantized" if isinstance(scheme.scale, Scheme) else scheme.scale
    parts = " and zero" * scheme.stores_zeros + " and offset" * bool(scheme.offset)
    extents = "row" if block == (None,) else "x".join(str(extent or "all") for extent in block)
    level = ", global scale" * bool(scheme.global_op)
    return f"{element}, {scale} scale{parts} per {extents or 'tensor'}{level}"
