"""The reference that QView's results are judged by: slow, obvious NumPy and ml_dtypes.

It must never import qview, nor share code with it.
"""

from .compare import assert_same_bits, differing
from .fragments import pack_fragments
from .matmul import assert_product
from .packing import pack, pack_along, unpack
from .quantize import quantize, quantize_min_max, quantize_mx, quantize_nvfp4
from .scalars import (
    BITS,
    ELEMENTS,
    RESULTS,
    SCALES,
    code_type,
    decode,
    dtype_of,
    encode,
    round_to,
    round_to_tf32,
)
from .tensor import FORMATS, Format, Tensor

__all__ = [
    "BITS",
    "ELEMENTS",
    "FORMATS",
    "RESULTS",
    "SCALES",
    "Format",
    "Tensor",
    "assert_product",
    "assert_same_bits",
    "code_type",
    "decode",
    "differing",
    "dtype_of",
    "encode",
    "pack",
    "pack_along",
    "pack_fragments",
    "quantize",
    "quantize_min_max",
    "quantize_mx",
    "quantize_nvfp4",
    "round_to",
    "round_to_tf32",
    "unpack",
]
