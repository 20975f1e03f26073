"""GGUF's records, each of which holds 32 codes after their scale."""

from typing import NamedTuple

from ..._packing import Digit, Packing
from ..._scheme import Scheme
from ..._tensor import QuantizedTensor
from .layer import Array, Shape, strides


class Record(NamedTuple):
    scheme: Scheme
    #: Both in bytes.
    size: int
    codes_start: int


_IQ4_NL = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)
RECORDS = {
    "Q4_0": Record(Scheme("uint4", 32, "float16", zero_bias=8), 18, 2),
    "Q4_1": Record(Scheme("uint4", 32, "float16", offset="float16"), 20, 4),
    "Q8_0": Record(Scheme("int8", 32, "float16"), 34, 2),
    "MXFP4": Record(Scheme.named("mxfp4"), 17, 1),
    "IQ4_NL": Record(Scheme("uint4", 32, "float16", table=_IQ4_NL), 18, 2),
}


def read(data: Array, record: Record, shape: Shape) -> QuantizedTensor:
    *rows, step = strides((*shape[:-1], shape[-1] // 32), 8 * record.size)
    # Byte j of 4-bit codes holds j and j + 16.
    digits: list[Digit] = [(32, 8)] if record.scheme.element == "int8" else [(16, 8), (2, 4)]
    packing = {
        "values": Packing(*rows, [*digits, step], offset=8 * record.codes_start),
        "scales": Packing(*rows, step),
        "offsets": Packing(*rows, step, offset=16),
    }
    offsets = data if record.scheme.offset else None
    return QuantizedTensor(data, data, record.scheme, shape, offsets=offsets, packing=packing)
