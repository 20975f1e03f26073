"""QView's decodes as functions that Triton kernels call. docs/triton.md is the manual."""

try:
    import triton as _triton
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "qview.triton needs Triton: pip install triton", name=error.name
    ) from error

if tuple(map(int, _triton.__version__.split(".")[:2])) < (3, 5):
    raise ImportError(f"qview.triton needs Triton 3.5 or later, got {_triton.__version__}")

from ._decoder import decoder

__all__ = ["decoder"]
