"""Quantized tensors, read by kernels that are compiled for their format."""

import importlib as _importlib
import typing as _typing

from . import _runtime
from ._device import Device, device
from ._errors import (
    ArgumentError,
    CheckpointError,
    CompileError,
    DeviceError,
    Diagnostic,
    Error,
    Report,
    SimulationError,
)
from ._kernel import Kernel, Key, compile
from ._schedule import Schedule
from ._scheme import Scheme
from ._simulation import Counters, Simulation, Traffic, simulate, simulating

__version__ = _runtime.version()

__all__ = [
    "ArgumentError",
    "Checkpoint",
    "CheckpointError",
    "CompileError",
    "Counters",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Element",
    "Error",
    "Kernel",
    "Key",
    "Limits",
    "Packing",
    "QuantizedTensor",
    "Report",
    "Schedule",
    "Scheme",
    "Simulation",
    "SimulationError",
    "Support",
    "TensorMap",
    "Traffic",
    "autotune",
    "compile",
    "device",
    "e2m3",
    "e3m2",
    "linear",
    "load",
    "quantize",
    "save",
    "simulate",
    "simulating",
    "tf32",
]

if _typing.TYPE_CHECKING:
    from ._autotune import autotune
    from ._checkpoints.checkpoint import Checkpoint
    from ._checkpoints.loading import load
    from ._checkpoints.writing.save import save
    from ._elements import Element, Limits, Support, e2m3, e3m2, tf32
    from ._linear import linear
    from ._packing import Packing
    from ._quantize import quantize
    from ._tensor import QuantizedTensor
    from ._tensor_map import TensorMap
else:
    # These need NumPy, which takes longer to import than a kernel takes to compile.
    _LAZY = {
        **dict.fromkeys(("Element", "Limits", "Support", "e2m3", "e3m2", "tf32"), "._elements"),
        "autotune": "._autotune",
        "Checkpoint": "._checkpoints.checkpoint",
        "linear": "._linear",
        "load": "._checkpoints.loading",
        "Packing": "._packing",
        "quantize": "._quantize",
        "QuantizedTensor": "._tensor",
        "save": "._checkpoints.writing.save",
        "TensorMap": "._tensor_map",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'qview' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_LAZY[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__all__, "__version__"})
