"""The reference that QView's results are judged by: slow, obvious NumPy and ml_dtypes.

It must never import qview, nor share code with it.
"""

from .compare import assert_same_bits, differing
from .packing import pack, unpack
from .quantize import quantize, quantize_mx, quantize_nvfp4
from .scalars import BITS, ELEMENTS, RESULTS, SCALES, decode, dtype_of, encode, round_to
from .tensor import FORMATS, Format, Tensor

__all__ = [
    "BITS",
    "ELEMENTS",
    "FORMATS",
    "RESULTS",
    "SCALES",
    "Format",
    "Tensor",
    "assert_same_bits",
    "decode",
    "differing",
    "dtype_of",
    "encode",
    "pack",
    "quantize",
    "quantize_mx",
    "quantize_nvfp4",
    "round_to",
    "unpack",
]
