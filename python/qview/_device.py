"""Where kernels run."""

from dataclasses import dataclass

from . import _runtime


@dataclass(frozen=True)
class Device:
    """A GPU or the simulator, from `qview.device`."""

    __module__ = "qview"

    #: "sim" or "cuda:N".
    name: str
    description: str
    #: What `compile` targets for this device.
    chip: str


def device(name: str | None = None) -> Device:
    """Describes "sim", "cuda" or "cuda:N".

    The default is the one that `QVIEW_DEVICE` names, else the GPU, else the simulator.
    """
    return Device(*_runtime.device(name))
