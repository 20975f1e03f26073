"""What the extension asks about a launch's arguments.

The answers depend only on a type or a dtype, so they are remembered in dictionaries that the
extension indexes without running Python code. Neither NumPy nor torch is imported for them.
"""

import enum
import sys
from typing import Any

from ._errors import ArgumentError
from ._types import TYPES, name_of


class Kind(enum.IntEnum):
    """The twin of `Kind` in python/Runtime/Array.h."""

    UNSUPPORTED = 0
    INTEGER = 1
    REAL = 2
    NUMPY_SCALAR = 3
    BYTES = 4
    NULL = 5
    NUMPY = 6
    TORCH = 7
    DLPACK = 8
    QUANTIZED = 9
    TENSOR_MAP = 10


_BASES = {
    # First, because NumPy's float64 is also a float.
    "numpy.generic": Kind.NUMPY_SCALAR,
    "builtins.int": Kind.INTEGER,
    "builtins.float": Kind.REAL,
    "builtins.bytes": Kind.BYTES,
    "builtins.NoneType": Kind.NULL,
    "numpy.ndarray": Kind.NUMPY,
    "torch.Tensor": Kind.TORCH,
    "qview.QuantizedTensor": Kind.QUANTIZED,
    "qview.TensorMap": Kind.TENSOR_MAP,
}


class _Kinds(dict[type, Kind]):
    def __missing__(self, cls: type) -> Kind:
        bases = {f"{base.__module__}.{base.__name__}" for base in cls.__mro__}
        other = Kind.DLPACK if hasattr(cls, "__dlpack__") else Kind.UNSUPPORTED
        return self.setdefault(cls, next((_BASES[b] for b in _BASES if b in bases), other))


class _Elements(dict[object, str]):
    """MLIR's name for a NumPy or torch dtype, or for DLPack's code, bits and lanes."""

    def __missing__(self, dtype: object) -> str:
        if isinstance(dtype, tuple):
            raise ArgumentError(
                "expected integers or floats, got DLPack type code {} with {} bits"
                " and {} lanes".format(*dtype)
            )
        if not getattr(dtype, "isnative", True):
            raise ArgumentError(f"expected this machine's byte order, got dtype {dtype}")
        name = name_of(dtype)
        if name == "float4_e2m1fn_x2":
            name = "uint8"
        if name not in TYPES:
            raise ArgumentError(f"expected integers or floats, got dtype {name}")
        return self.setdefault(dtype, TYPES[name].mlir)


KINDS = _Kinds()
ELEMENTS = _Elements({(t.dlpack, t.bits, 1): t.mlir for t in TYPES.values() if t.bits >= 8})
ELEMENTS[TYPES["float4_e2m1fn"].dlpack, 4, 2] = "ui8"

_DLPACK_CUDA_DEVICES = (2, 13)
_DLPACK_DEFAULT_STREAM = 1


def current_stream(ordinal: int) -> int:
    """torch's current stream on that GPU if torch is using CUDA, or else the default stream."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    # The public `torch.cuda.current_stream` takes longer than the rest of a launch.
    stream: int = torch._C._cuda_getCurrentRawStream(ordinal)
    return stream


def export_dlpack(array: Any) -> object:
    """A capsule for the array's own memory, ordered before what is next put on our stream."""
    device, ordinal = array.__dlpack_device__()
    stream = None
    if device in _DLPACK_CUDA_DEVICES:
        stream = current_stream(ordinal) or _DLPACK_DEFAULT_STREAM
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1), copy=False)
    except TypeError:
        # The protocol's way to recognize a producer from before DLPack 1.
        return array.__dlpack__(stream=stream)
