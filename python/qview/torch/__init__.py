"""QView's kernels as PyTorch ops and layers. docs/pytorch.md is the manual."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "qview.torch needs PyTorch: pip install torch", name=error.name
    ) from error

from ._convert import convert
from ._layer import QuantizedLinear
from ._ops import dequantize, linear
from ._parallel import ColumnParallelLinear, RowParallelLinear
from ._weights import flatten

__all__ = [
    "ColumnParallelLinear",
    "QuantizedLinear",
    "RowParallelLinear",
    "convert",
    "dequantize",
    "flatten",
    "linear",
]
